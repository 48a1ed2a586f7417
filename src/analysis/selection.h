/* What a RUN on the command line stands for, and what that leaves out. docs/verdicts.md has the rules. */
#pragma once

#include "analysis/series.h"
#include "results/store.h"

enum omission_kind {
    OMITTED_REPLACED,     /* older runs with the label, for which newer ones stand */
    OMITTED_OLDER_WORK,   /* a mode or workload that only such a run has */
    OMITTED_FAILED_CHECK, /* these three are no baseline */
    OMITTED_WEAK_RUN,
    OMITTED_BAD_MODE,
    OMITTED_OTHER_WORKLOAD, /* which a check cannot repeat in the same run */
    OMITTED_DAMAGED_RUN,
    OMITTED_DAMAGED_FILE, /* which costs only the evidence by layer */
};

extern const char *const omission_names[];

struct omission {
    enum omission_kind kind;
    const struct saved_run *run; /* NULL if it is damaged, or stands for several */
    const struct series *series; /* for a mode or workload */
    const char *damage;
    const char *host; /* of a damaged run, as its name has it; NULL if it may be from any */
    int count;        /* of replaced runs */
    bool may_hide_regression;
};

struct omissions LIST_OF(struct omission);

struct selection {
    const char *name; /* as the user gave it */
    bool is_label;
    struct saved_runs runs; /* oldest first */
    struct series_list list;
    struct omissions omissions;
    struct strings outdated; /* the names of runs from machines that have missed the label's latest round */
    bool has_failed_check;   /* as a baseline, for want of any other run */
};

enum selection_role { SELECT_NEWEST, SELECT_BASELINE };

/* `wanted` is a CSV file, a run's folder, a run's name, a label, or a folder of runs. NULL is the newest run. */
enum status selection_find(struct arena *arena, struct store *store, const char *wanted, enum selection_role role,
                           struct selection *selection);

struct selection selection_of_runs(struct arena *arena, const char *name, struct saved_runs runs);

/* Only `wanted`; or of a label, only what is from the same GPUs or hosts. */
struct selection selection_narrow(struct arena *arena, const struct selection *whole, struct saved_runs wanted);

/* Takes in the series of an omission, which is then no longer one. */
void selection_restore(struct arena *arena, struct selection *selection, struct omission *omission);

/* What a saved run has done to its label, as a baseline on its machine. */
struct selection_move {
    bool is_taken;
    bool is_failed_check;
    struct strings others; /* the names of the runs that it took the label from, or that keep it */
};

struct selection_move selection_label_move(struct arena *arena, const char *results, const char *label,
                                           const char *run_name);
