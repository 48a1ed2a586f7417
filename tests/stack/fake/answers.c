/* The entry points that must give an answer. A parameter that is last and unused is left out. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fake.h"
#include "stack/api/cudnn_graph.h"
#include "stack/api/nvml.h"

#define ANSWER(place, value) (*(place) = (value), fake_result(__func__))

enum { TOTAL_MIB = 8192, HOLDER = 1 << 23 /* above any process's number */ };

static const char CODE[] = "code";

static int setting(const char *name, int fallback)
{
    const char *value = getenv(name);
    return value ? (int)strtol(value, NULL, 10) : fallback;
}

/* "9.10.2" in a copy called libcudnn.so.9.10.2. A DLL's name has no room for it, so there it is in NAME.dll.version. */
static const char *own_version(void)
{
    static char text[PATH_MAX];
    Dl_info info;

    if (!dladdr(CODE, &info))
        abort();
#ifdef _WIN32
    FILE *file = fopen(strcat(info.dli_fname, ".version"), "r");

    if (!file || !fgets(text, sizeof text, file) || fclose(file) != 0)
        abort();
    return text;
#else
    if (!realpath(info.dli_fname, text))
        abort();
    return strstr(strrchr(text, '/'), ".so.") + strlen(".so.");
#endif
}

static int version_part(unsigned part)
{
    char *rest;
    long number = strtol(own_version(), &rest, 10);

    for (; part > 0; part--)
        number = *rest ? strtol(rest + 1, &rest, 10) : 0;
    return (int)number;
}

/* libcuda */

unsigned cuDriverGetVersion(int *version)
{
    return ANSWER(version, setting("FAKE_CEILING", 12040));
}

unsigned cuDeviceGetCount(int *count)
{
    return ANSWER(count, setting("FAKE_GPUS", 1));
}

unsigned cuDeviceGet(int *device, int ordinal)
{
    return ANSWER(device, ordinal);
}

unsigned cuDeviceGetName(char *name, int bytes, int device)
{
    snprintf(name, bytes, "Fake GPU %d", device);
    return 0;
}

unsigned cuDeviceGetPCIBusId(char *id, int bytes, int device)
{
    snprintf(id, bytes, "0000:%02d:00.0", device + 1);
    return 0;
}

unsigned cuDeviceGetUuid(struct driver_uuid *uuid, int device)
{
    memset(uuid, 0xa0 + device, sizeof *uuid);
    return 0;
}

unsigned cuDeviceGetUuid_v2(struct driver_uuid *uuid, int device)
{
    cuDeviceGetUuid(uuid, device);
    uuid->bytes[0] += setting("FAKE_SLICE", 0);
    return 0;
}

unsigned cuDeviceTotalMem_v2(size_t *bytes)
{
    return ANSWER(bytes, (size_t)TOTAL_MIB << 20);
}

unsigned cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
    *total_bytes = (size_t)TOTAL_MIB << 20;
    return ANSWER(free_bytes, (size_t)setting("FAKE_FREE_MIB", 8000) << 20);
}

/* Those that nothing depends on are their own number. */
unsigned cuDeviceGetAttribute(int *value, unsigned attribute)
{
    switch (attribute) {
    case DRIVER_DEVICE_MAJOR:
        return ANSWER(value, setting("FAKE_CAPABILITY", 75) / 10);
    case DRIVER_DEVICE_MINOR:
        return ANSWER(value, setting("FAKE_CAPABILITY", 75) % 10);
    case DRIVER_DEVICE_COMPUTE_MODE:
        return ANSWER(value, setting("FAKE_COMPUTE_MODE", 0));
    case DRIVER_DEVICE_SHARED_BYTES_ON_REQUEST:
    case DRIVER_DEVICE_SHARED_BYTES_PER_MULTIPROCESSOR:
        return ANSWER(value, 64 << 10);
    default:
        return ANSWER(value, (int)attribute);
    }
}

unsigned cuFuncGetAttribute(int *value)
{
    return ANSWER(value, 0);
}

unsigned cuMemAlloc_v2(device_address *address, size_t bytes)
{
    static device_address end = 1 << 20;

    end += bytes;
    return ANSWER(address, end - bytes);
}

/* What replaying reads back of a right operation: no error in the word of its worst element, and whole guard zones. */
unsigned cuMemcpyDtoHAsync_v2(void *to, device_address from, size_t bytes)
{
    (void)from;
    if (getenv("FAKE_REPLAYS"))
        memset(to, bytes == sizeof(uint64_t) ? 0 : setting("FAKE_GUARD", 0xff), bytes);
    return fake_result(__func__);
}

unsigned cuMemAllocHost_v2(void **memory, size_t bytes)
{
    return ANSWER(memory, calloc(bytes, 1));
}

unsigned cuMemFreeHost(void *memory)
{
    free(memory);
    return 0;
}

/* NVML */

const char *nvmlErrorString(unsigned result)
{
    return result == MONITOR_ERROR_UNKNOWN ? "Unknown Error" : "Some Error";
}

unsigned nvmlSystemGetDriverVersion(char *version, unsigned bytes)
{
    snprintf(version, bytes, "%s", own_version());
    return 0;
}

unsigned nvmlDeviceGetCount_v2(unsigned *count)
{
    return ANSWER(count, 2);
}

/* Only the GPU that CUDA numbers 0 is known, so asking by any other name finds nothing. */
unsigned nvmlDeviceGetHandleByUUID(const char *uuid, const void **device)
{
    *device = CODE;
    return strcmp(uuid, "GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0") != 0;
}

unsigned nvmlDeviceGetComputeRunningProcesses_v3(const void *device, unsigned *count, struct nvml_process *processes)
{
    (void)device;
    processes[0] = (struct nvml_process){.id = HOLDER, .used_bytes = 7000ULL << 20};
    return ANSWER(count, 1);
}

unsigned nvmlDeviceGetMemoryInfo_v2(const void *device, struct nvml_memory_v2 *memory)
{
    (void)device;
    return ANSWER(&memory->used_bytes, (unsigned long long)setting("FAKE_USED_MIB", 0) << 20);
}

unsigned nvmlDeviceGetDriverModel(const void *device, unsigned *model)
{
    (void)device;
    return getenv("FAKE_DRIVER_MODEL") ? ANSWER(model, setting("FAKE_DRIVER_MODEL", 0)) : 1;
}

/* NVRTC */

unsigned nvrtcVersion(int *major, int *minor)
{
    *major = version_part(API_MAJOR);
    return ANSWER(minor, version_part(API_MINOR));
}

const char *nvrtcGetErrorString(void)
{
    return "NVRTC_ERROR_FAKE";
}

unsigned nvrtcGetNumSupportedArchs(int *count)
{
    return ANSWER(count, 2);
}

unsigned nvrtcGetSupportedArchs(int *targets)
{
    targets[0] = version_part(API_MAJOR) < 13 ? 60 : 75;
    return ANSWER(&targets[1], 80);
}

/* As the real one does, it opens its builtins by name. */
unsigned nvrtcCreateProgram(void)
{
    if (getenv("FAKE_NVRTC_PART"))
        dlopen(getenv("FAKE_NVRTC_PART"), RTLD_LAZY);
    return 0;
}

unsigned nvrtcGetPTXSize(const void *program, size_t *bytes)
{
    (void)program;
    return ANSWER(bytes, sizeof CODE);
}

unsigned nvrtcGetCUBINSize(const void *program, size_t *bytes)
{
    return nvrtcGetPTXSize(program, bytes);
}

/* cuBLAS and cuDNN */

/* The real one is linked with its cuBLASLt. */
unsigned cublasGetProperty(unsigned part, int *value)
{
    char name[64];

    snprintf(name, sizeof name, ON_WINDOWS ? "cublasLt64_%d.dll" : "libcublasLt.so.%d", version_part(API_MAJOR));
    if (version_part(API_MAJOR) >= 11)
        dlopen(name, RTLD_LAZY);
    return ANSWER(value, version_part(part));
}

const char *cublasGetStatusName(void)
{
    return "CUBLAS_STATUS_FAKE";
}

unsigned cudnnGetProperty(unsigned part, int *value)
{
    return ANSWER(value, version_part(part));
}

size_t cudnnGetCudartVersion(void)
{
    static const int usual[] = {[7] = 10020, [8] = 11080, [9] = 12040};

    return setting("FAKE_BUILT_FOR", usual[version_part(API_MAJOR)]);
}

const char *cudnnGetErrorString(void)
{
    return "CUDNN_STATUS_FAKE";
}

/* As the real one does, it opens some parts only once it has a GPU. */
unsigned cudnnCreate(void)
{
    if (getenv("FAKE_CUDNN_PART"))
        dlopen(getenv("FAKE_CUDNN_PART"), RTLD_LAZY);
    return fake_result(__func__);
}

/* Every algorithm runs, with no workspace, and the heuristic has no favourite. */
#define CONVOLUTION(direction)                                                                                        \
    unsigned cudnnGetConvolution##direction##WorkspaceSize(UNUSED_POINTERS, UNUSED unsigned algorithm, size_t *bytes) \
    {                                                                                                                 \
        return ANSWER(bytes, 0);                                                                                      \
    }                                                                                                                 \
    unsigned cudnnGetConvolution##direction##Algorithm_v7(UNUSED_POINTERS, UNUSED int room, int *count)               \
    {                                                                                                                 \
        return ANSWER(count, 0);                                                                                      \
    }
#define UNUSED __attribute__((unused))
#define UNUSED_POINTERS UNUSED void *a, UNUSED void *b, UNUSED void *c, UNUSED void *d, UNUSED void *e

CONVOLUTION(Forward)
CONVOLUTION(BackwardData)
CONVOLUTION(BackwardFilter)

/* The graph API and cuBLASLt offer one way to run anything. */
unsigned cudnnBackendGetAttribute(UNUSED void *descriptor, unsigned name, unsigned type, UNUSED int64_t room,
                                  int64_t *count, int64_t *values)
{
    if (type == DNN_TYPE_INT64)
        *values = 0;
    return ANSWER(count, name == DNN_ATTR_ENGINEHEUR_RESULTS);
}

unsigned cublasLtMatmulAlgoGetHeuristic(UNUSED_POINTERS, UNUSED void *f, UNUSED void *g, UNUSED int room,
                                        UNUSED void *ranked, int *count)
{
    return ANSWER(count, 1);
}

unsigned cublasLtMatmulAlgoConfigGetAttribute(UNUSED void *algorithm, UNUSED unsigned name, int *value)
{
    return ANSWER(value, 0);
}
