/* A CSV file on its way to a table: first cut into cells, then normalised to what we would have written. */
#pragma once

#include "base/table.h"

struct row_place {
    int line;    /* on which it starts */
    int section; /* the first row under the same header */
};

struct parsed_csv {
    const char *name;
    char separator;
    bool is_timings;
    bool is_markdown;
    struct table *table;      /* its rows have no room to grow */
    struct row_place *places; /* by row */
    int section;              /* of the rows to come */
    int cell_count;
};

enum status csv_normalise(struct parsed_csv *csv);

/* typed.c: for timings, once they are normalised and checked. */
void csv_add_implied_columns(struct parsed_csv *csv);

/* Puts the place and the value of a cell before the status message. */
enum status csv_error_at(const struct parsed_csv *csv, int row, int column);
