/* The line charts: of the loss, across batch sizes, across nodes, and over time. */
#include "report/figures.h"

#include <stdlib.h>

#include "analysis/timeline.h"
#include "render/units.h"
#include "report/captions.h"
#include "results/dates.h"

static struct line *add_line(struct arena *arena, struct line_chart *chart, const struct series *series,
                             const char *label)
{
    struct line *line = ARENA_PUSH(arena, chart->lines, chart->count);

    *line = (struct line){.label = label, .colour = mode_colour(series_get(series, COL(mode)))};
    for (const struct line *other = chart->lines; other < line; other++)
        line->dashes += other->colour == line->colour;
    return line;
}

enum { CURVE_POINTS = 50, MOST_EXTRA_WIDTH = 5 };

/* The rows of loss.csv that are from the series' first process. */
static struct indices find_losses(struct arena *arena, const struct table *losses, const struct series *series)
{
    struct columns columns = columns_join(arena, COLUMNS(COL(run)), RUN_PROCESS_COLUMNS);
    struct indices rows = {0};

    for (int row = 0; row < losses->row_count; row++) {
        if (series_owns_row(series, losses, row, columns))
            LIST_ADD(arena, rows) = row;
    }
    return rows;
}

/* One batch's loss is too noisy to read, so each point is the mean of a span of steps. */
static void add_curve(struct arena *arena, struct line_chart *chart, const struct pivot *pivot,
                      const struct series *series, const struct table *losses)
{
    bool is_timed = chart->x.kind == AXIS_LOG_SECONDS;
    double step_x = is_timed ? series->time_s / series_number(series, COL(steps)) : 1;
    struct indices rows = find_losses(arena, losses, series);
    int count = rows.count;
    struct line *line = NULL;

    for (int start = 0, end; start < count; start = end) {
        double loss = 0;
        double step = 0;

        /* The loss falls fastest at first, so the spans start short. On a logarithmic axis they go on growing. */
        int span = MIN(1 + start / 4, is_timed ? count : CEIL_DIV(count, CURVE_POINTS));
        end = count - start < span + span / 2 ? count : start + span;
        for (int i = start; i < end; i++) {
            loss += cell_number(losses, rows.items[i], COL(loss)) / (end - start);
            step += cell_number(losses, rows.items[i], COL(step)) / (end - start);
        }
        if (!(loss > 0 && step * step_x > 0))
            continue;
        if (!line)
            line = add_line(arena, chart, series, caption_mode_and_series(arena, pivot, series, NO_COLUMNS));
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
        {{"loss-steps", "Loss against steps (equal curves overlap)", .subtitle = subtitle},
         .x = {"step", AXIS_COUNT},
         .y = loss},
        {{"loss-time", "Loss against time (further left is faster)", .subtitle = subtitle},
         .x = {"training time", AXIS_LOG_SECONDS},
         .y = loss},
    };

    FOR_EACH_OF (chart, charts, COUNT_OF(charts)) {
        for (int i = 0; i < sample.count; i++)
            add_curve(arena, chart, pivot, &sample.items[i], losses);
        for (int i = 0; i < chart->count && chart->x.kind == AXIS_COUNT; i++)
            chart->lines[i].extra_width = MOST_EXTRA_WIDTH * (chart->count - 1 - i) / MAX(chart->count - 1, 2);
        chart_draw_lines(writer, chart);
    }
}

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

    FOR_EACH_OF (cell, pivot->cells, pivot->list.count) {
        const struct series *series = cell->series;

        if (series_is_good(series) && series_number(series, COL(batch)) > 0) {
            int number = string_set_add(arena, titles,
                                        caption_mode_and_series(arena, pivot, series, COLUMNS(COL(batch), COL(steps))));

            LIST_ADD(arena, sweeps[number]) = *series;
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

        struct line *line = add_line(arena, &chart, sweeps[i].items, titles.keys.items[i]);
        FOR_EACH (series, sweeps[i])
            insert_point(arena, line, series_number(series, COL(batch)),
                         has_rates ? series->images_per_s : series->time_s);
    }

    const char *lead = count > chart.count ? text_format(arena, "The first %d of %d lines", chart.count, count) : "";
    chart.chart.subtitle = figure_subtitle(arena, lead, pivot->list);
    chart_draw_lines(writer, &chart);
}

static int by_ratio(const void *one_pointer, const void *other_pointer)
{
    const struct node_ratio *one = one_pointer;
    const struct node_ratio *other = other_pointer;

    return (one->ratio > other->ratio) - (one->ratio < other->ratio);
}

void figure_node_ratios(struct chart_writer *writer, struct chart heading, struct node_ratios nodes)
{
    struct arena *arena = writer->document->arena;
    struct line_chart chart = {
        .chart = heading,
        .x = {"GPUs or hosts, from the fastest", AXIS_COUNT},
        .y = {"difference in time", AXIS_PERCENT},
        .has_points = true,
    };
    int *ranks = ARENA_NEW(arena, int, nodes.count);
    struct string_set modes = {0};
    struct string_set named = {0};

    if (nodes.count)
        qsort(nodes.items, (size_t)nodes.count, sizeof *nodes.items, by_ratio);
    for (int i = 0; i < nodes.count; i++) {
        const char *mode = mode_title(series_get(nodes.items[i].series, COL(mode)));
        int number = string_set_add(arena, &modes, mode);

        if (number >= CHART_MOST_LINES)
            continue;
        if (number == chart.count)
            add_line(arena, &chart, nodes.items[i].series, mode);
        ranks[i] = chart.lines[number].x.count + 1;
        line_add_point(arena, &chart.lines[number], ranks[i], 100 * (nodes.items[i].ratio - 1));
    }

    /* A host is named once, at its worst. */
    for (int i = nodes.count - 1; i >= 0; i--) {
        const struct node_ratio *node = &nodes.items[i];
        const char *host = series_get(node->series, COL(host));

        if (node->stands_out && ranks[i] && string_set_add(arena, &named, host) == chart.tags.count)
            LIST_ADD(arena, chart.tags) = (struct tag){
                ranks[i], 100 * (node->ratio - 1), caption_join(arena, host, " ", units_change(arena, node->ratio))};
    }
    if (named.keys.count)
        strings_add(arena, &chart.chart.footnotes,
                    text_format(arena, "Slower: %s.", caption_list(arena, named.keys, ", ")));
    chart_draw_lines(writer, &chart);
}

void figure_nodes(struct chart_writer *writer, const struct pivot *pivot, const struct outlier_score *scores)
{
    struct arena *arena = writer->document->arena;
    struct chart chart = {"nodes", "Each node against the median of its peers (lower is faster)",
                          .subtitle = figure_subtitle(arena, "", pivot->list)};
    struct node_ratios nodes = {0};

    for (int i = 0; i < pivot->list.count; i++) {
        if (isfinite(scores[i].ratio))
            LIST_ADD(arena, nodes) = (struct node_ratio){&pivot->list.items[i], scores[i].ratio, scores[i].is_slower};
    }
    figure_node_ratios(writer, chart, nodes);
}

struct moment {
    double when_s;
    const struct series *series;
};

/* The runs at the two ends of a line. */
struct line_ends {
    const struct series *first;
    const struct series *last;
};

static int by_time(const void *one_pointer, const void *other_pointer)
{
    const struct moment *one = one_pointer;
    const struct moment *other = other_pointer;

    return one->when_s != other->when_s ? (one->when_s > other->when_s ? 1 : -1) : (int)(one->series - other->series);
}

static struct moment *list_moments(struct arena *arena, struct series_list list, int *count)
{
    struct moment *moments = ARENA_NEW(arena, struct moment, list.count);

    *count = 0;
    FOR_EACH (series, list) {
        double when_s = date_seconds(series_get(series, COL(started_utc)));

        if (isfinite(when_s) && series_is_good(series))
            moments[(*count)++] = (struct moment){when_s, series};
    }
    qsort(moments, (size_t)*count, sizeof *moments, by_time);
    return moments;
}

/* A new driver shows in two modes, and is marked once. */
static void mark_changes(struct arena *arena, struct line_chart *chart, struct string_set *marked,
                         const struct series *before, const struct moment *now)
{
    struct columns columns = columns_with(arena, columns_with(arena, NO_COLUMNS, ROLE_SOFTWARE), ROLE_METHOD);

    for (int i = 0; i < columns.count; i++) {
        if (!series_differ(before, now->series, columns.items[i]))
            continue;

        const char *change =
            text_format(arena, "%s → %s", caption_phrase(arena, columns.items[i], series_get(before, columns.items[i])),
                        series_get(now->series, columns.items[i]));
        int known = marked->keys.count;
        if (string_set_add(arena, marked, text_format(arena, "%.3f %s", now->when_s, change)) == known)
            *ARENA_PUSH(arena, chart->marks, chart->mark_count) = (struct mark){now->when_s, change};
    }
}

/* Runs with other flags or on another GPU are other lines. A new engine revision is only a mark. */
static const char *track_name(struct arena *arena, const struct series *series, struct columns telling)
{
    return caption_join(arena, mode_title(series_get(series, COL(mode))), ", ", caption_cells(arena, series, telling));
}

/* Those of `columns` in which two series of one mode differ. */
static struct columns varying_within_modes(struct arena *arena, struct series_list list, struct columns columns)
{
    MAP_OF(struct series_list) modes = {0};
    struct columns varying = {0};

    FOR_EACH (series, list) {
        struct series_list *own = MAP_ITEM(arena, modes, series_get(series, COL(mode)));

        LIST_ADD(arena, *own) = *series;
    }
    FOR_EACH (own, modes)
        varying = columns_join(arena, varying, series_varying(arena, *own, columns));
    return varying;
}

/* Whether some mode ran on two stacks at once. Otherwise a stack's new name is no reason to break its line. */
static bool has_rival_stacks(struct arena *arena, const struct moment *moments, int count)
{
    struct string_set seen = {0};

    for (int i = 0; i < count; i++)
        string_set_add(arena, &seen,
                       text_format(arena, "%.3f %s", moments[i].when_s, series_get(moments[i].series, COL(mode))));
    return seen.keys.count < count;
}

/* Each line is drawn against its own first run, so that a CPU and a GPU fit one scale. */
void figure_history(struct chart_writer *writer, const char *name, struct series_list list)
{
    struct arena *arena = writer->document->arena;
    struct line_chart chart = {
        .chart = {name, text_format(arena, "%s, run by run (lower is faster)", caption_time_title(arena, list)),
                  .subtitle = figure_subtitle(arena, "", list)},
        .x = {"start of the run (UTC)", AXIS_DATE},
        .y = {"change since the first run", AXIS_PERCENT},
        .has_points = true,
    };
    struct line_ends tracks[CHART_MOST_LINES];
    struct string_set names = {0};
    struct string_set marked = {0};
    int count;
    const struct moment *moments = list_moments(arena, list, &count);
    struct columns flags = columns_without(arena, timeline_track_columns(arena), COLUMNS(COL(engine_revision)));
    struct columns telling =
        columns_join(arena, has_rival_stacks(arena, moments, count) ? COLUMNS(COL(stack)) : NO_COLUMNS,
                     varying_within_modes(arena, list, flags));

    FOR_EACH_OF (now, moments, count) {
        int number = string_set_add(arena, &names, track_name(arena, now->series, telling));

        if (number >= CHART_MOST_LINES)
            continue;
        if (number == chart.count) {
            tracks[number] = (struct line_ends){now->series, now->series};
            add_line(arena, &chart, now->series, "");
        }
        mark_changes(arena, &chart, &marked, tracks[number].last, now);
        tracks[number].last = now->series;
        line_add_point(arena, &chart.lines[number], now->when_s,
                       100 * (now->series->time_s / tracks[number].first->time_s - 1));
    }

    for (int i = 0; i < chart.count; i++) {
        const char *first = units_time(arena, tracks[i].first->time_s);

        chart.lines[i].label = chart.lines[i].x.count == 1
                                   ? text_format(arena, "%s: %s", names.keys.items[i], first)
                                   : text_format(arena, "%s: from %s to %s", names.keys.items[i], first,
                                                 units_time(arena, tracks[i].last->time_s));
    }
    chart_draw_lines(writer, &chart);
}
