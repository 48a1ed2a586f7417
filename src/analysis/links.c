#include "analysis/links.h"

/* The time during which one revision ran on one stack. Runs that can bear a verdict go before those that cannot. */
struct era {
    const struct series *first;
    const struct series *last;
    bool is_reached; /* its revision, in the search at hand */
};

struct eras {
    MAP_OF(struct era) map;
};

struct links *links_new(struct arena *arena)
{
    struct links *links = ARENA_NEW(arena, struct links, 1);
    struct columns setting =
        columns_with(arena, COLUMNS(COL(mode), COL(gpu), COL(gpu_uuid), COL(cpu)), ROLE_WORKLOAD | ROLE_METHOD);
    struct columns stack = columns_join(arena, NO_COLUMNS, COLUMNS(COL(power_limit_w)));

    /* The kernels' target is our own choice, and so are the clocks that our load leads to. */
    FOR_EACH_OF (column, known_columns, COLUMN_COUNT) {
        if (column->change & (CHANGE_STACK | CHANGE_SETTING | CHANGE_HOST) && column != COL(kernel_target))
            stack = columns_join(arena, stack, COLUMNS(column));
    }
    links->arena = arena;
    links->setting_columns = columns_without(arena, setting, COLUMNS(COL(engine_revision)));
    links->stack_columns = stack;
    return links;
}

static struct eras *find_eras(struct links *links, const struct series *series)
{
    return MAP_ITEM(links->arena, links->settings, series_machine_key(links->arena, series, links->setting_columns));
}

void links_add(struct links *links, struct series_list list)
{
    struct columns columns = columns_join(links->arena, links->stack_columns, COLUMNS(COL(engine_revision)));

    FOR_EACH (series, list) {
        if (!series_is_good(series) || series_disturbance(series) || !*series_get(series, COL(engine_revision)))
            continue;

        struct eras *eras = find_eras(links, series);
        struct era *era = MAP_ITEM(links->arena, eras->map, series_key(links->arena, series, columns));
        if (!era->first || (series_bears_verdict(series) && !series_bears_verdict(era->first)))
            era->first = series;
        if (series_bears_verdict(series) || !series_bears_verdict(era->first))
            era->last = series;
    }
}

static bool is_same_revision(const struct series *one, const struct series *other)
{
    return !series_differ(one, other, COL(engine_revision));
}

static bool is_same_stack(const struct links *links, const struct series *one, const struct series *other)
{
    return series_agree(one, other, links->stack_columns) &&
           text_equal(series_get(one, COL(environment)), series_get(other, COL(environment)));
}

/* The same series may have been read twice: once from the results folder, and once as a side. */
static bool is_same_series(const struct series *one, const struct series *other)
{
    return one == other || (*series_get(one, COL(run)) &&
                            series_agree(one, other, COLUMNS(COL(run), COL(stack), COL(engine_revision))));
}

struct search {
    const struct links *links;
    struct eras *eras;
    struct finding *finding;
    struct rule rule;
};

/* Adds the change within one revision to the finding's. */
static void add_change(struct finding *finding, const struct series *from, const struct series *to)
{
    if (is_same_series(from, to))
        return;

    struct estimate change = finding_estimate(from, to, finding->noise.deviation, &finding->is_by_mean);
    finding->estimate = finding->is_measured ? estimate_of_sum(finding->estimate, change) : change;
    finding->is_measured = true;
}

/*
 * Where `from` leaves its revision for a newer one on the stack of `next`; NULL if it cannot. It is best that it does
 * so itself, which adds no noise. But a slowdown that came before the new revision must not pass for our own.
 */
static const struct series *find_exit(const struct search *search, const struct series *from, const struct series *next)
{
    const struct series *last = NULL;

    FOR_EACH (era, search->eras->map) {
        if (is_same_revision(era->last, from) && is_same_stack(search->links, era->last, next))
            last = era->last;
    }
    if (!is_same_stack(search->links, from, next) || series_disturbance(from))
        return last;
    if (!last || !series_bears_verdict(last))
        return from;

    bool is_by_mean = false;
    struct estimate since = finding_estimate(from, last, search->finding->noise.deviation, &is_by_mean);
    return is_same_series(from, last) || rule_excludes_slowdown(search->rule, since) ? from : last;
}

/* Depth first, through each revision once. The oldest link is preferred, so that later runs change no verdict. */
static bool follow(const struct search *search, const struct series *from)
{
    struct finding *finding = search->finding;

    if (is_same_revision(from, finding->after)) {
        finding->link = from;
        add_change(finding, from, finding->after);
        return true;
    }

    FOR_EACH (era, search->eras->map)
        era->is_reached |= is_same_revision(era->first, from);
    FOR_EACH (era, search->eras->map) {
        const struct series *leaving = era->is_reached ? NULL : find_exit(search, from, era->first);

        if (leaving && follow(search, era->first)) {
            add_change(finding, from, leaving);
            return true;
        }
    }
    return false;
}

void links_apply(struct links *links, struct finding *finding, struct rule rule)
{
    if (!finding_awaits_link(finding))
        return;

    struct search search = {links, find_eras(links, finding->after), finding, rule};
    FOR_EACH (era, search.eras->map)
        era->is_reached = false;
    if (!follow(&search, finding->before))
        return;

    finding->differences = NO_COLUMNS;
    if (finding->is_measured) {
        finding->verdict = VERDICT_INCONCLUSIVE;
        finding->before_s = finding->after_s / exp(finding->estimate.change);
    } else {
        bool has_enough = series_bears_verdict(finding->before) && series_bears_verdict(finding->after);

        finding->verdict = has_enough ? VERDICT_LINKED : VERDICT_TOO_FEW;
    }
}
