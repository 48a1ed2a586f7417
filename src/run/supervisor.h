/* Runs one worker to its end, and tells apart an answer, a crash and a hang. */
#pragma once

#include "stack/stack.h"
#include "worker/channel.h"
#include "worker/job.h"

struct outcome {
    enum status status;
    const char *message;
    struct table *reports[TOPIC_COUNT]; /* the metadata always have their one row */
};

/* `title` heads the progress bar. A worker that gives no sign of life for `timeout_s` is killed. */
struct outcome supervise(struct arena *arena, const struct shared_memory *job, const struct stack *stack,
                         const char *title, double timeout_s);
