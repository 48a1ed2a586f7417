#include "run/devices.h"

#include "os/process.h"
#include "run/preflight.h"

static enum status measure_one(struct arena *arena, const struct settings *settings, measure_on_device *measure,
                               const void *context, struct runs *runs, enum status *outcome)
{
    struct run *run = ARENA_NEW(arena, struct run, 1);
    enum status own;

    TRY(measure(arena, settings, context, run, &own));
    if (run->files[RUN_TIMINGS]->row_count)
        LIST_ADD(arena, *runs) = run;
    *outcome = status_worst(*outcome, own);
    return STATUS_OK;
}

enum status devices_measure(struct arena *arena, const struct settings *settings, measure_on_device *measure,
                            const void *context, struct runs *runs, enum status *outcome)
{
    struct settings one = *settings;

    *runs = (struct runs){0};
    *outcome = STATUS_OK;
    if (settings->device != ALL_DEVICES)
        return measure_one(arena, settings, measure, context, runs, outcome);

    one.device = 0;
    struct outcome probe = preflight_devices(arena, &one);
    int count = probe.reports[MESSAGE_DEVICES]->row_count;
    if (!count)
        return FAIL(STATUS_UNAVAILABLE, "--device all found no GPU: %s", probe.message);

    for (; one.device < count && !process_interrupted(); one.device++) {
        note("Device %d (GPU %d of %d):", one.device, one.device + 1, count);

        enum status status = measure_one(arena, &one, measure, context, runs, outcome);
        if (status == STATUS_BAD_INPUT && !runs->count)
            return status;
        if (status != STATUS_OK)
            note("Device %d was not measured: %s", one.device, status_message());
        *outcome = status_worst(*outcome, status);
    }
    return STATUS_OK;
}

struct saved_runs devices_view(struct arena *arena, struct runs runs)
{
    struct saved_runs saved = {0};

    FOR_EACH (run, runs)
        LIST_ADD(arena, saved) = store_view(arena, *run).items[0];
    return saved;
}
