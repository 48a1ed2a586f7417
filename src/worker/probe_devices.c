/* The probe of the GPUs: their properties, as deviceQuery lists them, and the chosen one's copy bandwidth. */
#include "base/numbers.h"
#include "engines/gpu/capture.h"
#include "os/host.h"
#include "stack/api/attributes.h"
#include "stack/diagnosis.h"
#include "worker/session.h"

/* Within the GPU, a copy must be several times the size of L2. */
enum { HOST_COPY_BYTES = 32 << 20, DEVICE_COPY_BYTES = 256 << 20 };

enum copy_kind { COPY_UP, COPY_DOWN, COPY_WITHIN, COPY_KINDS };

struct copy {
    const struct gpu *gpu;
    enum copy_kind kind;
    size_t bytes;
    void *host;
    device_address device; /* room for the source and the target */
};

struct attribute {
    unsigned number;
    const char *name;
};

#define ATTRIBUTE(theirs, number, ours) {number, #ours},

/* The driver does not tell. 0 for a generation that is not known here. */
static int cores_per_multiprocessor(int capability)
{
    if (capability < 50)
        return 192;
    if (capability == 60 || (capability >= 70 && capability <= 80))
        return 64;
    return capability < 130 ? 128 : 0;
}

static enum status describe_attributes(int device, struct table *row)
{
    static const struct attribute numbers[] = {DEVICE_ATTRIBUTES(ATTRIBUTE)};
    static const struct attribute features[] = {DEVICE_FEATURES(ATTRIBUTE)};
    int value;

    /* The extents of one limit share a name. */
    for (int i = 0; i < COUNT_OF(numbers); i++) {
        const char *before = table_get(row, 0, numbers[i].name);

        if (driver.cuDeviceGetAttribute(&value, numbers[i].number, device) == 0)
            TABLE_SET(row, numbers[i].name, "%s%s%d", before, *before ? " x " : "", value);
    }
    for (int i = 0; i < COUNT_OF(features); i++) {
        if (driver.cuDeviceGetAttribute(&value, features[i].number, device) == 0)
            TABLE_SET(row, features[i].name, "%s", value ? "yes" : "no");
    }

    TRY(DRIVER(cuDeviceGetAttribute, &value, DRIVER_DEVICE_COMPUTE_MODE, device));
    cell_set(row, COL(compute_mode),
             value == DRIVER_COMPUTE_PROHIBITED  ? "prohibited"
             : value == DRIVER_COMPUTE_EXCLUSIVE ? "exclusive"
                                                 : "default");
    return STATUS_OK;
}

static enum status report_device(struct arena *arena, int ordinal)
{
    struct table *row = table_new(arena, "");
    char name[256];
    char bus[32];
    size_t bytes;
    int device;
    int major;
    int minor;
    int multiprocessors;

    TRY(DRIVER(cuDeviceGet, &device, ordinal));
    TRY(DRIVER(cuDeviceGetName, name, sizeof name, device));
    TRY(DRIVER(cuDeviceGetPCIBusId, bus, sizeof bus, device));
    TRY(DRIVER(cuDeviceTotalMem_v2, &bytes, device));
    TRY(DRIVER(cuDeviceGetAttribute, &major, DRIVER_DEVICE_MAJOR, device));
    TRY(DRIVER(cuDeviceGetAttribute, &minor, DRIVER_DEVICE_MINOR, device));
    TRY(DRIVER(cuDeviceGetAttribute, &multiprocessors, DRIVER_DEVICE_MULTIPROCESSORS, device));

    table_add_row(row);
    CELL_SET(row, device, "%d", ordinal);
    cell_set(row, COL(name), name);
    cell_set(row, COL(pci_bus_id), bus);
    CELL_SET(row, compute_capability, "%d.%d", major, minor);
    CELL_SET(row, memory_mib, "%zu", bytes >> 20);
    if (cores_per_multiprocessor(10 * major + minor))
        CELL_SET(row, cuda_cores, "%d", multiprocessors * cores_per_multiprocessor(10 * major + minor));
    TRY(describe_attributes(device, row));
    return channel_send(MESSAGE_DEVICES, row);
}

static enum status enqueue_copy(void *context, int index)
{
    const struct copy *copy = context;

    (void)index;
    if (copy->kind == COPY_UP)
        return gpu_upload(copy->gpu, copy->device, copy->host, copy->bytes);
    if (copy->kind == COPY_DOWN)
        return DRIVER(cuMemcpyDtoHAsync_v2, copy->host, copy->device, copy->bytes, copy->gpu->stream);
    return DRIVER(cuMemcpyDtoDAsync_v2, copy->device + copy->bytes, copy->device, copy->bytes, copy->gpu->stream);
}

static enum status time_copies(struct copy copy, size_t device_bytes, struct table *metadata)
{
    const struct column *columns[COPY_KINDS] = {COL(upload_gb_per_s), COL(download_gb_per_s), COL(copy_gb_per_s)};
    double time_us;

    for (copy.kind = 0; copy.kind < COPY_KINDS; copy.kind++) {
        copy.bytes = copy.kind == COPY_WITHIN ? device_bytes : MIN(device_bytes, HOST_COPY_BYTES);
        TRY(gpu_time(copy.gpu, (struct gpu_work){enqueue_copy, &copy}, &time_us));
        TABLE_SET(metadata, columns[copy.kind]->name, "%.1f", (double)copy.bytes / time_us / 1e3);
    }
    return STATUS_OK;
}

static enum status measure_memory(struct gpu *gpu, struct table *metadata)
{
    struct copy copy = {.gpu = gpu};
    size_t free_bytes;
    size_t total_bytes;

    TRY(DRIVER(cuMemGetInfo_v2, &free_bytes, &total_bytes));
    CELL_SET(metadata, detail, "GPU %s, %s, with %zu of %zu MiB free", cell_get(metadata, 0, COL(device)), gpu->name,
             free_bytes >> 20, total_bytes >> 20);

    /* A GPU that is nearly full may still have room to train. */
    size_t device_bytes = MIN(free_bytes / 4, DEVICE_COPY_BYTES);
    TRY(gpu_allocate(gpu, 2 * device_bytes, &copy.device));
    TRY(DRIVER(cuMemAllocHost_v2, &copy.host, HOST_COPY_BYTES));

    enum status status = time_copies(copy, device_bytes, metadata);
    (void)driver.cuMemFreeHost(copy.host);
    return status;
}

enum status probe_devices(struct session *session, struct table *metadata)
{
    const char *visible = host_variable("CUDA_VISIBLE_DEVICES");
    struct gpu gpu = {0};
    int count;

    TRY(diagnosis_start_driver());
    TRY(DRIVER(cuDeviceGetCount, &count));
    for (int ordinal = 0; ordinal < count; ordinal++)
        TRY(report_device(session->arena, ordinal));

    CELL_SET(metadata, device, "%d", session->setup.options.device);
    enum status status = gpu_open(&gpu, session->setup.options.device, false, metadata);
    if (gpu.capability)
        CELL_SET(metadata, capability, "%d", gpu.capability);
    if (status == STATUS_OK)
        status = measure_memory(&gpu, metadata);
    if (visible)
        CELL_SET(metadata, detail, "%s; CUDA sees %d, with CUDA_VISIBLE_DEVICES=%s", cell_get(metadata, 0, COL(detail)),
                 count, visible);
    gpu_close(&gpu);
    return status;
}
