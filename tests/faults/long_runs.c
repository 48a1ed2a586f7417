/* Saving a run of many processes, or of more rows than a file may have. */
#include <stdlib.h>
#include <string.h>

#include "os/files.h"
#include "results/csv/csv.h"
#include "support.h"

enum { STEPS = 500, PROCESSES = 60 };

static const char *path_of(const struct run *run, enum run_file file)
{
    return path_join(&scratch, run->folder, run_file_names[file]);
}

static int rows_read_back(const struct run *run, enum run_file file)
{
    const struct table *table;

    assert_ok(csv_read(&scratch, path_of(run, file), file, &table));
    return table->row_count;
}

static void add_process(struct run *run)
{
    static const float losses[STEPS];
    struct table *process = table_new(&scratch, "mode");

    TABLE_ADD(process, "cpu");
    run_add_timing(run);
    table_merge_row(run->files[RUN_TIMINGS], process, 0);
    cell_set(run->files[RUN_TIMINGS], COL(train_s), "1");
    run_add_curve(run, (struct run_curve){process, losses, STEPS, .stride = 1, .epoch_steps = STEPS});
}

static struct run begin(void)
{
    struct run run;

    assert_ok(run_folder_begin(&scratch, support_folder(), "", &run));
    return run;
}

static double bytes_written(void)
{
    const char *line = strstr(file_peek(&scratch, "/proc/self/io"), "wchar:");

    return line ? strtod(line + strlen("wchar:"), NULL) : 0;
}

static void each_byte_is_written_twice_at_most(void **state)
{
    struct run run = begin();
    double before = bytes_written();
    double size = 0;

    (void)state;
    if (before == 0 || ON_WINDOWS) /* Wine's own writes would count */
        skip();
    for (int i = 0; i < PROCESSES; i++) {
        add_process(&run);
        assert_ok(run_folder_save(&run));
    }
    for (int file = 0; file < RUN_FILE_COUNT; file++)
        size += (double)file_size(path_of(&run, file));

    /* libuv may add a few bytes of its own. Writing each file anew would make it thirty times. */
    assert_at_most(bytes_written() - before, 2.1 * size);
    assert_int_equal(rows_read_back(&run, RUN_LOSS), PROCESSES * STEPS);
    assert_int_equal(rows_read_back(&run, RUN_TIMINGS), PROCESSES);
}

static void a_file_that_was_removed_or_cut_is_made_whole(void **state)
{
    struct run run = begin();

    (void)state;
    for (int count = 1; count <= 4; count++) {
        add_process(&run);
        assert_ok(run_folder_save(&run));
        assert_int_equal(rows_read_back(&run, RUN_LOSS), count * STEPS);
        assert_int_equal(rows_read_back(&run, RUN_TIMINGS), count);
        file_remove(path_of(&run, RUN_LOSS));
        support_write(run.folder, run_file_names[RUN_TIMINGS], "cut");
    }
}

static void a_file_stops_at_the_size_that_can_be_read(void **state)
{
    struct run run = begin();
    struct table *libraries = run.files[RUN_LIBRARIES];

    (void)state;
    add_process(&run);
    TABLE_ADD(libraries, "cpu", "", "", "", "", "a", "1");
    while (libraries->row_count <= CSV_MOST_ROWS) {
        int row = table_add_row(libraries);

        libraries->rows[row] = libraries->rows[0];
    }

    assert_fails(run_folder_save(&run), STATUS_FAILED, "libraries.csv is full");
    assert_true(run.is_full && run.exists && !run.saved);
    assert_int_equal(rows_read_back(&run, RUN_LIBRARIES), CSV_MOST_ROWS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_byte_is_written_twice_at_most),
        cmocka_unit_test(a_file_that_was_removed_or_cut_is_made_whole),
        cmocka_unit_test(a_file_stops_at_the_size_that_can_be_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
