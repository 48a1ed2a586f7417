/* What is different within a step, by layer and direction. It explains a verdict, and never decides one. */
#pragma once

#include "analysis/calls.h"
#include "analysis/finding.h"

enum call_event_kind {
    EVENT_SWITCHED,        /* to another algorithm */
    EVENT_SWITCHED_INTACT, /* the same, though the old one is as fast as before */
    EVENT_HEURISTIC,       /* it picks another */
    EVENT_GONE,
    EVENT_NEW,
    EVENT_USED_MOVED, /* the time of the algorithm that both sides use */
    EVENT_PICK_MOVED, /* of the heuristic's pick, which neither uses */
    EVENT_OTHER_MOVED,
    EVENT_WORKSPACE,
    EVENT_REGISTERS,
    EVENT_SPILLS,
};

struct call_event {
    enum call_event_kind kind;
    const struct algorithm *before; /* either may be NULL */
    const struct algorithm *after;
};

struct call_events {
    struct call_event *items;
    int count;
};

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
