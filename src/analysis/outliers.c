#include "analysis/outliers.h"

#include "analysis/noise.h"
#include "results/modes.h"

/* The chance of flagging any node of an even cluster. */
static const double FALSE_ALARMS = 0.01;

/* The processes on one machine are taken to differ by at least this. */
static const double PROCESS_NOISE = 0.015;

/* Of the indices of series. */
struct groups LIST_OF(struct indices);

static struct groups group_by(struct arena *arena, struct series_list list, struct columns columns, bool by_hardware)
{
    MAP_OF(struct indices) groups = {0};

    for (int i = 0; i < list.count; i++) {
        const char *gpu = series_get(&list.items[i], COL(gpu));
        const char *hardware = !by_hardware ? "" : *gpu ? gpu : series_get(&list.items[i], COL(cpu));
        const char *key = text_format(arena, "%s%s", series_key(arena, &list.items[i], columns), hardware);
        struct indices *group = MAP_ITEM(arena, groups, key);

        LIST_ADD(arena, *group) = i;
    }
    return (struct groups){groups.items, groups.count};
}

/* Where most nodes ran under several labels or stacks, as "before" and "after", each is judged apart. */
static struct columns choose_occasion(struct arena *arena, struct series_list list)
{
    struct columns candidates = COLUMNS(COL(label), COL(stack));
    struct columns node = COLUMNS(COL(host), COL(gpu_uuid), COL(mode));
    struct columns occasion = columns_join(arena, NO_COLUMNS, COLUMNS(COL(mode)));
    int nodes = group_by(arena, list, node, false).count;

    for (int i = 0; i < candidates.count; i++) {
        struct columns candidate = COLUMNS(candidates.items[i]);

        if (2 * group_by(arena, list, columns_join(arena, node, candidate), false).count >= 3 * nodes)
            occasion = columns_join(arena, occasion, candidate);
    }
    return occasion;
}

/* By the median and a robust spread, so that the slow nodes do not hide each other. */
static void judge_times(struct arena *arena, struct series_list list, struct indices peers, double threshold_percent,
                        struct outlier_score *scores)
{
    struct numbers log_times = {0};

    for (int i = 0; i < peers.count; i++) {
        if (series_health(&list.items[peers.items[i]]) == HEALTH_OK)
            numbers_add(arena, &log_times, log(list.items[peers.items[i]].time_s));
    }
    if (log_times.count < 2)
        return;

    /* Two have no middle and no majority, so the slower is held against the faster. */
    double median = statistics_median(log_times);
    double centre = log_times.count == 2 ? log_times.items[0] : median;
    double spread = log_times.count == 2 ? 0 : statistics_robust_spread(arena, log_times, centre);

    /* Among many, some stray far by chance. Among few, the median is itself uncertain. */
    double deviations = statistics_normal_quantile(1 - FALSE_ALARMS / list.count) * sqrt(1 + M_PI_2 / log_times.count);

    for (int i = 0; i < peers.count; i++) {
        const struct series *series = &list.items[peers.items[i]];
        double excess = series_is_good(series) ? log(series->time_s) - centre : NAN;
        double noise = fmax(spread, hypot(NOISE_BETWEEN_NODES, PROCESS_NOISE / sqrt(series->log_times.count)));

        scores[peers.items[i]].ratio = exp(excess);
        scores[peers.items[i]].is_slower = excess >= log1p(threshold_percent / 100) && excess > deviations * noise;
    }
}

/* The newer one wins a tie. */
static const char *most_common(struct arena *arena, struct series_list list, struct indices peers,
                               const struct column *column)
{
    int *counts = ARENA_NEW(arena, int, peers.count);
    struct string_set values = {0};
    int best = 0;

    for (int i = 0; i < peers.count; i++) {
        const char *value = series_get(&list.items[peers.items[i]], column);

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

static void judge_stacks(struct arena *arena, struct series_list list, struct indices peers,
                         struct outlier_score *scores)
{
    struct columns columns =
        columns_join(arena, columns_with(arena, NO_COLUMNS, ROLE_SOFTWARE), COLUMNS(COL(engine_revision)));

    for (int k = 0; k < columns.count; k++) {
        const char *usual = most_common(arena, list, peers, columns.items[k]);

        for (int i = 0; i < peers.count; i++) {
            const char *own = series_get(&list.items[peers.items[i]], columns.items[k]);
            struct changes *changes = &scores[peers.items[i]].other_stack;

            if (*own && !text_equal(own, usual))
                LIST_ADD(arena, *changes) = (struct change){columns.items[k], usual, own};
        }
    }
}

/* The values of --device with which a host ran a mode: empty ones too, so none only if it never did. */
static struct strings devices_with(struct arena *arena, struct series_list list, struct indices host, const char *mode)
{
    struct string_set devices = {0};

    for (int i = 0; i < host.count; i++) {
        const struct series *series = &list.items[host.items[i]];

        for (int k = 0; k < series->rows.count && text_equal(series_get(series, COL(mode)), mode); k++)
            string_set_add(arena, &devices, cell_get(series->table, series->rows.items[k], COL(device)));
    }
    return devices.keys;
}

/* The devices with which a host ran the cpu mode and not this one, if that leaves any with which it ran both. */
static struct strings lost_devices(struct arena *arena, struct strings tried, struct strings working)
{
    struct strings lost = {0};

    for (int i = 0; i < tried.count; i++) {
        if (!strings_contain(working, tried.items[i]))
            strings_add(arena, &lost, tried.items[i]);
    }
    return lost.count < tried.count ? lost : (struct strings){0};
}

/* Where the driver or one GPU is broken, the cpu mode runs alone, and there is no failed row to show for it. */
static void judge_modes(struct arena *arena, const struct pivot *pivot, struct outlier_score *scores)
{
    struct groups hosts = group_by(arena, pivot->list, COLUMNS(COL(host)), false);
    struct strings *tried = ARENA_NEW(arena, struct strings, hosts.count);
    struct strings *working = ARENA_NEW(arena, struct strings, hosts.count);

    for (int i = 0; i < hosts.count; i++)
        tried[i] = devices_with(arena, pivot->list, hosts.items[i], known_modes[MODE_CPU].name);

    FOR_EACH (mode, pivot->modes) {
        int having = 0;

        for (int i = 0; i < hosts.count; i++) {
            working[i] = devices_with(arena, pivot->list, hosts.items[i], *mode);
            having += working[i].count > 0;
        }
        for (int i = 0; i < hosts.count && 2 * having > hosts.count; i++) {
            struct outlier_score *score = &scores[hosts.items[i].items[0]];
            struct strings lost = lost_devices(arena, tried[i], working[i]);

            if (!working[i].count || lost.count)
                LIST_ADD(arena, score->missing) = (struct missing_mode){*mode, lost};
        }
    }
}

/* A GPU that has fallen off the bus leaves no failed row either. The others are numbered anew. */
static void judge_gpu_counts(struct arena *arena, struct series_list list, struct outlier_score *scores)
{
    struct groups hosts = group_by(arena, list, COLUMNS(COL(host)), true);
    int *counts = ARENA_NEW(arena, int, hosts.count);
    MAP_OF(struct numbers) models = {0};

    for (int i = 0; i < hosts.count; i++) {
        struct series_list own = {0};

        FOR_EACH (number, hosts.items[i])
            LIST_ADD(arena, own) = list.items[*number];

        /* A GPU that was replaced has a new UUID and the same number. */
        int devices = series_values(arena, own, COL(device)).count;
        counts[i] = series_values(arena, own, COL(gpu_uuid)).count;
        counts[i] = devices ? MIN(counts[i], devices) : counts[i];
        numbers_add(arena, MAP_ITEM(arena, models, series_get(own.items, COL(gpu))), counts[i]);
    }
    FOR_EACH (model, models)
        (void)statistics_median(*model); /* which sorts them */

    for (int i = 0; i < hosts.count; i++) {
        int first = hosts.items[i].items[0];
        const struct numbers *peers = MAP_ITEM(arena, models, series_get(&list.items[first], COL(gpu)));
        int usual = (int)peers->items[peers->count / 2];

        if (counts[i] && counts[i] < usual) {
            scores[first].gpus = counts[i];
            scores[first].usual_gpus = usual;
        }
    }
}

struct outlier_score *outliers_score(struct arena *arena, const struct pivot *pivot, double threshold_percent)
{
    struct series_list list = pivot->list;
    struct outlier_score *scores = ARENA_NEW(arena, struct outlier_score, list.count);
    struct columns occasion = choose_occasion(arena, list);
    struct groups by_model = group_by(arena, list, occasion, true);
    struct columns method =
        columns_join(arena, occasion, COLUMNS(COL(precision), COL(algo), COL(cudnn_api), COL(threads)));
    struct groups by_work = group_by(arena, list, columns_with(arena, method, ROLE_WORKLOAD), true);

    for (int i = 0; i < list.count; i++)
        scores[i].ratio = NAN;
    for (int i = 0; i < by_work.count; i++)
        judge_times(arena, list, by_work.items[i], threshold_percent, scores);
    for (int i = 0; i < by_model.count; i++)
        judge_stacks(arena, list, by_model.items[i], scores);
    judge_modes(arena, pivot, scores);
    judge_gpu_counts(arena, list, scores);
    return scores;
}
