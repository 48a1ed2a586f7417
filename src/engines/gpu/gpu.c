#include "engines/gpu/gpu.h"

#include <stdio.h>

#include "os/host.h"
#include "stack/api/nvml.h"
#include "stack/diagnosis.h"
#include "stack/monitor.h"

enum {
    CLASSIC_SHARED_BYTES = 48 << 10,
    RESERVED_SHARED_BYTES = 1 << 10, /* that the system takes from each block */
    LEAST_SHARED_BYTES = 16 << 10,
    OVERLAP_CAPABILITY = 90,
};

/* Graphs hold overlapping launches from this driver on. */
static const struct api_version OVERLAP_DRIVER = {12, 3, 0};

static enum status read_limits(struct gpu *gpu)
{
    int major;
    int minor;
    int on_request;
    int per_multiprocessor;

    TRY(DRIVER(cuDeviceGetAttribute, &major, DRIVER_DEVICE_MAJOR, gpu->device));
    TRY(DRIVER(cuDeviceGetAttribute, &minor, DRIVER_DEVICE_MINOR, gpu->device));
    TRY(DRIVER(cuDeviceGetAttribute, &gpu->limits.multiprocessors, DRIVER_DEVICE_MULTIPROCESSORS, gpu->device));
    TRY(DRIVER(cuDeviceGetAttribute, &on_request, DRIVER_DEVICE_SHARED_BYTES_ON_REQUEST, gpu->device));
    TRY(DRIVER(cuDeviceGetAttribute, &per_multiprocessor, DRIVER_DEVICE_SHARED_BYTES_PER_MULTIPROCESSOR, gpu->device));

    gpu->capability = gpu->limits.capability = 10 * major + minor;
    gpu->limits.shared_bytes =
        MAX(MIN(on_request, per_multiprocessor / 2 - RESERVED_SHARED_BYTES), CLASSIC_SHARED_BYTES);
    gpu->lone_block_shared_bytes = MIN(on_request, per_multiprocessor / 2);
    return STATUS_OK;
}

static enum status lower_limits(struct gpu *gpu, const char *wish)
{
    static const int least[] = {30, 1, LEAST_SHARED_BYTES};
    int *limits[] = {&gpu->limits.capability, &gpu->limits.multiprocessors, &gpu->limits.shared_bytes};
    struct strings words = text_split(&gpu->arena, wish, ",");

    for (int i = 0; i < COUNT_OF(limits); i++) {
        long long value;

        if (words.count != COUNT_OF(limits) || !text_to_integer(words.items[i], &value) || value < least[i])
            return FAIL(STATUS_BAD_INPUT,
                        "BENCH_GPU_LIMITS=%s: give compute capability, multiprocessors and bytes of "
                        "shared memory, as in 61,6,49152",
                        wish);
        *limits[i] = (int)MIN(*limits[i], value);
    }
    return STATUS_OK;
}

static enum status read_identity(struct gpu *gpu)
{
    struct driver_uuid uuid;
    int length = snprintf(gpu->uuid, sizeof gpu->uuid, "GPU");

    TRY(DRIVER(cuDeviceGetName, gpu->name, sizeof gpu->name, gpu->device));

    /* The older call gives every MIG slice the UUID of its GPU. */
    TRY(driver.cuDeviceGetUuid_v2 ? DRIVER(cuDeviceGetUuid_v2, &uuid, gpu->device)
                                  : DRIVER(cuDeviceGetUuid, &uuid, gpu->device));
    for (int i = 0; i < COUNT_OF(uuid.bytes); i++) {
        bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        length +=
            snprintf(gpu->uuid + length, sizeof gpu->uuid - length, starts_group ? "-%02x" : "%02x", uuid.bytes[i]);
    }
    return STATUS_OK;
}

enum status gpu_open(struct gpu *gpu, int ordinal, bool graphs, struct table *metadata)
{
    const char *wish = host_variable("BENCH_GPU_LIMITS");
    double start_s = host_clock_s();
    struct CUctx_st *context;

    TRY(diagnosis_find_device(ordinal, &gpu->device));
    TRY(read_identity(gpu));
    TRY(read_limits(gpu));
    cell_set(metadata, COL(gpu), gpu->name);
    cell_set(metadata, COL(gpu_uuid), gpu->uuid);
    cell_set(metadata, COL(driver_version), nvml_driver_version(&gpu->arena));
    monitor_begin(gpu->uuid, metadata);
    if (wish) {
        TRY(lower_limits(gpu, wish));
        cell_set(metadata, COL(gpu_limits), wish);
    }

    /* The primary context is the one that cuDNN and cuBLAS use. It lasts as long as the process. */
    TRY(diagnosis_explain_context(driver.cuDevicePrimaryCtxRetain(&context, gpu->device), gpu->uuid));
    TRY(DRIVER(cuCtxSetCurrent, context));
    TRY(DRIVER(cuStreamCreate, &gpu->stream, DRIVER_STREAM_NON_BLOCKING));
    gpu->graphs = graphs && driver_has_graphs();
    CELL_SET(metadata, setup_context_s, "%.6f", host_clock_s() - start_s);
    return STATUS_OK;
}

void gpu_close(struct gpu *gpu)
{
    /* After a fault these fail too, and the first message is the one to keep. */
    for (int i = 0; i < gpu->allocation_count; i++)
        (void)driver.cuMemFree_v2(gpu->allocations[i]);
    for (int i = 0; i < gpu->module_count; i++)
        (void)driver.cuModuleUnload(gpu->modules[i]);
    if (gpu->stream)
        (void)driver.cuStreamDestroy_v2(gpu->stream);
    arena_free(&gpu->arena);
}

enum status gpu_allocate(struct gpu *gpu, size_t bytes, device_address *address)
{
    unsigned result = driver.cuMemAlloc_v2(address, MAX(bytes, 1));
    size_t free_bytes;
    size_t total_bytes;

    if (result == DRIVER_ERROR_OUT_OF_MEMORY) {
        TRY(DRIVER(cuMemGetInfo_v2, &free_bytes, &total_bytes));
        return FAIL(STATUS_FAILED,
                    "the GPU is out of memory: %zu MiB are needed on top of this run's %zu, and %zu of %zu are free%s. "
                    "Free some, or use a smaller --batch",
                    CEIL_DIV(bytes, 1 << 20), gpu->allocated_bytes >> 20, free_bytes >> 20, total_bytes >> 20,
                    monitor_describe_holders(&gpu->arena, gpu->uuid));
    }
    TRY(driver_check(result, "cuMemAlloc"));

    *ARENA_PUSH(&gpu->arena, gpu->allocations, gpu->allocation_count) = *address;
    gpu->allocated_bytes += bytes;
    return DRIVER(cuMemsetD8Async, *address, 0, bytes, gpu->stream);
}

enum status gpu_release(struct gpu *gpu, device_address address, size_t bytes)
{
    for (int i = 0; i < gpu->allocation_count; i++) {
        if (gpu->allocations[i] == address)
            gpu->allocations[i] = gpu->allocations[--gpu->allocation_count];
    }
    gpu->allocated_bytes -= bytes;
    TRY(gpu_wait(gpu));
    return DRIVER(cuMemFree_v2, address);
}

enum status gpu_upload(const struct gpu *gpu, device_address to, const void *from, size_t bytes)
{
    return DRIVER(cuMemcpyHtoDAsync_v2, to, from, bytes, gpu->stream);
}

enum status gpu_download(const struct gpu *gpu, void *to, device_address from, size_t bytes)
{
    TRY(DRIVER(cuMemcpyDtoHAsync_v2, to, from, bytes, gpu->stream));
    return gpu_wait(gpu);
}

enum status gpu_wait(const struct gpu *gpu)
{
    return DRIVER(cuStreamSynchronize, gpu->stream);
}

/* The kernels wait for each other only if they were compiled for Hopper or later, so the same rule must hold here. */
bool gpu_overlaps(const struct gpu *gpu)
{
    return gpu->compiled_capability >= OVERLAP_CAPABILITY && driver.cuLaunchKernelEx &&
           !api_is_older(driver.ceiling, OVERLAP_DRIVER);
}

enum status gpu_launch(const struct gpu *gpu, struct gpu_launch launch, void **arguments)
{
    struct driver_launch_attribute overlap = {.id = DRIVER_LAUNCH_OVERLAPS_PREVIOUS, .value = {1}};
    struct driver_launch wish = {
        .grid = {(unsigned)launch.blocks, 1, 1},
        .block = {GPU_BLOCK_THREADS, 1, 1},
        .shared_bytes = (unsigned)launch.shared_bytes,
        .stream = launch.stream,
        .attributes = &overlap,
        .attribute_count = 1,
    };

    if (launch.early && gpu_overlaps(gpu))
        return DRIVER(cuLaunchKernelEx, &wish, launch.kernel, arguments, NULL);
    return DRIVER(cuLaunchKernel, launch.kernel, wish.grid[0], 1, 1, GPU_BLOCK_THREADS, 1, 1, wish.shared_bytes,
                  wish.stream, arguments, NULL);
}
