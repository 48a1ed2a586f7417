#include "run/preflight.h"

#include "base/numbers.h"

struct outcome preflight_probe(struct arena *arena, const struct settings *settings, const struct stack *stack,
                               enum check check, int capability)
{
    return supervisor_probe(arena, (struct probe){check, capability}, settings->device, stack, settings->timeout_s);
}

int preflight_capability(const struct outcome *devices)
{
    long long capability;

    return text_to_integer(outcome_metadata(devices, "capability"), &capability) ? (int)capability : 0;
}

struct fitness preflight_fitness(struct arena *arena, const struct settings *settings, const struct stack *stack,
                                 enum mode mode, int capability)
{
    struct fitness fitness = {.nvrtc = preflight_probe(arena, settings, stack, CHECK_NVRTC, capability)};

    if (mode == MODE_CUDNN) {
        fitness.cublas = preflight_probe(arena, settings, stack, CHECK_CUBLAS, capability);
        fitness.cudnn = preflight_probe(arena, settings, stack, CHECK_CUDNN, capability);
    }
    return fitness;
}

const struct outcome *preflight_obstacle(const struct fitness *fitness, enum mode mode)
{
    if (fitness->nvrtc.status != STATUS_OK)
        return &fitness->nvrtc;
    if (mode == MODE_CUDNN && fitness->cublas.status != STATUS_OK)
        return &fitness->cublas;
    return mode == MODE_CUDNN && fitness->cudnn.status != STATUS_OK ? &fitness->cudnn : NULL;
}

/* It stands in for a worker's outcome, so its row must name the GPU for a comparison to find its baseline. */
static const struct outcome *refuse(struct arena *arena, const struct outcome *obstacle, const struct fitness *fitness,
                                    const struct outcome *devices)
{
    const struct {
        const char *name;
        const struct outcome *source;
    } metadata[] = {
        {"gpu", devices},
        {"gpu_uuid", devices},
        {"driver_version", devices},
        {"cuda_version", &fitness->nvrtc},
        {"cublas_version", &fitness->cublas},
        {"cudnn_version", &fitness->cudnn},
    };
    struct outcome *refusal = ARENA_NEW(arena, struct outcome, 1);

    *refusal = outcome_new(arena, STATUS_UNAVAILABLE);
    refusal->message = obstacle->message;
    refusal->reports[MESSAGE_LIBRARIES] = obstacle->reports[MESSAGE_LIBRARIES];
    for (int i = 0; i < COUNT_OF(metadata); i++)
        table_put(refusal->reports[MESSAGE_METADATA], 0, metadata[i].name,
                  outcome_metadata(metadata[i].source, metadata[i].name));
    return refusal;
}

static void level_graphs(struct configuration *configurations, int count, const struct configuration *without)
{
    bool changed = false;

    for (struct configuration *configuration = configurations; configuration < configurations + count;
         configuration++) {
        if (configuration->mode != without->mode)
            continue;
        changed |= configuration->graphs && configuration != without && !configuration->refusal;
        configuration->graphs = false;
    }
    if (changed)
        note("%s cannot use graphs, so for a fair comparison no stack does in this mode.", without->title);
}

void preflight_apply(struct arena *arena, const struct settings *settings, struct configuration *configurations,
                     int count)
{
    const struct configuration *without_graphs = NULL;
    struct stack system = stack_of_system();
    struct outcome devices = {0};

    for (struct configuration *configuration = configurations; configuration < configurations + count;
         configuration++) {
        if (configuration->mode == MODE_CPU)
            continue;
        if (!devices.message)
            devices = preflight_probe(arena, settings, &system, CHECK_DEVICES, 0);

        struct fitness fitness = preflight_fitness(arena, settings, &configuration->stack, configuration->mode,
                                                   preflight_capability(&devices));
        const struct outcome *obstacle = preflight_obstacle(&fitness, configuration->mode);
        if (obstacle) {
            configuration->refusal = refuse(arena, obstacle, &fitness, &devices);
            note("%s: %s", configuration->title, obstacle->message);
        } else if (text_equal(outcome_metadata(&fitness.cudnn, "can_capture"), "no")) {
            without_graphs = configuration;
        }
    }
    if (without_graphs)
        level_graphs(configurations, count, without_graphs);
}
