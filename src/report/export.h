/* A report for programs: a row for each series, in plain numbers. */
#pragma once

#include <jansson.h>

#include "report/nodes.h"

/* `scores` may be NULL. */
struct table *export_table(struct arena *arena, const struct pivot *pivot, const struct outlier_score *scores);

/* For github-action-benchmark's customSmallerIsBetter. It has no way to say wrong or failed, so those are left out. */
json_t *export_github_benchmark(struct arena *arena, const struct pivot *pivot);
