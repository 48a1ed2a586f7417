/*
 * The rule that turns two sets of times into a verdict. It works on logarithms, so a change of 0.05 is about 5%.
 *
 * A baseline is days older than the run that it is compared with, and no number of processes averages the days away.
 * So an interval has two parts: Welch's, for the noise between processes, and one for the noise between days.
 */
#pragma once

#include <stdbool.h>

#include "analysis/statistics.h"

enum { RULE_LEAST_PROCESSES = 5 };

/* From best to worst. The rule gives only those that are about speed; finding.h gives the others. */
enum verdict {
    VERDICT_NO_BASELINE,
    VERDICT_NO_CHANGE,
    VERDICT_LINKED,
    VERDICT_FASTER,
    VERDICT_INCONCLUSIVE,
    VERDICT_TOO_FEW,
    VERDICT_NOT_RUN,
    VERDICT_BAD_BASELINE,
    VERDICT_NOT_COMPARABLE,
    VERDICT_SLOWER,
    VERDICT_MISSING,
    VERDICT_FAILED,
    VERDICT_WRONG,
};

extern const char *const verdict_names[];

struct rule {
    double threshold; /* the smallest change that counts */
    int comparisons;  /* that are made at once, and share the 5% chance of a false alarm */
};

struct estimate {
    double change;    /* after less before */
    double variance;  /* of `change`, from the noise between processes; NaN with only one */
    double degrees;   /* of freedom of `variance` */
    double day_noise; /* the standard deviation between days */
    int count;        /* the processes of the smaller side */
};

struct rule rule_new(double threshold_percent, int comparisons);

struct estimate estimate_of_sides(struct numbers before, struct numbers after, double day_noise);

/* For many machines, each with a change of its own. */
struct estimate estimate_of_changes(struct numbers changes, double day_noise);

/* Of one change and then another, measured apart. */
struct estimate estimate_of_sum(struct estimate one, struct estimate other);

/* Half the width of the interval that is printed with a verdict. */
double rule_margin(struct rule rule, struct estimate estimate);

enum verdict rule_judge(struct rule rule, struct estimate estimate);

/* Whether the change is real and counts, from two processes a side up. For evidence, which gates nothing. */
bool rule_sees_change(struct rule rule, struct estimate estimate);

/* The change is below this with 95% confidence. A slowdown is excluded if that is below the threshold. */
double rule_upper_bound(struct estimate estimate);
bool rule_excludes_slowdown(struct rule rule, struct estimate estimate);

/* About how many processes a side would give a verdict, were the change as estimated; 0 if no sane number would. */
int rule_repeats_to_settle(struct rule rule, struct estimate estimate);
