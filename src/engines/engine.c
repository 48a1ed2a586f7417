#include "engines/engine.h"

const char *const mode_names[] = {"cpu", "cuda", "cudnn", NULL};

const struct engine *engine_for_mode(enum mode mode)
{
    static const struct engine *const engines[MODE_COUNT] = {&engine_cpu, &engine_cuda, &engine_cudnn};
    return engines[mode];
}

void engine_add_call(const struct engine_setup *setup, const char *layer, const char *direction, const char *call,
                     double time_us, double flops)
{
    struct table *calls = setup->calls;

    table_add_row(calls);
    TABLE_SET(calls, "layer", "%s", layer);
    TABLE_SET(calls, "direction", "%s", direction);
    TABLE_SET(calls, "call", "%s", call);
    TABLE_SET(calls, "used", "yes");
    TABLE_SET(calls, "time_us", "%.3f", time_us);
    if (flops > 0)
        TABLE_SET(calls, "flops", "%.0f", flops);
}
