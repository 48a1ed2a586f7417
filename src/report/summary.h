/* The view of run: a table of times, whether it will do as a baseline, and the stacks against each other. */
#pragma once

#include "run/settings.h"

void summary_print(struct arena *arena, const struct settings *settings, const struct run *run);

/* Draws the charts of a run that was saved, and says where it is. */
void summary_finish_folder(struct arena *arena, const struct run *run, bool with_layers);
