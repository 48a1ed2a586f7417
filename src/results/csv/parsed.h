/* A CSV file on its way to a table: first cut into cells, then normalised to what we would have written it. */
#pragma once

#include "base/table.h"

struct parsed_csv {
    const char *name;
    char separator;
    struct table *table; /* its rows have no room to grow */
    int *lines;          /* by row: where it starts in the file */
    int cell_count;
};

/* split.c. Cuts `text` up in place. The header is the first line with all of `required`. */
enum status csv_split(struct parsed_csv *csv, char *text, struct strings required);

/* normalise.c */
enum status csv_normalise(struct parsed_csv *csv);

/* Puts the place and the value of a cell before the status message. */
enum status csv_error_at(const struct parsed_csv *csv, int row, int column);
