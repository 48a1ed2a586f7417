#include "engines/gpu/graph.h"

#include <math.h>

#include "os/host.h"

enum { TIMING_ROUNDS = 3, MOST_REPETITIONS = 100 };

/* Long enough to drown the ten microseconds that launching and waiting cost. */
static const double ROUND_S = 2e-3;

static enum status enqueue_all(const struct gpu_replay *replay)
{
    for (int index = 0; index < replay->repetitions; index++)
        TRY(replay->work.enqueue(replay->work.context, index));
    return STATUS_OK;
}

enum status gpu_replay_record(const struct gpu *gpu, struct gpu_work work, int repetitions, struct gpu_replay *replay)
{
    struct CUgraph_st *graph = NULL;

    *replay = (struct gpu_replay){.work = work, .repetitions = repetitions};
    if (!gpu->graphs)
        return STATUS_OK;

    TRY(DRIVER(cuStreamBeginCapture_v2, gpu->stream, DRIVER_CAPTURE_RELAXED));
    enum status status = enqueue_all(replay);
    unsigned ended = driver.cuStreamEndCapture(gpu->stream, &graph);

    if (status == STATUS_OK)
        status = driver_check(ended, "cuStreamEndCapture");
    if (status == STATUS_OK)
        status = DRIVER(cuGraphInstantiateWithFlags, &replay->graph, graph, 0);
    if (graph)
        (void)driver.cuGraphDestroy(graph);
    return status == STATUS_OK ? status
                               : FAIL(status, "%s, while recording a graph; try --graphs off", status_message());
}

enum status gpu_replay_launch(const struct gpu *gpu, const struct gpu_replay *replay)
{
    return replay->graph ? DRIVER(cuGraphLaunch, replay->graph, gpu->stream) : enqueue_all(replay);
}

void gpu_replay_free(struct gpu_replay *replay)
{
    if (replay->graph)
        (void)driver.cuGraphExecDestroy(replay->graph);
    replay->graph = NULL;
}

/* The fastest round counts: whatever disturbs a round only adds to it. */
static enum status time_rounds(const struct gpu *gpu, const struct gpu_replay *replay, int rounds, double *time_s)
{
    *time_s = INFINITY;
    TRY(gpu_wait(gpu));

    for (int round = 0; round < rounds; round++) {
        double start_s = host_clock_s();

        TRY(gpu_replay_launch(gpu, replay));
        TRY(gpu_wait(gpu));
        *time_s = fmin(*time_s, (host_clock_s() - start_s) / replay->repetitions);
    }
    return STATUS_OK;
}

enum status gpu_time(const struct gpu *gpu, struct gpu_work work, double *time_us)
{
    struct gpu_replay replay = {.work = work, .repetitions = 1};
    double time_s;

    /* First outside a graph, where a library is free to load its code. */
    TRY(time_rounds(gpu, &replay, 2, &time_s));
    TRY(gpu_replay_record(gpu, work, (int)fmin(ceil(ROUND_S / time_s), MOST_REPETITIONS), &replay));

    enum status status = time_rounds(gpu, &replay, 1 + TIMING_ROUNDS, &time_s);
    gpu_replay_free(&replay);
    *time_us = time_s * 1e6;
    return status;
}
