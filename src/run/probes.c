#include "run/probes.h"

struct outcome probes_run(struct arena *arena, const struct settings *settings, const struct stack *stack,
                          enum link link, int capability)
{
    struct shared_memory memory = {0};
    struct outcome outcome = {.status = shared_memory_create(&memory, sizeof(struct job))};
    struct job *job = memory.bytes;

    if (outcome.status != STATUS_OK) {
        outcome.message = text_copy(arena, status_message());
        return outcome;
    }

    job->kind = JOB_PROBE;
    job->probe = (struct probe){link, capability};
    job->options.device = settings->device;
    outcome = supervise(arena, &memory, stack, text_format(arena, "testing %s", stack->name), settings->timeout_s);
    shared_memory_free(&memory);
    return outcome;
}

const char *probes_fact(const struct outcome *outcome, const char *name)
{
    return outcome->reports[TOPIC_METADATA] ? table_get(outcome->reports[TOPIC_METADATA], 0, name) : "";
}

int probes_capability(const struct outcome *devices)
{
    long long capability;

    return text_to_integer(probes_fact(devices, "capability"), &capability) ? (int)capability : 0;
}

struct fitness probes_fitness(struct arena *arena, const struct settings *settings, const struct stack *stack,
                              enum mode mode, int capability)
{
    struct fitness fitness = {.nvrtc = probes_run(arena, settings, stack, LINK_NVRTC, capability)};

    if (mode == MODE_CUDNN) {
        fitness.cublas = probes_run(arena, settings, stack, LINK_CUBLAS, capability);
        fitness.cudnn = probes_run(arena, settings, stack, LINK_CUDNN, capability);
    }
    return fitness;
}

const struct outcome *probes_obstacle(const struct fitness *fitness, enum mode mode)
{
    if (fitness->nvrtc.status != STATUS_OK)
        return &fitness->nvrtc;
    if (mode == MODE_CUDNN && fitness->cublas.status != STATUS_OK)
        return &fitness->cublas;
    return mode == MODE_CUDNN && fitness->cudnn.status != STATUS_OK ? &fitness->cudnn : NULL;
}
