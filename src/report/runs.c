/* The view of runs: a line for each saved run. */
#include "report/views.h"

#include "report/captions.h"

static const char *list_values(struct arena *arena, struct series_list list, const struct column *column)
{
    return strings_join(arena, series_values(arena, list, column), ", ");
}

static void add_run(struct table *table, const struct saved_run *run)
{
    struct arena *arena = table->arena;
    struct series_list list = series_collect(arena, run->timings, NO_COLUMNS);
    struct columns copied = columns_named(arena, strings_join(arena, table->columns, ","));
    int counts[HEALTH_WRONG + 1] = {0};

    FOR_EACH (series, list) {
        for (int health = HEALTH_OK; health <= HEALTH_WRONG; health++)
            counts[health] += series->counts[health];
    }

    table_add_row(table);
    FOR_EACH (column, copied)
        cell_set(table, *column,
                 (*column)->type == COLUMN_TIME ? store_first_stated(run, *column) : list_values(arena, list, *column));
    cell_set(table, COL(run), run->name);
    cell_set(table, COL(modes), list_values(arena, list, COL(mode)));
    cell_set(table, COL(status),
             health_names[counts[HEALTH_WRONG]    ? HEALTH_WRONG
                          : counts[HEALTH_FAILED] ? HEALTH_FAILED
                                                  : HEALTH_OK]);
    CELL_SET(table, processes, "%d", counts[HEALTH_OK]);
}

/* A run's name holds its time and host. */
static struct table *abridge(const struct table *runs)
{
    static const char *const shown[][2] = {
        {"run", "run"},       {"label", "label"},           {"workload", "net"},
        {"modes", "modes"},   {"driver", "driver_version"}, {"cuDNN", "cudnn_version"},
        {"status", "status"},
    };
    struct table *table = table_new(runs->arena, "");

    FOR_EACH_OF (column, shown, COUNT_OF(shown))
        strings_add(runs->arena, &table->columns, (*column)[0]);
    for (int row = 0; row < runs->row_count; row++) {
        table_add_row(table);
        FOR_EACH_OF (column, shown, COUNT_OF(shown))
            table_put(table, row, (*column)[0], table_get(runs, row, (*column)[1]));
    }
    return table;
}

void runs_print(struct arena *arena, struct saved_runs runs, enum format format)
{
    struct document document = {.arena = arena};
    struct table *table = table_new(arena, "run,label,started_utc,host,gpu,net,modes,driver_version,cuda_version,"
                                           "cudnn_version,status,processes");

    FOR_EACH (run, runs)
        add_run(table, run);
    document_add_table(&document, abridge(table), "");
    format_print(format, &document, table);
}
