/* A finding in words: why it has no plain verdict, its likely cause, and what else a reader should know. */
#pragma once

#include "analysis/attribution.h"

/* Whole sentences; "" where the verdict speaks for itself. */
const char *reasons_of_verdict(struct arena *arena, const struct finding *finding);

/* Sentences on what does not bear on the verdict. */
struct strings reasons_notes(struct arena *arena, const struct finding *finding);

/* A sentence without its subject and full stop; "" if there is no cause. */
const char *causes_of_speed(struct arena *arena, const struct finding *finding, struct attribution attribution,
                            struct call_changes calls);

/* A sentence on the time before the first step, and the part of it that moved; "" if it did not. */
const char *causes_of_setup(struct arena *arena, const struct finding *finding);

/* What happened to the algorithm in use, and then to the others. */
const char *causes_of_call(struct arena *arena, const struct call_change *call, const char *separator);
