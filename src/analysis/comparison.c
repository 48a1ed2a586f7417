#include "analysis/comparison.h"

#include <string.h>

#include "base/numbers.h"

struct comparison_side comparison_side_of(struct arena *arena, const char *name, struct saved_runs runs)
{
    return (struct comparison_side){name, runs, series_collect(arena, store_join_timings(arena, runs), NO_COLUMNS)};
}

static void conclude(struct arena *arena, struct comparison *comparison)
{
    double threshold_percent = comparison->options.threshold_percent;
    struct findings *findings = &comparison->findings;
    int measured = 0;

    if (comparison->spans_machines)
        *findings = cluster_pool(arena, *findings, threshold_percent);
    for (int i = 0; i < findings->count; i++)
        measured += findings->items[i].is_measured && !findings->items[i].is_outlier;

    for (struct finding *finding = findings->items; finding < findings->items + findings->count; finding++) {
        if (!finding->is_outlier)
            finding_judge(finding, rule_new(threshold_percent, measured));
        comparison->verdict = MAX(comparison->verdict, finding->verdict);
        comparison->status = status_worst(comparison->status, finding_status(finding));
    }

    /* Having compared nothing is no pass. */
    if (comparison->verdict == VERDICT_NO_BASELINE)
        comparison->status = STATUS_INCONCLUSIVE;
}

static const char *earliest_start(struct series_list list)
{
    const char *earliest = "";

    for (int i = 0; i < list.count; i++) {
        const char *utc = series_get(&list.items[i], COL(started_utc));

        if (*utc && (!*earliest || strcmp(utc, earliest) < 0))
            earliest = utc;
    }
    return earliest;
}

struct comparison comparison_of_sides(struct arena *arena, struct comparison_side before, struct comparison_side after,
                                      struct comparison_options options)
{
    struct noise_history *history =
        noise_history_of_runs(arena, store_list(arena, options.results), earliest_start(after.list));
    struct comparison comparison = {
        .before = before,
        .after = after,
        .options = options,
        .spans_machines = pairing_spans_machines(before.list) || pairing_spans_machines(after.list),
        .pairs = pairing_of_sides(arena, before.list, after.list),
    };
    struct string_set hosts = {0};

    for (int i = 0; i < after.list.count; i++)
        string_set_add(arena, &hosts, series_get(&after.list.items[i], COL(host)));

    int hosts_that_ran = hosts.keys.count;
    for (int i = 0; i < comparison.pairs.count; i++) {
        struct pair pair = comparison.pairs.items[i];
        struct day_noise noise = noise_history_estimate(history, pair.before ? pair.before : pair.after);
        struct finding finding = finding_prepare(arena, pair.before, pair.after, noise, options.force);

        /* A node that was down or busy has lost no mode. Nobody knows how it does. */
        if (finding.verdict == VERDICT_MISSING && comparison.spans_machines &&
            string_set_add(arena, &hosts, finding_get(&finding, COL(host))) >= hosts_that_ran)
            finding.verdict = VERDICT_NOT_RUN;
        findings_add(arena, &comparison.findings, finding);
    }
    conclude(arena, &comparison);
    return comparison;
}

struct comparison comparison_of_stacks(struct arena *arena, const char *name, struct saved_runs runs,
                                       struct comparison_options options)
{
    struct comparison_side side = {name, runs,
                                   series_collect(arena, store_join_timings(arena, runs), COLUMNS(COL(run)))};
    struct noise_history *empty = noise_history_new(arena);
    struct comparison comparison = {
        .before = side,
        .after = side,
        .options = options,
        .spans_machines = pairing_spans_machines(side.list),
        .pairs = pairing_of_stacks(arena, side.list),
    };

    for (int i = 0; i < comparison.pairs.count; i++) {
        struct pair pair = comparison.pairs.items[i];

        /* Figures that were typed into one file were not interleaved as our workers are. */
        struct day_noise noise = *series_get(pair.after, COL(format)) ? (struct day_noise){0, NOISE_INTERLEAVED}
                                                                      : noise_history_estimate(empty, pair.after);
        findings_add(arena, &comparison.findings,
                     finding_prepare(arena, pair.before, pair.after, noise, options.force));
    }
    conclude(arena, &comparison);
    return comparison;
}

enum status comparison_of_names(struct arena *arena, const char *before, const char *after,
                                struct comparison_options options, struct comparison *comparison)
{
    struct saved_runs older = {0};
    struct saved_runs newer = {0};

    TRY(store_find(arena, options.results, before, &older));
    if (!after) {
        *comparison = comparison_of_stacks(arena, before, older, options);
        return STATUS_OK;
    }

    TRY(store_find(arena, options.results, after, &newer));
    if (text_equal(older.items[0].path, newer.items[0].path))
        note("Both sides hold the very same run, %s.", older.items[0].name);
    *comparison = comparison_of_sides(arena, comparison_side_of(arena, before, older),
                                      comparison_side_of(arena, after, newer), options);
    return STATUS_OK;
}
