#include "analysis/comparison.h"

#include "analysis/links.h"
#include "analysis/workloads.h"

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

/* Those of `columns` in which the sides have a value in common. The others, such as a date, pair nothing. */
static struct columns find_shared(struct arena *arena, struct series_list older, struct series_list newer,
                                  struct columns columns)
{
    struct columns shared = {0};

    FOR_EACH (column, columns) {
        struct strings ones = series_values(arena, older, *column);
        struct strings others = series_values(arena, newer, *column);
        struct string_set all = {0};

        for (int i = 0; i < ones.count + others.count; i++)
            string_set_add(arena, &all, i < ones.count ? ones.items[i] : others.items[i - ones.count]);
        if (all.keys.count < ones.count + others.count)
            shared = columns_join(arena, shared, COLUMNS(*column));
    }
    return shared;
}

/* Rounds of matching, from strict to loose. Each pairs off what is left and agrees in its columns. */
static void match_in_rounds(struct arena *arena, struct side *older, struct side *newer, bool has_several)
{
    struct columns own = series_own_columns(arena, older->list);
    struct columns strict = columns_with(arena, COLUMNS(PLACE, COL(stack)), ROLE_WORKLOAD | ROLE_METHOD);
    const struct {
        struct columns columns;
        const struct column *needed; /* that must be stated, or NULL */
        bool crosses_machines;       /* which would be a guess if there were several */
    } rounds[] = {
        {columns_join(arena, strict, own), NULL, false},
        {columns_join(arena, strict, find_shared(arena, older->list, newer->list, own)), NULL, false},
        {strict, NULL, false},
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

/* The user's columns that tell the series of one stack and mode apart. The others only describe the stacks. */
static struct columns find_own_work(struct arena *arena, struct series_list list)
{
    struct columns own = series_own_columns(arena, list);
    MAP_OF(struct series_list) groups = {0};
    struct columns work = {0};

    for (int i = 0; i < list.count && own.count; i++) {
        struct series_list *group =
            MAP_ITEM(arena, groups, series_key(arena, &list.items[i], COLUMNS(COL(run), COL(mode), COL(stack))));

        LIST_ADD(arena, *group) = list.items[i];
    }
    FOR_EACH (group, groups)
        work = columns_join(arena, work, series_varying(arena, *group, own));
    return work;
}

/* Within each run: its first stack against each of the others. */
static struct pairs pair_stacks(struct arena *arena, struct series_list list)
{
    struct columns columns =
        columns_join(arena, COLUMNS(COL(run), COL(mode), COL(net_hash), WORK), find_own_work(arena, list));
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

static bool may_hide_regression(const struct selection *side)
{
    FOR_EACH (omission, side->omissions) {
        if (omission->may_hide_regression)
            return true;
    }
    return false;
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

    /* Having compared nothing is no pass, and nor is having left out what could be a regression. */
    comparison->lacks_run = may_hide_regression(&comparison->before) || may_hide_regression(&comparison->after);
    if (comparison->verdict == VERDICT_NO_BASELINE || comparison->lacks_run)
        comparison->status = status_worst(comparison->status, STATUS_INCONCLUSIVE);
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

static bool starts_before(const struct series *one, const struct series *other)
{
    return series_differ(one, other, COL(started_utc)) &&
           strcmp(series_get(one, COL(started_utc)), series_get(other, COL(started_utc))) < 0;
}

/* A series of `side` with the same place and work; or failing that, the omission of one. Either may be NULL. */
static const struct series *find_like(struct selection *side, const struct series *like, struct columns same,
                                      struct omission **omitted)
{
    FOR_EACH (series, side->list) {
        if (series_agree(series, like, same))
            return series;
    }
    FOR_EACH (omission, side->omissions) {
        if (omission->kind == OMITTED_OLDER_WORK && series_agree(omission->series, like, same))
            *omitted = omission;
    }
    return NULL;
}

/* Whether the baseline of its machine was made again after it. */
static bool precedes_baseline(const struct selection *before, const struct series *series, bool has_several)
{
    FOR_EACH (other, before->list) {
        if ((!has_several || series_agree(series, other, COLUMNS(COL(host)))) && starts_before(series, other))
            return true;
    }
    return false;
}

/*
 * A label's older runs may have work that its newest lack. That still serves as a baseline for whatever the new side
 * has, and work that both labels have only in older runs is compared too.
 */
static void restore_older_work(struct arena *arena, struct selection *before, struct selection *after, bool has_several)
{
    struct columns same = has_several ? COLUMNS(PLACE, WORK) : COLUMNS(COL(mode), WORK);

    for (int i = before->omissions.count - 1; i >= 0; i--) {
        struct omission *old = &before->omissions.items[i];
        struct omission *fresh = NULL;

        if (old->kind != OMITTED_OLDER_WORK)
            continue;

        bool is_wanted = find_like(after, old->series, same, &fresh);
        if (fresh && !precedes_baseline(before, fresh->series, has_several)) {
            selection_restore(arena, after, fresh);
            is_wanted = true;
        }
        if (is_wanted)
            selection_restore(arena, before, old);
    }
}

static bool is_reversed(struct pairs pairs)
{
    int reversed = 0;

    FOR_EACH (pair, pairs) {
        if (pair->before && pair->after && !starts_before(pair->after, pair->before))
            return false;
        reversed += pair->before && pair->after;
    }
    return reversed;
}

/* A run from before its baseline, or from an earlier round than the others, says nothing of its machine today. */
static bool is_outdated(const struct comparison *comparison, struct pair pair)
{
    return pair.before && pair.after &&
           (strings_contain(comparison->after.outdated, series_get(pair.after, COL(run))) ||
            (!comparison->is_reversed && starts_before(pair.after, pair.before)));
}

static void apply_links(struct arena *arena, struct comparison *comparison)
{
    struct rule rule = rule_new(comparison->options.threshold_percent, 1);
    struct links *links = NULL;

    FOR_EACH (finding, comparison->findings) {
        if (!finding_awaits_link(finding))
            continue;
        if (!links) {
            struct saved_runs runs = store_runs(arena, comparison->options.store);

            links = links_new(arena);
            links_add(links, comparison->before.list);
            FOR_EACH (run, runs)
                links_add(links, selection_of_runs(arena, "", (struct saved_runs){run, 1}).list);
            links_add(links, comparison->after.list);
        }
        links_apply(links, finding, rule);
    }
}

struct comparison comparison_of_sides(struct arena *arena, struct selection before, struct selection after,
                                      struct comparison_options options)
{
    bool has_several = has_several_machines(before.list) || has_several_machines(after.list);

    restore_older_work(arena, &before, &after, has_several);

    struct noise_history *history =
        noise_history_of_runs(arena, store_runs(arena, options.store), earliest_start(after.list));
    struct strings hosts_that_ran = series_values(arena, after.list, COL(host));
    struct comparison comparison = {
        .before = before,
        .after = after,
        .options = options,
        .spans_machines = has_several,
        .pairs = pair_sides(arena, before.list, after.list),
    };

    comparison.is_reversed = is_reversed(comparison.pairs);
    FOR_EACH (pair, comparison.pairs) {
        struct day_noise noise = noise_history_estimate(history, pair->before ? pair->before : pair->after);
        struct finding finding = finding_prepare(arena, pair->before, pair->after, noise, options.gate);

        /* A node that was down or busy has lost no mode. Nobody knows how it does. */
        if (finding.verdict == VERDICT_MISSING && has_several && *finding_get(&finding, COL(host)) &&
            !strings_contain(hosts_that_ran, finding_get(&finding, COL(host))))
            finding.verdict = VERDICT_NOT_RUN;
        if (finding.verdict < VERDICT_SLOWER && is_outdated(&comparison, *pair)) {
            finding = finding_prepare(arena, pair->before, NULL, noise, GATE_STRICT);
            finding.verdict = VERDICT_NOT_RUN;
            finding.outdated = pair->after;
        }
        findings_add(arena, &comparison.findings, finding);
    }
    apply_links(arena, &comparison);
    conclude(arena, &comparison);
    return comparison;
}

struct comparison comparison_of_stacks(struct arena *arena, struct selection side, struct comparison_options options)
{
    side.list = series_collect(arena, store_join_timings(arena, side.runs), COLUMNS(COL(run)));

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
        findings_add(arena, &comparison.findings, finding_prepare(arena, pair.before, pair.after, noise, options.gate));
    }
    conclude(arena, &comparison);
    return comparison;
}

enum status comparison_of_names(struct arena *arena, const char *before, const char *after,
                                struct comparison_options options, struct comparison *comparison)
{
    struct selection older;
    struct selection newer;

    TRY(selection_find(arena, options.store, before, after ? SELECT_BASELINE : SELECT_NEWEST, &older));
    if (!after) {
        *comparison = comparison_of_stacks(arena, older, options);
        return STATUS_OK;
    }

    TRY(selection_find(arena, options.store, after, SELECT_NEWEST, &newer));
    if (text_equal(older.runs.items[0].path, newer.runs.items[0].path))
        note("Both sides are the same run, %s.", older.runs.items[0].name);

    /* A check has repeated only one of its baseline's workloads. */
    if (*store_first_stated(newer.runs.items, COL(checked_against)))
        workloads_keep(arena, &older, newer.runs);
    *comparison = comparison_of_sides(arena, older, newer, options);
    return STATUS_OK;
}
