#include "engines/engine.h"

const char *const cudnn_api_names[] = {"auto", "graph", "legacy", NULL};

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
    cell_set(calls, COL(layer), layer);
    cell_set(calls, COL(direction), direction);
    cell_set(calls, COL(call), call);
    CELL_SET(calls, used, "yes");
    CELL_SET(calls, time_us, "%.3f", time_us);
    if (flops > 0)
        CELL_SET(calls, flops, "%.0f", flops);
}
