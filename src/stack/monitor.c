#include "stack/monitor.h"

#include "os/process.h"
#include "stack/api/nvml.h"

enum { MOST_PROCESSES = 128 };

typedef unsigned list_function(struct nvmlDevice_st *, unsigned *, struct nvml_process *);

static struct nvmlDevice_st *find_device(const char *gpu_uuid)
{
    struct nvmlDevice_st *device;
    return nvml_load() == STATUS_OK && nvml.nvmlDeviceGetHandleByUUID(gpu_uuid, &device) == 0 ? device : NULL;
}

/* Returns how many, or -1 if NVML does not tell. */
static int list_processes(list_function *list, struct nvmlDevice_st *device, struct nvml_process *processes)
{
    unsigned count = MOST_PROCESSES;
    return device && list && list(device, &count, processes) == 0 ? (int)count : -1;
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

void monitor_sample(const char *gpu_uuid, struct table *table)
{
    struct nvmlDevice_st *device = find_device(gpu_uuid);
    struct nvml_process processes[MOST_PROCESSES];
    unsigned value;

    if (!device)
        return;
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

    /* By count, since in a container NVML knows this process under another number. */
    int computing = list_processes(nvml.nvmlDeviceGetComputeRunningProcesses_v3, device, processes);
    int drawing = list_processes(nvml.nvmlDeviceGetGraphicsRunningProcesses_v3, device, processes);
    if (computing >= 0)
        CELL_SET(table, other_compute_processes, "%d", MAX(computing - 1, 0));
    if (drawing >= 0)
        CELL_SET(table, graphics_processes, "%d", drawing);
}

const char *monitor_describe_holders(struct arena *arena, const char *gpu_uuid)
{
    struct nvmlDevice_st *device = find_device(gpu_uuid);
    struct nvml_process processes[MOST_PROCESSES];
    struct text text = text_new(arena);
    int count = list_processes(nvml.nvmlDeviceGetComputeRunningProcesses_v3, device, processes);

    for (int i = 0; i < count; i++) {
        const char *name = process_name(arena, (int)processes[i].id);

        text_add(&text, "; process %u", processes[i].id);
        if (*name)
            text_add(&text, " (%s)", name);
        if (processes[i].used_bytes == ~0ULL)
            text_add(&text, " holds some");
        else
            text_add(&text, " holds %llu MiB", processes[i].used_bytes >> 20);
    }
    return text.bytes;
}
