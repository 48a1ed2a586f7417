#include "report/export.h"

#include <math.h>

#include "report/captions.h"
#include "results/json.h"

/* A contract, like the order in the files. A column of the identity that is not named here comes after the figures. */
static const char FIRST_COLUMNS[] =
    "mode,stack,label,net,net_hash,dataset,dataset_hash,batch,steps,optimizer,lr,"
    "precision,algo,graphs,threads,engine_revision,gpu_limits,host,gpu,gpu_uuid,cpu,"
    "cuda_version,cudnn_version,driver_version,cublas_version,openblas_version,kernel_target";

static void add_figures(struct table *table, const struct series *series, double speed_up)
{
    double blank = series_is_good(series) ? 0 : NAN;
    double margin = series_margin(series);

    cell_set(table, COL(status), health_names[series_health(series)]);
    CELL_SET(table, processes, "%d", series->counts[HEALTH_OK]);
    CELL_SET(table, wrong_processes, "%d", series->counts[HEALTH_WRONG]);
    CELL_SET(table, failed_processes, "%d", series->counts[HEALTH_FAILED]);
    cell_set_real(table, COL(train_s), blank + series->time_s);
    cell_set_real(table, COL(train_low_s), blank + series->time_s * exp(-margin));
    cell_set_real(table, COL(train_high_s), blank + series->time_s * exp(margin));
    cell_set_real(table, COL(spread), blank + series->spread);
    cell_set_real(table, COL(images_per_s), blank + series->images_per_s);
    cell_set_real(table, COL(speed_up), speed_up);
    cell_set_real(table, COL(test_accuracy), blank + series->accuracy);
}

struct table *export_table(struct arena *arena, const struct pivot *pivot, const struct outlier_score *scores)
{
    struct columns figures =
        COLUMNS(COL(status), COL(processes), COL(wrong_processes), COL(failed_processes), COL(train_s),
                COL(train_low_s), COL(train_high_s), COL(spread), COL(images_per_s), COL(speed_up), COL(test_accuracy));
    struct columns first = columns_named(arena, FIRST_COLUMNS);

    figures = columns_join(arena, figures, scores ? COLUMNS(COL(ratio), COL(flags)) : NO_COLUMNS);
    first = columns_join(arena, first, columns_without(arena, pivot->key_columns, figures));

    struct columns copied = columns_with(arena, first, ROLE_IDENTITY);
    struct table *table = columns_table(arena, columns_join(arena, columns_join(arena, first, figures), copied));
    for (const struct pivot_cell *cell = pivot->cells; cell < pivot->cells + pivot->list.count; cell++) {
        const struct series *series = cell->series;

        table_add_row(table);
        series_copy_cells(table, series, copied);
        add_figures(table, series, cell->speed_up);
        if (scores) {
            cell_set_real(table, COL(ratio), scores[series - pivot->list.items].ratio);
            cell_set(table, COL(flags), nodes_flags(arena, &scores[series - pivot->list.items]));
        }
    }
    return table;
}

/* The action follows a figure by its name, so that holds the workload, and no version unless it must. */
static const char *benchmark_name(struct arena *arena, const struct pivot *pivot, const struct series *series)
{
    const char *workload = caption_join(arena, series_get(series, COL(net)), ", ",
                                        caption_phrase(arena, COL(batch), series_get(series, COL(batch))));
    const char *name = caption_join(arena, series_get(series, COL(mode)), ", ", workload);

    return caption_join(arena, name, ", ", caption_series(arena, pivot, series, COLUMNS(COL(net), COL(batch))));
}

json_t *export_github_benchmark(struct arena *arena, const struct pivot *pivot)
{
    json_t *entries = json_array();

    for (struct series *series = pivot->list.items; series < pivot->list.items + pivot->list.count; series++) {
        const char *name = benchmark_name(arena, pivot, series);
        double deviation_s = isfinite(series->spread) ? series->spread * series->time_s : 0;

        if (!series_is_good(series)) {
            note("Left out, as %s: %s", health_names[series_health(series)], unicode_clean(arena, name, " "));
            continue;
        }
        json_array_append_new(entries,
                              json_pack("{so ss sf ss}", "name", json_of_text(name), "unit",
                                        caption_times_epochs((struct series_list){series, 1}) ? "s/epoch" : "s",
                                        "value", series->time_s, "range", text_format(arena, "± %.3g", deviation_s)));
    }
    return entries;
}
