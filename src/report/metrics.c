#include "report/metrics.h"

#include "render/prometheus.h"
#include "results/dates.h"

/* No version is among them, so that a dashboard's line goes on through an upgrade. */
#define WORK_COLUMNS COL(mode), COL(stack), COL(net), COL(batch), COL(precision), COL(gpu)
#define PLACE_COLUMNS COL(host), COL(gpu_uuid)

static const char *add_labels(struct arena *arena, const char *labels, const struct series *series,
                              struct columns columns)
{
    FOR_EACH (column, columns)
        labels = prometheus_label(arena, labels, (*column)->name, series_get(series, *column));
    return labels;
}

static void add_series(struct gauges *gauges, const struct series *series, struct columns columns)
{
    struct arena *arena = gauges->arena;
    struct columns versions = columns_without(arena, columns_with(arena, NO_COLUMNS, ROLE_SOFTWARE), columns);
    const char *labels = prometheus_unique(gauges, add_labels(arena, "", series, columns));

    prometheus_add(gauges, "lenet_bench_ok", "1 if it ran and its numbers were right.", labels, series_is_good(series));
    prometheus_add(gauges, "lenet_bench_versions_info", "The versions that it ran with, as labels.",
                   add_labels(arena, labels, series, versions), 1);
    prometheus_add(gauges, "lenet_bench_start_time_seconds", "When its run started, in Unix time.", labels,
                   floor(date_seconds(series_get(series, COL(started_utc)))));
    for (int health = HEALTH_OK; health <= HEALTH_WRONG; health++)
        prometheus_add(gauges, "lenet_bench_processes", "Its processes, by how they ended.",
                       prometheus_label(arena, labels, "outcome", health_names[health]), series->counts[health]);
    if (!series_is_good(series))
        return;

    prometheus_add(gauges, "lenet_bench_time_seconds", "The time of an epoch, a command or a set of operations.",
                   labels, series->time_s);
    prometheus_add(gauges, "lenet_bench_spread_ratio", "The standard deviation of that time, over the time.", labels,
                   series->spread);
    prometheus_add(gauges, "lenet_bench_images_per_second", "Training throughput.", labels, series->images_per_s);
    prometheus_add(gauges, "lenet_bench_accuracy_ratio", "Test accuracy after the last epoch.", labels,
                   series->accuracy);
}

char *metrics_of_runs(struct arena *arena, const struct pivot *pivot)
{
    struct gauges gauges = {.arena = arena};
    struct columns usual = COLUMNS(WORK_COLUMNS, PLACE_COLUMNS);
    struct string_set seen = {0};

    /* What tells the table's rows apart is added only if it must be. */
    FOR_EACH (series, pivot->list)
        string_set_add(arena, &seen, series_key(arena, series, usual));

    struct columns columns =
        columns_join(arena, usual, seen.keys.count < pivot->list.count ? pivot->key_columns : usual);
    FOR_EACH (series, pivot->list)
        add_series(&gauges, series, columns);
    return prometheus_render(&gauges);
}

static void add_finding(struct gauges *gauges, const struct finding *finding)
{
    struct arena *arena = gauges->arena;
    struct columns columns = finding->machines ? COLUMNS(WORK_COLUMNS) : COLUMNS(WORK_COLUMNS, PLACE_COLUMNS);
    const char *labels = prometheus_unique(gauges, add_labels(arena, "", finding_series(finding), columns));
    double change = finding->estimate.change;

    prometheus_add(gauges, "lenet_bench_regression", "1 if it is a regression.", labels,
                   finding_status(finding) == STATUS_REGRESSION);
    prometheus_add(gauges, "lenet_bench_inconclusive", "1 if a regression cannot be ruled out.", labels,
                   finding_status(finding) == STATUS_INCONCLUSIVE);
    prometheus_add(gauges, "lenet_bench_verdict_info", "Its verdict, as a label.",
                   prometheus_label(arena, labels, "verdict", verdict_names[finding->verdict]), 1);
    prometheus_add(gauges, "lenet_bench_nodes", "The GPUs or hosts that it speaks for.", labels,
                   MAX(finding->machines, 1));
    prometheus_add(gauges, "lenet_bench_old_seconds", "The baseline's time.", labels, finding->before_s);
    prometheus_add(gauges, "lenet_bench_new_seconds", "The new time.", labels, finding->after_s);
    prometheus_add(gauges, "lenet_bench_change_ratio", "The new time over the old.", labels, exp(change));
    prometheus_add(gauges, "lenet_bench_change_low_ratio", "The low end of that ratio's interval.", labels,
                   exp(change - finding->margin));
    prometheus_add(gauges, "lenet_bench_change_high_ratio", "The high end of that ratio's interval.", labels,
                   exp(change + finding->margin));
}

char *metrics_of_comparison(struct arena *arena, const struct comparison *comparison)
{
    struct gauges gauges = {.arena = arena};
    double latest_s = NAN;

    FOR_EACH (series, comparison->after.list)
        latest_s = fmax(latest_s, date_seconds(series_get(series, COL(started_utc))));
    prometheus_add(&gauges, "lenet_bench_passed", "1 if the whole comparison rules a regression out.", "",
                   comparison->status == STATUS_OK);
    prometheus_add(&gauges, "lenet_bench_verdict_time_seconds", "When the newest run of it started, in Unix time.", "",
                   floor(latest_s));
    FOR_EACH (finding, comparison->findings)
        add_finding(&gauges, finding);
    return prometheus_render(&gauges);
}
