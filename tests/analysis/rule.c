/* The rule behind every verdict: its numbers against SciPy's, and its error rates in seeded simulations. */
#include "support.h"

#include <math.h>

#include "analysis/cluster.h"
#include "model/random.h"

enum { TRIALS = 5000, PROCESSES = 10 };

static const double PROCESS_NOISE = 0.015;
static const double DAY_NOISE = 0.01;

/* From scipy.stats.t.ppf and scipy.stats.norm.ppf. */
static void quantiles_agree_with_scipy(void **state)
{
    static const double cases[][3] = {
        {0.95, 1, 6.31375151},
        {0.975, 2.5, 3.57465484},
        {0.975, 4, 2.77644511},
        {0.975, 18, 2.10092204},
        {1 - 0.025 / 3, 8.37, 2.98250448},
        {0.95, 999, 1.64638035},
        {1 - 0.025 / 3000, 1.48, 1389.90478},
        {1 - 0.025 / 3000, 8, 9.13060833},
        {1 - 0.025 / 24000, 369.6, 4.8217081},
        {0.975, 20000, 1.96008261},
    };

    (void)state;
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_close(statistics_t_quantile(cases[i][0], cases[i][1]) / cases[i][2], 1, 1e-6);
    assert_close(statistics_normal_quantile(0.975), 1.959963985, 1e-7);
    assert_close(statistics_normal_quantile(1 - 0.025 / 24000), 4.745168020, 1e-7);
}

static struct numbers logarithms(const double *values, int count)
{
    struct numbers numbers = {0};

    for (int i = 0; i < count; i++)
        numbers_add(&scratch, &numbers, log(values[i]));
    return numbers;
}

/* From the confidence_interval() of scipy.stats.ttest_ind(equal_var=False), with the days' part added in squares. */
static void intervals_agree_with_scipy(void **state)
{
    static const double before[] = {1.931, 1.958, 1.902, 1.944, 1.969, 1.925, 1.911};
    static const double after[] = {2.101, 2.043, 2.188, 2.067, 2.139};
    static const struct {
        int modes;
        double day_noise, low, high;
    } cases[] = {
        {1, 0, 1.05374983, 1.12615235},
        {3, 0, 1.04099267, 1.13995313},
        {1, 0.01, 1.04321932, 1.13752000},
        {3, 0.02, 1.00406228, 1.18188171},
    };

    (void)state;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct estimate estimate = estimate_of_sides(logarithms(before, COUNT_OF(before)),
                                                     logarithms(after, COUNT_OF(after)), cases[i].day_noise);
        double margin = rule_margin(rule_new(5, cases[i].modes), estimate);

        assert_close(exp(estimate.change - margin), cases[i].low, 1e-7);
        assert_close(exp(estimate.change + margin), cases[i].high, 1e-7);
    }
}

/* One day's run. */
static struct numbers draw(struct arena *arena, struct random *random, double change, double day_noise, int processes)
{
    double day = change + day_noise * random_normal(random);
    struct numbers log_times = {0};

    for (int i = 0; i < processes; i++)
        numbers_add(arena, &log_times, day + PROCESS_NOISE * random_normal(random));
    return log_times;
}

struct rates {
    double of[VERDICT_WRONG + 1];
    double alarms; /* slower or faster */
};

static void count(struct rates *rates, enum verdict verdict, int trials)
{
    rates->of[verdict] += 1.0 / trials;
    rates->alarms = rates->of[VERDICT_SLOWER] + rates->of[VERDICT_FASTER];
}

static struct rates simulate(double ratio, int modes, int processes)
{
    struct random random = random_new(1, RANDOM_CHECK);
    struct rates rates = {0};
    struct arena arena = {0};

    for (int trial = 0; trial < TRIALS; trial++) {
        struct numbers before = draw(&arena, &random, 0, DAY_NOISE, processes);
        struct numbers after = draw(&arena, &random, log(ratio), DAY_NOISE, processes);

        count(&rates, rule_judge(rule_new(5, modes), estimate_of_sides(before, after, DAY_NOISE)), TRIALS);
    }
    arena_free(&arena);
    print_message("ratio %.2f, %d modes, %d processes: %.2f%% slower, %.2f%% faster, %.2f%% no change\n", ratio, modes,
                  processes, 100 * rates.of[VERDICT_SLOWER], 100 * rates.of[VERDICT_FASTER],
                  100 * rates.of[VERDICT_NO_CHANGE]);
    return rates;
}

static void false_alarms_are_under_one_percent(void **state)
{
    (void)state;
    assert_at_most(simulate(1, 1, PROCESSES).alarms, 0.01);
    assert_at_most(3 * simulate(1, 3, PROCESSES).alarms, 0.01);
    assert_at_most(simulate(1, 1, RULE_LEAST_PROCESSES).alarms, 0.01);

    /* Where a plain test of significance gets worse. */
    assert_at_most(simulate(1, 1, 100).alarms, 0.01);
}

static void eight_percent_is_caught_nineteen_times_in_twenty(void **state)
{
    (void)state;
    assert_at_most(0.95, simulate(1.08, 1, PROCESSES).of[VERDICT_SLOWER]);
    assert_at_most(0.95, simulate(1.08, 3, PROCESSES).of[VERDICT_SLOWER]);
    assert_at_most(0.95, simulate(1 / 1.08, 3, PROCESSES).of[VERDICT_FASTER]);
}

static void a_slowdown_at_the_threshold_seldom_passes_for_no_change(void **state)
{
    (void)state;
    assert_at_most(simulate(1.05, 1, PROCESSES).of[VERDICT_NO_CHANGE], 0.05);
}

static struct series *make_series(struct arena *arena, struct numbers log_times, int day)
{
    struct table *table = table_new(arena, "");

    for (int i = 0; i < log_times.count; i++) {
        table_add_row(table);
        CELL_SET(table, mode, "cuda");
        CELL_SET(table, started_utc, "%04d-01-01T00:00:00.000Z", 2000 + day);
        CELL_SET(table, train_s, "%.7f", exp(log_times.items[i]));
    }
    return series_collect(arena, table, NO_COLUMNS).items;
}

static void history_tames_a_machine_that_is_noisier_than_assumed(void **state)
{
    enum { DAYS = 20, HISTORIES = 100, CHECKS = 20 };
    struct random random = random_new(2, RANDOM_CHECK);
    struct rates assumed = {0};
    struct rates learnt = {0};
    double mean_noise = 0;

    (void)state;
    for (int trial = 0; trial < HISTORIES; trial++) {
        struct arena arena = {0};
        struct noise_history *history = noise_history_new(&arena);
        const struct series *series = NULL;

        for (int day = 0; day < DAYS; day++) {
            series = make_series(&arena, draw(&arena, &random, 0, 0.03, PROCESSES), day);
            noise_history_add(history, series);
        }

        double noise = noise_history_estimate(history, series).deviation;
        for (int check = 0; check < CHECKS; check++) {
            struct numbers before = draw(&arena, &random, 0, 0.03, PROCESSES);
            struct numbers after = draw(&arena, &random, 0, 0.03, PROCESSES);

            count(&assumed, rule_judge(rule_new(5, 3), estimate_of_sides(before, after, DAY_NOISE)),
                  HISTORIES * CHECKS);
            count(&learnt, rule_judge(rule_new(5, 3), estimate_of_sides(before, after, noise)), HISTORIES * CHECKS);
        }
        mean_noise += noise / HISTORIES;
        arena_free(&arena);
    }
    print_message("3%% between days: %.1f%% false alarms, and %.1f%% with history\n", 100 * assumed.alarms,
                  100 * learnt.alarms);
    assert_close(mean_noise, 0.03, 0.002);
    assert_at_most(0.2, assumed.alarms);
    assert_at_most(learnt.alarms, 0.05);
}

/* Each node has a day of its own, on top of one that all share. */
static enum status judge_cluster(struct random *random, int nodes, double ratio_of_first)
{
    struct arena arena = {0};
    const struct series *like = make_series(&arena, draw(&arena, random, 0, 0, 1), 0);
    double shared = DAY_NOISE * random_normal(random) / 2;
    struct findings findings = {ARENA_NEW(&arena, struct finding, nodes), nodes};
    enum status status = STATUS_OK;

    for (int i = 0; i < nodes; i++) {
        struct series *sides = ARENA_NEW(&arena, struct series, 2);

        sides[0] = sides[1] = *like;
        sides[0].log_times = sides[0].log_means = draw(&arena, random, 0, DAY_NOISE, RULE_LEAST_PROCESSES);
        sides[1].log_times = sides[1].log_means =
            draw(&arena, random, shared + (i ? 0 : log(ratio_of_first)), DAY_NOISE, RULE_LEAST_PROCESSES);
        findings.items[i] =
            finding_prepare(&arena, sides, sides + 1, (struct day_noise){.deviation = DAY_NOISE}, GATE_STRICT);
    }

    findings = cluster_pool(&arena, findings, 5);
    for (struct finding *finding = findings.items; finding < findings.items + findings.count; finding++) {
        if (!finding->is_outlier)
            finding_judge(finding, rule_new(5, 1));
        status = status_worst(status, finding_status(finding));
    }
    arena_free(&arena);
    return status;
}

static void an_unchanged_cluster_passes_and_one_slow_node_does_not(void **state)
{
    enum { CLUSTERS = 2000, HURT_CLUSTERS = 100, NODES = 100 };
    struct random random = random_new(3, RANDOM_CHECK);
    int unchanged[STATUS_INCONCLUSIVE + 1] = {0};
    int hurt = 0;

    (void)state;
    for (int i = 0; i < CLUSTERS; i++)
        unchanged[judge_cluster(&random, NODES, 1)]++;
    for (int i = 0; i < HURT_CLUSTERS; i++)
        hurt += judge_cluster(&random, NODES, 1.2) == STATUS_OK;
    print_message("of %d unchanged clusters, %d show a regression and %d are inconclusive; of %d with a node 20%% "
                  "slower, %d pass\n",
                  CLUSTERS, unchanged[STATUS_REGRESSION], unchanged[STATUS_INCONCLUSIVE], HURT_CLUSTERS, hurt);
    assert_at_most(0.99 * CLUSTERS, unchanged[STATUS_OK]);
    assert_at_most(hurt, 0.05 * HURT_CLUSTERS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_agree_with_scipy),
        cmocka_unit_test(intervals_agree_with_scipy),
        cmocka_unit_test(false_alarms_are_under_one_percent),
        cmocka_unit_test(eight_percent_is_caught_nineteen_times_in_twenty),
        cmocka_unit_test(a_slowdown_at_the_threshold_seldom_passes_for_no_change),
        cmocka_unit_test(history_tames_a_machine_that_is_noisier_than_assumed),
        cmocka_unit_test(an_unchanged_cluster_passes_and_one_slow_node_does_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
