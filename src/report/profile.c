#include "report/views.h"

#include "render/units.h"
#include "report/captions.h"
#include "report/tables.h"

static double gflops(const struct call_site *site, double time_us)
{
    return site->flops / time_us / 1e3;
}

static void add_calls(struct document *document, struct call_sites sites)
{
    struct arena *arena = document->arena;
    struct table *table = table_new(arena, "layer,direction,call,algorithm,time,share,GFLOP/s,registers,spilled");
    double total_us = calls_total_us(sites);

    FOR_EACH (site, sites) {
        double time_us = calls_time_us(site->log_times);

        TABLE_ADD(table, calls_lines(arena, site->layer), calls_lines(arena, site->direction), site->call,
                  calls_most_used(site)->name, units_time(arena, time_us * 1e-6),
                  units_format(arena, "%.1f%%", 100 * time_us / total_us), units_digits(arena, gflops(site, time_us)),
                  units_format(arena, "%.0f", site->registers));
        if (site->spilled_bytes > 0)
            TABLE_SET(table, "spilled", "%.0f B", site->spilled_bytes);
    }
    document_add_table(document, table, "time,share,GFLOP/s,registers,spilled");
}

static void add_algorithms(struct document *document, struct call_sites sites)
{
    struct arena *arena = document->arena;
    struct table *table = table_new(arena, "layer,direction,algorithm,time,GFLOP/s,workspace,built in,chosen by");

    FOR_EACH (site, sites) {
        FOR_EACH_OF (each, site->algorithms, site->algorithm_count) {
            bool is_first = each == site->algorithms;
            double time_us = calls_time_us(each->log_times);

            if (!*each->name)
                continue;
            TABLE_ADD(table, is_first ? calls_lines(arena, site->layer) : "",
                      is_first ? calls_lines(arena, site->direction) : "", each->name,
                      units_time(arena, time_us * 1e-6), units_digits(arena, gflops(site, time_us)));
            if (each->workspace_bytes > 0)
                TABLE_SET(table, "workspace", "%.1f MB", fmax(each->workspace_bytes / 1e6, 0.1));
            if (each->build_s > 0)
                TABLE_SET(table, "built in", "%s", units_time(arena, each->build_s));
            TABLE_SET(table, "chosen by", "%s",
                      caption_join(arena, each == calls_most_used(site) ? "this run" : "", ", ",
                                   each == calls_most_recommended(site) ? "the heuristic" : ""));
        }
    }
    if (table->row_count)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "Every algorithm that can run. --algo LAYER.DIRECTION=NAME pins one.");
    document_add_table(document, table, "time,GFLOP/s,workspace,built in");
}

static void add_all(struct document *document, const struct pivot *pivot, const struct table *calls)
{
    struct arena *arena = document->arena;

    FOR_EACH (series, pivot->list) {
        struct call_sites sites = calls_collect(arena, calls, series);
        double step_s = series->time_s / series_number(series, COL(steps));

        if (!sites.count || !series_is_good(series))
            continue;

        DOCUMENT_ADD(document, BLOCK_HEADING, "%s", caption_mode_and_series(arena, pivot, series, NO_COLUMNS));
        add_calls(document, sites);
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "The calls add up to %s. In training%s a step takes %s.",
                     units_time(arena, calls_total_us(sites) * 1e-6),
                     *series_get(series, COL(gpu)) ? ", where they may overlap," : "", units_time(arena, step_s));
        add_algorithms(document, sites);
    }
}

static void add_data_row(struct table *table, const struct call_site *site, const struct algorithm *algorithm,
                         double total_us)
{
    double time_us = calls_time_us(algorithm->log_times);
    bool is_used = algorithm == calls_most_used(site);

    cell_set(table, COL(layer), site->layer);
    cell_set(table, COL(direction), site->direction);
    cell_set(table, COL(call), site->call);
    cell_set(table, COL(algorithm), algorithm->name);
    cell_set(table, COL(used), is_used ? "yes" : "no");
    if (*algorithm->name)
        cell_set(table, COL(heuristic), algorithm == calls_most_recommended(site) ? "yes" : "no");
    cell_set_real(table, COL(time_us), time_us);
    cell_set_real(table, COL(share), is_used ? calls_time_us(site->log_times) / total_us : NAN);
    cell_set_real(table, COL(gflops), gflops(site, time_us));
    if (isfinite(algorithm->workspace_bytes))
        CELL_SET(table, workspace_bytes, "%.0f", algorithm->workspace_bytes);
    cell_set_real(table, COL(registers), site->registers);
    cell_set_real(table, COL(spilled_bytes), site->spilled_bytes);
    cell_set_real(table, COL(build_s), algorithm->build_s);
}

static struct table *make_table(struct arena *arena, const struct pivot *pivot, const struct table *calls)
{
    struct table *table = table_new(arena, "mode,stack,net,batch,layer,direction,call,algorithm,used,heuristic,"
                                           "time_us,share,gflops,workspace_bytes,registers,spilled_bytes,build_s");

    FOR_EACH (series, pivot->list) {
        struct call_sites sites = series_is_good(series) ? calls_collect(arena, calls, series) : (struct call_sites){0};
        double total_us = calls_total_us(sites);

        FOR_EACH (site, sites) {
            for (int i = 0; i < site->algorithm_count; i++) {
                table_add_row(table);
                series_copy_cells(table, series, COLUMNS(COL(mode), COL(stack), COL(net), COL(batch)));
                add_data_row(table, site, &site->algorithms[i], total_us);
            }
        }
    }
    return table;
}

void profile_print(struct arena *arena, const struct run *run, enum format format)
{
    struct pivot pivot = pivot_make(arena, run->files[RUN_TIMINGS], NO_COLUMNS);
    struct document document = {.arena = arena};

    DOCUMENT_ADD(&document, BLOCK_HEADING, "%s", caption_workload(arena, pivot.list));
    machine_add_facts(&document, pivot.list);
    add_all(&document, &pivot, run->files[RUN_CALLS]);
    times_add_troubles(&document, &pivot);
    format_print(format, &document, make_table(arena, &pivot, run->files[RUN_CALLS]));
}
