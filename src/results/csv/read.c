/* Finds the header and the separator, cuts the text below into cells, and refuses timings that make no sense. */
#include "results/csv/csv.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/unicode.h"
#include "os/files.h"
#include "results/csv/markdown.h"
#include "results/csv/normalise.h"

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

/* Whoever renames a column of milliseconds on our advice must not get seconds. */
#define TIMES_ADVICE "train_s is the time of one epoch, in seconds unless each cell has a unit, as in 900 ms"

static const char SEPARATORS[] = ",;\t|";
static const char CODE_FENCE[] = "```";

struct scanner {
    char *at;
    char separator;
    int line;
    bool line_was_ended; /* the last record did not run into the end of the text */
    int count;           /* of the last record's cells */
    int filled;          /* the same without the empty ones at its end */
    char *cells[CSV_MOST_COLUMNS];
};

static bool is_padding(const struct scanner *scanner, char character)
{
    return (character == ' ' || character == '\t') && character != scanner->separator;
}

static bool ends_cell(const struct scanner *scanner, char character)
{
    return character == scanner->separator || character == '\n' || !character;
}

/* Moves the content to where its opening quote was. */
static enum status scan_quoted(struct scanner *scanner, char **end)
{
    char *from = scanner->at + 1;
    int line = scanner->line;

    for (*end = scanner->at; *from != '"' || *++from == '"'; from++) {
        if (!*from)
            return FAIL(STATUS_BAD_INPUT, "line %d, column %d: this quote is never closed; is the file cut short?",
                        line, scanner->count + 1);
        scanner->line += *from == '\n';
        *(*end)++ = *from;
    }
    while (is_padding(scanner, *from))
        from++;
    if (!ends_cell(scanner, *from))
        return FAIL(STATUS_BAD_INPUT, "line %d, column %d: text follows the closing quote; write a quote as \"\"", line,
                    scanner->count + 1);
    scanner->at = from;
    return STATUS_OK;
}

static void scan_bare(struct scanner *scanner, char **end)
{
    char *start = scanner->at;
    char *stop = start;

    while (!ends_cell(scanner, *stop))
        stop++;
    scanner->at = stop;
    while (stop > start && is_padding(scanner, stop[-1]))
        stop--;
    *end = stop;
}

static enum status scan_record(struct scanner *scanner)
{
    char ending;

    scanner->count = scanner->filled = 0;
    do {
        while (is_padding(scanner, *scanner->at))
            scanner->at++;

        char *cell = scanner->at;
        char *end;
        if (scanner->count == CSV_MOST_COLUMNS)
            return FAIL(STATUS_BAD_INPUT, "line %d is over the limit of %d columns", scanner->line, CSV_MOST_COLUMNS);
        if (*cell == '"')
            TRY(scan_quoted(scanner, &end));
        else
            scan_bare(scanner, &end);

        ending = *scanner->at;
        scanner->at += ending != '\0';
        *end = '\0';
        scanner->cells[scanner->count++] = cell + (cell[0] == '\'' && csv_is_guarded(cell[1]));
        if (*cell)
            scanner->filled = scanner->count;
    } while (ending == scanner->separator);

    scanner->line++;
    scanner->line_was_ended = ending == '\n';
    return STATUS_OK;
}

/* "Test Accuracy" is test_accuracy. */
static struct strings name_columns(struct arena *arena, const struct scanner *scanner)
{
    struct strings names = {0};

    for (int i = 0; i < scanner->filled; i++) {
        char *name = text_copy(arena, scanner->cells[i]);

        name = scanner->separator == '|' ? markdown_strip(name) : text_trim(name);
        for (char *c = name; *c; c++)
            *c = (char)(*c == ' ' || *c == '-' ? '_' : tolower((unsigned char)*c));
        strings_add(arena, &names, name);
    }
    return names;
}

static int count_present(struct strings names, struct strings required)
{
    int count = 0;

    for (int i = 0; i < required.count; i++)
        count += strings_contain(names, required.items[i]);
    return count;
}

/* Each line is tried alone, so that a stray quote in a title swallows nothing. */
static int rate_header(const char *line, size_t length, char separator, struct strings required)
{
    struct arena arena = {0};
    struct scanner trial = {.at = memcpy(ARENA_NEW(&arena, char, length + 1), line, length), .separator = separator};

    (void)scan_record(&trial);
    int present = count_present(name_columns(&arena, &trial), required);
    arena_free(&arena);
    return present;
}

/* Leaves the scanner before the line that has most of the required columns. */
static bool find_header(struct scanner *scanner, char *text, struct strings required)
{
    int most = 0;

    for (int line = 1; *text && line <= CSV_MOST_TITLE_LINES + 1; line++) {
        size_t length = strcspn(text, "\n");

        for (const char *separator = SEPARATORS; *separator && most < required.count; separator++) {
            int present = rate_header(text, length, *separator, required);

            if (present > most) {
                most = present;
                scanner->at = text;
                scanner->separator = *separator;
                scanner->line = line;
            }
        }
        text += length + (text[length] == '\n');
    }
    return most > 0;
}

static enum status read_header(const struct parsed_csv *csv, struct scanner *scanner, struct strings required)
{
    struct table *table = csv->table;
    int line = scanner->line;

    TRY(scan_record(scanner));
    table->columns = name_columns(table->arena, scanner);

    for (int i = 0; i < required.count; i++) {
        if (table_column(table, required.items[i]) < 0)
            return FAIL(STATUS_BAD_INPUT, "line %d: the header has no column %s; it needs %s%s", line,
                        required.items[i], strings_join(table->arena, required, ", "),
                        csv->is_timings ? ". " TIMES_ADVICE : "");
    }
    for (int i = 0; i < table->columns.count; i++) {
        const char *name = table->columns.items[i];

        if (*name && table_column(table, name) < i)
            return FAIL(STATUS_BAD_INPUT, "line %d, column %d: column %d is called %s too; rename or delete one", line,
                        i + 1, table_column(table, name) + 1, name);
    }
    return STATUS_OK;
}

/* Files that were joined end to end have a header each. */
static bool is_header(struct arena *arena, const struct scanner *scanner, struct strings required)
{
    for (int i = 0; i < scanner->filled; i++) {
        if (tolower((unsigned char)*scanner->cells[i]) == *required.items[0] &&
            text_equal_ignoring_case(scanner->cells[i], required.items[0]))
            return count_present(name_columns(arena, scanner), required) == required.count;
    }
    return false;
}

static enum status start_section(struct parsed_csv *csv, const struct scanner *scanner, int line)
{
    struct arena *arena = csv->table->arena;

    csv->section = csv->table->row_count;
    if (text_equal(strings_join(arena, name_columns(arena, scanner), "\n"),
                   strings_join(arena, csv->table->columns, "\n")))
        return STATUS_OK;
    return FAIL(STATUS_BAD_INPUT,
                "line %d is a second header, with other columns; give each table as a file of its own", line);
}

static enum status read_row(struct parsed_csv *csv, struct scanner *scanner, struct strings required)
{
    struct table *table = csv->table;
    int line = scanner->line;

    TRY(scan_record(scanner));
    if (!scanner->filled || (scanner->count == 1 && text_starts_with(scanner->cells[0], CODE_FENCE)))
        return STATUS_OK;
    if (is_header(table->arena, scanner, required))
        return start_section(csv, scanner, line);

    if (scanner->filled > table->columns.count)
        return FAIL(STATUS_BAD_INPUT,
                    "line %d, column %d: '%.60s' is beyond the header's %d columns; name its column, or put quotes "
                    "around a cell that holds the separator",
                    line, scanner->filled, scanner->cells[scanner->filled - 1], table->columns.count);

    /* People leave out a row's last cells, and the file's last line end. This program does neither. */
    if (scanner->count < table->columns.count && !scanner->line_was_ended &&
        table_column(table, COL(format)->name) >= 0)
        return FAIL(STATUS_BAD_INPUT, "line %d, column %d: the file ends in mid-row; copy it again, or delete the row",
                    line, scanner->count);
    if (table->row_count == CSV_MOST_ROWS)
        return FAIL(STATUS_BAD_INPUT, "line %d is over the limit of %d rows; split the file", line, CSV_MOST_ROWS);
    csv->cell_count += scanner->filled;
    if (csv->cell_count > CSV_MOST_CELLS)
        return FAIL(STATUS_BAD_INPUT, "line %d is over the limit of %d cells; split the file", line, CSV_MOST_CELLS);

    const char **cells = ARENA_NEW(table->arena, const char *, scanner->filled);
    memcpy(cells, scanner->cells, (size_t)scanner->filled * sizeof *cells);

    int row = table_add_row(table);
    table->rows[row] = (struct strings){cells, scanner->filled};
    *ARENA_PUSH(table->arena, csv->places, row) = (struct row_place){line, csv->section};
    return STATUS_OK;
}

/* Cuts `text` up in place. The header is the first line with all of `required`. */
static enum status csv_split(struct parsed_csv *csv, char *text, struct strings required)
{
    struct scanner scanner = {0};

    if (!find_header(&scanner, text, required))
        return FAIL(STATUS_BAD_INPUT, "%s: %s; it needs a line such as %s%s", csv->name,
                    *text_trim(text) ? "no header was found" : "the file is empty",
                    strings_join(csv->table->arena, required, ","), csv->is_timings ? ". " TIMES_ADVICE : "");
    csv->separator = scanner.separator;
    csv->is_markdown = scanner.separator == '|' && markdown_is_header(scanner.at);
    if (csv->is_markdown)
        scanner.at = markdown_to_csv(csv->table->arena, scanner.at, required.items[0], csv->name, scanner.line);

    enum status status = read_header(csv, &scanner, required);
    while (status == STATUS_OK && *scanner.at)
        status = read_row(csv, &scanner, required);
    return status == STATUS_OK ? status : FAIL(status, "%s, %s", csv->name, status_message());
}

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
        return FAIL(STATUS_BAD_INPUT, "%s: there are no rows under the header; add one for each measurement",
                    csv->name);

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
    struct parsed_csv csv = {.name = name, .is_timings = kind == RUN_TIMINGS, .table = table_new(arena, "")};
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
    if (csv.is_timings) {
        TRY(check_timings(&csv));
        csv_add_implied_columns(&csv);
    }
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
