/* Each node of a cluster against its peers: the others with the same hardware, workload and mode. */
#pragma once

#include "analysis/changes.h"
#include "analysis/pivot.h"

/* A mode that most hosts ran, and this one did not. */
struct missing_mode {
    const char *mode;
    struct strings devices; /* none if the whole host lacks it */
};

struct outlier_score {
    double ratio; /* of its time to its peers' median; NaN if it is not good, or has no peers */
    bool is_slower;
    struct changes other_stack;                  /* from the most common software to its own */
    struct LIST_OF(struct missing_mode) missing; /* on one series of the host */
    int gpus; /* likewise: both are 0 unless it has fewer than most hosts with its model */
    int usual_gpus;
};

/* In the order of the pivot's series. */
struct outlier_score *outliers_score(struct arena *arena, const struct pivot *pivot, double threshold_percent);
