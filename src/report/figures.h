/* The charts of a run or a report. Each draws nothing where the data has nothing to show. */
#pragma once

#include "render/chart.h"
#include "render/document.h"
#include "report/nodes.h"

/* Where charts go. One that cannot be drawn is noted once, and never fails the command. */
struct easel {
    struct document *document; /* gets a block for each chart that was drawn */
    const char *folder;
    bool has_complained;
};

/* figures_times.c */
void figure_modes(struct easel *easel, const struct pivot *pivot);
void figure_versions(struct easel *easel, const struct pivot *pivot);

/* figures_sweeps.c */
void figure_throughput(struct easel *easel, const struct pivot *pivot);
void figure_nodes(struct easel *easel, const struct pivot *pivot, const struct standing *standings);

/* figures_steps.c. Both show figure_sample(), from the rows of loss.csv and of calls.csv. */
void figure_losses(struct easel *easel, const struct pivot *pivot, const struct table *losses);
void figure_layers(struct easel *easel, const struct pivot *pivot, const struct table *calls);

/* figures_history.c. `list` is one workload on one machine, with a series for each run and mode, in any order. */
void figure_history(struct easel *easel, const char *name, struct series_list list);

/* What the figures share: easel.c. */

void easel_draw_bars(struct easel *easel, const struct bar_chart *chart);
void easel_draw_lines(struct easel *easel, const struct line_chart *chart);

/* The workload and the hardware, after `lead`. */
const char *figure_subtitle(struct arena *arena, const char *lead, struct series_list list);

/* As many series as a detailed chart can hold: mode by mode, the first and the last good one. */
struct series_list figure_sample(struct arena *arena, const struct pivot *pivot);

/* An empty line in the series' colour, with dashes that no other line of that colour has. */
struct line *figure_add_line(struct arena *arena, struct line_chart *chart, const struct series *series,
                             const char *label);
