#include "stack/api/api.h"

#include "os/files.h"
#include "os/host.h"
#include "stack/api/cublas_lt.h"
#include "stack/api/cudnn.h"
#include "stack/api/nvml.h"
#include "stack/api/nvrtc.h"
#include "stack/platform.h"

struct driver_api driver;
struct nvml_api nvml;
struct nvrtc_api nvrtc;
struct cublas_api cublas;
struct cublas_lt_api cublas_lt;
struct cudnn_api cudnn;

#define INSTALL_STACK(pair) "scripts/install-stack " pair " (outside a checkout: lenet-bench-install-stack " pair ")"

/* A pair that the driver can run, if that is loaded. */
static const char *where_to_get_a_stack(void)
{
    if (platform_advice()->get_stack)
        return platform_advice()->get_stack;
    if (!driver.ceiling.major || driver.ceiling.major >= 12)
        return INSTALL_STACK("12.9 9.10");
    if (driver.ceiling.major == 11)
        return INSTALL_STACK("11.8 8.9.7");
    return api_is_older(driver.ceiling, (struct api_version){10, 2, 0}) ? INSTALL_STACK("9.2 7.6.5")
                                                                        : INSTALL_STACK("10.2 7.6.5");
}

enum status api_load_from_stack(const char *title, const struct library *library, void *functions)
{
    if (file_check_link(library->names[0]) != STATUS_OK && path_has_folder(library->names[0]))
        return status_fix(FAIL(STATUS_UNAVAILABLE, "%s", status_message()),
                          "mount or restore what it points to, or reinstall %s", title);

    enum status status = library_load(library, LIBRARIES_LAST_RESORT, functions);
    if (status == STATUS_UNAVAILABLE)
        return status_fix(FAIL(status, "%s was not found: neither %s nor an older one is on the library path", title,
                               library->names[0]),
                          "give its install to --stack (`stacks` lists them), or get one: %s", where_to_get_a_stack());
    if (status != STATUS_OK && strstr(status_message(), ON_WINDOWS ? "a DLL that it needs" : "No such file"))
        return status_fix(FAIL(status, "%s", status_message()),
                          "add the missing file to the stack, or install the %s for your CUDA; a link from one major "
                          "version's name to another's does not work",
                          title);
    return status;
}

enum status api_load(enum library_id id, const struct library_symbol *symbols, int symbol_count, void *functions)
{
    const char *chosen[] = {known_libraries[id].variable ? host_variable(known_libraries[id].variable) : NULL, NULL};
    struct library library = {chosen[0] ? chosen : libraries_files(id)->names, symbols, symbol_count};

    /* Older drivers for Windows keep NVML here. */
    const char *last_resort = ON_WINDOWS ? "C:/Program Files/NVIDIA Corporation/NVSMI" : NULL;

    return id < STACK_LIBRARIES ? api_load_from_stack(known_libraries[id].title, &library, functions)
                                : library_load(&library, last_resort, functions);
}

enum status driver_load(void)
{
    typedef struct driver_api api_table;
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
    const struct driver_api *table = &driver;

    return !(DRIVER_GRAPH_FUNCTIONS(API_FIRST_MISSING) NULL);
}

enum status driver_check(unsigned result, const char *call)
{
    const char *name = NULL;

    if (result == 0)
        return STATUS_OK;
    if (driver.cuGetErrorName(result, &name) != 0 || !name)
        name = "unnamed";
    return status_fix(FAIL(STATUS_FAILED, "%s failed with error %u (%s)", call, result, name), "%s",
                      result == DRIVER_ERROR_LAUNCH_TIMEOUT ? platform_system()->lift_time_limit : "");
}

enum status nvml_load(void)
{
    typedef struct nvml_api api_table;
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

enum status nvrtc_load(void)
{
    typedef struct nvrtc_api api_table;
    static const struct library_symbol symbols[] = {NVRTC_FUNCTIONS(API_SYMBOL)};

    if (nvrtc.version.major)
        return STATUS_OK;
    TRY(api_load(LIBRARY_NVRTC, symbols, COUNT_OF(symbols), &nvrtc));
    return NVRTC(nvrtcVersion, &nvrtc.version.major, &nvrtc.version.minor);
}

enum status nvrtc_check(unsigned result, const char *call)
{
    return result ? FAIL(STATUS_FAILED, "%s failed with %s", call, nvrtc.nvrtcGetErrorString(result)) : STATUS_OK;
}

enum status cublas_load(void)
{
    typedef struct cublas_api api_table;
    static const struct library_symbol symbols[] = {CUBLAS_FUNCTIONS(API_SYMBOL)};

    TRY(api_load(LIBRARY_CUBLAS, symbols, COUNT_OF(symbols), &cublas));
    TRY(CUBLAS(cublasGetProperty, API_MAJOR, &cublas.version.major));
    TRY(CUBLAS(cublasGetProperty, API_MINOR, &cublas.version.minor));
    return CUBLAS(cublasGetProperty, API_PATCH, &cublas.version.patch);
}

/* cuBLAS has loaded its own copy, which is the only one that its handles fit. */
enum status cublas_lt_load(void)
{
    enum { SINCE_MAJOR = 11 };
    typedef struct cublas_lt_api api_table;
    static const struct library_symbol symbols[] = {CUBLAS_LT_FUNCTIONS(API_SYMBOL)};
    SCOPED_ARENA(arena);
    const char *names[] = {libraries_part_path(&arena, LIBRARY_CUBLAS), NULL};

    if (cublas.version.major < SINCE_MAJOR || !*names[0])
        return FAIL(STATUS_UNAVAILABLE, "cuBLAS %d.%d comes without the cuBLASLt of CUDA %d or newer",
                    cublas.version.major, cublas.version.minor, SINCE_MAJOR);
    return library_load(&(struct library){names, symbols, COUNT_OF(symbols)}, NULL, &cublas_lt);
}

enum status cublas_check(unsigned result, const char *call)
{
    if (result == 0)
        return STATUS_OK;
    return FAIL(STATUS_FAILED, "%s failed with status %u (%s)", call, result,
                cublas.cublasGetStatusName ? cublas.cublasGetStatusName(result) : "see cublas_api.h");
}

enum status cudnn_load(void)
{
    typedef struct cudnn_api api_table;
    static const struct library_symbol symbols[] = {CUDNN_FUNCTIONS(API_SYMBOL) CUDNN_8_FUNCTIONS(API_SYMBOL)
                                                        CUDNN_9_FUNCTIONS(API_SYMBOL)};

    TRY(api_load(LIBRARY_CUDNN, symbols, COUNT_OF(symbols), &cudnn));

    int cuda = (int)cudnn.cudnnGetCudartVersion();
    cudnn.built_for = (struct api_version){cuda / 1000, cuda % 1000 / 10, 0};
    TRY(CUDNN(cudnnGetProperty, API_MAJOR, &cudnn.version.major));
    TRY(CUDNN(cudnnGetProperty, API_MINOR, &cudnn.version.minor));
    return CUDNN(cudnnGetProperty, API_PATCH, &cudnn.version.patch);
}

enum status cudnn_require_graph_api(void)
{
    const struct cudnn_api *table = &cudnn;

    if (CUDNN_GRAPH_FUNCTIONS(API_FIRST_MISSING) NULL)
        return FAIL(STATUS_UNAVAILABLE, "cuDNN %d.%d has no graph API, which came with cuDNN 8", cudnn.version.major,
                    cudnn.version.minor);
    return STATUS_OK;
}

enum status cudnn_require_legacy_api(void)
{
    const struct cudnn_api *table = &cudnn;
    const char *missing = CUDNN_LEGACY_FUNCTIONS(API_FIRST_MISSING) NULL;

    return missing ? FAIL(STATUS_FAILED, "this version of cuDNN is not supported: it has no %s", missing) : STATUS_OK;
}

enum status cudnn_require_batchnorm(void)
{
    const struct cudnn_api *table = &cudnn;
    const char *missing = CUDNN_BATCHNORM_FUNCTIONS(API_FIRST_MISSING) NULL;

    return missing ? FAIL(STATUS_UNAVAILABLE, "cuDNN has no %s", missing) : STATUS_OK;
}

enum status cudnn_check(unsigned result, const char *call)
{
    return result ? FAIL(STATUS_FAILED, "%s failed with %s", call, cudnn.cudnnGetErrorString(result)) : STATUS_OK;
}
