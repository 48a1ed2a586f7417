/* Rows of text under named columns: what workers report, what CSV files hold, and what reports print. */
#pragma once

#include "base/text.h"

struct table {
    struct arena *arena;
    struct strings columns;
    struct strings *rows; /* a row may be shorter than `columns`; the missing cells are empty */
    int row_count;
};

/* `columns` names the first columns, separated by commas. */
struct table *table_new(struct arena *arena, const char *columns);

/* The column's index, or -1. */
int table_column(const struct table *table, const char *name);

/* Both give "" for a cell that is not there. */
const char *table_cell(const struct table *table, int row, int column);
const char *table_get(const struct table *table, int row, const char *column);

/* NaN unless the cell holds a number. */
double table_number(const struct table *table, int row, const char *column);

/* Returns the new row's index. */
int table_add_row(struct table *table);

/* Adds a row with these first cells, in the order of the columns. They are not copied. */
#define TABLE_ADD(table, ...) table_add_cells(table, (const char *[]){__VA_ARGS__, NULL})
void table_add_cells(struct table *table, const char *const *cells);

/* Copies the value in, and adds the column if it is new. */
void table_put(struct table *table, int row, const char *column, const char *value);

/* Formats a cell of the last row. */
#define TABLE_SET(table, column, ...) \
    table_put(table, (table)->row_count - 1, column, text_format((table)->arena, __VA_ARGS__))

/* Copies the non-empty cells of another table's row into the last row. */
void table_merge_row(struct table *table, const struct table *source, int source_row);
