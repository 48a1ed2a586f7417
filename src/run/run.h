/* Carries out an experiment: round by round, a fresh worker for each configuration, saved as soon as it has ended. */
#pragma once

#include "results/run_folder.h"
#include "run/experiment.h"

/*
 * Fails only if nothing could be started. `outcome` is the worst that happened after that, of which the user has been
 * told. `run` holds whatever was measured, also after a failure, an interrupt, or a disk that ran full.
 */
enum status run_experiment(struct arena *arena, const struct experiment *experiment, struct run *run,
                           enum status *outcome);

/* The same for the experiment that the flags describe. */
enum status run_measure(struct arena *arena, const struct settings *settings, struct run *run, enum status *outcome);
