/* --device all: each GPU gets a run of its own, as if the user had named them one after the other. */
#pragma once

#include "run/settings.h"

struct runs LIST_OF(struct run *);

/* Measures on the GPU that `settings` names. Otherwise as run_measure(). */
typedef enum status measure_on_device(struct arena *arena, const struct settings *settings, const void *context,
                                      struct run *run, enum status *outcome);

/* One GPU that cannot start does not stop the others. `runs` gets only those that have rows. */
enum status devices_measure(struct arena *arena, const struct settings *settings, measure_on_device *measure,
                            const void *context, struct runs *runs, enum status *outcome);

/* As if they had been read back. */
struct saved_runs devices_view(struct arena *arena, struct runs runs);
