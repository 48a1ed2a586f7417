#include "report/export.h"

#include <math.h>

#include "report/context.h"
#include "results/json.h"

static const char COPIED_COLUMNS[] =
    "mode,stack,label," SERIES_WORKLOAD "," SERIES_METHOD "," SERIES_HARDWARE "," SERIES_SOFTWARE;
static const char FIGURE_COLUMNS[] = "status,processes,wrong_processes,failed_processes,train_s,train_low_s,"
                                     "train_high_s,spread,images_per_s,speed_up,test_accuracy";

static void add_figures(struct table *table, const struct series *series, double speed_up)
{
    double blank = series_health(series) == HEALTH_OK ? 0 : NAN;
    double margin = series_margin(series);

    TABLE_SET(table, "status", "%s", health_names[series_health(series)]);
    TABLE_SET(table, "processes", "%d", series->counts[HEALTH_OK]);
    TABLE_SET(table, "wrong_processes", "%d", series->counts[HEALTH_WRONG]);
    TABLE_SET(table, "failed_processes", "%d", series->counts[HEALTH_FAILED]);
    table_set_real(table, "train_s", blank + series->time_s);
    table_set_real(table, "train_low_s", blank + series->time_s * exp(-margin));
    table_set_real(table, "train_high_s", blank + series->time_s * exp(margin));
    table_set_real(table, "spread", blank + series->spread);
    table_set_real(table, "images_per_s", blank + series->images_per_s);
    table_set_real(table, "speed_up", speed_up);
    table_set_real(table, "test_accuracy", blank + series->accuracy);
}

struct table *export_table(struct arena *arena, const struct pivot *pivot, const struct standing *standings)
{
    struct strings copied = text_split(arena, COPIED_COLUMNS, ",");
    struct strings figures =
        text_split(arena, context_join(arena, FIGURE_COLUMNS, ",", standings ? "ratio,flags" : ""), ",");

    for (const char **key = pivot->key_columns.items; key < pivot->key_columns.items + pivot->key_columns.count;
         key++) {
        if (!strings_contain(copied, *key) && !strings_contain(figures, *key))
            strings_add(arena, &copied, *key);
    }

    struct table *table =
        table_new(arena, context_join(arena, strings_join(arena, copied, ","), ",", strings_join(arena, figures, ",")));
    for (const struct pivot_cell *cell = pivot->cells; cell < pivot->cells + pivot->list.count; cell++) {
        const struct series *series = cell->series;
        int line = table_add_row(table);

        for (int column = 0; column < copied.count; column++)
            strings_add(arena, &table->rows[line], series_get(series, table->columns.items[column]));
        add_figures(table, series, cell->speed_up);
        if (standings) {
            table_set_real(table, "ratio", standings[series - pivot->list.items].ratio);
            TABLE_SET(table, "flags", "%s", standing_flags(arena, &standings[series - pivot->list.items]));
        }
    }
    return table;
}

/* The action follows a figure by its name, so that holds the workload, and no version unless it must. */
static const char *benchmark_name(struct arena *arena, const struct pivot *pivot, const struct series *series)
{
    const char *workload = context_join(arena, series_get(series, "net"), ", ",
                                        context_phrase(arena, "batch", series_get(series, "batch")));
    const char *name = context_join(arena, series_get(series, "mode"), ", ", workload);

    return context_join(arena, name, ", ", pivot_series_name(arena, pivot, series, "net,batch"));
}

json_t *export_github_benchmark(struct arena *arena, const struct pivot *pivot)
{
    json_t *entries = json_array();

    for (struct series *series = pivot->list.items; series < pivot->list.items + pivot->list.count; series++) {
        const char *name = benchmark_name(arena, pivot, series);
        double deviation_s = isfinite(series->spread) ? series->spread * series->time_s : 0;

        if (series_health(series) != HEALTH_OK) {
            note("Left out, as %s: %s", health_names[series_health(series)], document_clean(arena, name, " "));
            continue;
        }
        json_array_append_new(entries,
                              json_pack("{so ss sf ss}", "name", json_of_text(name), "unit",
                                        context_times_epochs((struct series_list){series, 1}) ? "s/epoch" : "s",
                                        "value", series->time_s, "range", text_format(arena, "± %.3g", deviation_s)));
    }
    return entries;
}
