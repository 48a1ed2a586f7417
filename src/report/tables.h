/* The tables and facts that several views show: of times, of the machine, and of the nodes that stand out. */
#pragma once

#include "analysis/outliers.h"
#include "render/document.h"

void times_add_list(struct document *document, const struct pivot *pivot);
void times_add_grid(struct document *document, const struct pivot *pivot);

/* What the grid's cells hold. */
void times_add_legend(struct document *document, const struct pivot *pivot);

/* Time and accuracy, epoch by epoch, of the series that have several. */
void times_add_epochs(struct document *document, const struct pivot *pivot);

/* A fact: the series with a wrong, failed or disturbed process, and why. The second has only the disturbed. */
void times_add_troubles(struct document *document, const struct pivot *pivot);
void times_add_disturbances(struct document *document, const struct pivot *pivot);

/* A fact: how series differ from their mode's first, in ways that neither the rows nor the libraries' list show. */
void times_add_differences(struct document *document, const struct pivot *pivot);

void machine_add_facts(struct document *document, struct series_list list);

/* nodes.c. Any of "slower other-stack missing-mode fewer-gpus". */
const char *nodes_flags(struct arena *arena, const struct outlier_score *score);

/* How many hosts stand out, and a table of what is amiss with them. */
void nodes_add_findings(struct document *document, const struct pivot *pivot, const struct outlier_score *scores);
