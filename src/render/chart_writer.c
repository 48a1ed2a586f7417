#include "report/figures.h"

#include "report/context.h"

static void finish(struct easel *easel, const struct chart *chart, enum status status)
{
    if (status == STATUS_OK)
        document_add(easel->document, (struct block){BLOCK_CHART, .name = chart->name, .text = chart->title});
    else if (!easel->has_complained && status == STATUS_UNAVAILABLE)
        note("\nNo charts were drawn: %s. Their scripts are saved, for `gnuplot %s.gp` and so on.", status_message(),
             chart->name);
    else if (!easel->has_complained)
        note("\nThe chart %s was not drawn: %s", chart->name, status_message());
    easel->has_complained |= status != STATUS_OK;
}

void easel_draw_bars(struct easel *easel, const struct bar_chart *chart)
{
    if (chart->count)
        finish(easel, &chart->chart, chart_draw_bars(easel->document->arena, easel->folder, chart));
}

void easel_draw_lines(struct easel *easel, const struct line_chart *chart)
{
    if (chart->count)
        finish(easel, &chart->chart, chart_draw_lines(easel->document->arena, easel->folder, chart));
}

const char *figure_subtitle(struct arena *arena, const char *lead, struct series_list list)
{
    return context_join(arena, context_join(arena, lead, " · ", context_workload(arena, list)), " · ",
                        context_hardware(arena, list));
}

struct series_list figure_sample(struct arena *arena, const struct pivot *pivot)
{
    struct series_list sample = {0};

    for (int mode = 0; mode < pivot->modes.count && sample.count + 2 <= CHART_MOST_LINES; mode++) {
        const struct series *first = NULL;
        const struct series *last = NULL;

        for (const struct pivot_row *row = pivot->rows; row < pivot->rows + pivot->row_count; row++) {
            if (row->cells[mode] && series_health(row->cells[mode]) == HEALTH_OK) {
                last = row->cells[mode];
                first = first ? first : last;
            }
        }
        if (first)
            *ARENA_PUSH(arena, sample.items, sample.count) = *first;
        if (last != first)
            *ARENA_PUSH(arena, sample.items, sample.count) = *last;
    }
    return sample;
}

struct line *figure_add_line(struct arena *arena, struct line_chart *chart, const struct series *series,
                             const char *label)
{
    struct line *line = ARENA_PUSH(arena, chart->lines, chart->count);

    *line = (struct line){.label = label, .colour = chart_colour(series_get(series, "mode"))};
    for (const struct line *other = chart->lines; other < line; other++)
        line->dashes += other->colour == line->colour;
    return line;
}
