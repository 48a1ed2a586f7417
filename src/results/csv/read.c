/* Reads a CSV file, and refuses timings that make no sense. */
#include "results/csv/csv.h"

#include <stdlib.h>

#include "base/unicode.h"
#include "os/files.h"
#include "results/csv/parsed.h"

static const char *const REQUIRED_COLUMNS[RUN_FILE_COUNT] = {
    [RUN_LOSS] = "mode,step,loss",
    [RUN_CALLS] = "mode,layer,time_us",
    [RUN_LIBRARIES] = "mode,path",
    [RUN_TIMINGS] = "mode,train_s",
};

static const char *const SUMMARIES[] = {"total", "sum", "average", "mean", "median", NULL};

/* Wide enough for any training, and narrow enough for ratios of times to stay finite. */
static const double SHORTEST_S = 1e-9;
static const double LONGEST_S = 1e9;

static enum status refuse(const struct parsed_csv *csv, int row, int column, const char *problem)
{
    status_set_message("%s", problem);
    return csv_error_at(csv, row, column);
}

/* Before anything else is judged, since a newer format may have other rules. */
static enum status check_format(const struct parsed_csv *csv)
{
    int format = table_column(csv->table, COL(format)->name);

    for (int row = 0; row < csv->table->row_count; row++) {
        if (strtol(table_cell(csv->table, row, format), NULL, 10) > RESULTS_FORMAT)
            return refuse(csv, row, format, "is a newer format than this program reads; update lenet-bench");
    }
    return STATUS_OK;
}

static enum status check_timings(const struct parsed_csv *csv)
{
    const struct table *table = csv->table;
    int mode = table_column(table, COL(mode)->name);
    int status = table_column(table, COL(status)->name);
    int time = table_column(table, COL(train_s)->name);
    int accuracy = table_column(table, COL(test_accuracy)->name);

    if (!table->row_count)
        return FAIL(STATUS_BAD_INPUT, "%s: there are no rows under the header; add one such as cpu,12.5", csv->name);

    for (int row = 0; row < table->row_count; row++) {
        const char *outcome = table_cell(table, row, status);
        bool is_good = !*outcome || text_equal(outcome, "ok");
        double time_s = strtod(table_cell(table, row, time), NULL);
        double fraction = strtod(table_cell(table, row, accuracy), NULL);

        if (!*table_cell(table, row, mode))
            return refuse(csv, row, mode, "must name a mode, such as cpu, cuda or cudnn");
        if (text_choice(table_cell(table, row, mode), SUMMARIES) >= 0)
            return refuse(csv, row, mode, "sums up other rows, and is not a measurement; delete this row");
        if (!is_good && !text_equal(outcome, "wrong") && !text_equal(outcome, "failed"))
            return refuse(csv, row, status, "is not a status; choose from ok, wrong, failed");
        if (is_good && (time_s < SHORTEST_S || time_s > LONGEST_S))
            return refuse(csv, row, time, "must be seconds, from 1e-9 to 1e9, unless the status is wrong or failed");
        if (fraction < 0 || fraction > 1)
            return refuse(csv, row, accuracy, "is not a fraction from 0 to 1; write 0.98 or 98%");
    }
    return STATUS_OK;
}

enum status csv_parse(struct arena *arena, const char *name, const char *bytes, size_t length, enum run_file kind,
                      const struct table **table)
{
    struct parsed_csv csv = {.name = name, .table = table_new(arena, "")};
    bool is_ours = text_equal(path_name(name), run_file_names[kind]);
    char *text;

    if (length > CSV_MOST_BYTES)
        return FAIL(STATUS_BAD_INPUT, "%s is over the limit of %d MiB for such a file", name, CSV_MOST_BYTES >> 20);
    if (unicode_decode(arena, name, bytes, length, is_ours ? UNICODE_UTF8_FIRST : UNICODE_AS_STATED, &text) !=
        STATUS_OK)
        return FAIL(STATUS_BAD_INPUT, "%s; save it as CSV in UTF-8", status_message());

    TRY(csv_split(&csv, text, text_split(arena, REQUIRED_COLUMNS[kind], ",")));
    TRY(check_format(&csv));
    TRY(csv_normalise(&csv));
    if (kind == RUN_TIMINGS)
        TRY(check_timings(&csv));
    *table = csv.table;
    return STATUS_OK;
}

enum status csv_read(struct arena *arena, const char *path, enum run_file kind, const struct table **table)
{
    struct arena scratch = {0};
    struct text content;
    enum status status = file_read(&scratch, path, CSV_MOST_BYTES, &content);

    if (status == STATUS_OK)
        status = csv_parse(arena, path, content.bytes, content.length, kind, table);
    arena_free(&scratch);
    return status;
}
