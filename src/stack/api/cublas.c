#include "stack/api/cublas.h"

#include "base/numbers.h"

typedef struct cublas_api api_table;

struct cublas_api cublas;

enum status cublas_load(void)
{
    static const struct library_symbol symbols[] = {CUBLAS_FUNCTIONS(API_SYMBOL)};

    TRY(api_load(LIBRARY_CUBLAS, symbols, COUNT_OF(symbols), &cublas));
    TRY(CUBLAS(cublasGetProperty, API_MAJOR, &cublas.version.major));
    TRY(CUBLAS(cublasGetProperty, API_MINOR, &cublas.version.minor));
    return CUBLAS(cublasGetProperty, API_PATCH, &cublas.version.patch);
}

enum status cublas_check(unsigned result, const char *call)
{
    if (result == 0)
        return STATUS_OK;
    return FAIL(STATUS_FAILED, "%s failed with status %u (%s)", call, result,
                cublas.cublasGetStatusName ? cublas.cublasGetStatusName(result) : "see cublas_api.h");
}
