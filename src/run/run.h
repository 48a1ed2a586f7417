/* Carries out an experiment: round by round, a fresh worker for each configuration, saved as soon as it has ended. */
#pragma once

#include "results/run_folder.h"
#include "run/experiment.h"

/*
 * Returns the worst that happened, and has already told the user of it. `run` holds whatever was measured, also after
 * a failure, an interrupt, or a disk that ran full.
 */
enum status run_experiment(struct arena *arena, const struct experiment *experiment, struct run *run);
