#include "engines/gpu/capture.h"

#include "os/host.h"

enum { TIMING_ROUNDS = 3, MOST_REPETITIONS = 100 };

/* Long enough to drown the ten microseconds that launching and waiting cost. */
static const double ROUND_S = 2e-3;
static const double BRIEF_ROUND_S = 3e-4;

static enum status enqueue_all(const struct gpu_capture *capture)
{
    for (int index = 0; index < capture->repetitions; index++)
        TRY(capture->work.enqueue(capture->work.context, index));
    return STATUS_OK;
}

enum status gpu_capture_record(const struct gpu *gpu, struct gpu_work work, int repetitions,
                               struct gpu_capture *capture)
{
    struct CUgraph_st *graph = NULL;

    *capture = (struct gpu_capture){.work = work, .repetitions = repetitions};
    if (!gpu->graphs)
        return STATUS_OK;

    TRY(DRIVER(cuStreamBeginCapture_v2, gpu->stream, DRIVER_CAPTURE_RELAXED));
    enum status status = enqueue_all(capture);
    unsigned ended = driver.cuStreamEndCapture(gpu->stream, &graph);

    if (status == STATUS_OK)
        status = driver_check(ended, "cuStreamEndCapture");
    if (status == STATUS_OK)
        status = DRIVER(cuGraphInstantiateWithFlags, &capture->graph, graph, 0);
    if (graph)
        (void)driver.cuGraphDestroy(graph);
    return status == STATUS_OK ? status
                               : FAIL(status, "%s, while recording a graph; try --graphs off", status_message());
}

enum status gpu_capture_launch(const struct gpu *gpu, const struct gpu_capture *capture)
{
    return capture->graph ? DRIVER(cuGraphLaunch, capture->graph, gpu->stream) : enqueue_all(capture);
}

void gpu_capture_free(struct gpu_capture *capture)
{
    if (capture->graph)
        (void)driver.cuGraphExecDestroy(capture->graph);
    capture->graph = NULL;
}

/* The fastest round counts: whatever disturbs a round only adds to it. */
static enum status time_rounds(const struct gpu *gpu, const struct gpu_capture *capture, int rounds, double *time_s)
{
    *time_s = INFINITY;
    TRY(gpu_wait(gpu));

    for (int round = 0; round < rounds; round++) {
        double start_s = host_clock_s();

        TRY(gpu_capture_launch(gpu, capture));
        TRY(gpu_wait(gpu));
        *time_s = fmin(*time_s, (host_clock_s() - start_s) / capture->repetitions);
    }
    return STATUS_OK;
}

static enum status time_work(const struct gpu *gpu, struct gpu_work work, double round_s, int rounds, double *time_us)
{
    struct gpu_capture capture = {.work = work, .repetitions = 1};
    double time_s;

    /* First outside a graph, where a library is free to load its code. */
    TRY(time_rounds(gpu, &capture, 2, &time_s));
    *time_us = time_s * 1e6;
    if (round_s == BRIEF_ROUND_S && time_s > round_s)
        return STATUS_OK;
    TRY(gpu_capture_record(gpu, work, (int)fmin(ceil(round_s / time_s), MOST_REPETITIONS), &capture));

    enum status status = time_rounds(gpu, &capture, 1 + rounds, &time_s);
    gpu_capture_free(&capture);
    *time_us = time_s * 1e6;
    return status;
}

enum status gpu_time(const struct gpu *gpu, struct gpu_work work, double *time_us)
{
    return time_work(gpu, work, ROUND_S, TIMING_ROUNDS, time_us);
}

enum status gpu_time_briefly(const struct gpu *gpu, struct gpu_work work, double *time_us)
{
    return time_work(gpu, work, BRIEF_ROUND_S, 2, time_us);
}
