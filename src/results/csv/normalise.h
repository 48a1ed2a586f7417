/* A CSV file on its way to a table: first cut into cells, then normalised to what we would have written. */
#pragma once

#include "base/table.h"

struct parsed_csv {
    const char *name;
    char separator;
    struct table *table; /* its rows have no room to grow */
    int *lines;          /* by row: where it starts in the file */
    int cell_count;
};

enum status csv_normalise(struct parsed_csv *csv);

/* Puts the place and the value of a cell before the status message. */
enum status csv_error_at(const struct parsed_csv *csv, int row, int column);
