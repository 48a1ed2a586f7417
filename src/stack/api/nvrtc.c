#include "stack/api/nvrtc.h"

#include "base/numbers.h"

typedef struct nvrtc_api api_table;

struct nvrtc_api nvrtc;

enum status nvrtc_load(void)
{
    static const struct library_symbol symbols[] = {NVRTC_FUNCTIONS(API_SYMBOL)};

    TRY(api_load(LIBRARY_NVRTC, symbols, COUNT_OF(symbols), &nvrtc));
    return NVRTC(nvrtcVersion, &nvrtc.version.major, &nvrtc.version.minor);
}

enum status nvrtc_check(unsigned result, const char *call)
{
    return result ? FAIL(STATUS_FAILED, "%s failed with %s", call, nvrtc.nvrtcGetErrorString(result)) : STATUS_OK;
}
