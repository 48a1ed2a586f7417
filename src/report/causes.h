/* An attribution in words: what made a mode slower or faster, and what happened to each call. */
#pragma once

#include "analysis/attribution.h"

/* A sentence without its subject and full stop; "" if there is no cause. */
const char *causes_of_speed(struct arena *arena, const struct finding *finding, struct attribution attribution,
                            struct call_changes calls);

/* A sentence on the time before the first step, and the part of it that moved; "" if it did not. */
const char *causes_of_setup(struct arena *arena, const struct finding *finding);

/* What happened to the algorithm in use, and then to the others. */
const char *causes_of_call(struct arena *arena, const struct call_change *call, const char *separator);
