#include "run/preflight.h"

static const enum check LIBRARY_CHECKS[STACK_LIBRARIES] = {
    [LIBRARY_NVRTC] = CHECK_NVRTC, [LIBRARY_CUBLAS] = CHECK_CUBLAS, [LIBRARY_CUDNN] = CHECK_CUDNN};

struct outcome preflight_probe(struct arena *arena, const struct settings *settings, const struct stack *stack,
                               enum check check, int capability)
{
    struct shared_memory memory = {0};
    enum status status = shared_memory_create(&memory, sizeof(struct job));

    if (status != STATUS_OK)
        return outcome_new(arena, status);
    *(struct job *)memory.bytes =
        (struct job){JOB_PROBE, .check = check, .capability = capability, .options.device = settings->device};

    struct outcome outcome =
        supervisor_run(arena, &memory, stack, text_format(arena, "testing %s", stack->name), settings->timeout_s);
    shared_memory_free(&memory);
    return outcome;
}

int preflight_capability(const struct outcome *devices)
{
    long long capability;

    return text_to_integer(outcome_metadata(devices, COL(capability)), &capability) ? (int)capability : 0;
}

const char *preflight_version(struct arena *arena, const struct settings *settings, enum library_id library,
                              const char *path, const char *parts_folder)
{
    struct library_set set = {.files = {"", "", ""}};

    set.files[library] = path;
    strings_add(arena, &set.folders, parts_folder);

    struct stack stack = {.name = known_libraries[library].title, .sets = {&set, 1}};
    struct outcome outcome = preflight_probe(arena, settings, &stack, LIBRARY_CHECKS[library], 0);
    return outcome_metadata(&outcome, known_libraries[library].column);
}

struct fitness preflight_fitness(struct arena *arena, const struct settings *settings, const struct stack *stack,
                                 enum mode mode, int capability)
{
    struct fitness fitness;

    for (int library = 0; library < STACK_LIBRARIES; library++)
        fitness.of[library] = mode_needs(mode, known_libraries[library].column)
                                  ? preflight_probe(arena, settings, stack, LIBRARY_CHECKS[library], capability)
                                  : outcome_new(arena, STATUS_OK);
    return fitness;
}

const struct outcome *preflight_obstacle(const struct fitness *fitness, enum mode mode)
{
    for (int library = 0; library < STACK_LIBRARIES; library++) {
        if (mode_needs(mode, known_libraries[library].column) && fitness->of[library].status != STATUS_OK)
            return &fitness->of[library];
    }
    return NULL;
}

struct outcome preflight_devices(struct arena *arena, const struct settings *settings)
{
    return preflight_probe(arena, settings, &(struct stack){.name = "the GPU"}, CHECK_DEVICES, 0);
}

static int count_modes(const struct fitness *fitness)
{
    int count = 0;

    for (int mode = 0; mode < MODE_COUNT; mode++)
        count += !preflight_obstacle(fitness, mode);
    return count;
}

struct ranked_set *preflight_rank_sets(struct arena *arena, const struct settings *settings, const struct stack *stack,
                                       int capability)
{
    struct ranked_set *ranking = ARENA_NEW(arena, struct ranked_set, stack->sets.count);

    for (int i = 0; i < stack->sets.count; i++) {
        struct stack alone = stack_with_set(stack, &stack->sets.items[i]);
        struct fitness fitness = preflight_fitness(arena, settings, &alone, MODE_CUDNN, capability);
        int at = i;

        for (; at > 0 && count_modes(&fitness) > count_modes(&ranking[at - 1].fitness); at--)
            ranking[at] = ranking[at - 1];
        ranking[at] = (struct ranked_set){alone.sets.items, fitness};
    }
    return ranking;
}

void preflight_choose_sets(struct arena *arena, const struct settings *settings, struct stacks stacks)
{
    struct outcome devices = {0};

    FOR_EACH (stack, stacks) {
        if (stack->sets.count == 1)
            continue;
        if (!devices.message)
            devices = preflight_devices(arena, settings);

        struct ranked_set *ranking = preflight_rank_sets(arena, settings, stack, preflight_capability(&devices));
        for (int i = 1; i < stack->sets.count; i++) {
            if (ranking[i].set == stack->sets.items)
                note("Using %s, and not %s: %s.", stack_naming_set(arena, stack, ranking[0].set).name,
                     stack_naming_set(arena, stack, ranking[i].set).name,
                     preflight_obstacle(&ranking[i].fitness, MODE_CUDNN)->cause);
        }
        *stack = stack_with_set(stack, ranking[0].set);
    }
}

/* It stands in for a worker's outcome, so its row must name the GPU for a comparison to find its baseline. */
static const struct outcome *refuse(struct arena *arena, const struct outcome *obstacle, const struct fitness *fitness,
                                    const struct outcome *devices)
{
    const struct column *of_gpu[] = {COL(gpu), COL(gpu_uuid), COL(driver_version)};
    struct outcome *refusal = ARENA_NEW(arena, struct outcome, 1);

    *refusal = outcome_new(arena, status_fix(FAIL(STATUS_UNAVAILABLE, "%s", obstacle->cause), "%s", obstacle->fix));
    refusal->reports[MESSAGE_LIBRARIES] = obstacle->reports[MESSAGE_LIBRARIES];
    for (int i = 0; i < COUNT_OF(of_gpu); i++)
        cell_set(refusal->reports[MESSAGE_METADATA], of_gpu[i], outcome_metadata(devices, of_gpu[i]));
    for (int library = 0; library < STACK_LIBRARIES; library++) {
        const struct column *column = known_libraries[library].column;

        cell_set(refusal->reports[MESSAGE_METADATA], column, outcome_metadata(&fitness->of[library], column));
    }
    return refusal;
}

/* The libraries that are unsafe in CUDA graphs are also those that lack cuDNN's graph API or today's cuBLASLt. */
static void hold_to_old_stack(struct configuration *configurations, int count, const struct configuration *old)
{
    bool loses_graphs = false;
    bool loses_api = false;

    FOR_EACH_OF (configuration, configurations, count) {
        bool is_held_back = configuration != old && !configuration->refusal;

        if (configuration->mode != old->mode)
            continue;
        loses_graphs |= is_held_back && configuration->graphs;
        loses_api |= is_held_back && configuration->api == API_AUTO;
        configuration->graphs = false;
        if (configuration->api == API_AUTO)
            configuration->api = API_LEGACY;
    }
    if (loses_graphs)
        note("%s cannot use graphs, so for a fair comparison no stack does in this mode.", old->title);
    if (loses_api)
        note("%s has only cuDNN's legacy API, so every stack uses that.", old->title);
}

void preflight_apply(struct arena *arena, const struct settings *settings, struct configuration *configurations,
                     int count)
{
    const struct configuration *old = NULL;
    struct outcome devices = {0};

    FOR_EACH_OF (configuration, configurations, count) {
        if (!mode_is_on_gpu(configuration->mode))
            continue;
        if (!devices.message)
            devices = preflight_devices(arena, settings);

        struct fitness fitness = preflight_fitness(arena, settings, &configuration->stack, configuration->mode,
                                                   preflight_capability(&devices));
        const struct outcome *obstacle = preflight_obstacle(&fitness, configuration->mode);
        if (obstacle) {
            configuration->refusal = refuse(arena, obstacle, &fitness, &devices);
            note("%s: %s", configuration->title, obstacle->message);
        } else if (text_equal(outcome_metadata(&fitness.of[LIBRARY_CUDNN], COL(can_capture)), "no")) {
            old = configuration;
        }
    }
    if (old)
        hold_to_old_stack(configurations, count, old);
}
