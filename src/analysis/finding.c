#include "analysis/finding.h"

#include "results/modes.h"

/* By this much the mean epoch must have slowed more than the median one, or noise would get a second chance. */
static const double STALLS = 0.02;

/* What must agree wherever both sides state it. A host may change its name, and so may what has a hash. */
static struct columns find_differences(struct arena *arena, const struct series *before, const struct series *after)
{
    struct columns first = COLUMNS(COL(net), COL(net_hash), COL(dataset), COL(dataset_hash), COL(batch), COL(steps));
    struct columns gate = columns_with(arena, first, ROLE_WORKLOAD | ROLE_METHOD | ROLE_HARDWARE);
    struct columns differences = {0};

    for (int i = 0; i < gate.count; i++) {
        const struct column *column = gate.items[i];
        const char *hash = column->hash ? series_get(before, column->hash) : "";
        bool is_renamed = column == COL(host) || (*hash && text_equal(hash, series_get(after, column->hash)));

        if (!is_renamed && series_differ(before, after, column))
            differences = columns_join(arena, differences, COLUMNS(column));
    }
    return differences;
}

/* It may be in a host with another CPU. Two GPUs differ a little, and no number of processes averages that away. */
static void allow_other_gpu(struct arena *arena, struct finding *finding)
{
    const char *model = series_get(finding->before, COL(gpu));

    finding->is_on_other_gpu = columns_contain(finding->differences, COL(gpu_uuid)) && *model &&
                               text_equal(model, series_get(finding->after, COL(gpu)));
    if (!finding->is_on_other_gpu)
        return;
    finding->differences = columns_without(arena, finding->differences, COLUMNS(COL(gpu_uuid), COL(cpu)));
    finding->noise.deviation = hypot(finding->noise.deviation, NOISE_BETWEEN_NODES);
}

/* A new revision of ours changes the speed, and excuses nothing else. */
static bool is_same_work(const struct finding *finding)
{
    return finding->differences.count == columns_contain(finding->differences, COL(engine_revision));
}

const struct series *finding_mismatched_side(const struct finding *finding)
{
    if (series_ever_has(finding->after, COL(stack_mismatch), "yes"))
        return finding->after;
    return series_ever_has(finding->before, COL(stack_mismatch), "yes") ? finding->before : NULL;
}

struct strings finding_lost_operations(struct arena *arena, const struct finding *finding)
{
    struct strings before = text_split(arena, series_get(finding->before, COL(ops_skipped)), " ");
    struct strings after = text_split(arena, series_get(finding->after, COL(ops_skipped)), " ");
    struct strings lost = {0};

    if (series_differ(finding->before, finding->after, COL(net_hash)))
        return lost;
    FOR_EACH (name, after) {
        if (!text_equal(*name, NO_OPS_SKIPPED) && !strings_contain(before, *name))
            strings_add(arena, &lost, *name);
    }
    return lost;
}

/* Inconclusive stands for "the times must tell". */
static enum verdict screen(struct arena *arena, const struct finding *finding, bool force)
{
    const struct series *before = finding->before;
    const struct series *after = finding->after;

    if (after && series_health(after) == HEALTH_WRONG)
        return VERDICT_WRONG;
    if (!before)
        return VERDICT_NO_BASELINE;
    if (after && finding_mismatched_side(finding))
        return VERDICT_NOT_COMPARABLE;
    if (!series_is_good(before))
        return after ? VERDICT_BAD_BASELINE : VERDICT_NO_BASELINE;
    if (!after)
        return VERDICT_MISSING;
    if (series_health(after) == HEALTH_FAILED || finding_lost_operations(arena, finding).count)
        return VERDICT_FAILED;
    if (is_same_work(finding) && health_accuracy_fall(before, after).is_real)
        return VERDICT_WRONG;
    if ((is_same_work(finding) || force) && health_crashes_surely_more(before, after))
        return VERDICT_FAILED;
    return finding->differences.count && !force ? VERDICT_NOT_COMPARABLE : VERDICT_INCONCLUSIVE;
}

static double good_time_s(const struct series *series)
{
    return series_is_good(series) ? series->time_s : NAN;
}

struct estimate finding_estimate(const struct series *before, const struct series *after, double day_noise,
                                 bool *is_by_mean)
{
    struct estimate by_median = estimate_of_sides(before->log_times, after->log_times, day_noise);
    struct estimate by_mean = estimate_of_sides(before->log_means, after->log_means, day_noise);
    bool has_stalls = by_mean.change > by_median.change + STALLS;

    *is_by_mean |= has_stalls;
    return has_stalls ? by_mean : by_median;
}

struct finding finding_prepare(struct arena *arena, const struct series *before, const struct series *after,
                               struct day_noise noise, enum gate gate)
{
    struct finding finding = {
        .before = before,
        .after = after,
        .noise = noise,
        .estimate = {.change = NAN},
        .margin = NAN,
        .before_s = good_time_s(before),
        .after_s = good_time_s(after),
    };

    if (before && after)
        finding.differences = find_differences(arena, before, after);
    if (before && after && gate == GATE_SAME_MODEL)
        allow_other_gpu(arena, &finding);
    finding.verdict = screen(arena, &finding, gate == GATE_OPEN);
    finding.is_measured = before && after && finding.verdict == VERDICT_INCONCLUSIVE;
    if (finding.is_measured)
        finding.estimate = finding_estimate(before, after, finding.noise.deviation, &finding.is_by_mean);
    if (finding.is_by_mean) {
        finding.before_s = exp(statistics_mean(before->log_means));
        finding.after_s = exp(statistics_mean(after->log_means));
    }
    return finding;
}

bool finding_awaits_link(const struct finding *finding)
{
    return finding->verdict == VERDICT_NOT_COMPARABLE && is_same_work(finding) && !finding_mismatched_side(finding);
}

void finding_judge(struct finding *finding, struct rule rule)
{
    finding->rule = rule;
    if (!finding->is_measured)
        return;

    finding->margin = rule_margin(rule, finding->estimate);
    finding->verdict = rule_judge(rule, finding->estimate);
    if (finding->verdict != VERDICT_TOO_FEW && finding_disturbed_side(finding))
        finding->verdict = VERDICT_INCONCLUSIVE;
}

/* Among many machines, one whose disturbance mattered is an outlier, and so is judged alone. */
const struct series *finding_disturbed_side(const struct finding *finding)
{
    if (!finding->is_measured || finding->machines)
        return NULL;
    if (series_disturbance(finding->after))
        return finding->after;
    return series_disturbance(finding->before) ? finding->before : NULL;
}

bool finding_has_new_crashes(const struct finding *finding)
{
    return (finding->is_measured || finding->link) && health_crashes_more(finding->before, finding->after);
}

enum status finding_status(const struct finding *finding)
{
    if (finding->verdict >= VERDICT_SLOWER)
        return STATUS_REGRESSION;
    if (finding->verdict > VERDICT_INCONCLUSIVE || finding_has_new_crashes(finding))
        return STATUS_INCONCLUSIVE;
    if (finding->verdict < VERDICT_INCONCLUSIVE)
        return STATUS_OK;

    bool is_clear = !finding_disturbed_side(finding) && rule_excludes_slowdown(finding->rule, finding->estimate);
    return is_clear ? STATUS_OK : STATUS_INCONCLUSIVE;
}

const char *finding_get(const struct finding *finding, const struct column *column)
{
    const char *value = series_get(finding_series(finding), column);
    return *value || !finding->before ? value : series_get(finding->before, column);
}

enum { MOST_REPEATS = 100 };

/* How a later run that is just as noisy would compare, if it came out one standard error slower by chance. */
static struct estimate unlucky_twin(const struct series *series, int processes, struct day_noise noise)
{
    double variance = 2 * series->spread * series->spread / processes;

    return (struct estimate){
        .change = sqrt(variance + 2 * noise.deviation * noise.deviation),
        .variance = variance,
        .degrees = 2 * (processes - 1),
        .day_noise = noise.deviation,
        .count = processes,
    };
}

struct baseline_fitness baseline_assess(const struct series *series, struct rule rule, struct day_noise noise)
{
    int processes = series->log_times.count;

    if (!series_is_good(series))
        return (struct baseline_fitness){series_health(series) == HEALTH_WRONG ? FLAW_WRONG : FLAW_FAILED, 0, NAN};
    if (processes < RULE_LEAST_PROCESSES)
        return (struct baseline_fitness){FLAW_TOO_FEW, 0, NAN};

    double smallest = fmax(rule.threshold, rule_margin(rule, unlucky_twin(series, processes, noise)));
    if (series_disturbance(series))
        return (struct baseline_fitness){FLAW_DISTURBED, 0, smallest};

    int repeats = processes;
    while (repeats && !rule_excludes_slowdown(rule, unlucky_twin(series, repeats, noise)))
        repeats = repeats < MOST_REPEATS ? ROUND_UP(repeats + 1, RULE_LEAST_PROCESSES) : 0;
    return (struct baseline_fitness){repeats == processes ? FLAW_NONE : FLAW_NOISY, repeats, smallest};
}
