/* Runs one worker to its end, and tells apart an answer, a crash and a hang. */
#pragma once

#include "stack/stack.h"
#include "worker/job.h"

struct outcome {
    enum status status;
    const char *cause;
    const char *fix;                      /* or "" */
    const char *message;                  /* both in one */
    struct table *reports[MESSAGE_TYPES]; /* the metadata always have their one row */
};

/* With this thread's last failure, and no reports yet. */
struct outcome outcome_new(struct arena *arena, enum status status);

/* A value from its metadata, or "". */
const char *outcome_metadata(const struct outcome *outcome, const struct column *column);

/* `title` heads the progress bar. A worker that gives no sign of life for `timeout_s` is killed. */
struct outcome supervisor_run(struct arena *arena, const struct shared_memory *job, const struct stack *stack,
                              const char *title, double timeout_s);
