/* The two tables of times: a line for each series, as a run prints it, and a column for each mode, as a post has it. */
#pragma once

#include "analysis/pivot.h"
#include "render/document.h"

void times_add_list(struct document *document, const struct pivot *pivot);
void times_add_grid(struct document *document, const struct pivot *pivot);

/* What the grid's cells hold. */
void times_add_legend(struct document *document, const struct pivot *pivot);

/* A fact: the series with a wrong, failed or disturbed process, and why. */
void times_add_troubles(struct document *document, const struct pivot *pivot);

/* A fact: how series differ from their mode's first, in ways that neither the rows nor the libraries' list show. */
void times_add_differences(struct document *document, const struct pivot *pivot);
