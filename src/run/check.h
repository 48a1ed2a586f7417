/* check: find the baseline for this machine, do its work again, and compare. */
#pragma once

#include "run/devices.h"
#include "run/rerun.h"

/* What BASELINE stands for, on any machine. */
struct baselines {
    struct comparison_options options;
    struct selection candidates;
};

enum status check_find_baselines(struct arena *arena, const struct settings *settings, struct baselines *baselines);

struct baseline_check {
    struct selection baseline; /* this GPU's, with those of its modes that are ours and that worked */
    struct flags flags;        /* that repeat it, but for those that the user's own replace */
};

/*
 * Takes the newest run from this device of this host, else from this host, else from the baseline's only machine.
 * With --same-model, a run from this model of GPU goes before those.
 */
enum status check_prepare(struct arena *arena, const struct settings *settings, const struct baselines *baselines,
                          struct baseline_check *check);

/* `settings` has had the flags applied. Otherwise as run_measure(). */
enum status check_measure(struct arena *arena, const struct baseline_check *check, struct settings *settings,
                          struct run *run, enum status *outcome);

/* Marks the runs as passed, unless the comparison or `outcome` says otherwise. Only then can they become baselines. */
enum status check_compare(struct arena *arena, const struct settings *settings, const struct baselines *baselines,
                          struct runs runs, enum status outcome, struct comparison *comparison);
