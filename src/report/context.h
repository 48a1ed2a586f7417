/* The words around a table: what was trained, on which machine, with which software. */
#pragma once

#include "analysis/series.h"
#include "render/document.h"

enum { CONTEXT_MOST_LISTED = 12 };

/* "lenet5 on MNIST, batch 64, nesterov", from what the series have in common. */
const char *context_workload(struct arena *arena, struct series_list list);

/* False if --steps cut some short. */
bool context_times_epochs(struct series_list list);

/* "Time per epoch", or "Time for 50 steps". */
const char *context_time_title(struct arena *arena, struct series_list list);

/* The GPUs' names, or failing that the CPUs'. */
const char *context_hardware(struct arena *arena, struct series_list list);

/* context_facts.c. Facts about the machine and each stack's versions. */
void context_add_facts(struct document *document, struct series_list list);

/* "CUDA+cuDNN" for cudnn. A mode from elsewhere keeps its own name. */
const char *context_mode_title(const char *mode);

/* A value with what it is: "batch 64", "cuDNN 9.14.0", or just "before" for a label. */
const char *context_phrase(struct arena *arena, const char *column, const char *value);

/* "driver 575.57, not 580.82". */
const char *context_contrast(struct arena *arena, const char *column, const char *value, const char *usual);

/* A column as a table's heading. */
const char *context_heading(const char *column);

/* The values that the series state in a column, each once, in the order in which they come. */
struct strings context_values(struct arena *arena, struct series_list list, const char *column);

/* The first few, and how many more there are. */
const char *context_list(struct arena *arena, struct strings items, const char *separator);

/* With no separator if either is empty. */
const char *context_join(struct arena *arena, const char *one, const char *separator, const char *other);
