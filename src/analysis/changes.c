#include "analysis/changes.h"

#include <math.h>

static const char *stated(const struct series *series, const struct column *column)
{
    const char *value = series_get(series, column);
    bool has_column = *series_get(series, COL(format)) && table_column(series->table, column->name) >= 0;

    return !*value && column->when_empty && has_column ? column->when_empty : value;
}

/* Its two values are equal or empty unless the column has changed. */
static struct change compare(struct arena *arena, const struct series *before, const struct series *after,
                             const struct column *column)
{
    if (column->change != CHANGE_CONDITION)
        return (struct change){column, stated(before, column), stated(after, column)};

    double was = series_median(before, column);
    double is = series_median(after, column);
    if (!(fabs(is - was) > column->reading.jitter * fmin(was, is)))
        return (struct change){column, "", ""};
    return (struct change){column, text_format(arena, column->reading.format, was),
                           text_format(arena, column->reading.format, is)};
}

struct changes changes_find(struct arena *arena, const struct series *before, const struct series *after,
                            unsigned kinds)
{
    /* The versions of the stack come first, and the rest by kind. */
    static const unsigned order[] = {CHANGE_STACK, CHANGE_OPENBLAS, CHANGE_COMPILER, CHANGE_SETTING,
                                     CHANGE_HOST,  CHANGE_ASIDE,    CHANGE_CONDITION};
    struct changes changes = {0};

    for (int i = 0; before && after && i < COUNT_OF(order); i++) {
        for (const struct column *column = known_columns; column < known_columns + COLUMN_COUNT; column++) {
            bool is_stack_version = column->change & CHANGE_STACK && column->type == COLUMN_VERSION;

            if (!(column->change & order[i] & kinds) || is_stack_version != (i == 0))
                continue;

            struct change change = compare(arena, before, after, column);
            if (*change.before && *change.after && !text_equal(change.before, change.after))
                *ARENA_PUSH(arena, changes.items, changes.count) = change;
        }
    }
    return changes;
}
