#include "stack/monitor.h"

#include <math.h>
#include <stdio.h>

#include "os/host.h"
#include "os/process.h"
#include "stack/api/nvml.h"

enum {
    MOST_PROCESSES = 128,
    BUSY_PERCENT = 20, /* more than an idle desktop causes */
    LOAD_POLLS = 10,
};

/* No context is this small. */
static const double IDLE_MB = 32;

/* NVML averages the load over up to a second, so ours shows for up to two. */
static const double LOAD_POLL_S = 0.2;

static const double WATCH_S = 0.5;

/* What was in use before this process had a context. */
static double other_memory_mb = NAN;

typedef unsigned list_function(struct nvmlDevice_st *, unsigned *, struct nvml_process *);

/* Drivers from 535.43 until 535.98 write these in place of struct nvml_process. */
struct long_process {
    struct nvml_process process;
    unsigned long long protected_bytes;
};

union processes {
    struct nvml_process usual[MOST_PROCESSES];
    struct long_process longer[MOST_PROCESSES];
};

/* A GPU, or a MIG slice of one. CUDA's UUID does not say which, and NVML wants that in the prefix. */
static struct nvmlDevice_st *find_device(const char *gpu_uuid)
{
    struct nvmlDevice_st *device;
    char as_slice[64];

    if (!*gpu_uuid || nvml_load() != STATUS_OK)
        return NULL;
    snprintf(as_slice, sizeof as_slice, "MIG%s", gpu_uuid + sizeof "GPU" - 1);
    if (nvml.nvmlDeviceGetHandleByUUID(gpu_uuid, &device) == 0)
        return device;
    return nvml.nvmlDeviceGetHandleByUUID(as_slice, &device) == 0 ? device : NULL;
}

/* A slice has its own memory and processes, and the clocks of its GPU. */
static struct nvmlDevice_st *whole_gpu(struct nvmlDevice_st *device)
{
    struct nvmlDevice_st *gpu;
    bool is_slice = nvml.nvmlDeviceGetDeviceHandleFromMigDeviceHandle &&
                    nvml.nvmlDeviceGetDeviceHandleFromMigDeviceHandle(device, &gpu) == 0;

    return is_slice ? gpu : device;
}

/* Returns how many, or -1 if NVML does not tell. */
static int list_processes(list_function *list, struct nvmlDevice_st *device, union processes *processes)
{
    unsigned count = MOST_PROCESSES;
    return device && list && list(device, &count, processes->usual) == 0 ? (int)count : -1;
}

static double used_mb(struct nvmlDevice_st *device)
{
    struct nvml_memory_v2 memory = {.version = MONITOR_MEMORY_V2};
    struct nvml_memory older = {0};

    if (nvml.nvmlDeviceGetMemoryInfo_v2)
        return nvml.nvmlDeviceGetMemoryInfo_v2(device, &memory) == 0 ? (double)memory.used_bytes / 1e6 : NAN;
    return nvml.nvmlDeviceGetMemoryInfo && nvml.nvmlDeviceGetMemoryInfo(device, &older) == 0
               ? (double)older.used_bytes / 1e6
               : NAN;
}

/* "" on Linux, which has no such thing. */
static const char *driver_model(struct nvmlDevice_st *device)
{
    static const char *const names[] = {
        [MONITOR_MODEL_WDDM] = "WDDM", [MONITOR_MODEL_TCC] = "TCC", [MONITOR_MODEL_MCDM] = "MCDM"};
    unsigned model = COUNT_OF(names);

    if (device && nvml.nvmlDeviceGetDriverModel)
        (void)nvml.nvmlDeviceGetDriverModel(device, &model, &(unsigned){0});
    return model < COUNT_OF(names) ? names[model] : "";
}

void monitor_begin(const char *gpu_uuid, struct table *table)
{
    struct nvmlDevice_st *device = find_device(gpu_uuid);

    if (*driver_model(device))
        cell_set(table, COL(driver_model), driver_model(device));
    other_memory_mb = device ? used_mb(device) : NAN;
    if (!isnan(other_memory_mb))
        CELL_SET(table, other_memory_mb, "%.0f", other_memory_mb);
}

void monitor_end(const char *gpu_uuid, struct table *table)
{
    struct nvmlDevice_st *device = find_device(gpu_uuid);
    struct nvml_utilization load = {.gpu_percent = BUSY_PERCENT};
    int row = table->row_count - 1;

    if (!device || !nvml.nvmlDeviceGetUtilizationRates || other_memory_mb < IDLE_MB)
        return;
    for (int poll = 0; poll <= LOAD_POLLS && load.gpu_percent >= BUSY_PERCENT; poll++) {
        host_sleep(poll ? LOAD_POLL_S : 0);
        if (nvml.nvmlDeviceGetUtilizationRates(device, &load) != 0)
            return;
    }
    CELL_SET(table, other_load_percent, "%u", load.gpu_percent);

    /* Work that NVML has not listed is that of at least one process. */
    if (load.gpu_percent >= BUSY_PERCENT && isnan(cell_number(table, row, COL(other_compute_processes))))
        cell_set(table, COL(other_compute_processes), "1");
}

/*
 * By count, since in a container NVML knows this process under another number. There it may also list nobody else, and
 * under MPS one server stands for all its clients. So a short list proves nothing, unless the memory bears it out.
 */
static void sample_processes(struct nvmlDevice_st *device, int ours, struct table *table)
{
    union processes processes;
    int computing = list_processes(nvml.nvmlDeviceGetComputeRunningProcesses_v3, device, &processes);
    int clients = list_processes(nvml.nvmlDeviceGetMPSComputeRunningProcesses_v3, device, &processes);
    int drawing = list_processes(nvml.nvmlDeviceGetGraphicsRunningProcesses_v3, device, &processes);
    int others = (clients > 0 ? clients : computing) - ours;

    /* Under WDDM, every program with a window is on both lists. Only the load can tell whether one computes. */
    if (text_equal(driver_model(device), "WDDM"))
        others = -1;

    /* A list that shows a desktop is not hiding other people's processes. */
    bool is_complete = other_memory_mb < IDLE_MB || (others == 0 && drawing > 0);
    if (others > 0 || is_complete)
        CELL_SET(table, other_compute_processes, "%d", MAX(others, 0));
    if (drawing > 0 || (drawing == 0 && is_complete))
        CELL_SET(table, graphics_processes, "%d", drawing);
}

static void sample_throttling(struct nvmlDevice_st *device, struct table *table)
{
    static const struct {
        unsigned long long bits;
        const char *name;
    } reasons[] = {
        {MONITOR_THROTTLE_POWER_CAP, "power-cap"},
        {MONITOR_THROTTLE_SOFTWARE_THERMAL | MONITOR_THROTTLE_HARDWARE_THERMAL, "thermal"},
        {MONITOR_THROTTLE_HARDWARE | MONITOR_THROTTLE_POWER_BRAKE, "hardware"},
    };
    struct text names = text_new(table->arena);
    unsigned long long bits;

    if (!nvml.nvmlDeviceGetCurrentClocksThrottleReasons ||
        nvml.nvmlDeviceGetCurrentClocksThrottleReasons(device, &bits) != 0)
        return;
    for (int i = 0; i < COUNT_OF(reasons); i++) {
        if (bits & reasons[i].bits)
            text_add_item(&names, " ", "%s", reasons[i].name);
    }
    cell_set(table, COL(throttle), names.length ? names.bytes : "none");
}

static void sample_state(struct nvmlDevice_st *device, struct table *table)
{
    unsigned value;

    if (nvml.nvmlDeviceGetClockInfo(device, MONITOR_CLOCK_SM, &value) == 0)
        CELL_SET(table, sm_clock_mhz, "%u", value);
    if (nvml.nvmlDeviceGetClockInfo(device, MONITOR_CLOCK_MEMORY, &value) == 0)
        CELL_SET(table, memory_clock_mhz, "%u", value);
    sample_throttling(device, table);
    if (nvml.nvmlDeviceGetEnforcedPowerLimit(device, &value) == 0)
        CELL_SET(table, power_limit_w, "%u", value / 1000);
    if (nvml.nvmlDeviceGetTemperature && nvml.nvmlDeviceGetTemperature(device, MONITOR_SENSOR_GPU, &value) == 0)
        CELL_SET(table, temperature_c, "%u", value);
    if (nvml.nvmlDeviceGetPersistenceMode(device, &value) == 0)
        cell_set(table, COL(persistence), value ? "on" : "off");
}

void monitor_sample(const char *gpu_uuid, struct table *table)
{
    struct nvmlDevice_st *device = find_device(gpu_uuid);

    if (device) {
        sample_processes(device, 1, table);
        sample_state(whole_gpu(device), table);
    }
}

void monitor_watch_begin(struct arena *arena, const char *gpu_uuid, struct monitor_watch *watch)
{
    struct nvmlDevice_st *device = find_device(gpu_uuid);

    *watch = (struct monitor_watch){gpu_uuid, table_new(arena, ""), .most_used_mb = NAN};
    table_add_row(watch->sample);
    if (device) {
        sample_processes(device, 0, watch->sample);
        sample_state(whole_gpu(device), watch->sample);
    }
    watch->polled_s = host_clock_s();
}

void monitor_watch_poll(struct monitor_watch *watch)
{
    struct nvmlDevice_st *device = host_clock_s() - watch->polled_s < WATCH_S ? NULL : find_device(watch->gpu_uuid);
    struct nvml_utilization load = {0};
    const char *throttle = cell_get(watch->sample, 0, COL(throttle));

    if (!device)
        return;
    watch->polled_s = host_clock_s();
    watch->most_used_mb = fmax(watch->most_used_mb, used_mb(device));

    /* An idle GPU lowers its clocks, so those of the program's start and end say nothing. */
    bool is_busy = nvml.nvmlDeviceGetUtilizationRates && nvml.nvmlDeviceGetUtilizationRates(device, &load) == 0 &&
                   load.gpu_percent >= BUSY_PERCENT;
    if (is_busy || !watch->was_busy)
        sample_state(whole_gpu(device), watch->sample);
    watch->was_busy |= is_busy;
    if (strstr(throttle, "thermal") || strstr(throttle, "hardware"))
        cell_set(watch->sample, COL(throttle), throttle);
}

void monitor_watch_end(struct monitor_watch *watch, struct table *table)
{
    struct nvmlDevice_st *device = find_device(watch->gpu_uuid);

    if (device && !(cell_number(watch->sample, 0, COL(other_compute_processes)) > 0))
        sample_processes(device, 0, watch->sample);
    if (watch->most_used_mb - other_memory_mb >= IDLE_MB)
        CELL_SET(watch->sample, gpu_memory_mb, "%.0f", watch->most_used_mb - other_memory_mb);
    table_merge_row(table, watch->sample, 0);
}

const char *monitor_describe_holders(struct arena *arena, const char *gpu_uuid)
{
    struct nvmlDevice_st *device = find_device(gpu_uuid);
    union processes processes;
    struct text text = text_new(arena);
    int count = list_processes(nvml.nvmlDeviceGetComputeRunningProcesses_v3, device, &processes);
    const char *version = nvml_driver_version(arena);
    bool are_long = text_compare_naturally(version, "535.43") >= 0 && text_compare_naturally(version, "535.98") < 0;

    for (int i = 0; i < count; i++) {
        struct nvml_process process = are_long ? processes.longer[i].process : processes.usual[i];
        const char *name = process_name(arena, (int)process.id);

        text_add(&text, "; process %u", process.id);
        if (*name)
            text_add(&text, " (%s)", name);
        if (process.used_bytes == ~0ULL)
            text_add(&text, " holds some");
        else
            text_add(&text, " holds %llu MiB", process.used_bytes >> 20);
    }
    return text.bytes;
}
