#include "report/times.h"

#include <limits.h>
#include <math.h>

#include "render/units.h"
#include "report/captions.h"

static const char *timing(struct arena *arena, const struct series *series)
{
    if (!series_is_good(series))
        return health_names[series_health(series)];
    return caption_join(arena, units_time(arena, series->time_s), " ", units_spread(arena, series->spread));
}

/* Headings may repeat a mode's title or each other, and a table's columns must not. */
static const char *add_heading(struct table *table, const char *wanted)
{
    while (table_column(table, wanted) >= 0)
        wanted = text_format(table->arena, "%s ", wanted);
    strings_add(table->arena, &table->columns, wanted);
    return wanted;
}

void times_add_list(struct document *document, const struct pivot *pivot)
{
    struct arena *arena = document->arena;
    struct table *table = table_new(arena, "mode");

    for (int i = 0; i < pivot->key_columns.count; i++)
        add_heading(table, caption_heading(pivot->key_columns.items[i]));

    const char *time = caption_times_epochs(pivot->list) ? "s/epoch" : "seconds";
    const char *numbers = text_format(arena, "%s,spread,images/s,speed-up,accuracy", time);
    struct strings more = text_split(arena, numbers, ",");
    for (int i = 0; i < more.count; i++)
        add_heading(table, more.items[i]);

    for (const struct pivot_cell *cell = pivot->cells; cell < pivot->cells + pivot->list.count; cell++) {
        const struct series *series = cell->series;
        int line = table_add_row(table);
        bool good = series_is_good(series);

        table_put(table, line, "mode", series_get(series, COL(mode)));
        for (int i = 0; i < pivot->key_columns.count; i++)
            table_put(table, line, table->columns.items[1 + i], series_get(series, pivot->key_columns.items[i]));
        table_put(table, line, time, good ? units_digits(arena, series->time_s) : health_names[series_health(series)]);
        if (good) {
            table_put(table, line, "spread", units_spread(arena, series->spread));
            table_put(table, line, "images/s", units_digits(arena, series->images_per_s));
            table_put(table, line, "speed-up", units_factor(arena, cell->speed_up));
            table_put(table, line, "accuracy", units_accuracy(arena, series->accuracy));
        }
    }
    document_add_table(document, table, numbers);
}

static const char *grid_cell(struct arena *arena, const struct pivot *pivot, const struct pivot_row *row, int mode)
{
    const struct series *series = row->cells[mode];
    const char *details = mode > 0 ? units_factor(arena, pivot_speed_up(pivot, row, mode)) : "";

    if (!series)
        return "–";
    if (series_is_good(series))
        details = caption_join(arena, details, " · ", units_accuracy(arena, series->accuracy));
    if (text_equal(series_get(series, COL(precision)), "tf32") && !columns_contain(pivot->key_columns, COL(precision)))
        details = caption_join(arena, details, " · ", "tf32");
    return caption_join(arena, timing(arena, series), "\n", details);
}

void times_add_grid(struct document *document, const struct pivot *pivot)
{
    struct arena *arena = document->arena;
    struct table *table = table_new(arena, "");
    struct text numbers = text_new(arena);
    int keys = pivot->key_columns.count;

    for (int i = 0; i < keys; i++)
        add_heading(table, caption_heading(pivot->key_columns.items[i]));
    for (int mode = 0; mode < pivot->modes.count; mode++)
        text_add_item(&numbers, ",", "%s", add_heading(table, mode_title(pivot->modes.items[mode])));

    for (const struct pivot_row *row = pivot->rows; row < pivot->rows + pivot->row_count; row++) {
        int line = table_add_row(table);

        for (int i = 0; i < table->columns.count; i++)
            table_put(table, line, table->columns.items[i],
                      i < keys ? series_get(row->key_series, pivot->key_columns.items[i])
                               : grid_cell(arena, pivot, row, i - keys));
    }
    document_add_table(document, table, numbers.bytes);
}

void times_add_legend(struct document *document, const struct pivot *pivot)
{
    struct arena *arena = document->arena;
    struct text legend = text_new(arena);
    bool has_speed_up = false;
    bool has_accuracy = false;
    int fewest = INT_MAX;
    int most = 0;

    for (const struct pivot_cell *cell = pivot->cells; cell < pivot->cells + pivot->list.count; cell++) {
        int processes = cell->series->counts[HEALTH_OK];

        if (!series_is_good(cell->series))
            continue;
        has_speed_up |= isfinite(cell->speed_up) && mode_find(series_get(cell->series, COL(mode))) != MODE_CPU;
        has_accuracy |= isfinite(cell->series->accuracy) != 0;
        most = MAX(most, processes);
        fewest = processes > 1 ? MIN(fewest, processes) : fewest;
    }

    text_add(&legend, "%s", caption_time_title(arena, pivot->list));
    if (most > 1)
        text_add(&legend, " ± the standard deviation of %s%d processes",
                 fewest < most ? text_format(arena, "%d to ", fewest) : "", most);
    if (has_speed_up || has_accuracy)
        text_add(&legend, "; below it, %s",
                 caption_join(arena, has_speed_up ? "the speed-up over the CPU" : "", " and ",
                              has_accuracy ? "the test accuracy" : ""));
    DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "%s.", legend.bytes);
}

void times_add_troubles(struct document *document, const struct pivot *pivot)
{
    struct arena *arena = document->arena;
    struct strings troubles = {0};

    for (const struct series *series = pivot->list.items; series < pivot->list.items + pivot->list.count; series++) {
        enum health worst = series->counts[HEALTH_WRONG] ? HEALTH_WRONG : HEALTH_FAILED;
        int all = series_processes(series);
        const char *trouble = series->counts[worst] ? health_names[worst] : NULL;

        if (trouble && all > 1)
            trouble = text_format(arena, "%s in %d of %d processes", trouble, series->counts[worst], all);
        if (trouble)
            trouble = caption_join(arena, trouble, ": ", series->reason);
        else if (series_disturbance(series))
            trouble = text_format(arena, "timed with %s", caption_disturbance(series));
        if (trouble)
            strings_add(arena, &troubles,
                        caption_join(arena, caption_mode_and_series(arena, pivot, series, NO_COLUMNS), ": ", trouble));
    }
    document_add_fact(document, "Trouble", caption_list(arena, troubles, "\n"));
}

void times_add_differences(struct document *document, const struct pivot *pivot)
{
    struct arena *arena = document->arena;
    struct columns work = COLUMNS(COL(dataset), COL(batch), COL(optimizer), COL(lr), COL(epochs));
    struct columns all =
        columns_join(arena, columns_with(arena, work, ROLE_METHOD), COLUMNS(COL(cpu), COL(gpu), COL(driver_version)));
    struct columns unshown = columns_without(arena, all, pivot->key_columns);
    struct strings lines = {0};
    const struct series *first = pivot->cells[0].series;

    for (const struct pivot_cell *cell = pivot->cells; cell < pivot->cells + pivot->list.count; cell++) {
        const char *line = "";

        if (!text_equal(series_get(cell->series, COL(mode)), series_get(first, COL(mode))))
            first = cell->series;
        for (int i = 0; i < unshown.count; i++) {
            if (series_differ(first, cell->series, unshown.items[i]))
                line =
                    caption_join(arena, line, "; ",
                                 caption_contrast(arena, unshown.items[i], series_get(cell->series, unshown.items[i]),
                                                  series_get(first, unshown.items[i])));
        }
        if (*line)
            strings_add(
                arena, &lines,
                caption_join(arena, caption_mode_and_series(arena, pivot, cell->series, NO_COLUMNS), ": ", line));
    }
    document_add_fact(document, "Differences", caption_list(arena, lines, "\n"));
}
