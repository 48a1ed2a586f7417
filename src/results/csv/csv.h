/* CSV: written as RFC 4180 in UTF-8, and read in whatever form an editor or a spreadsheet has left it. */
#pragma once

#include "results/run_folder.h"

enum {
    CSV_MOST_BYTES = 128 << 20,
    CSV_MOST_ROWS = 1000000,
    CSV_MOST_CELLS = 30000000,
    CSV_MOST_COLUMNS = 1000,
    CSV_MOST_TITLE_LINES = 100, /* above the header */
};

/* Text that a spreadsheet would take for a formula gets an apostrophe in front, which reading takes off again. */
struct text csv_write(struct arena *arena, const struct table *table);

/* The same without the header, to go after what csv_write() gave for earlier rows. */
struct text csv_write_more(struct arena *arena, const struct table *table);

/* Whether a cell that starts with this character gets that apostrophe. */
bool csv_is_guarded(char first);

/*
 * Reads one of a run's files, or anything with the columns that such a file needs. Names of columns come out in lower
 * case, and numbers, times, modes and statuses spelt as we write them. In timings, which have at least one row, every
 * row has a mode, and a train_s above 0 unless it is wrong or failed.
 */
enum status csv_read(struct arena *arena, const char *path, enum run_file kind, const struct table **table);

/* The same from memory. `name` is for messages. */
enum status csv_parse(struct arena *arena, const char *name, const char *bytes, size_t length, enum run_file kind,
                      const struct table **table);
