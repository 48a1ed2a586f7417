#include "report/figures.h"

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

        for (const struct pivot_row *row = pivot->rows; row < pivot->rows + pivot->row_count; row++) {
            if (series_is_good(row->cells[mode])) {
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

    *line = (struct line){.label = label, .colour = mode_colour(series_get(series, COL(mode)))};
    for (const struct line *other = chart->lines; other < line; other++)
        line->dashes += other->colour == line->colour;
    return line;
}
