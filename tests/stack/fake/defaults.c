/* Every entry point that the program knows. Those in answers.c take the place of these. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fake.h"
#include "stack/api/cublas_lt.h"
#include "stack/api/cudnn.h"
#include "stack/api/nvml.h"
#include "stack/api/nvrtc.h"

unsigned fake_result(const char *function)
{
    char variable[128];
    char *end;

    snprintf(variable, sizeof variable, "FAKE_%s", function);
    const char *wish = getenv(variable);
    if (!wish)
        return 0;
    while (strcmp(wish, "hang") == 0)
        pause();

    unsigned result = (unsigned)strtoul(wish, &end, 10);
    if (*end) {
        fprintf(stderr, "%s\n", wish);
        abort();
    }
    return result;
}

#define DEFAULT(need, result, name, ...)      \
    __attribute__((weak)) unsigned name(void) \
    {                                         \
        return fake_result(#name);            \
    }

DRIVER_FUNCTIONS(DEFAULT)
NVML_FUNCTIONS(DEFAULT)
NVRTC_FUNCTIONS(DEFAULT)
CUBLAS_FUNCTIONS(DEFAULT)
CUBLAS_LT_FUNCTIONS(DEFAULT)
CUDNN_FUNCTIONS(DEFAULT)
CUDNN_8_FUNCTIONS(DEFAULT)
CUDNN_9_FUNCTIONS(DEFAULT)
