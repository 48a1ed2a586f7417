/* The worker's side of a job: what its files share. */
#pragma once

#include "worker/job.h"

struct session {
    struct arena *arena;
    struct job *job;
    const struct engine *engine;
    void *state;
    struct engine_setup setup;
    double start_s; /* of the process */
};

/* With the engine open and verified. Reports each epoch as it ends; a wrong one ends the training. */
enum status measure(struct session *session);

/* Reports one epoch, and the libraries that the program loaded. */
enum status user_command_measure(struct session *session);

/* Reports each operation's rows as it ends. It stops at one that leaves the GPU unusable. */
enum status replay_ops(struct session *session);

/* A probe adds what it learns to the metadata, and sums that up under "detail". This runs the job's. */
enum status probe_run(struct session *session);

/* Also reports a row for each GPU. */
enum status probe_devices(struct session *session, struct table *metadata);
