/* Adds the columns that timings from elsewhere only imply, so that rows which differ are never taken for the same. */
#include <stdlib.h>

#include "base/string_set.h"
#include "results/columns.h"
#include "results/csv/normalise.h"

static const char *unused_name(const struct table *table, const char *name)
{
    while (table_column(table, name) >= 0)
        name = text_format(table->arena, "%s_", name);
    return name;
}

/* `cells` has one for each row. Returns the name that the column got. */
static const char *add_column(struct table *table, const char *name, const char *const *cells)
{
    name = unused_name(table, name);
    strings_add(table->arena, &table->columns, name);

    for (int row = 0; row < table->row_count; row++) {
        int count = table->columns.count;
        const char **longer = ARENA_NEW(table->arena, const char *, count);

        for (int i = 0; i < count; i++)
            longer[i] = i < count - 1 ? table_cell(table, row, i) : cells[row];
        table->rows[row] = (struct strings){longer, count};
    }
    return name;
}

/* Whether it is empty, or only numbers the rows as pandas and R do, perhaps afresh in each joined file. */
static bool says_nothing(const struct table *table, int column)
{
    long long above = 0;
    long long number;

    for (int row = 0; row < table->row_count; row++) {
        const char *cell = table_cell(table, row, column);

        if (!*cell)
            continue;
        if (column > 0 || !text_to_integer(cell, &number) || number < 0 || (number > 1 && number != above + 1))
            return false;
        above = number;
    }
    return true;
}

static void name_nameless_columns(struct table *table)
{
    for (int i = 0; i < table->columns.count; i++) {
        if (!*table->columns.items[i] && !says_nothing(table, i))
            table->columns.items[i] = unused_name(table, text_format(table->arena, "column_%d", i + 1));
    }
}

/* A column called CUDA may as well say yes or no, 1 or 0. */
static void state_versions(struct table *table, int column)
{
    const struct column *version = column_version_called(table->columns.items[column]);

    if (!version || table_column(table, version->name) >= 0)
        return;

    const char **cells = ARENA_NEW(table->arena, const char *, table->row_count);
    for (int row = 0; row < table->row_count; row++) {
        const char *cell = table_cell(table, row, column);
        const char *digits = cell + (*cell == 'v' || *cell == 'V');
        bool is_version = !digits[strspn(digits, "0123456789.")] && (strchr(digits, '.') || strtod(digits, NULL) > 1);

        cells[row] = is_version ? digits : "";
    }
    add_column(table, version->name, cells);
}

/* All that a row says but for what was measured. */
static const char *key_of(struct text *key, const struct table *table, int row, const bool *is_measured)
{
    key->length = 0;
    for (int i = 0; i < table->columns.count; i++) {
        const char *cell = is_measured[i] ? "" : table_cell(table, row, i);

        text_add_bytes(key, cell, strlen(cell));
        text_add_bytes(key, "\x1f", 1);
    }
    return key->bytes;
}

static bool *find_measured(struct arena *arena, const struct table *table)
{
    struct columns named = COLUMNS(COL(mode), COL(stack), COL(label), COL(run), COL(repeat), COL(epoch));
    struct columns telling =
        columns_join(arena, columns_with(arena, named, ROLE_IDENTITY), columns_of_user(arena, table));
    bool *is_measured = ARENA_NEW(arena, bool, table->columns.count);

    memset(is_measured, true, (size_t)table->columns.count);
    FOR_EACH (column, telling) {
        if (table_column(table, (*column)->name) >= 0)
            is_measured[table_column(table, (*column)->name)] = false;
    }
    return is_measured;
}

/*
 * A repeat that comes again is from another file, and so are the rows from there on, or from the header above it. In
 * Markdown, so is any row that an earlier table has too, since what tells them apart is in the prose between them.
 */
static void part_joined_files(struct parsed_csv *csv)
{
    struct table *table = csv->table;
    int repeat = table_column(table, COL(repeat)->name);

    if ((repeat < 0 && !csv->is_markdown) || (*cell_get(table, 0, COL(format)) && *cell_get(table, 0, COL(run))))
        return;

    SCOPED_ARENA(arena);
    const bool *is_measured = find_measured(&arena, table);
    const char **parts = ARENA_NEW(&arena, const char *, table->row_count);
    struct text key = text_new(&arena);
    MAP_OF(int) latest = {0}; /* by key: the row after the last that had it */
    int part_count = 1;
    int part_start = 0;
    int first_clash = 0;
    int first_unnumbered_epoch = 0;

    for (int row = 0; row < table->row_count; row++) {
        int *after_twin = MAP_ITEM(&arena, latest, key_of(&key, table, row, is_measured));
        int twin = *after_twin - 1;
        bool has_header_between = twin < csv->places[row].section;
        bool is_numbered = *table_cell(table, row, repeat);

        *after_twin = row + 1;
        parts[row] = row ? parts[row - 1] : "1";
        if (twin < part_start || !(is_numbered || (csv->is_markdown && has_header_between)))
            continue;
        if (twin == row - 1 && !has_header_between && !*cell_get(table, row, COL(epoch))) {
            first_unnumbered_epoch = first_unnumbered_epoch ? first_unnumbered_epoch : row;
            continue;
        }

        const char *part = text_format(table->arena, "%d", ++part_count);
        first_clash = first_clash ? first_clash : row;
        part_start = has_header_between ? csv->places[row].section : row;
        for (int i = part_start; i <= row; i++)
            parts[i] = part;
    }

    if (first_unnumbered_epoch)
        note("%s, line %d has the repeat of the line above, so such lines are read as epochs of one process. If they "
             "are, add a column epoch; if not, a column label that tells them apart.",
             csv->name, csv->places[first_unnumbered_epoch].line);
    if (first_clash)
        note("%s, line %d measures again what an earlier line does, as when files are joined. The column %s keeps the "
             "%d parts apart. To name them, add a column label; to pool them, a column run.",
             csv->name, csv->places[first_clash].line, add_column(table, "part", parts), part_count);
}

void csv_add_implied_columns(struct parsed_csv *csv)
{
    name_nameless_columns(csv->table);
    for (int i = csv->table->columns.count - 1; i >= 0; i--)
        state_versions(csv->table, i);
    part_joined_files(csv);
}
