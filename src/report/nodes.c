#include "report/nodes.h"

#include <math.h>

#include "base/string_set.h"
#include "render/units.h"
#include "report/context.h"

/* The chance of flagging any node of an even cluster. */
static const double FALSE_ALARMS = 0.01;

/* Healthy machines, and the processes on one, are taken to differ by at least this, however well a few agree. */
static const double NODE_NOISE = 0.01;
static const double PROCESS_NOISE = 0.015;

struct group {
    int *members; /* indices of series */
    int count;
};

struct groups {
    struct group *items;
    int count;
};

static struct groups group_by(struct arena *arena, struct series_list list, const char *columns, bool by_hardware)
{
    struct strings names = text_split(arena, columns, ",");
    struct groups groups = {0};
    struct string_set keys = {0};

    for (int i = 0; i < list.count; i++) {
        const char *gpu = series_get(&list.items[i], "gpu");
        const char *hardware = !by_hardware ? "" : *gpu ? gpu : series_get(&list.items[i], "cpu");
        int number =
            string_set_add(arena, &keys, context_join(arena, series_key(arena, &list.items[i], names), "", hardware));

        if (number == groups.count)
            *ARENA_PUSH(arena, groups.items, groups.count) = (struct group){0};
        *ARENA_PUSH(arena, groups.items[number].members, groups.items[number].count) = i;
    }
    return groups;
}

/* Where most nodes ran under several labels or stacks, as "before" and "after", each is judged apart. */
static const char *choose_occasion(struct arena *arena, struct series_list list)
{
    static const char *const candidates[] = {"label", "stack", NULL};
    int nodes = group_by(arena, list, "host,gpu_uuid,mode", false).count;
    const char *columns = "mode";

    for (const char *const *column = candidates; *column; column++) {
        if (2 * group_by(arena, list, text_format(arena, "host,gpu_uuid,mode,%s", *column), false).count >= 3 * nodes)
            columns = text_format(arena, "%s,%s", columns, *column);
    }
    return columns;
}

/* By the median and a robust spread, so that the slow nodes do not hide each other. */
static void judge_times(struct arena *arena, struct series_list list, struct group like, double threshold_percent,
                        struct standing *standings)
{
    struct numbers log_times = {0};

    for (int i = 0; i < like.count; i++) {
        if (series_health(&list.items[like.members[i]]) == HEALTH_OK)
            numbers_add(arena, &log_times, log(list.items[like.members[i]].time_s));
    }
    if (log_times.count < 2)
        return;

    /* Two have no middle and no majority, so the slower is held against the faster. */
    double median = statistics_median(log_times);
    double centre = log_times.count == 2 ? log_times.items[0] : median;
    double spread = log_times.count == 2 ? 0 : statistics_robust_spread(arena, log_times, centre);

    /* Among many, some stray far by chance. Among few, the median is itself uncertain. */
    double deviations = statistics_normal_quantile(1 - FALSE_ALARMS / list.count) * sqrt(1 + M_PI_2 / log_times.count);

    for (int i = 0; i < like.count; i++) {
        const struct series *series = &list.items[like.members[i]];
        double excess = series_health(series) == HEALTH_OK ? log(series->time_s) - centre : NAN;
        double noise = fmax(spread, hypot(NODE_NOISE, PROCESS_NOISE / sqrt(series->log_times.count)));

        standings[like.members[i]].ratio = exp(excess);
        standings[like.members[i]].is_slower = excess >= log1p(threshold_percent / 100) && excess > deviations * noise;
    }
}

/* The newer one wins a tie. */
static const char *most_common(struct arena *arena, struct series_list list, struct group like, const char *column)
{
    int *counts = ARENA_NEW(arena, int, like.count);
    struct string_set values = {0};
    int best = 0;

    for (int i = 0; i < like.count; i++) {
        const char *value = series_get(&list.items[like.members[i]], column);

        if (*value)
            counts[string_set_add(arena, &values, value)]++;
    }
    for (int i = 1; i < values.keys.count; i++) {
        if (counts[i] > counts[best] ||
            (counts[i] == counts[best] && text_compare_naturally(values.keys.items[i], values.keys.items[best]) > 0))
            best = i;
    }
    return values.keys.count ? values.keys.items[best] : "";
}

static void judge_stacks(struct arena *arena, struct series_list list, struct group like, struct standing *standings)
{
    struct strings columns = text_split(arena, SERIES_SOFTWARE ",engine_revision", ",");

    for (const char **column = columns.items; column < columns.items + columns.count; column++) {
        const char *usual = most_common(arena, list, like, *column);

        for (int i = 0; i < like.count; i++) {
            const char *own = series_get(&list.items[like.members[i]], *column);
            const char **said = &standings[like.members[i]].other_stack;

            if (*own && !text_equal(own, usual))
                *said = context_join(arena, *said ? *said : "", "; ", context_contrast(arena, *column, own, usual));
        }
    }
}

/* The values of --device with which a host ran a mode: empty ones too, so none only if it never did. */
static struct strings devices_with(struct arena *arena, struct series_list list, struct group host, const char *mode)
{
    struct string_set devices = {0};

    for (int i = 0; i < host.count; i++) {
        const struct series *series = &list.items[host.members[i]];

        for (int k = 0; k < series->row_count && text_equal(series_get(series, "mode"), mode); k++)
            string_set_add(arena, &devices, table_get(series->table, series->rows[k], "device"));
    }
    return devices.keys;
}

/* "CUDA on device 2", if the host ran the cpu mode with that device and others, and this mode with the others only. */
static const char *lost_devices(struct arena *arena, struct strings tried, struct strings working, const char *mode)
{
    struct strings lost = {0};

    for (int i = 0; i < tried.count; i++) {
        if (!strings_contain(working, tried.items[i]))
            strings_add(arena, &lost, tried.items[i]);
    }
    if (!lost.count || lost.count == tried.count)
        return "";
    return text_format(arena, "%s on device %s", context_mode_title(mode), strings_enumerate(arena, lost));
}

/* Where the driver or one GPU is broken, the cpu mode runs alone, and there is no failed row to show for it. */
static void judge_modes(struct arena *arena, const struct pivot *pivot, struct standing *standings)
{
    struct groups hosts = group_by(arena, pivot->list, "host", false);
    struct strings *tried = ARENA_NEW(arena, struct strings, hosts.count);
    struct strings *working = ARENA_NEW(arena, struct strings, hosts.count);

    for (int i = 0; i < hosts.count; i++)
        tried[i] = devices_with(arena, pivot->list, hosts.items[i], "cpu");

    for (const char **mode = pivot->modes.items; mode < pivot->modes.items + pivot->modes.count; mode++) {
        int having = 0;

        for (int i = 0; i < hosts.count; i++) {
            working[i] = devices_with(arena, pivot->list, hosts.items[i], *mode);
            having += working[i].count > 0;
        }
        for (int i = 0; i < hosts.count && 2 * having > hosts.count; i++) {
            const char **said = &standings[hosts.items[i].members[0]].missing;
            const char *missing =
                working[i].count ? lost_devices(arena, tried[i], working[i], *mode) : context_mode_title(*mode);

            if (*missing)
                *said = context_join(arena, *said ? *said : "", ", ", missing);
        }
    }
}

struct standing *nodes_judge(struct arena *arena, const struct pivot *pivot, double threshold_percent)
{
    struct series_list list = pivot->list;
    struct standing *standings = ARENA_NEW(arena, struct standing, list.count);
    const char *occasion = choose_occasion(arena, list);
    struct groups by_model = group_by(arena, list, occasion, true);
    struct groups by_work =
        group_by(arena, list, text_format(arena, "%s," SERIES_WORKLOAD ",precision,algo,threads", occasion), true);

    for (int i = 0; i < list.count; i++)
        standings[i].ratio = NAN;
    for (int i = 0; i < by_work.count; i++)
        judge_times(arena, list, by_work.items[i], threshold_percent, standings);
    for (int i = 0; i < by_model.count; i++)
        judge_stacks(arena, list, by_model.items[i], standings);
    judge_modes(arena, pivot, standings);
    return standings;
}

const char *standing_flags(struct arena *arena, const struct standing *standing)
{
    const char *flags =
        context_join(arena, standing->is_slower ? "slower" : "", " ", standing->other_stack ? "other-stack" : "");
    return context_join(arena, flags, " ", standing->missing ? "missing-mode" : "");
}

static const char *describe(struct arena *arena, const struct series *series, const struct standing *standing)
{
    struct text text = text_new(arena);

    if (series_health(series) != HEALTH_OK)
        text_add(&text, "%s", health_names[series_health(series)]);
    else if (series->counts[HEALTH_FAILED])
        text_add(&text, "failed in %d of its processes", series->counts[HEALTH_FAILED]);
    if (standing->is_slower)
        text_add_item(&text, "\n", "slower than its like: %s (%s)", units_time(arena, series->time_s),
                      units_change(arena, standing->ratio));
    if (standing->other_stack)
        text_add_item(&text, "\n", "another stack: %s", standing->other_stack);
    return text.bytes;
}

static void add_finding(struct table *table, const char *node, const char *mode, const char *finding)
{
    int row = table_add_row(table);

    table_put(table, row, "node", node);
    table_put(table, row, "mode", mode);
    table_put(table, row, "finding", finding);
}

void nodes_add_findings(struct document *document, const struct pivot *pivot, const struct standing *standings)
{
    struct arena *arena = document->arena;
    struct table *table = table_new(arena, "node,mode,finding");
    int hosts = context_values(arena, pivot->list, "host").count;
    struct string_set flagged = {0};
    int judged = 0;

    for (const struct pivot_cell *cell = pivot->cells; cell < pivot->cells + pivot->list.count; cell++) {
        const struct series *series = cell->series;
        const struct standing *standing = &standings[series - pivot->list.items];
        const char *finding = describe(arena, series, standing);

        judged += isfinite(standing->ratio) != 0;
        if (*finding)
            add_finding(table, pivot_series_name(arena, pivot, series, ""),
                        context_mode_title(series_get(series, "mode")), finding);
        if (standing->missing)
            add_finding(table, series_get(series, "host"), standing->missing, "no result, unlike most hosts");
        if (*finding || standing->missing)
            string_set_add(arena, &flagged, series_get(series, "host"));
    }

    if (flagged.keys.count)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "%d of %d hosts %s out:", flagged.keys.count, hosts,
                     flagged.keys.count == 1 ? "stands" : "stand");
    else if (judged)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "No host is slower than its like, or on another stack.");
    else
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "No two hosts ran the same workload on the same model of hardware.");
    document_add_table(document, table, "");
}
