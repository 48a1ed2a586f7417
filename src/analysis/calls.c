#include "analysis/calls.h"

#include "base/string_set.h"

static void add_row(struct arena *arena, struct call_site *site, const struct table *calls, int row)
{
    const char *name = cell_get(calls, row, COL(algorithm));
    const struct algorithm *known = calls_find_algorithm(site, name);
    struct algorithm *algorithm = known ? &site->algorithms[known - site->algorithms]
                                        : ARENA_PUSH(arena, site->algorithms, site->algorithm_count);
    double log_time = log(site->count * cell_number(calls, row, COL(time_us)));

    algorithm->name = name;
    algorithm->build_s = cell_number(calls, row, COL(build_s));
    algorithm->workspace_bytes = cell_number(calls, row, COL(workspace_bytes));
    algorithm->recommendations += text_equal(cell_get(calls, row, COL(heuristic)), "yes");
    numbers_add(arena, &algorithm->log_times, log_time);
    if (!text_equal(cell_get(calls, row, COL(used)), "no")) {
        algorithm->uses++;
        numbers_add(arena, &site->log_times, log_time);
    }
}

static struct call_sites without_unused(struct call_sites sites)
{
    int kept = 0;

    FOR_EACH (site, sites) {
        if (site->log_times.count)
            sites.items[kept++] = *site;
    }
    return (struct call_sites){sites.items, kept};
}

struct call_sites calls_collect(struct arena *arena, const struct table *calls, const struct series *series)
{
    struct call_sites sites = {0};
    struct columns owner = COLUMNS(COL(run), COL(mode), COL(stack), COL(net), COL(batch));
    struct string_set keys = {0};

    for (int row = 0; row < calls->row_count; row++) {
        if (!series_owns_row(series, calls, row, owner) || !(cell_number(calls, row, COL(time_us)) > 0))
            continue;

        struct call_site site = {
            .layer = cell_get(calls, row, COL(layer)),
            .direction = cell_get(calls, row, COL(direction)),
            .call = cell_get(calls, row, COL(call)),
            .line = cell_get(calls, row, COL(op_line)),
            .count = fmax(cell_number(calls, row, COL(op_count)), 1),
            .flops = fmax(cell_number(calls, row, COL(op_count)), 1) * cell_number(calls, row, COL(flops)),
            .registers = cell_number(calls, row, COL(registers)),
            .spilled_bytes = cell_number(calls, row, COL(spilled_bytes)),
        };
        int number =
            string_set_add(arena, &keys, text_format(arena, "%s\n%s\n%s", site.layer, site.direction, site.call));

        if (number == sites.count)
            LIST_ADD(arena, sites) = site;
        add_row(arena, &sites.items[number], calls, row);
    }
    return without_unused(sites);
}

const struct table *calls_load(struct arena *arena, struct saved_runs runs, const struct series *series,
                               struct strings *damage)
{
    FOR_EACH (run, runs) {
        if (store_run_is(run, series_get(series, COL(run))))
            return store_join_file(arena, (struct saved_runs){run, 1}, RUN_CALLS, damage);
    }
    return table_new(arena, "");
}

struct call_sites calls_read(struct arena *arena, struct saved_runs runs, const struct series *series,
                             struct strings *damage)
{
    return calls_collect(arena, calls_load(arena, runs, series, damage), series);
}

struct indices calls_troubles(struct arena *arena, const struct table *calls, const struct series *series)
{
    struct string_set names = {0};
    struct indices rows = {0};

    for (int row = 0; row < calls->row_count; row++) {
        if (*cell_get(calls, row, COL(op_reason)) &&
            series_owns_row(series, calls, row, COLUMNS(COL(mode), COL(stack), COL(net))) &&
            string_set_add(arena, &names, cell_get(calls, row, COL(layer))) == rows.count)
            LIST_ADD(arena, rows) = row;
    }
    return rows;
}

const struct call_site *calls_find(struct call_sites sites, const struct call_site *like)
{
    FOR_EACH (site, sites) {
        if (text_equal(site->layer, like->layer) && text_equal(site->direction, like->direction) &&
            text_equal(site->call, like->call))
            return site;
    }
    return NULL;
}

struct call_sites calls_of_libraries(struct arena *arena, struct call_sites sites, struct call_sites others)
{
    struct call_sites shared = {0};

    FOR_EACH (site, sites) {
        if ((text_equal(site->call, "cudnn") || text_equal(site->call, "cublas")) && calls_find(others, site))
            LIST_ADD(arena, shared) = *site;
    }
    return shared;
}

const struct algorithm *calls_find_algorithm(const struct call_site *site, const char *name)
{
    for (int i = 0; i < site->algorithm_count; i++) {
        if (text_equal(site->algorithms[i].name, name))
            return &site->algorithms[i];
    }
    return NULL;
}

const struct algorithm *calls_fastest(const struct call_site *site)
{
    const struct algorithm *best = site->algorithms;

    FOR_EACH_OF (other, site->algorithms, site->algorithm_count)
        best = calls_time_us(other->log_times) < calls_time_us(best->log_times) ? other : best;
    return best;
}

const struct algorithm *calls_most_used(const struct call_site *site)
{
    const struct algorithm *best = site->algorithms;

    for (int i = 1; i < site->algorithm_count; i++)
        best = site->algorithms[i].uses > best->uses ? &site->algorithms[i] : best;
    return best;
}

const struct algorithm *calls_most_recommended(const struct call_site *site)
{
    const struct algorithm *best = site->algorithms;

    for (int i = 1; i < site->algorithm_count; i++)
        best = site->algorithms[i].recommendations > best->recommendations ? &site->algorithms[i] : best;
    return best->recommendations ? best : NULL;
}

double calls_time_us(struct numbers log_times)
{
    return exp(statistics_median(log_times));
}

double calls_total_us(struct call_sites sites)
{
    double total_us = 0;

    for (int i = 0; i < sites.count; i++)
        total_us += calls_time_us(sites.items[i].log_times);
    return total_us;
}
