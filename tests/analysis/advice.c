/* What a labelled run says of itself as a baseline, on made-up times. */
#include "support.h"

#include "report/views.h"

/* The times lie `scatter` above and below their mean, in turn. */
static const char *advise(int processes, double scatter, const char *throttle)
{
    struct table *timings = table_new(&scratch, "");
    struct saved_run run = {.name = "run", .timings = timings};
    struct document document = {.arena = &scratch};

    for (int i = 0; i < processes; i++) {
        table_add_row(timings);
        CELL_SET(timings, mode, "cuda");
        CELL_SET(timings, train_s, "%f", i % 2 ? 1 + scatter : 1 - scatter);
        cell_set(timings, COL(throttle), throttle);
    }

    struct selection side = selection_of_runs(&scratch, "my base", (struct saved_runs){&run, 1});
    summary_add_advice(&document, &side,
                       (struct comparison_options){5, false, &(struct store){.folder = support_folder()}}, "./bench");
    return document_render(&document, FORMAT_TABLE);
}

static void a_calm_run_will_do(void **state)
{
    (void)state;
    assert_contains(advise(10, 0.015, "power-cap"), "5.0%  1.0%, assumed  yes");
    assert_contains(advise(10, 0.015, "none"), ON_WINDOWS ? "check \"my base\"" : "./bench check 'my base'");
}

static void a_noisy_run_is_told_what_it_could_show_and_what_it_takes(void **state)
{
    (void)state;
    assert_contains(advise(6, 0.04, "none"), "6.5%");
    assert_contains(advise(6, 0.04, "none"), "use --repeat 30");
    assert_contains(advise(6, 0.3, "none"), "stop other work on the machine");
}

static void a_throttled_run_will_not_do(void **state)
{
    (void)state;
    assert_contains(advise(10, 0.001, "thermal"), "no: it was disturbed by a thermal slowdown");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_calm_run_will_do),
        cmocka_unit_test(a_noisy_run_is_told_what_it_could_show_and_what_it_takes),
        cmocka_unit_test(a_throttled_run_will_not_do),
    };

    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
