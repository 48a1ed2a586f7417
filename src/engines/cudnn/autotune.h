/*
 * Chooses among a call's candidates. All are timed whatever the policy, and as they will run: from a CUDA graph.
 * When an upgrade hurts, those times tell a heuristic that changed its mind from a kernel that got slower.
 */
#pragma once

#include "engines/cudnn/call.h"

struct autotuner {
    struct gpu *gpu;
    struct stream *stream; /* the GPU's own; its workspace grows as needed */
    size_t workspace_limit_bytes;
    bool screens;        /* most candidates are timed only briefly */
    int most_candidates; /* that are timed for one call; 0 for all */
};

enum status autotune_start(struct gpu *gpu, struct stream *stream, struct autotuner *tuner);

/* Builds the listed candidates, and times those that run. */
enum status autotune_time(const struct autotuner *tuner, struct call *call, struct op_buffers buffers);

/* Of those that ran, the heuristic's pick or else the fastest; or NULL. */
const struct candidate *autotune_best(const struct call *call, bool by_heuristic, bool allows_coarse);
