/* The view of history: a timeline for a person, or a row for each run and mode for a program. */
#pragma once

#include "analysis/timeline.h"
#include "run/settings.h"

enum status history_print(struct arena *arena, const struct settings *settings, const struct timeline *timeline);
