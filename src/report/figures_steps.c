/* What happens inside an epoch: the loss from step to step, and the time of each layer. */
#include "report/figures.h"

#include <math.h>

#include "analysis/calls.h"
#include "base/numbers.h"
#include "base/string_set.h"
#include "render/units.h"
#include "report/captions.h"

enum { CURVE_POINTS = 50, MOST_EXTRA_WIDTH = 5 };

/* The rows of loss.csv that are from the series' first process. */
static int *find_losses(struct arena *arena, const struct table *losses, const struct series *series, int *count)
{
    struct columns columns = columns_join(arena, COLUMNS(COL(run)), RUN_PROCESS_COLUMNS);
    int *rows = NULL;

    for (int row = 0; row < losses->row_count; row++) {
        if (series_owns_row(series, losses, row, columns))
            *ARENA_PUSH(arena, rows, *count) = row;
    }
    return rows;
}

/* One batch's loss is too noisy to read, so each point is the mean of a span of steps. */
static void add_curve(struct arena *arena, struct line_chart *chart, const struct pivot *pivot,
                      const struct series *series, const struct table *losses)
{
    bool is_timed = chart->x.kind == AXIS_LOG_SECONDS;
    double step_x = is_timed ? series->time_s / series_number(series, COL(steps)) : 1;
    int count = 0;
    const int *rows = find_losses(arena, losses, series, &count);
    struct line *line = NULL;

    for (int start = 0, end; start < count; start = end) {
        double loss = 0;
        double step = 0;

        /* The loss falls fastest at first, so the spans start short. On a logarithmic axis they go on growing. */
        int span = MIN(1 + start / 4, is_timed ? count : CEIL_DIV(count, CURVE_POINTS));
        end = count - start < span + span / 2 ? count : start + span;
        for (int i = start; i < end; i++) {
            loss += cell_number(losses, rows[i], COL(loss)) / (end - start);
            step += cell_number(losses, rows[i], COL(step)) / (end - start);
        }
        if (!(loss > 0 && step * step_x > 0))
            continue;
        if (!line)
            line = figure_add_line(arena, chart, series, caption_mode_and_series(arena, pivot, series, NO_COLUMNS));
        line_add_point(arena, line, step * step_x, loss);
    }
}

void figure_losses(struct chart_writer *writer, const struct pivot *pivot, const struct table *losses)
{
    struct arena *arena = writer->document->arena;
    struct series_list sample = figure_sample(arena, pivot);
    const char *subtitle = figure_subtitle(arena, "", sample);
    const struct axis loss = {"training loss", AXIS_LOG_NUMBER};
    struct line_chart charts[] = {
        {{"loss-steps", "Loss against steps (equal curves lie inside each other)", subtitle},
         .x = {"step", AXIS_COUNT},
         .y = loss},
        {{"loss-time", "Loss against time (further left is faster)", subtitle},
         .x = {"training time", AXIS_LOG_SECONDS},
         .y = loss},
    };

    for (struct line_chart *chart = charts; chart < charts + COUNT_OF(charts); chart++) {
        for (int i = 0; i < sample.count; i++)
            add_curve(arena, chart, pivot, &sample.items[i], losses);
        for (int i = 0; i < chart->count && chart->x.kind == AXIS_COUNT; i++)
            chart->lines[i].extra_width = MOST_EXTRA_WIDTH * (chart->count - 1 - i) / MAX(chart->count - 1, 2);
        chart_draw_lines(writer, chart);
    }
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
        for (const struct call_site *site = sites.items; site < sites.items + sites.count; site++) {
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
