/* The charts of a run or a report. Each draws nothing where the data has nothing to show. */
#pragma once

#include "analysis/outliers.h"
#include "render/chart.h"

void figure_modes(struct chart_writer *writer, const struct pivot *pivot);
void figure_versions(struct chart_writer *writer, const struct pivot *pivot);
void figure_throughput(struct chart_writer *writer, const struct pivot *pivot);
void figure_nodes(struct chart_writer *writer, const struct pivot *pivot, const struct outlier_score *scores);

/* Both show figure_sample(), from the rows of loss.csv and of calls.csv. */
void figure_losses(struct chart_writer *writer, const struct pivot *pivot, const struct table *losses);
void figure_layers(struct chart_writer *writer, const struct pivot *pivot, const struct table *calls);

/* `list` is one workload on one machine, with a series for each run and mode, in any order. */
void figure_history(struct chart_writer *writer, const char *name, struct series_list list);

/* The workload and the hardware, after `lead`. */
const char *figure_subtitle(struct arena *arena, const char *lead, struct series_list list);

/* As many series as a detailed chart can hold: mode by mode, the first and the last good one. */
struct series_list figure_sample(struct arena *arena, const struct pivot *pivot);
