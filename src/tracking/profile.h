/* Where the time of a step goes: each kernel or library call, by layer and direction. */
#pragma once

#include "render/document.h"
#include "report/pivot.h"

/* `calls` has the rows of one run's calls.csv, and `pivot` its timings. */
void profile_add_to_document(struct document *document, const struct pivot *pivot, const struct table *calls);

/* A row for each call and algorithm, with its median over the processes. */
struct table *profile_table(struct arena *arena, const struct pivot *pivot, const struct table *calls);
