#include "analysis/changes.h"

#include <stdlib.h>

static const char *stated(const struct series *series, const struct column *column)
{
    const char *value = series_get(series, column);
    bool has_column = *series_get(series, COL(format)) && table_column(series->table, column->name) >= 0;

    return !*value && column->when_empty && has_column ? column->when_empty : value;
}

/* Its two values are equal or empty unless the column has changed. */
static struct change compare(struct arena *arena, const struct series *before, const struct series *after,
                             const struct column *column)
{
    if (column->change != CHANGE_CONDITION)
        return (struct change){column, stated(before, column), stated(after, column)};

    double was = series_median(before, column);
    double is = series_median(after, column);
    if (!(fabs(is - was) > column->reading.jitter * fmin(was, is)))
        return (struct change){column, "", ""};
    return (struct change){column, text_format(arena, column->reading.format, was),
                           text_format(arena, column->reading.format, is)};
}

struct changes changes_find(struct arena *arena, const struct series *before, const struct series *after,
                            unsigned kinds)
{
    /* The versions of the stack come first, and the rest by kind. */
    static const unsigned order[] = {CHANGE_STACK,   CHANGE_FRAMEWORK, CHANGE_OPENBLAS, CHANGE_COMPILER,
                                     CHANGE_SETTING, CHANGE_HOST,      CHANGE_ASIDE,    CHANGE_CONDITION};
    struct changes changes = {0};

    for (int i = 0; before && after && i < COUNT_OF(order); i++) {
        FOR_EACH_OF (column, known_columns, COLUMN_COUNT) {
            bool is_stack_version = column->change & CHANGE_STACK && column->type == COLUMN_VERSION;

            if (!(column->change & order[i] & kinds) || is_stack_version != (i == 0))
                continue;

            struct change change = compare(arena, before, after, column);
            if (*change.before && *change.after && !text_equal(change.before, change.after))
                LIST_ADD(arena, changes) = change;
        }
    }
    for (int i = 0; before && after && kinds & CHANGE_ASIDE && i < after->own.count; i++) {
        const struct column *column = after->own.items[i];

        if (!column->roles && series_differ(before, after, column))
            LIST_ADD(arena, changes) = compare(arena, before, after, column);
    }
    return changes;
}

/* Timers resolve no less. */
static const double LEAST_US = 0.2;

/* With one process a side, nothing is known of the noise, so only a gross change is believed. */
static const double GROSS = 0.3;
static const double GROSS_US = 2;

struct judge {
    struct arena *arena;
    const struct finding *finding;
    struct rule rule;
};

static bool has_moved(const struct judge *judge, struct numbers before, struct numbers after)
{
    struct estimate estimate = estimate_of_sides(before, after, judge->finding->noise.deviation);
    double size_us = fabs(calls_time_us(after) - calls_time_us(before));

    if (estimate.count == 1)
        return size_us >= GROSS_US && fabs(estimate.change) >= GROSS;
    return size_us >= LEAST_US && rule_sees_change(judge->rule, estimate);
}

static void add_event(const struct judge *judge, struct call_events *events, enum call_event_kind kind,
                      const struct algorithm *before, const struct algorithm *after)
{
    LIST_ADD(judge->arena, *events) = (struct call_event){kind, before, after};
}

/* Autotuning settles a near tie either way from process to process, and that is no news. */
static void compare_use(const struct judge *judge, struct call_change *change)
{
    const struct algorithm *was = calls_most_used(change->before);
    const struct algorithm *is = calls_most_used(change->after);
    const struct algorithm *was_now = calls_find_algorithm(change->after, was->name);
    bool is_steady = was->uses == change->before->log_times.count && is->uses == change->after->log_times.count &&
                     was->uses > 1 && is->uses > 1;

    if (text_equal(was->name, is->name) || !(change->has_moved || is_steady || !was_now))
        return;

    bool is_intact = was_now && !has_moved(judge, was->log_times, was_now->log_times);
    add_event(judge, &change->used, is_intact ? EVENT_SWITCHED_INTACT : EVENT_SWITCHED, was, is);
}

static void compare_heuristic(const struct judge *judge, struct call_change *change)
{
    const struct algorithm *was = calls_most_recommended(change->before);
    const struct algorithm *is = calls_most_recommended(change->after);

    if (!was || !is || text_equal(was->name, is->name))
        return;

    bool is_followed = text_starts_with(series_get(judge->finding->after, COL(algo)), "heuristic") && is->uses;
    add_event(judge, is_followed ? &change->used : &change->unused, EVENT_HEURISTIC, was, is);
}

static void compare_algorithms(const struct judge *judge, struct call_change *change)
{
    const struct call_site *before = change->before;
    const struct call_site *after = change->after;

    FOR_EACH_OF (was, before->algorithms, before->algorithm_count) {
        const struct algorithm *is = calls_find_algorithm(after, was->name);
        bool matters = was == calls_most_used(before) || is == calls_most_used(after);
        bool is_kept = was == calls_most_used(before) && is == calls_most_used(after);
        bool is_unused_pick = !matters && is == calls_most_recommended(after);
        enum call_event_kind moved = is_kept ? EVENT_USED_MOVED : is_unused_pick ? EVENT_PICK_MOVED : EVENT_OTHER_MOVED;

        if (!*was->name)
            continue;
        if (!is || has_moved(judge, was->log_times, is->log_times))
            add_event(judge, matters ? &change->used : &change->unused, is ? moved : EVENT_GONE, was, is);
        if (is && matters && fabs(is->workspace_bytes - was->workspace_bytes) > 0.1 * was->workspace_bytes + 1e5)
            add_event(judge, &change->unused, EVENT_WORKSPACE, was, is);
    }
    FOR_EACH_OF (is, after->algorithms, after->algorithm_count) {
        if (*is->name && !calls_find_algorithm(before, is->name))
            add_event(judge, &change->unused, EVENT_NEW, NULL, is);
    }
}

/* The graph API's engines and cuBLASLt's algorithms have numbers that hold for one version only. */
static bool is_renumbered(const struct finding *finding, const struct call_site *site)
{
    const struct column *version = text_equal(site->call, "cublas") ? COL(cublas_version) : COL(cudnn_version);

    return *site->algorithms->name && text_equal(series_get(finding->after, COL(cudnn_api)), "graph") &&
           !text_equal(series_get(finding->before, version), series_get(finding->after, version));
}

static const struct algorithm *fastest(const struct call_site *site)
{
    const struct algorithm *best = site->algorithms;

    FOR_EACH_OF (each, site->algorithms, site->algorithm_count)
        best = calls_time_us(each->log_times) < calls_time_us(best->log_times) ? each : best;
    return best;
}

static void compare_plans(const struct judge *judge, struct call_change *change)
{
    bool is_followed = text_starts_with(series_get(judge->finding->after, COL(algo)), "heuristic");
    const struct algorithm *was = calls_most_recommended(change->before);
    const struct algorithm *is = calls_most_recommended(change->after);

    if (was && is && has_moved(judge, was->log_times, is->log_times))
        add_event(judge, is_followed ? &change->used : &change->unused, EVENT_PICKED_PLAN_MOVED, was, is);

    was = fastest(change->before);
    is = fastest(change->after);
    if (has_moved(judge, was->log_times, is->log_times))
        add_event(judge, is_followed ? &change->unused : &change->used, EVENT_FASTEST_PLAN_MOVED, was, is);
}

static void compare_kernel(const struct judge *judge, struct call_change *change)
{
    if (fabs(change->after->registers - change->before->registers) > 0)
        add_event(judge, &change->used, EVENT_REGISTERS, NULL, NULL);
    if (fabs(change->after->spilled_bytes - change->before->spilled_bytes) > 0)
        add_event(judge, &change->used, EVENT_SPILLS, NULL, NULL);
}

static int by_weight(const void *one_pointer, const void *other_pointer)
{
    const struct call_change *one = one_pointer;
    const struct call_change *other = other_pointer;
    double ones = one->has_moved ? fabs(one->after_us - one->before_us) : 0;
    double others = other->has_moved ? fabs(other->after_us - other->before_us) : 0;

    if (ones != others)
        return ones > others ? -1 : 1;
    return (one->after > other->after) - (one->after < other->after);
}

struct call_changes call_changes_find(struct arena *arena, const struct finding *finding, struct call_sites before,
                                      struct call_sites after)
{
    struct judge judge = {arena, finding, {finding->rule.threshold, 1}};
    struct call_changes changes = {.is_known = before.count && after.count};
    double total_us = calls_total_us(after) - calls_total_us(before);
    bool has_shares = rule_sees_change(finding->rule, finding->estimate) && total_us * finding->estimate.change > 0;

    for (int i = 0; i < after.count; i++)
        judge.rule.comparisons += after.items[i].algorithm_count;

    FOR_EACH (site, after) {
        struct call_change change = {.before = calls_find(before, site), .after = site};

        if (!change.before)
            continue;
        change.before_us = calls_time_us(change.before->log_times);
        change.after_us = calls_time_us(site->log_times);
        change.has_moved = has_moved(&judge, change.before->log_times, site->log_times);
        change.share = has_shares && change.has_moved ? (change.after_us - change.before_us) / total_us : NAN;

        if (is_renumbered(finding, site)) {
            compare_plans(&judge, &change);
        } else {
            compare_use(&judge, &change);
            compare_heuristic(&judge, &change);
            compare_algorithms(&judge, &change);
        }
        compare_kernel(&judge, &change);
        if (change.has_moved || change.used.count || change.unused.count)
            LIST_ADD(arena, changes) = change;
    }
    if (changes.count)
        qsort(changes.items, (size_t)changes.count, sizeof *changes.items, by_weight);
    return changes;
}
