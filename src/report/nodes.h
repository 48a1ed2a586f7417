/* The nodes of a cluster that stand out, in words. */
#pragma once

#include "analysis/outliers.h"
#include "render/document.h"

/* Any of "slower other-stack missing-mode". */
const char *nodes_flags(struct arena *arena, const struct outlier_score *score);

/* How many hosts stand out, and a table of what is amiss with them. */
void nodes_add_findings(struct document *document, const struct pivot *pivot, const struct outlier_score *scores);
