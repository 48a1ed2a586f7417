/* What a parent asks of a worker, in shared memory, and how the worker answers. Both sides are the same program. */
#pragma once

#include "engines/engine.h"
#include "model/op_keys.h"
#include "results/csv/csv.h"
#include "worker/pattern.h"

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

enum job_kind {
    JOB_MEASURE, /* verify, warm up, train and time */
    JOB_VERIFY,  /* verify, and report every tensor */
    JOB_PROBE,   /* run one check, in a process of its own since a broken library may abort or hang */
    JOB_REPLAY,  /* check and time single operations */
    JOB_COMMAND, /* time the user's own program */
};

struct command_job {
    enum timing timing;
    int warm_ups;
    double timeout_s;
    char gpu_uuid[48]; /* "" if there is no GPU */
};

struct job {
    enum job_kind kind;
    enum mode mode;
    enum check check;
    int capability; /* of the GPU that a checked library must fit; 0 if there is none */
    struct engine_options options;
    struct dataset dataset;
    struct net net;
    int epochs;
    int steps; /* the limit over all epochs; 0 for none */
    uint64_t seed;
    bool shuffle;
    double min_accuracy;
    struct command_job command;
    int loss_stride; /* the loss of every so many steps is kept */
    int op_count;
    int alternatives; /* engines to time for each operation, besides the heuristic's pick */

    /* Written by the worker, for the progress bar and as a sign of life. */
    atomic_int epoch; /* 0 outside the epochs */
    atomic_uint images_done;
    atomic_int loss_count; /* of the finished epochs */
    atomic_int next_op;    /* the one to start with, and then the one that is under way */
    atomic_bool is_at_op;  /* so an end of the worker is that operation's doing */

    float parameters[]; /* the initial ones, then room for the final ones, and for the losses */
};

/* Memory that is not touched costs nothing. */
static inline size_t job_bytes(const struct net *net)
{
    return sizeof(struct job) + (2 * net->parameter_count + CSV_MOST_ROWS) * sizeof(float);
}

static inline size_t job_losses_at(const struct job *job)
{
    return 2 * job->net.parameter_count;
}

static inline int job_epoch_steps(const struct job *job)
{
    return CEIL_DIV(job->dataset.train.count, job->options.batch);
}

/* A job of operations has them in place of the parameters. */
static inline struct op_entry *job_ops(struct job *job)
{
    return (struct op_entry *)(job + 1);
}

/* How many images an epoch, counted from 1, trains on: fewer, or none, once the steps run out. */
static inline int job_epoch_images(const struct job *job, int epoch)
{
    long long images = job->dataset.train.count;
    long long steps_before = (epoch - 1LL) * job_epoch_steps(job);
    long long allowed = job->steps ? (job->steps - steps_before) * job->options.batch : images;

    return epoch > job->epochs || allowed < 0 ? 0 : (int)(allowed < images ? allowed : images);
}

/* Below this it has surely gone wrong. 0 but for a shipped net on a known data set, with the default settings. */
double job_min_accuracy(const struct job *job);

/* A command's job has these lists of strings in place of the parameters: see channel.c. */
enum command_list { COMMAND_WORDS, COMMAND_ENVIRONMENT, COMMAND_LIBRARIES, COMMAND_PATTERN, COMMAND_LISTS };

struct text job_pack_lists(struct arena *arena, const struct strings lists[COMMAND_LISTS]);
void job_get_lists(struct arena *arena, const struct job *job, struct strings lists[COMMAND_LISTS]);

/* The worker's whole life. `handle` is that of the job's memory. */
enum status worker_main(int handle);

/* A worker reports rows for a few tables, over a pipe: see channel.c. */
enum message_type {
    MESSAGE_METADATA,  /* about the process; a later row adds to an earlier one */
    MESSAGE_EPOCHS,    /* a row per epoch */
    MESSAGE_CALLS,     /* a row per kernel, library call or algorithm */
    MESSAGE_LIBRARIES, /* a row per file that was loaded */
    MESSAGE_TENSORS,   /* a row per comparison with the reference */
    MESSAGE_DEVICES,   /* a row per GPU, from a probe */
    MESSAGE_OUTPUT,    /* the end of what a user's program printed, if it failed */
    MESSAGE_END,       /* the worker's status, cause and fix */
    MESSAGE_TYPES,
};

enum status channel_send(enum message_type type, const struct table *rows);
enum status channel_send_libraries(struct strings paths);

/* Adds the rows in `bytes` to their tables. A row that was cut off by the worker's death is dropped. */
void channel_receive(const char *bytes, size_t length, struct table *const tables[MESSAGE_TYPES]);
