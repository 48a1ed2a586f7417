/* From rows of timings to series: the processes that measured the very same thing, and so may be pooled. */
#pragma once

#include "analysis/rule.h"
#include "results/columns.h"

/* From best to worst. */
enum health { HEALTH_OK, HEALTH_FAILED, HEALTH_WRONG };

extern const char *const health_names[];

/* What spoils a time. */
enum disturbance { UNDISTURBED, DISTURBED_BY_HEAT, DISTURBED_BY_HARDWARE, DISTURBED_BY_PROCESS };

struct series {
    const struct table *table;
    int row;                  /* one that speaks for all */
    struct indices rows;      /* all of them */
    struct indices good_rows; /* of its good processes */
    struct columns own;       /* the table's columns_of_user() */

    struct numbers log_times; /* of each good process, the logarithm of its median epoch */
    struct numbers log_means; /* and of its mean epoch, without the one worst hiccup in the series */
    int counts[HEALTH_WRONG + 1];
    const char *reason; /* of the worst bad process */

    /* Over the good processes; NaN where unknown. */
    double time_s; /* the geometric mean */
    double spread; /* the standard deviation of the logarithms */
    double images_per_s;
    double accuracy;
};

struct series_list LIST_OF(struct series);

/* `more` are columns that must agree besides the usual ones, such as the run. */
struct series_list series_collect(struct arena *arena, const struct table *timings, struct columns more);

static inline const char *series_get(const struct series *series, const struct column *column)
{
    return cell_get(series->table, series->row, column);
}

static inline double series_number(const struct series *series, const struct column *column)
{
    return cell_number(series->table, series->row, column);
}

/* Good or not. */
static inline int series_processes(const struct series *series)
{
    return series->counts[HEALTH_OK] + series->counts[HEALTH_FAILED] + series->counts[HEALTH_WRONG];
}

/* Wrong numbers in one process spoil the series. A crash in one does not. */
enum health series_health(const struct series *series);

static inline bool series_is_good(const struct series *series)
{
    return series && series_health(series) == HEALTH_OK;
}

/* The median of a column over the rows that have a number there. */
double series_median(const struct series *series, const struct column *column);

struct epoch {
    double time_s;   /* the geometric mean of the good processes */
    double accuracy; /* their mean */
};

struct epochs LIST_OF(struct epoch);

/* From the first up to the first that no row states. */
struct epochs series_epochs(struct arena *arena, const struct series *series);

/* Its cells in `columns`, as one string that is equal only if they all are. */
const char *series_key(struct arena *arena, const struct series *series, struct columns columns);

/* The same with its host, unless it has a GPU's UUID: a container draws a new host name each time. */
const char *series_machine_key(struct arena *arena, const struct series *series, struct columns columns);

/* Whether a row of loss.csv or calls.csv agrees with it, in those of `columns` that the row states. */
bool series_owns_row(const struct series *series, const struct table *table, int row, struct columns columns);

/* Whether any of its rows has `word` in a column, or with NULL a number above 0. */
bool series_ever_has(const struct series *series, const struct column *column, const char *word);

enum disturbance series_disturbance(const struct series *series);

/* Whether it has enough good and undisturbed processes. */
bool series_bears_verdict(const struct series *series);

/* Whether both state a column, and differ in it. */
bool series_differ(const struct series *one, const struct series *other, const struct column *column);
bool series_agree(const struct series *one, const struct series *other, struct columns columns);

/* Half the width of the 95% interval of the logarithm of its time; NaN for one process. */
double series_margin(const struct series *series);

/* The values that the series state in a column, each once, in the order in which they come. */
struct strings series_values(struct arena *arena, struct series_list list, const struct column *column);

/* Whether there are two or more. */
bool series_vary(struct series_list list, const struct column *column);

/* Those of `columns` in which there are. */
struct columns series_varying(struct arena *arena, struct series_list list, struct columns columns);

/* The user's columns in any of them. */
struct columns series_own_columns(struct arena *arena, struct series_list list);

/* Copies the series' cells into the last row of a table. */
void series_copy_cells(struct table *table, const struct series *series, struct columns columns);
