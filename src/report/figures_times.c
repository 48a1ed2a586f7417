/*
 * The two bar charts of times. A CPU may be a hundred times slower than a GPU, and no one scale shows both that and
 * 5% between versions. So modes are compared by speed, and versions by time, on a scale for each mode.
 */
#include "report/figures.h"

#include <math.h>

#include "base/string_set.h"
#include "render/units.h"
#include "report/captions.h"

enum { MOST_VERSIONS = 36 };

static struct bar *add_bar(struct arena *arena, struct bar_chart *chart, const struct series *series, const char *label)
{
    struct bar *bar = ARENA_PUSH(arena, chart->bars, chart->count);

    *bar = (struct bar){
        .label = label,
        .value = series_is_good(series) ? units_time(arena, series->time_s) : health_names[series_health(series)],
        .colour = mode_colour(series_get(series, COL(mode))),
        .low = NAN,
        .high = NAN,
    };
    return bar;
}

static double best_time_s(const struct pivot *pivot, const struct pivot_row *first, const struct pivot_row *end)
{
    double best_s = INFINITY;

    for (const struct pivot_row *row = first; row < end; row++) {
        for (int mode = 0; mode < pivot->modes.count; mode++)
            best_s = series_is_good(row->cells[mode]) ? fmin(best_s, row->cells[mode]->time_s) : best_s;
    }
    return best_s;
}

/* Different nets and amounts of data have no scale in common. */
static bool shares_scale(const struct pivot *pivot)
{
    return !series_vary(pivot->list, COL(net)) && !series_vary(pivot->list, COL(dataset)) &&
           !columns_contain(pivot->key_columns, COL(steps)) &&
           (caption_times_epochs(pivot->list) || !columns_contain(pivot->key_columns, COL(batch)));
}

void figure_modes(struct chart_writer *writer, const struct pivot *pivot)
{
    struct arena *arena = writer->document->arena;
    const struct pivot_row *end = pivot->rows + pivot->row_count;
    bool is_lone_mode = pivot->modes.count == 1; /* a scale for each row would make all of its bars equal */
    bool shared = is_lone_mode || shares_scale(pivot);
    double overall_s = best_time_s(pivot, pivot->rows, end);
    struct bar_chart chart = {
        .chart = {
            "modes",
            shared ? "Training speed (longer is faster)" : "Training speed (longer is faster; a scale for each group)",
            figure_subtitle(arena, caption_time_title(arena, pivot->list), pivot->list),
        }};

    for (const struct pivot_row *row = pivot->rows; row < end && isfinite(overall_s); row++) {
        const char *group = pivot->row_count > 1 ? caption_series(arena, pivot, row->key_series, NO_COLUMNS) : NULL;

        for (int mode = 0; mode < pivot->modes.count; mode++) {
            const struct series *series = row->cells[mode];
            double speed_up = pivot_speed_up(pivot, row, mode);

            if (!series)
                continue;

            struct bar *bar = add_bar(arena, &chart, series, mode_title(pivot->modes.items[mode]));
            if (group && is_lone_mode)
                bar->label = caption_join(arena, bar->label, ", ", group);
            else
                bar->group = group;
            group = NULL;
            if (series_is_good(series))
                bar->length = (shared ? overall_s : best_time_s(pivot, row, row + 1)) / series->time_s;
            if (mode > 0 && isfinite(speed_up))
                bar->value = text_format(arena, "%s, %s the CPU", bar->value, units_factor(arena, speed_up));
        }
    }
    chart_draw_bars(writer, &chart);
}

/* One mode's series of one workload. */
struct versions {
    const char *title;
    struct series *items;
    int count;
};

static void add_versions(struct arena *arena, const struct pivot *pivot, const struct versions *versions,
                         struct bar_chart *chart)
{
    struct columns workload = columns_with(arena, NO_COLUMNS, ROLE_WORKLOAD);
    int first = chart->count;
    double first_s = NAN;
    double longest_s = 0;

    for (int i = 0; i < versions->count && i < MOST_VERSIONS; i++) {
        const struct series *series = &versions->items[i];
        struct bar *bar = add_bar(arena, chart, series, caption_series(arena, pivot, series, workload));

        if (!series_is_good(series))
            continue;

        /* An interval from two or three processes can be wide enough to squash all the bars. */
        double margin = series_margin(series);
        bar->length = series->time_s;
        bar->low = series->time_s * exp(-margin);
        bar->high = series->time_s * exp(margin);
        longest_s = fmax(longest_s, series->time_s * (isfinite(margin) ? fmin(exp(margin), 1.25) : 1));

        double ratio = series->time_s / first_s;
        if (isfinite(ratio))
            bar->value = text_format(arena, "%s (%s)", bar->value,
                                     ratio < 2 ? units_change(arena, ratio) : units_factor(arena, ratio));
        else
            first_s = series->time_s;
    }

    chart->bars[first].group = versions->title;
    chart_scale_bars(chart, first, longest_s);
    if (versions->count > MOST_VERSIONS)
        *ARENA_PUSH(arena, chart->bars, chart->count) = chart_more_bars(arena, versions->count - MOST_VERSIONS);
}

static struct versions *group_versions(struct arena *arena, const struct pivot *pivot, int *count)
{
    struct columns others = columns_without(arena, pivot->key_columns, columns_with(arena, NO_COLUMNS, ROLE_WORKLOAD));
    struct versions *groups = NULL;
    struct string_set titles = {0};

    for (const struct pivot_cell *cell = pivot->cells; cell < pivot->cells + pivot->list.count; cell++) {
        const char *title = caption_mode_and_series(arena, pivot, cell->series, others);
        int number = string_set_add(arena, &titles, title);

        if (number == *count)
            *ARENA_PUSH(arena, groups, *count) = (struct versions){.title = title};
        *ARENA_PUSH(arena, groups[number].items, groups[number].count) = *cell->series;
    }
    return groups;
}

void figure_versions(struct chart_writer *writer, const struct pivot *pivot)
{
    struct arena *arena = writer->document->arena;
    struct bar_chart chart = {.chart.name = "versions"};
    bool has_intervals = false;
    int drawn = 0;
    int count = 0;
    const struct versions *groups = group_versions(arena, pivot, &count);

    for (int i = 0; i < count; i++) {
        if (groups[i].count > 1) {
            add_versions(arena, pivot, &groups[i], &chart);
            drawn++;
        }
    }
    for (int i = 0; i < chart.count; i++)
        has_intervals |= isfinite(chart.bars[i].low) != 0;

    chart.chart.title = text_format(arena, "%s (shorter is faster%s)", caption_time_title(arena, pivot->list),
                                    drawn > 1 ? "; a scale for each group" : "");
    chart.chart.subtitle = figure_subtitle(arena, has_intervals ? "With 95% intervals" : "", pivot->list);
    chart_draw_bars(writer, &chart);
}
