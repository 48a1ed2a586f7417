/* A line for each mode, across batch sizes or across a cluster's nodes. */
#include "report/figures.h"

#include <math.h>

#include "base/string_set.h"
#include "report/captions.h"

/* In the order of x. */
static void insert_point(struct arena *arena, struct line *line, double x, double y)
{
    int at = line->x.count;

    line_add_point(arena, line, x, y);
    for (; at > 0 && line->x.items[at - 1] > x; at--) {
        line->x.items[at] = line->x.items[at - 1];
        line->y.items[at] = line->y.items[at - 1];
    }
    line->x.items[at] = x;
    line->y.items[at] = y;
}

/* Figures typed in by hand may give only times. */
static bool knows_rates(struct series_list list)
{
    for (int i = 0; i < list.count; i++) {
        if (series_is_good(&list.items[i]) && !isfinite(list.items[i].images_per_s))
            return false;
    }
    return true;
}

/* The series that differ in nothing but their batch. */
static struct series_list *find_sweeps(struct arena *arena, const struct pivot *pivot, struct string_set *titles)
{
    struct series_list *sweeps = ARENA_NEW(arena, struct series_list, pivot->list.count);

    for (const struct pivot_cell *cell = pivot->cells; cell < pivot->cells + pivot->list.count; cell++) {
        const struct series *series = cell->series;

        if (series_is_good(series) && series_number(series, COL(batch)) > 0) {
            int number = string_set_add(arena, titles,
                                        caption_mode_and_series(arena, pivot, series, COLUMNS(COL(batch), COL(steps))));

            *ARENA_PUSH(arena, sweeps[number].items, sweeps[number].count) = *series;
        }
    }
    return sweeps;
}

void figure_throughput(struct chart_writer *writer, const struct pivot *pivot)
{
    struct arena *arena = writer->document->arena;
    bool has_rates = knows_rates(pivot->list);
    struct line_chart chart = {
        .chart.name = "throughput",
        .chart.title = has_rates ? "Throughput against batch size (higher is faster)"
                                 : "Time against batch size (lower is faster)",
        .x = {"batch size", AXIS_LOG_SIZE},
        .y = has_rates ? (struct axis){"images per second", AXIS_LOG_NUMBER} : (struct axis){"time", AXIS_LOG_SECONDS},
        .has_points = true,
    };
    struct string_set titles = {0};
    const struct series_list *sweeps = find_sweeps(arena, pivot, &titles);
    int count = 0;

    for (int i = 0; i < titles.keys.count; i++) {
        if (!series_vary(sweeps[i], COL(batch)) || ++count > CHART_MOST_LINES)
            continue;

        struct line *line = figure_add_line(arena, &chart, sweeps[i].items, titles.keys.items[i]);
        for (const struct series *series = sweeps[i].items; series < sweeps[i].items + sweeps[i].count; series++)
            insert_point(arena, line, series_number(series, COL(batch)),
                         has_rates ? series->images_per_s : series->time_s);
    }

    const char *lead = count > chart.count ? text_format(arena, "The first %d of %d lines", chart.count, count) : "";
    chart.chart.subtitle = figure_subtitle(arena, lead, pivot->list);
    chart_draw_lines(writer, &chart);
}

void figure_nodes(struct chart_writer *writer, const struct pivot *pivot, const struct outlier_score *scores)
{
    struct arena *arena = writer->document->arena;
    struct line_chart chart = {
        .chart = {"nodes", "Each node against the median of its peers (lower is faster)",
                  figure_subtitle(arena, "", pivot->list)},
        .x = {"nodes, from the fastest to the slowest", AXIS_COUNT},
        .y = {"difference in time", AXIS_PERCENT},
        .has_points = true,
    };

    for (int mode = 0; mode < pivot->modes.count && chart.count < CHART_MOST_LINES; mode++) {
        struct line *line = NULL;

        for (int i = 0; i < pivot->list.count; i++) {
            const struct series *series = &pivot->list.items[i];

            if (!isfinite(scores[i].ratio) || !text_equal(series_get(series, COL(mode)), pivot->modes.items[mode]))
                continue;
            if (!line)
                line = figure_add_line(arena, &chart, series, mode_title(pivot->modes.items[mode]));
            line_add_point(arena, line, line->x.count + 1, 100 * (scores[i].ratio - 1));
        }
        if (line)
            (void)statistics_median(line->y); /* which sorts them */
    }
    chart_draw_lines(writer, &chart);
}
