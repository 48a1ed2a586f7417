#include "run/vetting.h"

#include "base/numbers.h"
#include "run/probes.h"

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

    *refusal = (struct outcome){.status = STATUS_UNAVAILABLE, .message = obstacle->message};
    for (int topic = 0; topic < TOPIC_COUNT; topic++)
        refusal->reports[topic] = table_new(arena, "");
    if (obstacle->reports[TOPIC_LIBRARIES])
        refusal->reports[TOPIC_LIBRARIES] = obstacle->reports[TOPIC_LIBRARIES];

    table_add_row(refusal->reports[TOPIC_METADATA]);
    for (int i = 0; i < COUNT_OF(metadata); i++)
        table_put(refusal->reports[TOPIC_METADATA], 0, metadata[i].name,
                  probes_fact(metadata[i].source, metadata[i].name));
    return refusal;
}

static void level_graphs(struct experiment *experiment, const struct contender *without)
{
    bool changed = false;

    for (int i = 0; i < experiment->contender_count; i++) {
        struct contender *contender = &experiment->contenders[i];

        if (contender->mode != without->mode)
            continue;
        changed |= contender->graphs && contender != without && !contender->refusal;
        contender->graphs = false;
    }
    if (changed)
        note("%s cannot use graphs, so for a fair comparison no stack does in this mode.", without->title);
}

void vetting_apply(struct arena *arena, struct experiment *experiment)
{
    const struct settings *settings = experiment->settings;
    const struct contender *without_graphs = NULL;
    struct stack system = stack_of_system();
    struct outcome devices = {0};

    for (int i = 0; i < experiment->contender_count; i++) {
        struct contender *contender = &experiment->contenders[i];

        if (contender->mode == MODE_CPU)
            continue;
        if (!devices.message)
            devices = probes_run(arena, settings, &system, LINK_DEVICES, 0);

        struct fitness fitness =
            probes_fitness(arena, settings, &contender->stack, contender->mode, probes_capability(&devices));
        const struct outcome *obstacle = probes_obstacle(&fitness, contender->mode);
        if (obstacle) {
            contender->refusal = refuse(arena, obstacle, &fitness, &devices);
            note("%s: %s", contender->title, obstacle->message);
        } else if (text_equal(probes_fact(&fitness.cudnn, "can_capture"), "no")) {
            without_graphs = contender;
        }
    }
    if (without_graphs)
        level_graphs(experiment, without_graphs);
}
