#include "analysis/rule.h"

#include "base/numbers.h"

enum { MOST_REPEATS = 200 };

static const double FALSE_ALARMS = 0.025; /* on each side */
static const double ASSURANCE = 0.95;     /* with which a change is ruled out */

const char *const verdict_names[] = {
    [VERDICT_NO_BASELINE] = "no baseline",
    [VERDICT_NO_CHANGE] = "no change",
    [VERDICT_LINKED] = "linked",
    [VERDICT_FASTER] = "faster",
    [VERDICT_INCONCLUSIVE] = "inconclusive",
    [VERDICT_TOO_FEW] = "too few repeats",
    [VERDICT_NOT_RUN] = "not run",
    [VERDICT_BAD_BASELINE] = "bad baseline",
    [VERDICT_NOT_COMPARABLE] = "not comparable",
    [VERDICT_SLOWER] = "slower",
    [VERDICT_MISSING] = "missing",
    [VERDICT_FAILED] = "failed",
    [VERDICT_WRONG] = "wrong",
};

struct rule rule_new(double threshold_percent, int comparisons)
{
    return (struct rule){log1p(threshold_percent / 100), MAX(comparisons, 1)};
}

struct estimate estimate_of_sides(struct numbers before, struct numbers after, double day_noise)
{
    double of_before = statistics_variance(before) / before.count;
    double of_after = statistics_variance(after) / after.count;
    double variance = of_before + of_after;
    double parts = of_before * of_before / (before.count - 1) + of_after * of_after / (after.count - 1);

    return (struct estimate){
        .change = statistics_mean(after) - statistics_mean(before),
        .variance = variance,
        .degrees = variance > 0 ? variance * variance / parts : before.count + after.count - 2,
        .day_noise = day_noise,
        .count = MIN(before.count, after.count),
    };
}

struct estimate estimate_of_changes(struct numbers changes, double day_noise)
{
    return (struct estimate){
        .change = statistics_mean(changes),
        .variance = statistics_variance(changes) / changes.count,
        .degrees = changes.count - 1,
        .day_noise = day_noise,
        .count = changes.count,
    };
}

struct estimate estimate_of_sum(struct estimate one, struct estimate other)
{
    double variance = one.variance + other.variance;
    double parts = one.variance * one.variance / one.degrees + other.variance * other.variance / other.degrees;

    return (struct estimate){
        .change = one.change + other.change,
        .variance = variance,
        .degrees = variance > 0 ? variance * variance / parts : one.degrees + other.degrees,
        .day_noise = hypot(one.day_noise, other.day_noise),
        .count = MIN(one.count, other.count),
    };
}

static double margin_at(struct estimate estimate, double probability)
{
    if (isnan(estimate.variance))
        return NAN;

    double of_processes = statistics_t_quantile(probability, estimate.degrees) * sqrt(estimate.variance);
    double of_two_days = statistics_normal_quantile(probability) * sqrt(2) * estimate.day_noise;
    return hypot(of_processes, of_two_days);
}

double rule_margin(struct rule rule, struct estimate estimate)
{
    return margin_at(estimate, 1 - FALSE_ALARMS / rule.comparisons);
}

bool rule_sees_change(struct rule rule, struct estimate estimate)
{
    return fabs(estimate.change) >= rule.threshold && fabs(estimate.change) > rule_margin(rule, estimate);
}

enum verdict rule_judge(struct rule rule, struct estimate estimate)
{
    if (estimate.count < RULE_LEAST_PROCESSES)
        return VERDICT_TOO_FEW;
    if (rule_sees_change(rule, estimate))
        return estimate.change > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
    if (fabs(estimate.change) + margin_at(estimate, ASSURANCE) < rule.threshold)
        return VERDICT_NO_CHANGE;
    return VERDICT_INCONCLUSIVE;
}

double rule_upper_bound(struct estimate estimate)
{
    return estimate.change + margin_at(estimate, ASSURANCE);
}

bool rule_excludes_slowdown(struct rule rule, struct estimate estimate)
{
    return estimate.count >= RULE_LEAST_PROCESSES && rule_upper_bound(estimate) < rule.threshold;
}

int rule_repeats_to_settle(struct rule rule, struct estimate estimate)
{
    for (int count = ROUND_UP(estimate.count + 1, RULE_LEAST_PROCESSES); count <= MOST_REPEATS;
         count += RULE_LEAST_PROCESSES) {
        struct estimate larger = estimate;

        larger.variance *= (double)estimate.count / count;
        larger.degrees *= (count - 1.0) / (estimate.count - 1);
        larger.count = count;
        if (rule_judge(rule, larger) != VERDICT_INCONCLUSIVE)
            return count;
    }
    return 0;
}
