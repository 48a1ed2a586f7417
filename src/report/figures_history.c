/* Runs over time. Each line is drawn against its own first run, so that a CPU and a GPU fit one scale. */
#include "report/figures.h"

#include <math.h>
#include <stdlib.h>

#include "base/string_set.h"
#include "render/units.h"
#include "report/captions.h"
#include "results/dates.h"

struct moment {
    double when_s;
    const struct series *series;
};

/* A line, and the runs at its two ends. */
struct track {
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
    for (const struct series *series = list.items; series < list.items + list.count; series++) {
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

static const char *track_name(struct arena *arena, const struct series *series, bool names_stack)
{
    return caption_join(arena, mode_title(series_get(series, COL(mode))), ", ",
                        names_stack ? series_get(series, COL(stack)) : "");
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

void figure_history(struct chart_writer *writer, const char *name, struct series_list list)
{
    struct arena *arena = writer->document->arena;
    struct line_chart chart = {
        .chart = {name, text_format(arena, "%s, run by run (lower is faster)", caption_time_title(arena, list)),
                  figure_subtitle(arena, "", list)},
        .x = {"start of the run (UTC)", AXIS_DATE},
        .y = {"change since the first run", AXIS_PERCENT},
        .has_points = true,
    };
    struct track tracks[CHART_MOST_LINES];
    struct string_set names = {0};
    struct string_set marked = {0};
    int count;
    const struct moment *moments = list_moments(arena, list, &count);
    bool names_stack = has_rival_stacks(arena, moments, count);

    for (const struct moment *now = moments; now < moments + count; now++) {
        int number = string_set_add(arena, &names, track_name(arena, now->series, names_stack));

        if (number >= CHART_MOST_LINES)
            continue;
        if (number == chart.count) {
            tracks[number] = (struct track){now->series, now->series};
            figure_add_line(arena, &chart, now->series, "");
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
