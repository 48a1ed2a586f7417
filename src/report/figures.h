/* The charts of a run or a report. Each draws nothing where the data has nothing to show. */
#pragma once

#include "analysis/calls.h"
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

/* Of its time, in its mode's colour. The pointer holds until the next bar is added. */
struct bar *figure_add_bar(struct arena *arena, struct bar_chart *chart, const struct series *series,
                           const char *label);

/* Gives the bars from `first` on one scale. */
void figure_scale_bars(struct bar_chart *chart, int first);

/* "conv2 wgrad". */
const char *figure_name_site(struct arena *arena, const struct call_site *site);

/* A GPU or a host, against its peers or against its own past. */
struct node_ratio {
    const struct series *series;
    double ratio;
    bool stands_out;
};

struct node_ratios LIST_OF(struct node_ratio);

/* A line for each mode, from the lowest ratio to the highest. It names the nodes that stand out. */
void figure_node_ratios(struct chart_writer *writer, struct chart heading, struct node_ratios nodes);

/* The workload and the hardware, after `lead`. */
const char *figure_subtitle(struct arena *arena, const char *lead, struct series_list list);

/* As many series as a detailed chart can hold: mode by mode, the first and the last good one. */
struct series_list figure_sample(struct arena *arena, const struct pivot *pivot);
