#include "analysis/pivot.h"

#include <stdlib.h>

#include "base/string_set.h"
#include "results/modes.h"

/* How many cells the series would fill. With `across_modes`, how many rows those that have a time would. */
static int count_distinct(struct series_list list, struct columns keys, bool across_modes)
{
    SCOPED_ARENA(arena);
    struct columns columns = across_modes ? keys : columns_join(&arena, keys, COLUMNS(COL(mode)));
    struct string_set seen = {0};

    FOR_EACH (series, list) {
        if (!across_modes || *series_get(series, COL(train_s)))
            string_set_add(&arena, &seen, series_key(&arena, series, columns));
    }

    return seen.keys.count;
}

/* Makes keys of those candidates that tell more series apart, in their order. */
static void add_keys(struct arena *arena, struct pivot *pivot, struct columns candidates, bool across_modes)
{
    int distinct = count_distinct(pivot->list, pivot->key_columns, across_modes);

    for (int i = 0; i < candidates.count && distinct < pivot->list.count; i++) {
        if (series_values(arena, pivot->list, candidates.items[i]).count < (across_modes ? 2 : 1))
            continue;

        struct columns more = columns_join(arena, pivot->key_columns, COLUMNS(candidates.items[i]));
        int with_it = count_distinct(pivot->list, more, across_modes);
        if (with_it > distinct)
            pivot->key_columns = more;
        distinct = with_it;
    }
}

static void list_modes(struct arena *arena, struct pivot *pivot)
{
    struct strings present = series_values(arena, pivot->list, COL(mode));

    for (int mode = 0; mode < MODE_PEERS; mode++) {
        if (strings_contain(present, known_modes[mode].name))
            strings_add(arena, &pivot->modes, known_modes[mode].name);
    }
    for (int i = 0; i < present.count; i++) {
        if (mode_find(present.items[i]) < 0)
            strings_add(arena, &pivot->modes, present.items[i]);
    }
}

/* The series that state the same key columns. */
struct shape {
    struct columns stated;
    struct indices members; /* of series */
};

struct shapes LIST_OF(struct shape);

static struct shapes find_shapes(struct arena *arena, const struct pivot *pivot)
{
    struct columns columns = pivot->key_columns;
    char *pattern = ARENA_NEW(arena, char, columns.count + 1);
    MAP_OF(struct shape) shapes = {0};

    FOR_EACH (series, pivot->list) {
        /* An empty label is a label like any other. An empty anything else is not stated. */
        for (int i = 0; i < columns.count; i++)
            pattern[i] = *series_get(series, columns.items[i]) || columns.items[i] == COL(label) ? 'y' : 'n';

        struct shape *shape = MAP_ITEM(arena, shapes, pattern);
        for (int i = 0; i < columns.count && !shape->members.count; i++) {
            if (pattern[i] == 'y')
                shape->stated = columns_join(arena, shape->stated, COLUMNS(columns.items[i]));
        }
        LIST_ADD(arena, shape->members) = (int)(series - pivot->list.items);
    }
    return (struct shapes){shapes.items, shapes.count};
}

static bool stand_in(struct pivot *pivot, struct indices rows, int mode, const struct series *series)
{
    bool stands = false;

    FOR_EACH (row, rows) {
        if (!pivot->rows[*row].cells[mode]) {
            pivot->rows[*row].cells[mode] = series;
            stands = true;
        }
    }
    return stands;
}

static void place_shape(struct arena *arena, struct pivot *pivot, const struct shape *shape, struct string_set *modes)
{
    MAP_OF(struct indices) alike = {0}; /* the rows that the shape cannot tell apart */

    for (int row = 0; row < pivot->row_count; row++) {
        struct indices *rows = MAP_ITEM(arena, alike, series_key(arena, pivot->rows[row].key_series, shape->stated));

        LIST_ADD(arena, *rows) = row;
    }
    FOR_EACH (member, shape->members) {
        const struct series *series = &pivot->list.items[*member];
        struct indices *rows = MAP_ITEM(arena, alike, series_key(arena, series, shape->stated));
        int mode = string_set_add(arena, modes, series_get(series, COL(mode)));

        if (stand_in(pivot, *rows, mode, series))
            continue;
        LIST_ADD(arena, *rows) = pivot->row_count;
        *ARENA_PUSH(arena, pivot->rows, pivot->row_count) =
            (struct pivot_row){series, ARENA_NEW(arena, const struct series *, pivot->modes.count)};
        pivot->rows[pivot->row_count - 1].cells[mode] = series;
    }
}

/* Those that state most go first, and so make the rows. */
static void place_all(struct arena *arena, struct pivot *pivot)
{
    struct string_set modes = {0};
    struct shapes shapes = find_shapes(arena, pivot);

    for (int i = 0; i < pivot->modes.count; i++)
        string_set_add(arena, &modes, pivot->modes.items[i]);
    for (int stated = pivot->key_columns.count; stated >= 0; stated--) {
        FOR_EACH (shape, shapes) {
            if (shape->stated.count == stated)
                place_shape(arena, pivot, shape, &modes);
        }
    }
}

struct ranked_row {
    struct pivot_row row;
    int key_count;
    struct rank {
        const char *key; /* NULL unless the column has its own order */
        int appearance;  /* when its value first came */
    } * ranks;
};

static int compare_rows(const void *one_pointer, const void *other_pointer)
{
    const struct ranked_row *one = one_pointer;
    const struct ranked_row *other = other_pointer;
    int order = 0;

    for (int i = 0; i < one->key_count && !order; i++)
        order = one->ranks[i].key ? text_compare_naturally(one->ranks[i].key, other->ranks[i].key)
                                  : one->ranks[i].appearance - other->ranks[i].appearance;
    return order;
}

static void sort_rows(struct arena *arena, struct pivot *pivot)
{
    struct columns columns = pivot->key_columns;
    struct ranked_row *ranked = ARENA_NEW(arena, struct ranked_row, pivot->row_count);

    for (int row = 0; row < pivot->row_count; row++)
        ranked[row] =
            (struct ranked_row){pivot->rows[row], columns.count, ARENA_NEW(arena, struct rank, columns.count)};

    for (int i = 0; i < columns.count; i++) {
        /* Numbers and versions go in their order. Names stay in the order in which the user gave them. */
        bool is_ordered = columns.items[i]->type == COLUMN_VERSION || columns.items[i]->roles & ROLE_SORTED;
        struct string_set values = {0};

        FOR_EACH (series, pivot->list)
            string_set_add(arena, &values, series_get(series, columns.items[i]));
        for (int row = 0; row < pivot->row_count; row++) {
            const char *key = series_get(pivot->rows[row].key_series, columns.items[i]);

            ranked[row].ranks[i] = (struct rank){is_ordered ? key : NULL, string_set_add(arena, &values, key)};
        }
    }
    qsort(ranked, (size_t)pivot->row_count, sizeof *ranked, compare_rows);
    for (int row = 0; row < pivot->row_count; row++)
        pivot->rows[row] = ranked[row].row;
}

static void list_cells(struct arena *arena, struct pivot *pivot)
{
    bool *is_listed = ARENA_NEW(arena, bool, pivot->list.count);
    int count = 0;

    pivot->cells = ARENA_NEW(arena, struct pivot_cell, pivot->list.count);
    for (int mode = 0; mode < pivot->modes.count; mode++) {
        FOR_EACH_OF (row, pivot->rows, pivot->row_count) {
            const struct series *series = row->cells[mode];

            if (series && !is_listed[series - pivot->list.items]) {
                is_listed[series - pivot->list.items] = true;
                pivot->cells[count++] = (struct pivot_cell){series, pivot_speed_up(pivot, row, mode)};
            }
        }
    }
}

struct pivot pivot_make(struct arena *arena, const struct table *timings, struct columns by)
{
    /* Beyond what makes a series: more epochs give another accuracy, and other frameworks have versions too. */
    struct columns own = COLUMNS(COL(epochs), COL(peer_version), COL(peer_variant));
    struct columns work = COLUMNS(COL(net), COL(dataset), COL(batch), COL(optimizer), COL(lr), COL(steps));
    struct pivot pivot = {.list = series_collect(arena, timings, columns_join(arena, own, by)), .key_columns = by};

    /* A speed-up means something only for one workload on one machine, so those never share a row. */
    add_keys(arena, &pivot, columns_with(arena, work, ROLE_WORKLOAD), true);
    add_keys(arena, &pivot, COLUMNS(COL(epochs), COL(host)), true);
    if (series_vary(pivot.list, COL(stack)))
        pivot.key_columns = columns_join(arena, pivot.key_columns, COLUMNS(COL(stack)));

    struct columns keys = COLUMNS(COL(stack), COL(label), COL(gpu), COL(cuda_version), COL(cudnn_version));
    keys = columns_with(arena, columns_with(arena, keys, ROLE_SOFTWARE), ROLE_METHOD);
    keys = columns_join(arena, keys, COLUMNS(COL(host), COL(gpu_uuid)));
    add_keys(arena, &pivot, columns_join(arena, columns_with(arena, keys, ROLE_IDENTITY), own), false);
    add_keys(arena, &pivot, series_own_columns(arena, pivot.list), false);

    list_modes(arena, &pivot);
    place_all(arena, &pivot);
    sort_rows(arena, &pivot);
    list_cells(arena, &pivot);
    return pivot;
}

double pivot_speed_up(const struct pivot *pivot, const struct pivot_row *row, int mode)
{
    const struct series *cpu = mode_find(pivot->modes.items[0]) == MODE_CPU ? row->cells[0] : NULL;
    const struct series *series = row->cells[mode];

    return series_is_good(cpu) && series_is_good(series) ? cpu->time_s / series->time_s : NAN;
}
