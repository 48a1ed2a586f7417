#include "base/table.h"

struct table *table_new(struct arena *arena, const char *columns)
{
    struct table *table = ARENA_NEW(arena, struct table, 1);

    table->arena = arena;
    table->columns = text_split(arena, columns, ",");
    return table;
}

int table_column(const struct table *table, const char *name)
{
    for (int column = 0; column < table->columns.count; column++) {
        if (table->columns.items[column][0] == name[0] && text_equal(table->columns.items[column], name))
            return column;
    }
    return -1;
}

const char *table_cell(const struct table *table, int row, int column)
{
    const struct strings *cells = &table->rows[row];
    return column >= 0 && column < cells->count ? cells->items[column] : "";
}

const char *table_get(const struct table *table, int row, const char *column)
{
    return table_cell(table, row, table_column(table, column));
}

double table_number(const struct table *table, int row, const char *column)
{
    double value;
    return text_to_real(table_get(table, row, column), &value) ? value : NAN;
}

int table_add_row(struct table *table)
{
    *ARENA_PUSH(table->arena, table->rows, table->row_count) = (struct strings){0};
    return table->row_count - 1;
}

void table_add_cells(struct table *table, const char *const *cells)
{
    for (int row = table_add_row(table); *cells; cells++)
        strings_add(table->arena, &table->rows[row], *cells);
}

void table_put(struct table *table, int row, const char *column, const char *value)
{
    struct strings *cells = &table->rows[row];
    int index = table_column(table, column);

    if (index < 0) {
        index = table->columns.count;
        strings_add(table->arena, &table->columns, text_copy(table->arena, column));
    }
    while (cells->count <= index)
        strings_add(table->arena, cells, "");
    cells->items[index] = text_copy(table->arena, value);
}

void table_merge_row(struct table *table, const struct table *source, int source_row)
{
    for (int column = 0; column < source->columns.count; column++) {
        const char *value = table_cell(source, source_row, column);

        if (*value)
            table_put(table, table->row_count - 1, source->columns.items[column], value);
    }
}
