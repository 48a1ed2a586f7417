/* check: find the baseline for this machine, do its work again, and compare. */
#pragma once

#include "run/rerun.h"
#include "run/settings.h"

struct baseline_check {
    struct comparison_options options;
    struct selection candidates;
    struct selection baseline; /* this machine's, with those of its modes that are ours and that worked */
    struct flags flags;        /* that repeat it, but for those that the user's own replace */
};

/* Takes the newest run from this device of this host, else from this host, else from the baseline's only machine. */
enum status check_prepare(struct arena *arena, const struct settings *settings, struct baseline_check *check);

/* `settings` has had the flags applied. Otherwise as run_measure(). */
enum status check_measure(struct arena *arena, const struct baseline_check *check, struct settings *settings,
                          struct run *run, enum status *outcome);

/* Marks the run as passed, unless the comparison or `outcome` says otherwise. Only then can it become a baseline. */
enum status check_compare(struct arena *arena, const struct settings *settings, struct baseline_check *check,
                          const struct run *run, enum status outcome, struct comparison *comparison);
