/* Reads a CSV file, and refuses timings that make no sense. */
#include "results/csv/csv.h"

#include <stdlib.h>

#include "base/unicode.h"
#include "os/files.h"
#include "results/csv/sheet.h"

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

static enum status refuse(const struct sheet *sheet, int row, int column, const char *complaint)
{
    status_set_message("%s", complaint);
    return sheet_blame(sheet, row, column);
}

/* Before anything else is judged, since a newer format may have other rules. */
static enum status check_format(const struct sheet *sheet)
{
    int format = table_column(sheet->table, "format");

    for (int row = 0; row < sheet->table->row_count; row++) {
        if (strtol(table_cell(sheet->table, row, format), NULL, 10) > RESULTS_FORMAT)
            return refuse(sheet, row, format, "is a newer format than this program reads; update lenet-bench");
    }
    return STATUS_OK;
}

static enum status check_timings(const struct sheet *sheet)
{
    const struct table *table = sheet->table;
    int mode = table_column(table, "mode");
    int status = table_column(table, "status");
    int time = table_column(table, "train_s");
    int accuracy = table_column(table, "test_accuracy");

    if (!table->row_count)
        return FAIL(STATUS_BAD_INPUT, "%s: there are no rows under the header; add one such as cpu,12.5", sheet->name);

    for (int row = 0; row < table->row_count; row++) {
        const char *health = table_cell(table, row, status);
        bool is_good = !*health || text_equal(health, "ok");
        double time_s = strtod(table_cell(table, row, time), NULL);
        double fraction = strtod(table_cell(table, row, accuracy), NULL);

        if (!*table_cell(table, row, mode))
            return refuse(sheet, row, mode, "must name a mode, such as cpu, cuda or cudnn");
        if (text_choice(table_cell(table, row, mode), SUMMARIES) >= 0)
            return refuse(sheet, row, mode, "sums up other rows, and is no measurement; delete this row");
        if (!is_good && !text_equal(health, "wrong") && !text_equal(health, "failed"))
            return refuse(sheet, row, status, "is not a status; choose from ok, wrong, failed");
        if (is_good && (time_s < SHORTEST_S || time_s > LONGEST_S))
            return refuse(sheet, row, time, "must be seconds, from 1e-9 to 1e9, unless the status is wrong or failed");
        if (fraction < 0 || fraction > 1)
            return refuse(sheet, row, accuracy, "is not a fraction from 0 to 1; write 0.98 or 98%");
    }
    return STATUS_OK;
}

enum status csv_parse(struct arena *arena, const char *name, const char *bytes, size_t length, enum run_file kind,
                      const struct table **table)
{
    struct sheet sheet = {.name = name, .table = table_new(arena, "")};
    char *text;

    if (length > CSV_MOST_BYTES)
        return FAIL(STATUS_BAD_INPUT, "%s is over the limit of %d MiB for such a file", name, CSV_MOST_BYTES >> 20);
    if (unicode_decode(arena, bytes, length, &text) != STATUS_OK)
        return FAIL(STATUS_BAD_INPUT, "%s: %s; save it as CSV", name, status_message());

    TRY(sheet_split(&sheet, text, text_split(arena, REQUIRED_COLUMNS[kind], ",")));
    TRY(check_format(&sheet));
    TRY(sheet_respell(&sheet));
    if (kind == RUN_TIMINGS)
        TRY(check_timings(&sheet));
    *table = sheet.table;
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
