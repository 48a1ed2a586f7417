/* The table of columns, in the files that are saved and in those that are printed; and cells by their column. */
#pragma once

#include "base/table.h"

enum column_type {
    COLUMN_TEXT,
    COLUMN_WORD, /* text, and mostly one of a few words of ours */
    COLUMN_VERSION,
    COLUMN_WHOLE,
    COLUMN_REAL,
    COLUMN_TIME,
};

enum column_role {
    /* Processes are pooled only if they agree in these four. Runs are compared only if they do in the first three. */
    ROLE_WORKLOAD = 1 << 0, /* what was computed */
    ROLE_METHOD = 1 << 1,   /* how */
    ROLE_HARDWARE = 1 << 2,
    ROLE_SOFTWARE = 1 << 3,
    ROLE_IDENTITY = ROLE_WORKLOAD | ROLE_METHOD | ROLE_HARDWARE | ROLE_SOFTWARE,

    ROLE_SETUP = 1 << 4,  /* a part of setup_s */
    ROLE_SORTED = 1 << 5, /* a report sorts its rows by it, as it does by versions */
    ROLE_LIST = 1 << 6,   /* its flag takes several values */

    /* The files of a run that have it. */
    IN_TIMINGS = 1 << 7,
    IN_LOSS = 1 << 8,
    IN_CALLS = 1 << 9,
    IN_LIBRARIES = 1 << 10,
};

/* Bits: where a change between two runs would act. */
enum change_kind {
    CHANGE_COMPILER = 1 << 0,
    CHANGE_CUDNN = 1 << 1,
    CHANGE_CUBLAS = 1 << 2,
    CHANGE_OPENBLAS = 1 << 3,
    CHANGE_DRIVER = 1 << 4,
    CHANGE_CONDITION = 1 << 5, /* measured, and so a little different each time */
    CHANGE_SETTING = 1 << 6,
    CHANGE_HOST = 1 << 7,
    CHANGE_FRAMEWORK = 1 << 8,
    CHANGE_ASIDE = 1 << 9, /* worth a line, and never a cause */

    CHANGE_GPU_CODE = CHANGE_COMPILER | CHANGE_CUDNN | CHANGE_CUBLAS,
    CHANGE_MACHINE = CHANGE_DRIVER | CHANGE_CONDITION | CHANGE_SETTING,
    CHANGE_STACK = CHANGE_GPU_CODE | CHANGE_OPENBLAS | CHANGE_DRIVER | CHANGE_FRAMEWORK,
    CHANGE_SUSPECT = CHANGE_ASIDE - 1,
    CHANGE_ANY = 2 * CHANGE_ASIDE - 1,
};

/* All but the first three fields are optional. */
struct column {
    const char *name;
    enum column_type type;
    unsigned roles;
    const char *const *words;  /* that are read in any letter case */
    const struct column *hash; /* where two runs agree in that, this is only a name and may differ */

    const char *heading; /* in a table for people, in place of the name */
    const char *phrase;  /* how a value reads in a sentence, in place of "NAME %s" */
    const char *title;   /* in a list of changes */

    enum change_kind change;
    const char *when_empty; /* what an empty cell means, if not "unknown" */
    struct {
        const char *format;
        double jitter; /* the largest relative change that means nothing */
    } reading;         /* of a condition */

    const char *flag;  /* that takes the cell as its value, to repeat a run */
    const char *usual; /* the flag's default */
};

#define OLD_AND_NEW(suffix, type) COLUMN(old##suffix, type, 0) COLUMN(new##suffix, type, 0)

enum {
#define COLUMN(name, ...) COLUMN_NAMED_##name,
#include "results/columns.def"
#undef COLUMN
    COLUMN_COUNT
};

extern const struct column known_columns[COLUMN_COUNT];

/* The column of that name. A misspelt one does not compile. */
#define COL(name) (&known_columns[COLUMN_NAMED_##name])

/* NULL for one that this version does not know. */
const struct column *column_find(const char *name);

/* cuda_version for "cuda", and so on for each part of the stack; or NULL. */
const struct column *column_version_called(const char *name);

/* Text for most columns that this version does not know. */
enum column_type column_type_of(const char *name);

/* One of our words in our spelling, such as "cudnn" for "CUDA+cuDNN". Any other comes back as it is. */
const char *column_normalise_word(const char *word);

struct columns {
    const struct column *const *items;
    int count;
};

#define COLUMNS(...) \
    ((struct columns){(const struct column *[]){__VA_ARGS__}, COUNT_OF(((const struct column *[]){__VA_ARGS__}))})
#define NO_COLUMNS ((struct columns){0})

/* From names with commas between, as a user or a header gives them. An unknown name makes a new column. */
struct columns columns_named(struct arena *arena, const char *names);

/* Those in which the user has said something that no role covers. Rows that differ in one are not pooled either. */
struct columns columns_of_user(struct arena *arena, const struct table *timings);

bool columns_contain(struct columns list, const struct column *column);

/* These make new lists, with no column twice. Those that have one of `roles` come role by role, after `list`. */
struct columns columns_join(struct arena *arena, struct columns list, struct columns more);
struct columns columns_with(struct arena *arena, struct columns list, unsigned roles);
struct columns columns_without(struct arena *arena, struct columns list, struct columns left_out);

/* An empty table with this header. */
struct table *columns_table(struct arena *arena, struct columns header);

/* "" for a cell that is not there, and NaN for one that holds no number. */
const char *cell_get(const struct table *table, int row, const struct column *column);
double cell_number(const struct table *table, int row, const struct column *column);

/* These set a cell of the last row. A real number gets six digits, and one that is not finite is left out. */
void cell_set(struct table *table, const struct column *column, const char *text);
void cell_set_real(struct table *table, const struct column *column, double value);
#define CELL_SET(table, name, ...) cell_set(table, COL(name), text_format((table)->arena, __VA_ARGS__))
