/* Runs and verdicts for Prometheus. The names are a contract: docs/monitoring.md lists them. */
#pragma once

#include "analysis/comparison.h"
#include "analysis/pivot.h"

char *metrics_of_runs(struct arena *arena, const struct pivot *pivot);
char *metrics_of_comparison(struct arena *arena, const struct comparison *comparison);
