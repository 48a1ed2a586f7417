/* A CSV file on its way to a table: first cut into cells, then respelt as we would have written it. */
#pragma once

#include "base/table.h"

struct sheet {
    const char *name;
    char separator;
    struct table *table; /* its rows have no room to grow */
    int *lines;          /* by row: where it starts in the file */
    int cell_count;
};

/* sheet_split.c. Cuts `text` up in place. The header is the first line with all of `required`. */
enum status sheet_split(struct sheet *sheet, char *text, struct strings required);

/* sheet_respell.c */
enum status sheet_respell(struct sheet *sheet);

/* Puts the place and the value of a cell before the status message. */
enum status sheet_blame(const struct sheet *sheet, int row, int column);
