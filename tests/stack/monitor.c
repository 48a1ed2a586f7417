/* What is concluded about other users of the GPU, from each thing that NVML may or may not tell. */
#include "stack/monitor.h"

#include <string.h>

#include "stack/api/nvml.h"
#include "support.h"

enum { UNKNOWN = -1, NOT_SUPPORTED = 3, NOT_FOUND = 6, CLOCK_MHZ = 1500, RESTING_MHZ = 300, LONG_ENTRY_BYTES = 32 };

static const char UUID[] = "GPU-1";

static struct machine {
    int computing;
    int clients;
    int drawing;
    int used_mb;
    int load_percent;
    int polls_with_our_load;
    bool is_sliced;
    bool is_resting;
    const char *driver;
} machine;

static char handles[2];
#define WHOLE ((struct nvmlDevice_st *)&handles[0])
#define SLICE ((struct nvmlDevice_st *)&handles[1])

static unsigned find(const char *uuid, struct nvmlDevice_st **device)
{
    *device = machine.is_sliced ? SLICE : WHOLE;
    return text_equal(uuid, machine.is_sliced ? "MIG-1" : UUID) ? 0 : NOT_FOUND;
}

static unsigned find_whole(struct nvmlDevice_st *slice, struct nvmlDevice_st **gpu)
{
    *gpu = WHOLE;
    return slice == SLICE ? 0 : NOT_SUPPORTED;
}

static unsigned get_clock(struct nvmlDevice_st *device, unsigned kind, unsigned *mhz)
{
    (void)kind;
    *mhz = machine.is_resting ? RESTING_MHZ : CLOCK_MHZ;
    return device == WHOLE ? 0 : NOT_SUPPORTED;
}

static unsigned get_version(char *version, unsigned bytes)
{
    strncpy(version, machine.driver, bytes);
    return 0;
}

static unsigned get_memory(struct nvmlDevice_st *device, struct nvml_memory_v2 *memory)
{
    (void)device;
    memory->used_bytes = machine.used_mb * 1000000ULL;
    return machine.used_mb == UNKNOWN ? NOT_SUPPORTED : 0;
}

static unsigned get_load(struct nvmlDevice_st *device, struct nvml_utilization *load)
{
    (void)device;
    load->gpu_percent = machine.polls_with_our_load-- > 0 ? 100 : machine.load_percent;
    return machine.load_percent == UNKNOWN ? NOT_SUPPORTED : 0;
}

/* The Nth process holds N MiB. */
static unsigned list(int length, unsigned *count, struct nvml_process *processes)
{
    size_t entry_bytes =
        text_equal(machine.driver ? machine.driver : "", "535.86.10") ? LONG_ENTRY_BYTES : sizeof *processes;

    if (length == UNKNOWN)
        return NOT_SUPPORTED;
    memset(processes, 0, *count * entry_bytes);
    for (int i = 0; i < length; i++)
        memcpy((char *)processes + i * entry_bytes,
               &(struct nvml_process){.id = 9000001 + i, .used_bytes = (i + 1ULL) << 20}, sizeof *processes);
    *count = length;
    return 0;
}

#define LIST(field)                                                                                             \
    static unsigned list_##field(struct nvmlDevice_st *device, unsigned *count, struct nvml_process *processes) \
    {                                                                                                           \
        (void)device;                                                                                           \
        return list(machine.field, count, processes);                                                           \
    }

LIST(computing)
LIST(clients)
LIST(drawing)

static int replace_nvml(void **state)
{
    (void)state;
    if (nvml_load() != STATUS_OK)
        return -1;
    nvml.nvmlDeviceGetHandleByUUID = find;
    nvml.nvmlDeviceGetDeviceHandleFromMigDeviceHandle = find_whole;
    nvml.nvmlDeviceGetClockInfo = get_clock;
    nvml.nvmlSystemGetDriverVersion = get_version;
    nvml.nvmlDeviceGetMemoryInfo_v2 = get_memory;
    nvml.nvmlDeviceGetUtilizationRates = get_load;
    nvml.nvmlDeviceGetComputeRunningProcesses_v3 = list_computing;
    nvml.nvmlDeviceGetMPSComputeRunningProcesses_v3 = list_clients;
    nvml.nvmlDeviceGetGraphicsRunningProcesses_v3 = list_drawing;
    return 0;
}

static const char *observe(struct machine staged, const struct column *column)
{
    struct table *row = table_new(&scratch, "");

    machine = staged;
    table_add_row(row);
    monitor_begin(UUID, row);
    monitor_sample(UUID, row);
    monitor_end(UUID, row);
    return cell_get(row, 0, column);
}

#define assert_others(wanted, ...) \
    assert_string_equal(observe((struct machine){__VA_ARGS__}, COL(other_compute_processes)), wanted)

static void none_needs_evidence(void **state)
{
    (void)state;
    assert_others("0", .computing = 1, .used_mb = 4);
    assert_others("0", .computing = UNKNOWN, .clients = UNKNOWN, .drawing = UNKNOWN, .used_mb = 4);
    assert_others("0", .computing = 1, .drawing = 2, .used_mb = 600);

    assert_others("", .computing = 0, .used_mb = 7000);
    assert_others("", .computing = 1, .used_mb = 7000);
    assert_others("", .computing = 1, .used_mb = UNKNOWN, .load_percent = UNKNOWN);
    assert_others("", .computing = 1, .clients = 1, .used_mb = 50);
}

static void others_are_counted_under_mps_too(void **state)
{
    (void)state;
    assert_others("2", .computing = 3, .used_mb = 7000);
    assert_others("3", .computing = 1, .clients = 4, .used_mb = 7000);
}

static void a_load_that_outlasts_ours_is_a_hidden_process(void **state)
{
    (void)state;
    assert_others("", .computing = 1, .used_mb = 7000, .polls_with_our_load = 2);
    assert_others("1", .computing = 1, .used_mb = 7000, .load_percent = 90);
}

static void a_slice_has_the_clocks_of_its_gpu(void **state)
{
    (void)state;
    assert_string_equal(observe((struct machine){.is_sliced = true}, COL(sm_clock_mhz)), "1500");
    assert_others("1", .is_sliced = true, .computing = 2);
}

static void holders_are_read_in_either_layout(void **state)
{
    static const char *const drivers[] = {"530.41.03", "535.86.10", "535.104.05"};

    (void)state;
    for (int i = 0; i < COUNT_OF(drivers); i++) {
        machine = (struct machine){.computing = 2, .driver = drivers[i]};
        assert_string_equal(monitor_describe_holders(&scratch, UUID),
                            "; process 9000001 holds 1 MiB; process 9000002 holds 2 MiB");
    }
}

static void a_watch_keeps_the_state_under_load(void **state)
{
    const struct machine idle = {.used_mb = 4, .is_resting = true};
    const struct machine course[] = {idle, {.computing = 8, .used_mb = 504, .load_percent = 90}, idle};
    struct table *row = table_new(&scratch, "");
    struct monitor_watch watch;

    (void)state;
    machine = idle;
    table_add_row(row);
    monitor_begin(UUID, row);
    monitor_watch_begin(&scratch, UUID, &watch);
    FOR_EACH_OF (moment, course, COUNT_OF(course)) {
        machine = *moment;
        watch.polled_s -= 1;
        monitor_watch_poll(&watch);
    }
    monitor_watch_end(&watch, row);

    assert_string_equal(cell_get(row, 0, COL(sm_clock_mhz)), "1500");
    assert_string_equal(cell_get(row, 0, COL(gpu_memory_mb)), "500");
    assert_string_equal(cell_get(row, 0, COL(other_compute_processes)), "0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(none_needs_evidence),
        cmocka_unit_test(others_are_counted_under_mps_too),
        cmocka_unit_test(a_load_that_outlasts_ours_is_a_hidden_process),
        cmocka_unit_test(a_slice_has_the_clocks_of_its_gpu),
        cmocka_unit_test(a_watch_keeps_the_state_under_load),
        cmocka_unit_test(holders_are_read_in_either_layout),
    };

    return cmocka_run_group_tests(tests, replace_nvml, NULL) != 0;
}
