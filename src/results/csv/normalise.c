/* Rewrites each cell in our own notation. One that can be read in two ways follows its neighbours, or is refused. */
#include "results/csv/normalise.h"

#include "base/unicode.h"
#include "results/columns.h"
#include "results/dates.h"
#include "results/durations.h"

/* Bits. People write 1234.5, 1,234.5, 1.234,5, 1 234,5 and 1.2E+03. */
enum decimal_mark { MARK_POINT = 1, MARK_COMMA = 2 };
enum { BOTH_MARKS = MARK_POINT | MARK_COMMA, BOTH_ORDERS = DAY_FIRST | MONTH_FIRST, GROUP_DIGITS = 3 };

static const double LARGEST_WHOLE = 1e18;

/* How other programs say that they have no number. */
static const char *const BLANKS[] = {"",    "-",    "–",   "—",    "na",   "n/a", "#n/a",
                                     "nan", "-nan", "inf", "-inf", "null", NULL};

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

/* The bytes of the mark between thousands that starts `text`, or 0. */
static size_t grouping_bytes(const char *text, char decimal)
{
    static const char narrow_space[] = "\u202f";
    static const char apostrophe[] = "\u2019";

    if (*text == '.' || *text == ',' || *text == ' ' || *text == '\'')
        return *text != decimal;
    if (*text == narrow_space[0] && (text_starts_with(text, narrow_space) || text_starts_with(text, apostrophe)))
        return strlen(narrow_space);
    return 0;
}

static bool reads_with(const char *text, char decimal)
{
    text += *text == '-' || *text == '+';

    size_t digits = count_digits(text);
    bool may_group = digits && digits <= GROUP_DIGITS && *text != '0';
    text += digits;
    for (size_t bytes; may_group && (bytes = grouping_bytes(text, decimal)); text += bytes + GROUP_DIGITS) {
        if (count_digits(text + bytes) != GROUP_DIGITS)
            return false;
    }

    if (*text == decimal) {
        size_t decimals = count_digits(++text);

        digits += decimals;
        text += decimals;
    }
    if (*text == 'e' || *text == 'E') {
        text += 1 + (text[1] == '-' || text[1] == '+');
        return digits && count_digits(text) && !text[count_digits(text)];
    }
    return digits && !*text;
}

/* The marks with which `text` reads as a number: both for 1,234 and for 12, and none for what is no number. */
static unsigned number_decimal_marks(const char *text)
{
    return (reads_with(text, '.') ? MARK_POINT : 0) | (reads_with(text, ',') ? MARK_COMMA : 0);
}

/* With a decimal point and no grouping. `mark` must be one of its marks. */
static const char *number_normalise(struct arena *arena, const char *text, enum decimal_mark mark)
{
    char *plain = text_copy(arena, text);
    char *end = plain;

    for (; *text; text++) {
        if (*text == (mark == MARK_POINT ? '.' : ','))
            *end++ = '.';
        else if (strchr("0123456789+-eE", *text))
            *end++ = *text;
    }
    *end = '\0';
    return plain;
}

struct column_state {
    enum column_type type;
    double unit_s;     /* of a length of time; or 0 */
    unsigned locale;   /* the decimal marks, or the orders of dates, in the cells that leave no doubt */
    const char *above; /* the last cell as it was, and as it is now: most cells repeat the one above */
    const char *normalised;
};

struct normaliser {
    struct parsed_csv *csv;
    struct arena *arena;
    struct column_state *columns;
    unsigned marks; /* the locales of all columns of numbers */
};

enum status csv_error_at(const struct parsed_csv *csv, int row, int column)
{
    const char *cell = table_cell(csv->table, row, column);

    return FAIL(STATUS_BAD_INPUT, "%s, line %d, column %d (%s): %s %s", csv->name, csv->places[row].line, column + 1,
                csv->table->columns.items[column],
                *cell ? text_format(csv->table->arena, "'%.60s'", cell) : "a cell with no value", status_message());
}

static unsigned date_orders(const char *cell)
{
    return (isnan(date_read(cell, DAY_FIRST)) ? 0 : DAY_FIRST) |
           (isnan(date_read(cell, MONTH_FIRST)) ? 0 : MONTH_FIRST);
}

/* As in 2026-01-31T23:59:59.999Z. */
static bool is_iso_time(const char *time)
{
    static const char shape[] = "0000-00-00T00:00:00.000Z";

    for (size_t i = 0; i < sizeof shape; i++) {
        if (shape[i] == '0' ? time[i] < '0' || time[i] > '9' : time[i] != shape[i])
            return false;
    }
    return true;
}

static unsigned sure_mark(const char *number)
{
    unsigned marks = number_decimal_marks(number);
    return marks == BOTH_MARKS ? 0 : marks;
}

static unsigned sure_mark_of_cell(struct arena *arena, const struct column_state *column, const char *cell)
{
    struct duration duration = column->unit_s > 0 ? duration_split(arena, cell) : (struct duration){0};

    return sure_mark(duration.count ? duration.items[duration.count - 1].number : cell);
}

static void detect_locales(struct normaliser *normaliser)
{
    const struct table *table = normaliser->csv->table;

    for (int row = 0; row < table->row_count; row++) {
        for (int i = 0; i < table->rows[row].count; i++) {
            struct column_state *column = &normaliser->columns[i];
            const char *cell = table->rows[row].items[i];

            if (column->type == COLUMN_REAL) {
                column->locale |= sure_mark_of_cell(normaliser->arena, column, cell);
                normaliser->marks |= column->locale;
            } else if (column->type == COLUMN_TIME && !is_iso_time(cell) && date_orders(cell) != BOTH_ORDERS) {
                column->locale |= date_orders(cell);
            }
        }
    }
}

/* For 1,234 or 1.234. Gives both marks if nothing decides between them. */
static unsigned resolve_mark(const struct normaliser *normaliser, int index, const char *cell)
{
    const struct column_state *column = &normaliser->columns[index];
    unsigned shown = strchr(cell, ',') ? MARK_COMMA : MARK_POINT;
    unsigned locale = column->locale ? column->locale : normaliser->marks;
    bool is_count =
        column->type == COLUMN_WHOLE || text_equal(normaliser->csv->table->columns.items[index], "images_per_s");

    if (!locale && (shown == MARK_POINT || normaliser->csv->separator == ';'))
        return shown;

    /* A time of 1.930 among decimal commas is more likely a slip than half an hour, and neither is safe to assume. */
    if (locale == shown || (locale != BOTH_MARKS && is_count))
        return locale ? locale : MARK_POINT;
    return BOTH_MARKS;
}

/* As in a row of units under the header. */
static bool is_unit(struct arena *arena, const char *cell)
{
    struct strings words = text_split(arena, cell, "()[]");
    return words.count == 1 && duration_split(arena, text_format(arena, "1 %s", words.items[0])).count;
}

static enum status read_number(const struct normaliser *normaliser, int index, const char **cell)
{
    unsigned marks = number_decimal_marks(*cell);

    if (marks == BOTH_MARKS)
        marks = strpbrk(*cell, ".,") ? resolve_mark(normaliser, index, *cell) : MARK_POINT;
    if (marks == BOTH_MARKS)
        return FAIL(STATUS_BAD_INPUT, "may have a decimal mark or a thousands separator; use one decimal mark "
                                      "throughout the file, and no thousands separator");
    if (!marks && normaliser->columns[index].unit_s > 0)
        return FAIL(STATUS_BAD_INPUT, "%s",
                    is_unit(normaliser->arena, *cell)
                        ? "is a unit with no figure; write it after each time in this column, and delete this row"
                        : "is not a time; write one figure with its unit, such as 75 s, 1m15s or 900 ms");
    if (!marks)
        return FAIL(STATUS_BAD_INPUT, "is not a number; convert it to a plain one such as 1500, or give this column "
                                      "another name if it means something else");

    /* What a spreadsheet with decimal commas makes of 1.570000. */
    if (marks == MARK_COMMA && !strchr(*cell, ',') && normaliser->marks != MARK_COMMA)
        return FAIL(STATUS_BAD_INPUT, "has several points; import the original again, with the point as decimal mark");
    *cell = number_normalise(normaliser->arena, *cell, (enum decimal_mark)marks);
    return STATUS_OK;
}

/* In the column's own unit. */
static enum status read_duration(const struct normaliser *normaliser, int index, struct duration duration,
                                 const char **cell)
{
    double total_s = 0;
    double value;

    FOR_EACH (part, duration) {
        TRY(read_number(normaliser, index, &part->number));
        total_s += text_to_real(part->number, &value) ? value * part->unit_s : INFINITY;
    }
    *cell = text_format(normaliser->arena, "%.15g", total_s / normaliser->columns[index].unit_s);
    return STATUS_OK;
}

/* Whether it has few digits, and nothing else but a point that cannot be taken for anything else. */
static bool is_plain(const struct normaliser *normaliser, enum column_type type, const char *cell)
{
    const char *end = cell + count_digits(cell);

    if (end == cell || end - cell > 15)
        return false;
    if (type == COLUMN_WHOLE)
        return !*end && (*cell != '0' || !cell[1]);

    end += *end == '.' && !(normaliser->marks & MARK_COMMA);
    return !end[count_digits(end)];
}

static enum status normalise_number(const struct normaliser *normaliser, int index, const char **cell)
{
    enum column_type type = normaliser->columns[index].type;
    const char *name = normaliser->csv->table->columns.items[index];
    double value;

    /* The rate is part of a workload's identity, so 0.010 must become 0.01. */
    if (is_plain(normaliser, type, *cell) && !text_equal(name, "lr"))
        return STATUS_OK;

    char *bare = text_trim(unicode_narrow(normaliser->arena, *cell));
    if (text_choice(bare, BLANKS) >= 0) {
        *cell = "";
        return STATUS_OK;
    }

    bool is_percent = text_ends_with(bare, "%") && text_equal(name, "test_accuracy");
    bare[strlen(bare) - is_percent] = '\0';

    const char *number = text_trim(bare);
    struct duration duration =
        normaliser->columns[index].unit_s > 0 ? duration_split(normaliser->arena, number) : (struct duration){0};
    TRY(duration.count ? read_duration(normaliser, index, duration, &number) : read_number(normaliser, index, &number));
    if (!text_to_real(number, &value) || (type == COLUMN_WHOLE && fabs(value) > LARGEST_WHOLE))
        return FAIL(STATUS_BAD_INPUT, "is too large");
    if (type == COLUMN_WHOLE && value != floor(value))
        return FAIL(STATUS_BAD_INPUT, "is not a whole number");
    *cell = text_format(normaliser->arena, type == COLUMN_WHOLE ? "%.0f" : "%.15g", is_percent ? value / 100 : value);
    return STATUS_OK;
}

/* A run's name starts with its day, as 20260131. */
static bool is_day_of_run(const struct normaliser *normaliser, int row, double seconds)
{
    const char *utc = date_write(normaliser->arena, seconds);

    return text_starts_with(cell_get(normaliser->csv->table, row, COL(run)),
                            text_format(normaliser->arena, "%.4s%.2s%.2s", utc, utc + 5, utc + 8));
}

static enum status normalise_time(const struct normaliser *normaliser, int row, int index, const char **cell)
{
    const char *time =
        number_decimal_marks(*cell) == MARK_COMMA ? number_normalise(normaliser->arena, *cell, MARK_COMMA) : *cell;
    unsigned locale = normaliser->columns[index].locale;
    double day_first_s = date_read(time, DAY_FIRST);
    double month_first_s = is_iso_time(time) ? day_first_s : date_read(time, MONTH_FIRST);
    double seconds = isnan(day_first_s) ? month_first_s : day_first_s;

    if (isnan(seconds))
        return FAIL(STATUS_BAD_INPUT, "is not a date; write it as 2026-01-31 or 2026-01-31 23:59:59");

    if (!isnan(month_first_s) && seconds != month_first_s) {
        if (locale == MONTH_FIRST || is_day_of_run(normaliser, row, month_first_s))
            seconds = month_first_s;
        else if (locale != DAY_FIRST && !is_day_of_run(normaliser, row, day_first_s))
            return FAIL(STATUS_BAD_INPUT, "may have the day or the month first; write it as 2026-01-31");
    }
    *cell = date_write(normaliser->arena, seconds);
    return STATUS_OK;
}

/* A spreadsheet takes 9.1 for a number and 9.10.2 for a day in 2002. Only the first can be undone. */
static enum status normalise_version(const struct normaliser *normaliser, const char **cell)
{
    bool has_year = strstr(*cell, ".20") && strlen(strrchr(*cell, '.')) == strlen(".2002");

    if ((has_year || strpbrk(*cell, "/-")) && date_orders(*cell))
        return FAIL(STATUS_BAD_INPUT, "is a date, not a version; import the original again, with this column as text");
    if (text_choice(*cell, BLANKS) >= 0)
        *cell = "";
    if (strchr(*cell, ',') && number_decimal_marks(*cell) & MARK_COMMA)
        *cell = number_normalise(normaliser->arena, *cell, MARK_COMMA);
    return STATUS_OK;
}

static enum status normalise_cell(const struct normaliser *normaliser, int row, int index, const char **cell)
{
    switch (normaliser->columns[index].type) {
    case COLUMN_WHOLE:
    case COLUMN_REAL:
        return normalise_number(normaliser, index, cell);
    case COLUMN_TIME:
        return normalise_time(normaliser, row, index, cell);
    case COLUMN_VERSION:
        return normalise_version(normaliser, cell);
    case COLUMN_WORD:
        *cell = column_normalise_word(*cell);
        break;
    case COLUMN_TEXT:
        break;
    }
    return STATUS_OK;
}

/* In timings, a name that only our other files have is the user's, for whatever they like. */
static struct column_state start_column(const struct parsed_csv *csv, const char *name)
{
    const struct column *known = column_find(name);
    struct column_state column = {column_type_of(name), .above = ""};

    if (csv->is_timings && known && !(known->roles & IN_TIMINGS) && known->type != COLUMN_VERSION)
        column.type = COLUMN_TEXT;
    if (csv->is_timings && column_version_called(name))
        column.type = COLUMN_VERSION;
    if (column.type == COLUMN_REAL && !text_ends_with(name, "_per_s"))
        column.unit_s = text_ends_with(name, "_s") ? 1 : text_ends_with(name, "_us") ? 1e-6 : 0;
    return column;
}

enum status csv_normalise(struct parsed_csv *csv)
{
    struct table *table = csv->table;
    bool is_typed = csv->is_timings && table_column(table, COL(format)->name) < 0; /* ours hold paths, byte for byte */
    struct normaliser normaliser = {csv, table->arena,
                                    ARENA_NEW(table->arena, struct column_state, table->columns.count), 0};

    for (int i = 0; i < table->columns.count; i++)
        normaliser.columns[i] = start_column(csv, table->columns.items[i]);
    detect_locales(&normaliser);

    for (int row = 0; row < table->row_count; row++) {
        for (int i = 0; i < table->rows[row].count; i++) {
            struct column_state *column = &normaliser.columns[i];
            const char **cell = &table->rows[row].items[i];

            *cell = is_typed ? unicode_compose(table->arena, *cell) : *cell;
            if (column->type == COLUMN_TEXT || !**cell)
                continue;
            if (!text_equal(*cell, column->above)) {
                column->above = column->normalised = *cell;
                if (normalise_cell(&normaliser, row, i, &column->normalised) != STATUS_OK)
                    return csv_error_at(csv, row, i);
            }
            *cell = column->normalised;
        }
    }
    return STATUS_OK;
}
