/* An attribution in words: what made a mode slower or faster, and what happened to each call. */
#pragma once

#include "analysis/attribution.h"

/* A sentence without its subject and full stop; "" if there is no cause. */
const char *causes_of_speed(struct arena *arena, const struct finding *finding, struct attribution attribution,
                            struct call_changes calls);

/* A sentence on the sums of the same library calls on two sides. */
const char *causes_of_libraries(struct arena *arena, struct call_sites before, struct call_sites after);

/* What happened to the algorithm in use, and then to the others. */
const char *causes_of_call(struct arena *arena, const struct call_change *call, const char *separator);
