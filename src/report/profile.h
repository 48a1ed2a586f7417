/* The view of profile: where the time of a step goes, for each kernel or library call, by layer and direction. */
#pragma once

#include "render/formats.h"
#include "results/run_folder.h"

/* For a program, it has a row for each call and algorithm, with its median over the processes. */
void profile_print(struct arena *arena, const struct run *run, enum format format);
