#include "analysis/comparison.h"

enum { NONE = -1 };

#define PLACE COL(mode), COL(host), COL(gpu_uuid)
#define WORK COL(net), COL(batch)

struct side {
    struct series_list list;
    int *partners; /* by series: its number on the other side, or NONE */
};

/* Whether there is more than one host, or more than one GPU. */
static bool has_several_machines(struct series_list list)
{
    return series_vary(list, COL(host)) || series_vary(list, COL(gpu_uuid));
}

static int *new_numbers(struct arena *arena, int count)
{
    int *numbers = ARENA_NEW(arena, int, count);

    for (int i = 0; i < count; i++)
        numbers[i] = NONE;
    return numbers;
}

/* Gives partners to the series of `seekers` that have none. With `shares`, to some that are taken; else mutually. */
static void match(struct side *seekers, struct side *others, struct columns columns, const struct column *needed,
                  bool shares)
{
    SCOPED_ARENA(arena);
    struct string_set keys = {0};
    int *first = new_numbers(&arena, seekers->list.count + others->list.count); /* by key */
    int *next = new_numbers(&arena, others->list.count);                        /* with the same key */

    for (int i = others->list.count - 1; i >= 0; i--) {
        if (shares || others->partners[i] == NONE) {
            int key = string_set_add(&arena, &keys, series_key(&arena, &others->list.items[i], columns));

            next[i] = first[key];
            first[key] = i;
        }
    }
    for (int i = 0; i < seekers->list.count; i++) {
        const struct series *series = &seekers->list.items[i];

        if (seekers->partners[i] != NONE || (needed && !*series_get(series, needed)))
            continue;

        int *waiting = &first[string_set_add(&arena, &keys, series_key(&arena, series, columns))];
        seekers->partners[i] = *waiting;
        if (*waiting != NONE && !shares) {
            others->partners[*waiting] = i;
            *waiting = next[*waiting];
        }
    }
}

static const struct series *partner_of(const struct side *side, int number, const struct side *other)
{
    return side->partners[number] == NONE ? NULL : &other->list.items[side->partners[number]];
}

/* Rounds of matching, from strict to loose. Each pairs off what is left and agrees in its columns. */
static void match_in_rounds(struct arena *arena, struct side *older, struct side *newer, bool has_several)
{
    const struct {
        struct columns columns;
        const struct column *needed; /* that must be stated, or NULL */
        bool crosses_machines;       /* which would be a guess if there were several */
    } rounds[] = {
        {columns_with(arena, COLUMNS(PLACE, COL(stack)), ROLE_WORKLOAD | ROLE_METHOD), NULL, false},
        {COLUMNS(PLACE, COL(stack), WORK), NULL, false},
        {COLUMNS(PLACE, WORK), NULL, false},
        {COLUMNS(COL(mode), COL(gpu_uuid), COL(stack), WORK), COL(gpu_uuid), false}, /* a host has another name */
        {COLUMNS(COL(mode), COL(host), COL(stack), WORK), NULL, false}, /* a GPU was replaced, or gave no name */
        {COLUMNS(PLACE), NULL, false},
        {COLUMNS(COL(mode), COL(stack), WORK), NULL, true},
        {COLUMNS(COL(mode), WORK), NULL, true},
        {COLUMNS(COL(mode)), NULL, true},
    };

    for (int i = 0; i < COUNT_OF(rounds); i++) {
        if (!has_several || !rounds[i].crosses_machines)
            match(older, newer, rounds[i].columns, rounds[i].needed, false);
    }

    /* One stack stands against several. And a mode that ran, if on another workload, is not missing. */
    struct columns same_work = has_several ? COLUMNS(PLACE, WORK) : COLUMNS(COL(mode), WORK);
    match(newer, older, same_work, NULL, true);
    match(older, newer, same_work, NULL, true);
    match(older, newer, has_several ? COLUMNS(PLACE) : COLUMNS(COL(mode)), NULL, true);
}

/* Every series is in at least one pair. */
static struct pairs pair_sides(struct arena *arena, struct series_list before, struct series_list after)
{
    struct side older = {before, new_numbers(arena, before.count)};
    struct side newer = {after, new_numbers(arena, after.count)};
    struct pairs pairs = {0};

    match_in_rounds(arena, &older, &newer, has_several_machines(before) || has_several_machines(after));
    for (int i = 0; i < before.count; i++)
        LIST_ADD(arena, pairs) = (struct pair){&before.items[i], partner_of(&older, i, &newer)};
    for (int i = 0; i < after.count; i++) {
        if (newer.partners[i] == NONE || older.partners[newer.partners[i]] != i)
            LIST_ADD(arena, pairs) = (struct pair){partner_of(&newer, i, &older), &after.items[i]};
    }
    return pairs;
}

/* Within each run: its first stack against each of the others. */
static struct pairs pair_stacks(struct arena *arena, struct series_list list)
{
    struct columns columns = COLUMNS(COL(run), COL(mode), COL(net_hash), WORK);
    int *first = new_numbers(arena, list.count);
    struct string_set keys = {0};
    struct pairs pairs = {0};

    for (int i = 0; i < list.count; i++) {
        const struct series *series = &list.items[i];

        if (!*series_get(series, COL(stack)))
            continue;

        int *leader = &first[string_set_add(arena, &keys, series_key(arena, series, columns))];
        if (*leader == NONE)
            *leader = i;
        else if (!text_equal(series_get(series, COL(stack)), series_get(&list.items[*leader], COL(stack))))
            LIST_ADD(arena, pairs) = (struct pair){&list.items[*leader], series};
    }
    return pairs;
}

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

    FOR_EACH_OF (finding, findings->items, findings->count) {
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
        .spans_machines = has_several_machines(before.list) || has_several_machines(after.list),
        .pairs = pair_sides(arena, before.list, after.list),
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
        .spans_machines = has_several_machines(side.list),
        .pairs = pair_stacks(arena, side.list),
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
