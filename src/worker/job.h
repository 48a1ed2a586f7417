/* What a parent asks of a worker process. It lies in shared memory, and both sides are the same program. */
#pragma once

#include "engines/engine.h"

#define WORKER_COMMAND "__worker"

/* Doctor's checks, in the order in which they build on each other. */
enum check {
    CHECK_MODULE,
    CHECK_DRIVER,
    CHECK_NVML,
    CHECK_DEVICES,
    CHECK_NVRTC,
    CHECK_KERNEL,
    CHECK_CUBLAS,
    CHECK_CUDNN,
    CHECK_CONVOLUTION,
    CHECK_OPENBLAS,
    CHECK_GNUPLOT,
    CHECK_COUNT,
};

/* Runs one check. Each gets a process of its own, since a broken library may abort or hang. */
struct probe {
    enum check check;
    int capability; /* of the GPU that a library must fit; 0 if there is none */
};

enum job_kind {
    JOB_MEASURE, /* verify, warm up, train and time */
    JOB_VERIFY,  /* verify, and report every tensor */
    JOB_PROBE,   /* run one check; needs no data or net */
};

struct job {
    enum job_kind kind;
    enum mode mode;
    struct probe probe;
    struct engine_options options;
    struct dataset dataset;
    struct net net;
    int epochs;
    int steps; /* the limit over all epochs; 0 for none */
    uint64_t seed;
    bool shuffle;
    double min_accuracy;

    /* Written by the worker, for the progress bar and as a sign of life. */
    atomic_int epoch; /* 0 outside the epochs */
    atomic_uint images_done;

    float parameters[]; /* the initial ones, then room for the final ones */
};

/* How many images an epoch, counted from 1, trains on: fewer, or none, once the steps run out. */
static inline int job_epoch_images(const struct job *job, int epoch)
{
    long long images = job->dataset.train.count;
    long long steps_before = (epoch - 1LL) * ((images + job->options.batch - 1) / job->options.batch);
    long long allowed = job->steps ? (job->steps - steps_before) * job->options.batch : images;

    return epoch > job->epochs || allowed < 0 ? 0 : (int)(allowed < images ? allowed : images);
}

/* The worker's whole life. `handle` is that of the job's memory. */
enum status worker_main(int handle);
