/* What differs between two series: in the software, the GPU's conditions, and each call. It never decides a verdict. */
#pragma once

#include "analysis/calls.h"
#include "analysis/finding.h"

struct change {
    const struct column *column;
    const char *before;
    const char *after;
};

struct changes LIST_OF(struct change);

/* `kinds` has bits of enum change_kind. There are none if either series is NULL. */
struct changes changes_find(struct arena *arena, const struct series *before, const struct series *after,
                            unsigned kinds);

enum call_event_kind {
    EVENT_SWITCHED,        /* to another algorithm */
    EVENT_SWITCHED_INTACT, /* the same, though the old one is as fast as before */
    EVENT_HEURISTIC,       /* it picks another */
    EVENT_GONE,
    EVENT_NEW,
    EVENT_USED_MOVED, /* the time of the algorithm that both sides use */
    EVENT_PICK_MOVED, /* of the heuristic's pick, which neither uses */
    EVENT_OTHER_MOVED,
    EVENT_FASTEST_PLAN_MOVED, /* these two are for plans, across versions that name them differently */
    EVENT_PICKED_PLAN_MOVED,
    EVENT_WORKSPACE,
    EVENT_REGISTERS,
    EVENT_SPILLS,
};

struct call_event {
    enum call_event_kind kind;
    const struct algorithm *before; /* either may be NULL */
    const struct algorithm *after;
};

struct call_events LIST_OF(struct call_event);

struct call_change {
    const struct call_site *before;
    const struct call_site *after;
    double before_us;
    double after_us;
    bool has_moved;            /* in time, by more than noise */
    double share;              /* of the change in the sum of all calls; NaN unless the mode's speed has changed */
    struct call_events used;   /* what happened to the algorithm in use, or to the kernel */
    struct call_events unused; /* what did not touch this run, and may touch other programs */
};

struct call_changes {
    struct call_change *items;
    int count;
    bool is_known; /* both sides have saved their calls */
};

/* The calls in which anything differs, those with the most time at stake first. */
struct call_changes call_changes_find(struct arena *arena, const struct finding *finding, struct call_sites before,
                                      struct call_sites after);
