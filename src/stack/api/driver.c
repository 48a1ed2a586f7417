#include "stack/api/driver.h"

#include "base/numbers.h"

typedef struct driver_api api_table;

struct driver_api driver;

enum status driver_load(void)
{
    static const struct library_symbol symbols[] = {DRIVER_FUNCTIONS(API_SYMBOL)};
    int version = 0;

    TRY(api_load(LIBRARY_DRIVER, symbols, COUNT_OF(symbols), &driver));

    /* A stub refuses even this. cuInit will say so. */
    if (driver.cuDriverGetVersion(&version) == 0)
        driver.ceiling = (struct api_version){version / 1000, version % 1000 / 10, 0};
    return STATUS_OK;
}

bool driver_has_graphs(void)
{
    const api_table *table = &driver;

    return !(DRIVER_GRAPH_FUNCTIONS(API_FIRST_MISSING) NULL);
}

enum status driver_check(unsigned result, const char *call)
{
    const char *name = NULL;

    if (result == 0)
        return STATUS_OK;
    if (driver.cuGetErrorName(result, &name) != 0 || !name)
        name = "unnamed";
    return FAIL(STATUS_FAILED, "%s failed with error %u (%s)", call, result, name);
}
