#include "report/operations.h"

#include <stdlib.h>

#include "base/string_set.h"
#include "render/units.h"
#include "report/captions.h"
#include "results/modes.h"

enum { MOST_TROUBLES = 20, MOST_MOVED = 10, MOST_GAINS = 3 };

/* An engine is worth naming if the pick takes so much longer. */
static const double NOTABLE_GAIN = 1.1;

/* The heuristic is the cause if its slower side still has an engine that makes up this much of the change. */
static const double HEURISTIC_SHARE = 0.5;

struct kind_sums {
    int operations;
    double calls;
    double pick_us;
    double best_us;
    double build_s;
    double workspace_bytes;
};

static double pick_us(const struct call_site *site)
{
    return calls_time_us(site->log_times);
}

static double best_us(const struct call_site *site)
{
    return fmin(calls_time_us(calls_fastest(site)->log_times), pick_us(site));
}

static const char *one_call(struct arena *arena, const struct call_site *site, double time_us)
{
    return units_time(arena, time_us * 1e-6 / site->count);
}

static void add_troubles(struct document *document, const struct table *calls, const struct series *series)
{
    struct indices rows = calls_troubles(document->arena, calls, series);

    FOR_EACH_OF (row, rows.items, MIN(rows.count, MOST_TROUBLES)) {
        const char *engine = cell_get(calls, *row, COL(algorithm));

        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "%s, %s%s%s: %s.", cell_get(calls, *row, COL(layer)),
                     cell_get(calls, *row, COL(op_status)), *engine ? " with " : "", engine,
                     cell_get(calls, *row, COL(op_reason)));
        DOCUMENT_ADD(document, BLOCK_COMMAND, "%s", cell_get(calls, *row, COL(op_line)));
    }
    if (rows.count > MOST_TROUBLES)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "There are %d more; calls.csv has them all.",
                     rows.count - MOST_TROUBLES);
}

static void add_to_sums(struct kind_sums *sums, const struct call_site *site)
{
    sums->operations++;
    sums->calls += site->count;
    sums->pick_us += pick_us(site);
    sums->best_us += best_us(site);
    sums->build_s += calls_most_used(site)->build_s;
    sums->workspace_bytes = fmax(sums->workspace_bytes, calls_most_used(site)->workspace_bytes);
}

static void add_kind_row(struct table *table, const char *kind, const struct kind_sums *sums)
{
    struct arena *arena = table->arena;

    TABLE_ADD(table, kind, text_format(arena, "%d", sums->operations), text_format(arena, "%.0f", sums->calls),
              units_time(arena, sums->pick_us * 1e-6), units_time(arena, sums->best_us * 1e-6),
              units_time(arena, sums->build_s), units_format(arena, "%.0f MiB", sums->workspace_bytes / (1 << 20)));
}

static struct kind_sums add_kinds(struct document *document, struct call_sites sites)
{
    static const char numbers[] = "operations,calls,heuristic,best engine,plan building,workspace";
    struct arena *arena = document->arena;
    struct table *table = table_new(arena, text_format(arena, "kind,%s", numbers));
    MAP_OF(struct kind_sums) kinds = {0};
    struct kind_sums all = {0};

    FOR_EACH (site, sites) {
        struct strings words = text_split(arena, site->line, " ");
        const char *kind = caption_join(arena, words.count > 1 ? words.items[1] : "", " ", site->direction);

        add_to_sums(MAP_ITEM(arena, kinds, kind), site);
        add_to_sums(&all, site);
    }
    for (int i = 0; i < kinds.count; i++)
        add_kind_row(table, kinds.keys.keys.items[i], &kinds.items[i]);
    if (kinds.count > 1)
        add_kind_row(table, "all", &all);
    document_add_table(document, table, numbers);
    return all;
}

static int by_gain(const void *one, const void *other)
{
    double difference = (pick_us(other) - best_us(other)) - (pick_us(one) - best_us(one));
    return (difference > 0) - (difference < 0);
}

static void add_gains(struct document *document, struct call_sites sites, struct kind_sums all)
{
    struct arena *arena = document->arena;
    double saved_percent = 100 * (1 - all.best_us / all.pick_us);
    int shown = 0;

    DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "Autotuning would save %s of this time.",
                 saved_percent < 0.1 ? "less than 0.1%" : text_format(arena, "%.1f%%", saved_percent));
    qsort(sites.items, (size_t)sites.count, sizeof *sites.items, by_gain);
    FOR_EACH (site, sites) {
        if (pick_us(site) < NOTABLE_GAIN * best_us(site) || shown++ >= MOST_GAINS)
            continue;
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "%s takes %s with the heuristic's %s, and %s with %s.", site->layer,
                     one_call(arena, site, pick_us(site)), calls_most_used(site)->name,
                     one_call(arena, site, best_us(site)), calls_fastest(site)->name);
        DOCUMENT_ADD(document, BLOCK_COMMAND, "%s", site->line);
    }
}

static const char *name_series(struct arena *arena, struct series_list list, const struct series *series)
{
    const char *name = series_get(series, COL(net));

    if (series_vary(list, COL(stack)))
        name = caption_join(arena, name, " on ", series_get(series, COL(stack)));
    if (series_vary(list, COL(label)))
        name = caption_join(arena, name, ", ", series_get(series, COL(label)));
    return series_vary(list, COL(device)) ? caption_join(arena, name, ", GPU ", series_get(series, COL(device))) : name;
}

void operations_add_run(struct document *document, struct series_list list, struct saved_runs runs)
{
    struct arena *arena = document->arena;
    struct string_set shown = {0};
    bool has_times = false;

    FOR_EACH (series, list) {
        const char *name = name_series(arena, list, series);
        int known = shown.keys.count;

        if (mode_find(series_get(series, COL(mode))) != MODE_OPS || string_set_add(arena, &shown, name) < known)
            continue;

        const struct table *calls = calls_load(arena, runs, series, NULL);
        struct call_sites sites = calls_collect(arena, calls, series);
        has_times |= sites.count > 0;
        if (sites.count || calls_troubles(arena, calls, series).count)
            DOCUMENT_ADD(document, BLOCK_HEADING, "Operations: %s", name);
        if (sites.count)
            add_gains(document, sites, add_kinds(document, sites));
        add_troubles(document, calls, series);
    }
    if (has_times)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH,
                     "This is the time in cuDNN and cuBLAS only. A framework's own kernels, its data loading and its "
                     "Python are not in it.");
}

/* An engine's number means nothing across versions, so this goes by the times of the pick and of the best. */
const char *operations_explain(struct arena *arena, const struct call_change *change)
{
    bool is_slower = change->after_us > change->before_us;
    const struct call_site *slow = is_slower ? change->after : change->before;
    double made_up = (pick_us(slow) - best_us(slow)) / fabs(change->after_us - change->before_us);

    if (made_up >= HEURISTIC_SHARE)
        return text_format(arena, "the heuristic: the %s stack %s an engine that takes %s", is_slower ? "new" : "old",
                           is_slower ? "passes over" : "passed over", one_call(arena, slow, best_us(slow)));
    return text_format(arena, "the kernel: the best engine went from %s to %s",
                       one_call(arena, change->before, best_us(change->before)),
                       one_call(arena, change->after, best_us(change->after)));
}

static void add_moved(struct document *document, struct call_changes moved)
{
    struct arena *arena = document->arena;
    struct table *table = table_new(arena, "operation,count,old,new,of the total,what changed");

    FOR_EACH_OF (change, moved.items, MIN(moved.count, MOST_MOVED)) {
        TABLE_ADD(table, change->after->layer, text_format(arena, "%.0f", change->after->count),
                  one_call(arena, change->before, change->before_us), one_call(arena, change->after, change->after_us),
                  text_format(arena, "%c%s", change->after_us > change->before_us ? '+' : '-',
                              units_time(arena, fabs(change->after_us - change->before_us) * 1e-6)),
                  operations_explain(arena, change));
    }
    document_add_table(document, table, "count,old,new,of the total");
    FOR_EACH_OF (change, moved.items, MIN(moved.count, MOST_MOVED))
        DOCUMENT_ADD(document, BLOCK_COMMAND, "%s", change->after->line);
    if (moved.count > MOST_MOVED)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "%d more moved; --format json has them all.", moved.count - MOST_MOVED);
}

void operations_add_changes(struct document *document, const struct comparison *comparison, const struct entry *entry)
{
    struct arena *arena = document->arena;
    const struct series *after = entry->finding->after;
    struct call_changes moved = {0};

    if (!after)
        return;
    FOR_EACH (change, entry->calls) {
        if (change->has_moved)
            LIST_ADD(arena, moved) = *change;
    }

    const struct table *calls = calls_load(arena, comparison->after.runs, after, &(struct strings){0});
    if (moved.count || calls_troubles(arena, calls, after).count)
        DOCUMENT_ADD(document, BLOCK_HEADING, "By operation: %s", entry->name);
    if (moved.count)
        add_moved(document, moved);
    add_troubles(document, calls, after);
}
