/* Turns what a worker reported into the rows of a run's files. */
#pragma once

#include "results/run_folder.h"
#include "run/experiment.h"

void rows_add(struct run *run, const struct experiment *experiment, const struct job *job,
              const struct configuration *configuration, int repeat, const struct outcome *outcome);
