#include "tracking/profile.h"

#include <math.h>

#include "analysis/calls.h"
#include "base/numbers.h"
#include "render/units.h"
#include "report/figures.h"

static double gflops(const struct call_site *site, double time_us)
{
    return site->flops / time_us / 1e3;
}

static void name_site(struct table *table, const struct call_site *site)
{
    TABLE_SET(table, "layer", "%s", calls_lines(table->arena, site->layer));
    TABLE_SET(table, "direction", "%s", calls_lines(table->arena, site->direction));
}

static void add_calls(struct document *document, struct call_sites sites)
{
    struct arena *arena = document->arena;
    struct table *table = table_new(arena, "layer,direction,call,algorithm,time,share,GFLOP/s,registers,spilled");
    double total_us = calls_total_us(sites);

    for (const struct call_site *site = sites.items; site < sites.items + sites.count; site++) {
        double time_us = calls_time_us(site->log_times);

        table_add_row(table);
        name_site(table, site);
        TABLE_SET(table, "call", "%s", site->call);
        TABLE_SET(table, "algorithm", "%s", calls_most_used(site)->name);
        TABLE_SET(table, "time", "%s", units_time(arena, time_us * 1e-6));
        TABLE_SET(table, "share", "%.1f%%", 100 * time_us / total_us);
        TABLE_SET(table, "GFLOP/s", "%s", units_digits(arena, gflops(site, time_us)));
        table_set_real(table, "registers", site->registers);
        if (site->spilled_bytes > 0)
            TABLE_SET(table, "spilled", "%.0f B", site->spilled_bytes);
    }
    document_add_table(document, table, "time,share,GFLOP/s,registers,spilled");
}

static void add_algorithms(struct document *document, struct call_sites sites)
{
    struct arena *arena = document->arena;
    struct table *table = table_new(arena, "layer,direction,algorithm,time,GFLOP/s,workspace,chosen by");

    for (const struct call_site *site = sites.items; site < sites.items + sites.count; site++) {
        for (const struct algorithm *each = site->algorithms; each < site->algorithms + site->algorithm_count; each++) {
            struct text choosers = text_new(arena);
            double time_us = calls_time_us(each->log_times);

            if (!*each->name)
                continue;
            if (each == calls_most_used(site))
                text_add(&choosers, "this run");
            if (each == calls_most_recommended(site))
                text_add_item(&choosers, ", ", "the heuristic");

            table_add_row(table);
            if (each == site->algorithms)
                name_site(table, site);
            TABLE_SET(table, "algorithm", "%s", each->name);
            TABLE_SET(table, "time", "%s", units_time(arena, time_us * 1e-6));
            TABLE_SET(table, "GFLOP/s", "%s", units_digits(arena, gflops(site, time_us)));
            if (each->workspace_bytes > 0)
                TABLE_SET(table, "workspace", "%.1f MB", fmax(each->workspace_bytes / 1e6, 0.1));
            TABLE_SET(table, "chosen by", "%s", choosers.bytes);
        }
    }
    if (table->row_count)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "Every algorithm that can run. --algo LAYER.DIRECTION=NAME pins one.");
    document_add_table(document, table, "time,GFLOP/s,workspace");
}

void profile_add_to_document(struct document *document, const struct pivot *pivot, const struct table *calls)
{
    struct arena *arena = document->arena;

    for (const struct series *series = pivot->list.items; series < pivot->list.items + pivot->list.count; series++) {
        struct call_sites sites = calls_collect(arena, calls, series);
        double step_s = series->time_s / table_number(series->table, series->row, "steps");

        if (!sites.count || series_health(series) != HEALTH_OK)
            continue;

        DOCUMENT_ADD(document, BLOCK_HEADING, "%s", pivot_series_title(arena, pivot, series, ""));
        add_calls(document, sites);
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "The calls add up to %s. In training%s a step takes %s.",
                     units_time(arena, calls_total_us(sites) * 1e-6),
                     *series_get(series, "gpu") ? ", where they may overlap," : "", units_time(arena, step_s));
        add_algorithms(document, sites);
    }
}

static void add_data_row(struct table *table, const struct call_site *site, const struct algorithm *algorithm,
                         double total_us)
{
    double time_us = calls_time_us(algorithm->log_times);
    bool is_used = algorithm == calls_most_used(site);

    TABLE_SET(table, "layer", "%s", site->layer);
    TABLE_SET(table, "direction", "%s", site->direction);
    TABLE_SET(table, "call", "%s", site->call);
    TABLE_SET(table, "algorithm", "%s", algorithm->name);
    TABLE_SET(table, "used", "%s", is_used ? "yes" : "no");
    if (*algorithm->name)
        TABLE_SET(table, "heuristic", "%s", algorithm == calls_most_recommended(site) ? "yes" : "no");
    table_set_real(table, "time_us", time_us);
    table_set_real(table, "share", is_used ? calls_time_us(site->log_times) / total_us : NAN);
    table_set_real(table, "gflops", gflops(site, time_us));
    if (isfinite(algorithm->workspace_bytes))
        TABLE_SET(table, "workspace_bytes", "%.0f", algorithm->workspace_bytes);
    table_set_real(table, "registers", site->registers);
    table_set_real(table, "spilled_bytes", site->spilled_bytes);
}

struct table *profile_table(struct arena *arena, const struct pivot *pivot, const struct table *calls)
{
    static const char *const copied[] = {"mode", "stack", "net", "batch"};
    struct table *table = table_new(arena, "mode,stack,net,batch,layer,direction,call,algorithm,used,heuristic,"
                                           "time_us,share,gflops,workspace_bytes,registers,spilled_bytes");

    for (const struct series *series = pivot->list.items; series < pivot->list.items + pivot->list.count; series++) {
        struct call_sites sites =
            series_health(series) == HEALTH_OK ? calls_collect(arena, calls, series) : (struct call_sites){0};
        double total_us = calls_total_us(sites);

        for (const struct call_site *site = sites.items; site < sites.items + sites.count; site++) {
            for (int i = 0; i < site->algorithm_count; i++) {
                int row = table_add_row(table);

                for (int column = 0; column < COUNT_OF(copied); column++)
                    table_put(table, row, copied[column], series_get(series, copied[column]));
                add_data_row(table, site, &site->algorithms[i], total_us);
            }
        }
    }
    return table;
}
