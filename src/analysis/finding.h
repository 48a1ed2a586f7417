/* One mode on one machine, before and after: whether the two may be compared at all, and the verdict. */
#pragma once

#include "analysis/health.h"
#include "analysis/noise.h"

struct findings LIST_OF(struct finding);

struct finding {
    const struct series *before; /* either may be NULL */
    const struct series *after;
    const struct series *outdated; /* what would be the new side, if it were recent enough; or NULL */
    enum verdict verdict;
    struct columns differences; /* that should agree, and do not */

    bool is_on_other_gpu; /* of the same model, which was allowed */

    const struct series *link; /* the first of the new engine revision, if the two sides are linked; or NULL */

    bool is_measured; /* the rest holds only if it is */
    struct day_noise noise;
    struct estimate estimate;
    bool is_by_mean; /* of each process's epochs, which is worse than their median */
    struct rule rule;
    double margin;
    double before_s;
    double after_s;

    int machines; /* above 0 if it speaks for so many; the two series are then those of a typical one */
    struct findings members;
    bool is_outlier; /* among such machines */
};

/* Which differences between the two sides stop a measurement. */
enum gate { GATE_STRICT, GATE_SAME_MODEL /* another GPU of that model may stand in */, GATE_OPEN };

/* Settles every verdict but those about speed. */
struct finding finding_prepare(struct arena *arena, const struct series *before, const struct series *after,
                               struct day_noise noise, enum gate gate);

/* By each process's median epoch, unless its whole training has slowed by clearly more. */
struct estimate finding_estimate(const struct series *before, const struct series *after, double day_noise,
                                 bool *is_by_mean);

/* Whether nothing but our own engine revision keeps it from a verdict. */
bool finding_awaits_link(const struct finding *finding);

/* Gives a measured finding its verdict. */
void finding_judge(struct finding *finding, struct rule rule);

/* The side whose times were spoilt, or NULL. */
const struct series *finding_disturbed_side(const struct finding *finding);

/* Whether more of the new processes died, though too few to be sure of it. */
bool finding_has_new_crashes(const struct finding *finding);

/* OK, a regression, or inconclusive. */
enum status finding_status(const struct finding *finding);

/* One that is there, the newer if both are. */
static inline const struct series *finding_series(const struct finding *finding)
{
    return finding->after ? finding->after : finding->before;
}

/* A cell of the newer side, or of the older if the newer does not state it. */
const char *finding_get(const struct finding *finding, const struct column *column);

enum baseline_flaw { FLAW_NONE, FLAW_WRONG, FLAW_FAILED, FLAW_TOO_FEW, FLAW_DISTURBED, FLAW_NOISY };

struct baseline_fitness {
    enum baseline_flaw flaw;
    int repeats;            /* that would do for a noisy one; 0 if no sane number would */
    double smallest_change; /* that it could show; NaN if it has too few good processes */
};

/* Whether a series will do as a baseline: could a later run that is just as noisy rule a slowdown out? */
struct baseline_fitness baseline_assess(const struct series *series, struct rule rule, struct day_noise noise);

/* Of two sides that are there, one on which a command did not load the stack that was asked for; or NULL. */
const struct series *finding_mismatched_side(const struct finding *finding);

/* The names of those that the old side ran, and the new side had to skip. */
struct strings finding_lost_operations(struct arena *arena, const struct finding *finding);
