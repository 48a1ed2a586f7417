#include "stack/api/nvml.h"

#include <string.h>

#include "base/numbers.h"
#include "os/files.h"
#include "os/host.h"

typedef struct nvml_api api_table;

struct nvml_api nvml;

enum status nvml_load(void)
{
    static const struct library_symbol symbols[] = {NVML_FUNCTIONS(API_SYMBOL)};
    static bool loaded;

    if (!loaded) {
        TRY(api_load(LIBRARY_NVML, symbols, COUNT_OF(symbols), &nvml));
        nvml.init_result = nvml.nvmlInit_v2();
        loaded = true;
    }
    if (nvml.init_result)
        return FAIL(STATUS_FAILED, "NVML does not start: %s", nvml.nvmlErrorString(nvml.init_result));
    return STATUS_OK;
}

const char *nvml_module_version(struct arena *arena)
{
    struct strings words =
        text_split(arena, file_peek(arena, host_system_path(arena, "/proc/driver/nvidia/version")), " \t\n");

    for (int i = 0; i < words.count; i++) {
        if (strchr(words.items[i], '.') && !words.items[i][strspn(words.items[i], "0123456789.")])
            return words.items[i];
    }
    return "";
}

const char *nvml_driver_version(struct arena *arena)
{
    char version[96];

    if (nvml_load() == STATUS_OK && nvml.nvmlSystemGetDriverVersion(version, sizeof version) == 0)
        return text_copy(arena, version);
    return nvml_module_version(arena);
}
