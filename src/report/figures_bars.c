/*
 * The bar charts of a report. Every bar is a time, so shorter is always faster. A CPU may be a hundred times slower
 * than a GPU, and no one scale shows both that and 5% between versions, so versions have a scale for each mode.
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

static bool is_ptx(const struct series *series)
{
    return text_starts_with(series_get(series, COL(kernel_target)), "compute_");
}

/* Of the library that matters most to its mode. */
static const struct column *own_version(const struct series *series)
{
    return mode_find(series_get(series, COL(mode))) == MODE_CUDA ? COL(cuda_version) : COL(cudnn_version);
}

/* "CUDA+cuDNN 9.14.0" or "CUDA 9.2 (PTX)". */
static const char *name_mode(struct arena *arena, const struct series *series)
{
    int mode = mode_find(series_get(series, COL(mode)));
    const char *title = mode_title(series_get(series, COL(mode)));
    const char *version = series_get(series, own_version(series));

    if (mode == MODE_CUDA || mode == MODE_CUDNN)
        title = caption_join(arena, title, " ", version);
    else
        title = caption_join(arena, title, ", ", caption_phrase(arena, COL(cudnn_version), version));
    return caption_join(arena, title, " ", mode == MODE_CUDA && is_ptx(series) ? "(PTX)" : "");
}

/* The same with its keys, but for `left_out` and for a stack's name that only repeats the version. */
static const char *name_series(struct arena *arena, const struct pivot *pivot, const struct series *series,
                               struct columns left_out)
{
    bool repeats = text_starts_with(series_get(series, own_version(series)), series_get(series, COL(stack)));

    left_out = columns_join(arena, left_out, COLUMNS(own_version(series)));
    left_out = columns_join(arena, left_out, repeats ? COLUMNS(COL(stack)) : NO_COLUMNS);
    return caption_join(arena, name_mode(arena, series), ", ", caption_series(arena, pivot, series, left_out));
}

static void explain_ptx(struct arena *arena, struct chart *chart, struct series_list list)
{
    FOR_EACH (series, list) {
        if (mode_find(series_get(series, COL(mode))) == MODE_CUDA && is_ptx(series)) {
            strings_add(arena, &chart->footnotes,
                        "PTX: this CUDA does not know the GPU. It compiled for an older one, without the newer GPU's "
                        "features, and the driver translated the result.");
            return;
        }
    }
}

struct bar *figure_add_bar(struct arena *arena, struct bar_chart *chart, const struct series *series, const char *label)
{
    struct bar *bar = ARENA_PUSH(arena, chart->bars, chart->count);

    *bar = (struct bar){
        .label = label,
        .value = caption_time(arena, series),
        .colour = mode_colour(series_get(series, COL(mode))),
        .length = series_is_good(series) ? series->time_s : 0,
        .low = NAN,
    };
    return bar;
}

void figure_scale_bars(struct bar_chart *chart, int first)
{
    double longest = 0;

    /* An interval from two or three processes can be wide enough to squash all the bars. */
    for (const struct bar *bar = chart->bars + first; bar < chart->bars + chart->count; bar++)
        longest = fmax(longest, isfinite(bar->low) ? fmin(bar->high, 1.25 * bar->length) : bar->length);
    chart_scale_bars(chart, first, longest);
}

static const char *time_title(struct arena *arena, struct series_list list)
{
    return text_format(arena, "%s (shorter is faster)", caption_time_title(arena, list));
}

/* Different nets and amounts of data have no scale in common. */
static bool shares_scale(const struct pivot *pivot)
{
    return !series_vary(pivot->list, COL(net)) && !series_vary(pivot->list, COL(dataset)) &&
           !columns_contain(pivot->key_columns, COL(steps)) &&
           (caption_times_epochs(pivot->list) || !columns_contain(pivot->key_columns, COL(batch)));
}

/* The series of each mode and workload. */
typedef MAP_OF(struct series_list) version_groups;

static version_groups group_versions(struct arena *arena, const struct pivot *pivot)
{
    struct columns others = columns_without(arena, pivot->key_columns, columns_with(arena, NO_COLUMNS, ROLE_WORKLOAD));
    version_groups groups = {0};

    FOR_EACH_OF (cell, pivot->cells, pivot->list.count) {
        struct series_list *group =
            MAP_ITEM(arena, groups, caption_mode_and_series(arena, pivot, cell->series, others));

        LIST_ADD(arena, *group) = *cell->series;
    }
    return groups;
}

static void add_modes(struct arena *arena, const struct pivot *pivot, const struct pivot_row *row,
                      struct bar_chart *chart)
{
    const char *group = pivot->row_count > 1 ? caption_series(arena, pivot, row->key_series, NO_COLUMNS) : NULL;

    for (int mode = 0; mode < pivot->modes.count; mode++) {
        const struct series *series = row->cells[mode];
        double speed_up = pivot_speed_up(pivot, row, mode);

        if (series && pivot->modes.count == 1) {
            figure_add_bar(arena, chart, series, name_series(arena, pivot, series, NO_COLUMNS));
        } else if (series) {
            struct bar *bar = figure_add_bar(arena, chart, series, name_mode(arena, series));

            if (mode > 0 && isfinite(speed_up))
                bar->value = text_format(arena, "%s (speed-up %s)", bar->value, units_factor(arena, speed_up));
            bar->group = group;
            group = NULL;
        }
    }
}

void figure_modes(struct chart_writer *writer, const struct pivot *pivot)
{
    struct arena *arena = writer->document->arena;
    bool shared = pivot->modes.count == 1 || shares_scale(pivot); /* a scale for each would make lone bars equal */
    bool has_times = false;
    bool has_rivals = pivot->modes.count == 1; /* for every bar, so that the chart of versions has them all */
    version_groups groups = group_versions(arena, pivot);
    struct bar_chart chart = {
        .chart = {"modes", time_title(arena, pivot->list), .subtitle = figure_subtitle(arena, "", pivot->list)}};

    FOR_EACH (group, groups)
        has_rivals &= group->count > 1;
    chart.chart.is_off_page = has_rivals;
    FOR_EACH (series, pivot->list)
        has_times |= series_is_good(series);
    FOR_EACH_OF (row, pivot->rows, has_times ? pivot->row_count : 0) {
        int first = chart.count;

        add_modes(arena, pivot, row, &chart);
        if (!shared)
            figure_scale_bars(&chart, first);
    }
    if (shared)
        figure_scale_bars(&chart, 0);
    else
        strings_add(arena, &chart.chart.footnotes, "Each group has its own scale.");

    if (caption_slow_cudnn(pivot))
        strings_add(arena, &chart.chart.footnotes,
                    "Each call to cuDNN has a fixed cost, which is large for a small net.");
    explain_ptx(arena, &chart.chart, pivot->list);
    chart_draw_bars(writer, &chart);
}

static void add_versions(struct arena *arena, const struct pivot *pivot, struct series_list versions,
                         struct bar_chart *chart)
{
    struct columns workload = columns_with(arena, NO_COLUMNS, ROLE_WORKLOAD);
    int first = chart->count;
    double first_s = NAN;

    FOR_EACH (series, versions) {
        struct bar *bar = figure_add_bar(arena, chart, series, name_series(arena, pivot, series, workload));
        double ratio = series->time_s / first_s;

        if (!series_is_good(series))
            continue;
        bar->low = series->time_s * exp(-series_margin(series));
        bar->high = series->time_s * exp(series_margin(series));
        if (isfinite(ratio))
            bar->value = text_format(arena, "%s (%s)", bar->value,
                                     ratio < 2 ? units_change(arena, ratio) : units_factor(arena, ratio));
        else
            first_s = series->time_s;
    }
    figure_scale_bars(chart, first);
}

void figure_versions(struct chart_writer *writer, const struct pivot *pivot)
{
    struct arena *arena = writer->document->arena;
    struct bar_chart chart = {
        .chart = {"versions", time_title(arena, pivot->list), .subtitle = figure_subtitle(arena, "", pivot->list)}};
    version_groups groups = group_versions(arena, pivot);
    int drawn = 0;

    for (int i = 0; i < groups.count; i++) {
        int first = chart.count;

        if (groups.items[i].count < 2)
            continue;
        add_versions(arena, pivot, groups.items[i], &chart);
        chart.bars[first].group = groups.count > 1 ? groups.keys.keys.items[i] : NULL;
        drawn++;
    }
    strings_add(arena, &chart.chart.footnotes,
                drawn > 1 ? "Each group has its own scale. In brackets: the change from its first bar."
                          : "In brackets: the change from the first bar.");
    explain_ptx(arena, &chart.chart, pivot->list);
    chart_draw_bars(writer, &chart);
}

static const char *abridge(const char *direction)
{
    if (text_equal(direction, "data-gradient"))
        return "dgrad";
    return text_equal(direction, "weight-gradient") ? "wgrad" : direction;
}

const char *figure_name_site(struct arena *arena, const struct call_site *site)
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

enum { MOST_LAYER_BARS = 12 };

/* The time of each layer and direction, with all the calls that it takes, layer by layer. */
typedef MAP_OF(double) layer_times;

static layer_times sum_calls(struct arena *arena, struct call_sites sites)
{
    MAP_OF(struct call_sites) layers = {0};
    layer_times times_us = {0};

    FOR_EACH (site, sites) {
        struct call_sites *layer = MAP_ITEM(arena, layers, site->layer);

        LIST_ADD(arena, *layer) = *site;
    }
    FOR_EACH (layer, layers) {
        FOR_EACH (site, *layer)
            *MAP_ITEM(arena, times_us, figure_name_site(arena, site)) += calls_time_us(site->log_times);
    }
    return times_us;
}

static void add_layer(struct arena *arena, struct bar_chart *chart, const struct series *series, const char *label,
                      double time_us)
{
    struct bar *bar = figure_add_bar(arena, chart, series, label);

    bar->value = units_time(arena, time_us / 1e6);
    bar->length = time_us;
}

/* Of more than `most`, the shortest share one bar. */
static void add_layers(struct arena *arena, struct bar_chart *chart, const struct series *series, layer_times times_us,
                       int most)
{
    struct numbers sorted = {0};
    double rest_us = 0;
    int shown = 0;

    FOR_EACH (time_us, times_us)
        numbers_add(arena, &sorted, *time_us);
    (void)statistics_median(sorted); /* which sorts them */

    for (int i = 0; i < times_us.count; i++) {
        if (times_us.count <= most || times_us.items[i] > sorted.items[sorted.count - most]) {
            add_layer(arena, chart, series, times_us.keys.keys.items[i], times_us.items[i]);
            shown++;
        } else {
            rest_us += times_us.items[i];
        }
    }
    if (shown < times_us.count)
        add_layer(arena, chart, series, text_format(arena, "%d others, together", times_us.count - shown), rest_us);
}

void figure_layers(struct chart_writer *writer, const struct pivot *pivot, const struct table *calls)
{
    struct arena *arena = writer->document->arena;
    struct series_list sample = figure_sample(arena, pivot);
    struct bar_chart chart = {.chart = {"layers",
                                        caption_is_of_ops(sample)
                                            ? "Time per operation, for all its calls (shorter is faster)"
                                            : "Time per layer in one step (shorter is faster)",
                                        .subtitle = figure_subtitle(arena, "", sample)}};
    int most = MIN(CHART_MOST_ROWS / MAX(sample.count, 1) - 1, MOST_LAYER_BARS);
    int first_of_mode = 0;

    for (int i = 0; i < sample.count; i++) {
        const struct series *series = &sample.items[i];
        int first = chart.count;

        add_layers(arena, &chart, series, sum_calls(arena, calls_collect(arena, calls, series)), most);
        if (chart.count > first)
            chart.bars[first].group = name_series(arena, pivot, series, NO_COLUMNS);
        if (i + 1 == sample.count || series_differ(series, series + 1, COL(mode))) {
            figure_scale_bars(&chart, first_of_mode);
            first_of_mode = chart.count;
        }
    }
    strings_add(arena, &chart.chart.footnotes,
                caption_join(arena, series_vary(sample, COL(mode)) ? "Each mode has its own scale." : "", " ",
                             "dgrad and wgrad are the gradients of the data and of the weights."));
    explain_ptx(arena, &chart.chart, sample);
    chart_draw_bars(writer, &chart);
}
