/* Whether a series will do as a baseline: could a later run that is just as noisy rule a slowdown out? */
#pragma once

#include "analysis/noise.h"
#include "analysis/rule.h"

enum baseline_flaw { FLAW_NONE, FLAW_WRONG, FLAW_FAILED, FLAW_TOO_FEW, FLAW_DISTURBED, FLAW_NOISY };

struct baseline_fitness {
    enum baseline_flaw flaw;
    int repeats;            /* that would do for a noisy one; 0 if no sane number would */
    double smallest_change; /* that it could show; NaN if it has too few good processes */
};

struct baseline_fitness baseline_assess(const struct series *series, struct rule rule, struct day_noise noise);
