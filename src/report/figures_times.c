/*
 * The two bar charts of times. A CPU may be a hundred times slower than a GPU, and no one scale shows both that and
 * 5% between versions. So modes are compared by speed, and versions by time, on a scale for each mode.
 */
#include "report/figures.h"

#include <math.h>

#include "base/string_set.h"
#include "render/units.h"
#include "report/context.h"

enum { MOST_VERSIONS = 36 };

static struct bar *add_bar(struct arena *arena, struct bar_chart *chart, const struct series *series, const char *label)
{
    struct bar *bar = ARENA_PUSH(arena, chart->bars, chart->count);

    *bar = (struct bar){
        .label = label,
        .value = series_health(series) == HEALTH_OK ? units_time(arena, series->time_s)
                                                    : health_names[series_health(series)],
        .colour = chart_colour(series_get(series, "mode")),
        .low = NAN,
        .high = NAN,
    };
    return bar;
}

static bool is_good(const struct series *series)
{
    return series && series_health(series) == HEALTH_OK;
}

static double best_time_s(const struct pivot *pivot, const struct pivot_row *first, const struct pivot_row *end)
{
    double best_s = INFINITY;

    for (const struct pivot_row *row = first; row < end; row++) {
        for (int mode = 0; mode < pivot->modes.count; mode++)
            best_s = is_good(row->cells[mode]) ? fmin(best_s, row->cells[mode]->time_s) : best_s;
    }
    return best_s;
}

/* Different nets and amounts of data have no scale in common. */
static bool shares_scale(struct arena *arena, const struct pivot *pivot)
{
    return context_values(arena, pivot->list, "net").count <= 1 &&
           context_values(arena, pivot->list, "dataset").count <= 1 && !strings_contain(pivot->key_columns, "steps") &&
           (context_times_epochs(pivot->list) || !strings_contain(pivot->key_columns, "batch"));
}

void figure_modes(struct easel *easel, const struct pivot *pivot)
{
    struct arena *arena = easel->document->arena;
    const struct pivot_row *end = pivot->rows + pivot->row_count;
    bool is_lone_mode = pivot->modes.count == 1; /* a scale for each row would make all of its bars equal */
    bool shared = is_lone_mode || shares_scale(arena, pivot);
    double overall_s = best_time_s(pivot, pivot->rows, end);
    struct bar_chart chart = {
        .chart = {
            "modes",
            shared ? "Training speed (longer is faster)" : "Training speed (longer is faster; a scale for each group)",
            figure_subtitle(arena, context_time_title(arena, pivot->list), pivot->list),
        }};

    for (const struct pivot_row *row = pivot->rows; row < end && isfinite(overall_s); row++) {
        const char *group = pivot->row_count > 1 ? pivot_series_name(arena, pivot, row->founder, "") : NULL;

        for (int mode = 0; mode < pivot->modes.count; mode++) {
            const struct series *series = row->cells[mode];
            double speed_up = pivot_speed_up(pivot, row, mode);

            if (!series)
                continue;

            struct bar *bar = add_bar(arena, &chart, series, context_mode_title(pivot->modes.items[mode]));
            if (group && is_lone_mode)
                bar->label = context_join(arena, bar->label, ", ", group);
            else
                bar->group = group;
            group = NULL;
            if (is_good(series))
                bar->length = (shared ? overall_s : best_time_s(pivot, row, row + 1)) / series->time_s;
            if (mode > 0 && isfinite(speed_up))
                bar->value = text_format(arena, "%s, %s the CPU", bar->value, units_factor(arena, speed_up));
        }
    }
    easel_draw_bars(easel, &chart);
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
    int first = chart->count;
    double first_s = NAN;
    double longest_s = 0;

    for (int i = 0; i < versions->count && i < MOST_VERSIONS; i++) {
        const struct series *series = &versions->items[i];
        struct bar *bar = add_bar(arena, chart, series, pivot_series_name(arena, pivot, series, SERIES_WORKLOAD));

        if (!is_good(series))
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
    struct versions *groups = NULL;
    struct string_set titles = {0};

    for (const struct pivot_cell *cell = pivot->cells; cell < pivot->cells + pivot->list.count; cell++) {
        const char *title = context_join(arena, context_mode_title(series_get(cell->series, "mode")), ", ",
                                         pivot_workload_name(arena, pivot, cell->series));
        int number = string_set_add(arena, &titles, title);

        if (number == *count)
            *ARENA_PUSH(arena, groups, *count) = (struct versions){.title = title};
        *ARENA_PUSH(arena, groups[number].items, groups[number].count) = *cell->series;
    }
    return groups;
}

void figure_versions(struct easel *easel, const struct pivot *pivot)
{
    struct arena *arena = easel->document->arena;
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

    chart.chart.title = text_format(arena, "%s (shorter is faster%s)", context_time_title(arena, pivot->list),
                                    drawn > 1 ? "; a scale for each group" : "");
    chart.chart.subtitle = figure_subtitle(arena, has_intervals ? "With 95% intervals" : "", pivot->list);
    easel_draw_bars(easel, &chart);
}
