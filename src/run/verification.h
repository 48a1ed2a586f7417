/* An experiment that times nothing: each mode's outputs and gradients are compared with the float64 reference. */
#pragma once

#include "run/experiment.h"

struct verification {
    struct experiment experiment; /* closed */
    struct outcome *outcomes;     /* [workload][configuration] */
    int outcome_count;
    struct table *comparisons; /* a row for each tensor and quantity in those */
    enum status worst;         /* of which the user has been told */
};

enum status verification_run(struct arena *arena, const struct settings *settings, struct verification *verification);
