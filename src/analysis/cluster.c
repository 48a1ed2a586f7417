#include "analysis/cluster.h"

/* A spread from the median absolute deviation is as sure as a standard deviation from this share of the numbers. */
static const double MEDIAN_EFFICIENCY = 0.37;

/* Between the processes of a machine that has too few to tell. */
static const double ASSUMED_PROCESS_NOISE = 0.015;

/* A machine that is judged by its own noise alone gets this much less of the chance of a false alarm. */
enum { LONE_CAUTION = 5, MANY_DEGREES = 1000 };

void findings_add(struct arena *arena, struct findings *findings, struct finding finding)
{
    LIST_ADD(arena, *findings) = finding;
}

/*
 * What one machine's change is held against. Its own processes tell best how noisy it is, if it has enough; then the
 * scatter that is left between machines is noise between days. Otherwise that scatter is all that there is to go by.
 */
static struct estimate widen(struct estimate own, double scatter, double usual_variance, int machines)
{
    if (own.count >= RULE_LEAST_PROCESSES) {
        own.day_noise = fmax(own.day_noise, sqrt(fmax(scatter * scatter - usual_variance, 0) / 2));
    } else {
        own.variance = fmax(own.variance, scatter * scatter);
        own.degrees = MEDIAN_EFFICIENCY * (machines - 1);
        own.count = machines;
    }
    return own;
}

/* However widely the others scatter. */
static bool is_slower_alone(struct estimate own, struct rule rule)
{
    if (own.count < RULE_LEAST_PROCESSES) {
        own.variance = fmax(own.variance, 2 * ASSUMED_PROCESS_NOISE * ASSUMED_PROCESS_NOISE / own.count);
        own.degrees = MANY_DEGREES;
    }
    rule.comparisons *= LONE_CAUTION;
    return own.change > 0 && rule_sees_change(rule, own);
}

static void mark_outliers(struct arena *arena, struct findings group, struct rule rule)
{
    struct numbers changes = {0};
    struct numbers variances = {0};

    for (int i = 0; i < group.count; i++) {
        numbers_add(arena, &changes, group.items[i].estimate.change);
        numbers_add(arena, &variances, fmax(group.items[i].estimate.variance, 0));
    }

    double centre = statistics_median(changes);
    double scatter = statistics_robust_spread(arena, changes, centre);
    double usual_variance = statistics_median(variances);
    FOR_EACH (member, group) {
        struct estimate own = widen(member->estimate, scatter, usual_variance, group.count);
        struct estimate deviation = own;

        deviation.change -= centre;
        member->is_outlier = rule_sees_change(rule, deviation);
        if (member->is_outlier) {
            member->estimate =
                is_slower_alone(member->estimate, rule) && !rule_sees_change(rule, own) ? member->estimate : own;
            finding_judge(member, rule);
        }
    }
}

/* What all machines share, such as the air in their room, does not average out: the noise between days stays. */
static struct finding pool(struct arena *arena, struct findings group)
{
    struct numbers changes = {0};
    struct numbers log_times = {0};
    struct numbers noises = {0};
    const struct finding *typical = group.items;

    for (int i = 0; i < group.count; i++) {
        numbers_add(arena, &changes, group.items[i].estimate.change);
        numbers_add(arena, &log_times, log(group.items[i].before_s));
        numbers_add(arena, &noises, group.items[i].estimate.day_noise);
    }

    struct estimate estimate = estimate_of_changes(changes, statistics_mean(noises));
    for (int i = 0; i < group.count; i++) {
        if (fabs(changes.items[i] - estimate.change) < fabs(typical->estimate.change - estimate.change))
            typical = &group.items[i];
    }

    struct finding pooled = *typical;
    pooled.estimate = estimate;
    pooled.noise.deviation = estimate.day_noise;
    pooled.before_s = exp(statistics_mean(log_times));
    pooled.after_s = pooled.before_s * exp(estimate.change);
    pooled.machines = group.count;
    pooled.members = group;
    return pooled;
}

/* Whether the group passes only because gains on some machines make up for losses on others. */
static bool passes_by_gains(struct arena *arena, const struct finding *pooled, struct rule rule)
{
    struct numbers losses = {0};

    FOR_EACH (member, pooled->members)
        numbers_add(arena, &losses, fmax(member->estimate.change, 0));
    return rule_excludes_slowdown(rule, pooled->estimate) &&
           !rule_excludes_slowdown(rule, estimate_of_changes(losses, pooled->estimate.day_noise));
}

/* Adds one finding for all, if there are enough; or one for those that lost and one for those that gained. */
static void add_pooled(struct arena *arena, struct findings alike, struct rule rule, struct findings *result)
{
    if (alike.count < RULE_LEAST_PROCESSES) {
        FOR_EACH (member, alike)
            findings_add(arena, result, *member);
        return;
    }

    struct finding pooled = pool(arena, alike);
    struct findings losers = {0};
    struct findings gainers = {0};

    FOR_EACH (member, alike)
        findings_add(arena, member->estimate.change > 0 ? &losers : &gainers, *member);
    if (losers.count && gainers.count && passes_by_gains(arena, &pooled, rule)) {
        add_pooled(arena, losers, rule, result);
        add_pooled(arena, gainers, rule, result);
    } else {
        findings_add(arena, result, pooled);
    }
}

/* Unless all are slower, which is one finding, each machine that is slower has its own. */
static void add_alike(struct arena *arena, struct findings alike, struct rule rule, struct findings *result)
{
    bool may_hide =
        alike.count >= RULE_LEAST_PROCESSES && rule_judge(rule, pool(arena, alike).estimate) != VERDICT_SLOWER;
    struct findings rest = {0};

    FOR_EACH (member, alike) {
        member->is_outlier = may_hide && is_slower_alone(member->estimate, rule);
        if (member->is_outlier)
            finding_judge(member, rule);
        findings_add(arena, member->is_outlier ? result : &rest, *member);
    }
    add_pooled(arena, rest, rule, result);
}

/* A few disturbed machines that behave like the rest do no harm. If half are disturbed, they are the rest. */
static bool is_mostly_disturbed(struct findings group)
{
    int disturbed = 0;

    for (int i = 0; i < group.count; i++)
        disturbed += finding_disturbed_side(&group.items[i]) != NULL;
    return 2 * disturbed >= group.count;
}

/* Adds one finding to `result` for the members that are alike, if there are enough, and each of the others. */
static void settle_group(struct arena *arena, struct findings group, struct rule rule, struct findings *result)
{
    bool excludes_disturbed = is_mostly_disturbed(group);
    struct findings usable = {0};
    struct findings alike = {0};

    FOR_EACH (member, group)
        findings_add(arena, excludes_disturbed && finding_disturbed_side(member) ? result : &usable, *member);
    if (usable.count >= RULE_LEAST_PROCESSES)
        mark_outliers(arena, usable, rule);
    FOR_EACH (member, usable)
        findings_add(arena, member->is_outlier || finding_has_new_crashes(member) ? result : &alike, *member);

    add_alike(arena, alike, rule, result);
}

struct findings cluster_pool(struct arena *arena, struct findings findings, double threshold_percent)
{
    struct columns columns = columns_with(
        arena, COLUMNS(COL(mode), COL(stack), COL(gpu), COL(net), COL(net_hash), COL(batch)), ROLE_SOFTWARE);
    MAP_OF(struct findings) groups = {0};
    struct findings result = {0};

    FOR_EACH (finding, findings) {
        if (!finding->is_measured) {
            findings_add(arena, &result, *finding);
            continue;
        }

        const char *key = text_format(arena, "%s%s%s", series_key(arena, finding->before, columns),
                                      series_key(arena, finding->after, columns),
                                      series_key(arena, finding->after, finding->after->own));
        findings_add(arena, MAP_ITEM(arena, groups, key), *finding);
    }
    FOR_EACH (group, groups)
        settle_group(arena, *group, rule_new(threshold_percent, findings.count), &result);
    return result;
}
