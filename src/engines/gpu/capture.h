/* Stream capture and timing: records work as a CUDA graph, and times work the way that it will run. */
#pragma once

#include "engines/gpu/gpu.h"

/* Something to put on the GPU's stream. `index` counts its repetitions. */
struct gpu_work {
    enum status (*enqueue)(void *context, int index);
    void *context;
};

/* Work repeated a number of times: as a graph, or with graphs off, call by call. */
struct gpu_capture {
    struct gpu_work work;
    int repetitions;
    struct CUgraphExec_st *graph;
};

enum status gpu_capture_record(const struct gpu *gpu, struct gpu_work work, int repetitions,
                               struct gpu_capture *capture);
enum status gpu_capture_launch(const struct gpu *gpu, const struct gpu_capture *capture);
void gpu_capture_free(struct gpu_capture *capture);

/* The time of one repetition among many in a row, so with its share of the gaps between launches. */
enum status gpu_time(const struct gpu *gpu, struct gpu_work work, double *time_us);

/* The same in a tenth of the time, and up to a microsecond or a few percent too high. */
enum status gpu_time_briefly(const struct gpu *gpu, struct gpu_work work, double *time_us);
