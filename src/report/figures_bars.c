/*
 * The bar charts. A CPU may be a hundred times slower than a GPU, and no one scale shows both that and
 * 5% between versions. So modes are compared by speed, and versions by time, on a scale for each mode.
 */
#include "report/figures.h"

#include "render/units.h"
#include "report/captions.h"

const char *figure_subtitle(struct arena *arena, const char *lead, struct series_list list)
{
    return caption_join(arena, caption_join(arena, lead, " · ", caption_workload(arena, list)), " · ",
                        caption_hardware(arena, list));
}

struct series_list figure_sample(struct arena *arena, const struct pivot *pivot)
{
    struct series_list sample = {0};

    for (int mode = 0; mode < pivot->modes.count && sample.count + 2 <= CHART_MOST_LINES; mode++) {
        const struct series *first = NULL;
        const struct series *last = NULL;

        FOR_EACH_OF (row, pivot->rows, pivot->row_count) {
            if (series_is_good(row->cells[mode])) {
                last = row->cells[mode];
                first = first ? first : last;
            }
        }
        if (first)
            LIST_ADD(arena, sample) = *first;
        if (last != first)
            LIST_ADD(arena, sample) = *last;
    }
    return sample;
}

enum { MOST_VERSIONS = 36 };

static struct bar *add_bar(struct arena *arena, struct bar_chart *chart, const struct series *series, const char *label)
{
    *ARENA_PUSH(arena, chart->bars, chart->count) = (struct bar){
        NULL, label, caption_time(arena, series), mode_colour(series_get(series, COL(mode))), .low = NAN, .high = NAN};
    return &chart->bars[chart->count - 1];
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

/* Of one mode and workload. */
static void add_versions(struct arena *arena, const struct pivot *pivot, const char *title,
                         const struct series_list *versions, struct bar_chart *chart)
{
    struct columns workload = columns_with(arena, NO_COLUMNS, ROLE_WORKLOAD);
    int first = chart->count;
    double first_s = NAN;
    double longest_s = 0;

    FOR_EACH_OF (series, versions->items, MIN(versions->count, MOST_VERSIONS)) {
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

    chart->bars[first].group = title;
    chart_scale_bars(chart, first, longest_s);
    if (versions->count > MOST_VERSIONS)
        *ARENA_PUSH(arena, chart->bars, chart->count) = chart_more_bars(arena, versions->count - MOST_VERSIONS);
}

void figure_versions(struct chart_writer *writer, const struct pivot *pivot)
{
    struct arena *arena = writer->document->arena;
    struct bar_chart chart = {.chart.name = "versions"};
    bool has_intervals = false;
    int drawn = 0;
    struct columns others = columns_without(arena, pivot->key_columns, columns_with(arena, NO_COLUMNS, ROLE_WORKLOAD));
    MAP_OF(struct series_list) groups = {0};

    FOR_EACH_OF (cell, pivot->cells, pivot->list.count) {
        struct series_list *group =
            MAP_ITEM(arena, groups, caption_mode_and_series(arena, pivot, cell->series, others));

        LIST_ADD(arena, *group) = *cell->series;
    }
    for (int i = 0; i < groups.count; i++) {
        if (groups.items[i].count > 1) {
            add_versions(arena, pivot, groups.keys.keys.items[i], &groups.items[i], &chart);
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

static const char *abridge(const char *direction)
{
    if (text_equal(direction, "data-gradient"))
        return "dgrad";
    return text_equal(direction, "weight-gradient") ? "wgrad" : direction;
}

static const char *name_site(struct arena *arena, const struct call_site *site)
{
    struct strings layers = calls_split(arena, site->layer);
    struct strings directions = calls_split(arena, site->direction);
    struct strings tasks = {0};

    for (int i = 0; i < layers.count; i++) {
        struct strings words = text_split(arena, i < directions.count ? directions.items[i] : "", "+");

        for (int word = 0; word < words.count; word++)
            words.items[word] = abridge(words.items[word]);
        strings_add(arena, &tasks, caption_join(arena, layers.items[i], " ", strings_join(arena, words, "+")));
    }
    return strings_join(arena, tasks, ", ");
}

/* A bar for each layer and direction, with all the calls that it takes. Lengths are in microseconds, for now. */
static void add_calls(struct arena *arena, struct bar_chart *chart, const struct pivot *pivot,
                      const struct series *series, const struct table *calls)
{
    struct call_sites sites = calls_collect(arena, calls, series);
    double *times_us = ARENA_NEW(arena, double, sites.count);
    struct string_set layers = {0};
    struct string_set names = {0};

    for (int i = 0; i < sites.count; i++)
        string_set_add(arena, &layers, sites.items[i].layer);
    for (int layer = 0; layer < layers.keys.count && names.keys.count <= CHART_MOST_BARS; layer++) {
        FOR_EACH (site, sites) {
            if (text_equal(site->layer, layers.keys.items[layer]))
                times_us[string_set_add(arena, &names, name_site(arena, site))] += calls_time_us(site->log_times);
        }
    }

    for (int i = 0; i < names.keys.count; i++) {
        *ARENA_PUSH(arena, chart->bars, chart->count) = (struct bar){
            .group = i ? NULL : caption_mode_and_series(arena, pivot, series, NO_COLUMNS),
            .label = names.keys.items[i],
            .value = units_time(arena, times_us[i] / 1e6),
            .colour = mode_colour(series_get(series, COL(mode))),
            .length = times_us[i],
            .low = NAN,
        };
    }
}

void figure_layers(struct chart_writer *writer, const struct pivot *pivot, const struct table *calls)
{
    struct arena *arena = writer->document->arena;
    struct series_list sample = figure_sample(arena, pivot);
    struct bar_chart chart = {
        .chart = {"layers", "Time per layer in one step (a scale for each mode)", figure_subtitle(arena, "", sample)}};

    for (int i = 0, first = 0; i < sample.count; i++) {
        add_calls(arena, &chart, pivot, &sample.items[i], calls);
        if (i + 1 < sample.count &&
            text_equal(series_get(&sample.items[i], COL(mode)), series_get(&sample.items[i + 1], COL(mode))))
            continue;

        double longest = 0;
        for (int bar = first; bar < chart.count; bar++)
            longest = fmax(longest, chart.bars[bar].length);
        chart_scale_bars(&chart, first, longest);
        first = chart.count;
    }
    chart_draw_bars(writer, &chart);
}
