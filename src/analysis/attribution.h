/* The likely cause of a change in speed. The modes are controls for each other: what moved tells where to look. */
#pragma once

#include "analysis/changes.h"
#include "analysis/cluster.h"

enum cause {
    CAUSE_NONE, /* the verdict is neither slower nor faster */
    CAUSE_FORCED,
    CAUSE_OF_PEER, /* in another framework's times */
    CAUSE_OPENBLAS,
    CAUSE_HOST,
    CAUSE_HOST_SETUP,
    CAUSE_HOST_BY_CONTROL,
    CAUSE_MACHINE,
    CAUSE_MACHINE_BY_CONTROL,
    CAUSE_COMPILER,
    CAUSE_NOT_COMPILER,
    CAUSE_CUDNN,
    CAUSE_CUBLAS,
    CAUSE_EITHER_LIBRARY,
    CAUSE_LAUNCHES,
};

struct attribution {
    enum cause cause;
    struct changes evidence;
};

/* `all` holds the controls. */
struct attribution attribute_speed(struct arena *arena, struct findings all, const struct finding *finding,
                                   struct call_changes calls);

/* Whether a call's time has moved the same way as the whole. */
bool attribution_includes(const struct finding *finding, const struct call_change *call);

/* The part of setup_s that bears most of its change, or NULL. */
const struct column *attribute_setup(struct arena *arena, const struct finding *finding);
