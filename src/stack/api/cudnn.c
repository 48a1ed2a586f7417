#include "stack/api/cudnn.h"

#include "base/numbers.h"

typedef struct cudnn_api api_table;

struct cudnn_api cudnn;

enum status cudnn_load(void)
{
    static const struct library_symbol symbols[] = {CUDNN_FUNCTIONS(API_SYMBOL) CUDNN_8_FUNCTIONS(API_SYMBOL)
                                                        CUDNN_9_FUNCTIONS(API_SYMBOL)};

    TRY(api_load(LIBRARY_CUDNN, symbols, COUNT_OF(symbols), &cudnn));

    int cuda = (int)cudnn.cudnnGetCudartVersion();
    cudnn.built_for = (struct api_version){cuda / 1000, cuda % 1000 / 10, 0};
    TRY(CUDNN(cudnnGetProperty, API_MAJOR, &cudnn.version.major));
    TRY(CUDNN(cudnnGetProperty, API_MINOR, &cudnn.version.minor));
    return CUDNN(cudnnGetProperty, API_PATCH, &cudnn.version.patch);
}

enum status cudnn_require_legacy_api(void)
{
    const api_table *table = &cudnn;
    const char *missing = CUDNN_LEGACY_FUNCTIONS(API_FIRST_MISSING) NULL;

    return missing ? FAIL(STATUS_FAILED, "this version of cuDNN is not supported: it has no %s", missing) : STATUS_OK;
}

enum status cudnn_check(unsigned result, const char *call)
{
    return result ? FAIL(STATUS_FAILED, "%s failed with %s", call, cudnn.cudnnGetErrorString(result)) : STATUS_OK;
}
