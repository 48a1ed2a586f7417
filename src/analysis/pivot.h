/*
 * Arranges series as people do by hand: a column for each mode, and a row for each stack, or whatever else is chosen.
 *
 * Rows are told apart by as many further columns as it takes to pool nothing. A series that does not state one of
 * them, as the CPU states no stack, stands in every row that it fits.
 */
#pragma once

#include "analysis/series.h"

struct pivot_row {
    const struct series *key_series; /* its cells in the key columns are the row's keys */
    const struct series **cells;     /* by mode; NULL where there is none */
};

struct pivot_cell {
    const struct series *series;
    double speed_up; /* in the first row in which it stands */
};

struct pivot {
    struct series_list list;
    struct columns key_columns;
    struct strings modes;
    struct pivot_row *rows;
    int row_count;
    struct pivot_cell *cells; /* one for each series: mode by mode, and row by row */
};

/* `by` are the first key columns. The data decides on the others. */
struct pivot pivot_make(struct arena *arena, const struct table *timings, struct columns by);

/* How many times faster than the row's CPU; NaN unless both are good. */
double pivot_speed_up(const struct pivot *pivot, const struct pivot_row *row, int mode);
