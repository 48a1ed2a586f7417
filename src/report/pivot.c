#include "report/pivot.h"

#include <math.h>
#include <stdlib.h>

#include "base/string_set.h"
#include "report/context.h"

/* Beyond what makes a series: more epochs give another accuracy, and other frameworks have versions too. */
#define OWN_COLUMNS "epochs,peer_version,peer_variant"

/* In the order in which they are called on to tell rows apart. */
static const char TELLING_COLUMNS[] =
    "stack,label,gpu," SERIES_SOFTWARE "," SERIES_METHOD "," SERIES_HARDWARE "," SERIES_WORKLOAD "," OWN_COLUMNS;

static const char *const OWN_MODES[] = {"cpu", "cuda", "cudnn", NULL};

/* How many cells the series would fill. With `across_modes`, how many rows those that have a time would. */
static int count_distinct(struct series_list list, struct strings keys, const char *extra, bool across_modes)
{
    struct arena arena = {0};
    struct strings columns = {0};
    struct string_set seen = {0};

    for (int i = 0; i < keys.count; i++)
        strings_add(&arena, &columns, keys.items[i]);
    if (extra)
        strings_add(&arena, &columns, extra);
    if (!across_modes)
        strings_add(&arena, &columns, "mode");

    for (const struct series *series = list.items; series < list.items + list.count; series++) {
        if (!across_modes || *series_get(series, "train_s"))
            string_set_add(&arena, &seen, series_key(&arena, series, columns));
    }

    int count = seen.keys.count;
    arena_free(&arena);
    return count;
}

static void add_telling(struct arena *arena, struct pivot *pivot, const char *columns, bool across_modes)
{
    struct strings names = text_split(arena, columns, ",");
    int distinct = count_distinct(pivot->list, pivot->key_columns, NULL, across_modes);

    for (int i = 0; i < names.count && distinct < pivot->list.count; i++) {
        if (context_values(arena, pivot->list, names.items[i]).count < (across_modes ? 2 : 1))
            continue;

        int with_it = count_distinct(pivot->list, pivot->key_columns, names.items[i], across_modes);
        if (with_it > distinct)
            strings_add(arena, &pivot->key_columns, names.items[i]);
        distinct = with_it;
    }
}

static void list_modes(struct arena *arena, struct pivot *pivot)
{
    struct strings present = context_values(arena, pivot->list, "mode");

    for (const char *const *mode = OWN_MODES; *mode; mode++) {
        if (strings_contain(present, *mode))
            strings_add(arena, &pivot->modes, *mode);
    }
    for (int i = 0; i < present.count; i++) {
        if (text_choice(present.items[i], OWN_MODES) < 0)
            strings_add(arena, &pivot->modes, present.items[i]);
    }
}

/* The series that state the same key columns. */
struct shape {
    struct strings stated;
    int *members; /* indices of series */
    int count;
};

static struct shape *find_shapes(struct arena *arena, const struct pivot *pivot, int *count)
{
    struct strings columns = pivot->key_columns;
    char *pattern = ARENA_NEW(arena, char, columns.count + 1);
    struct shape *shapes = NULL;
    struct string_set patterns = {0};

    for (const struct series *series = pivot->list.items; series < pivot->list.items + pivot->list.count; series++) {
        /* An empty label is a label like any other. An empty anything else is not stated. */
        for (int i = 0; i < columns.count; i++)
            pattern[i] = *series_get(series, columns.items[i]) || text_equal(columns.items[i], "label") ? 'y' : 'n';

        int number = string_set_add(arena, &patterns, pattern);
        if (number == *count) {
            struct shape *shape = ARENA_PUSH(arena, shapes, *count);

            for (int i = 0; i < columns.count; i++) {
                if (pattern[i] == 'y')
                    strings_add(arena, &shape->stated, columns.items[i]);
            }
        }
        *ARENA_PUSH(arena, shapes[number].members, shapes[number].count) = (int)(series - pivot->list.items);
    }
    return shapes;
}

/* The rows that a shape cannot tell apart. */
struct matches {
    int *rows;
    int count;
};

static bool stand_in(struct pivot *pivot, struct matches matches, int mode, const struct series *series)
{
    bool stands = false;

    for (int i = 0; i < matches.count; i++) {
        if (!pivot->rows[matches.rows[i]].cells[mode]) {
            pivot->rows[matches.rows[i]].cells[mode] = series;
            stands = true;
        }
    }
    return stands;
}

static void place_shape(struct arena *arena, struct pivot *pivot, const struct shape *shape, struct string_set *modes)
{
    struct matches *matches = ARENA_NEW(arena, struct matches, pivot->row_count + shape->count);
    struct string_set keys = {0};

    for (int row = 0; row < pivot->row_count; row++) {
        struct matches *same =
            &matches[string_set_add(arena, &keys, series_key(arena, pivot->rows[row].founder, shape->stated))];

        *ARENA_PUSH(arena, same->rows, same->count) = row;
    }
    for (int i = 0; i < shape->count; i++) {
        const struct series *series = &pivot->list.items[shape->members[i]];
        struct matches *same = &matches[string_set_add(arena, &keys, series_key(arena, series, shape->stated))];
        int mode = string_set_add(arena, modes, series_get(series, "mode"));

        if (stand_in(pivot, *same, mode, series))
            continue;
        *ARENA_PUSH(arena, same->rows, same->count) = pivot->row_count;
        *ARENA_PUSH(arena, pivot->rows, pivot->row_count) =
            (struct pivot_row){series, ARENA_NEW(arena, const struct series *, pivot->modes.count)};
        pivot->rows[pivot->row_count - 1].cells[mode] = series;
    }
}

/* Those that state most go first, and so make the rows. */
static void place_all(struct arena *arena, struct pivot *pivot)
{
    struct string_set modes = {0};
    int count = 0;
    const struct shape *shapes = find_shapes(arena, pivot, &count);

    for (int i = 0; i < pivot->modes.count; i++)
        string_set_add(arena, &modes, pivot->modes.items[i]);
    for (int stated = pivot->key_columns.count; stated >= 0; stated--) {
        for (int i = 0; i < count; i++) {
            if (shapes[i].stated.count == stated)
                place_shape(arena, pivot, &shapes[i], &modes);
        }
    }
}

/* Numbers and versions go in their order. Names stay in the order in which the user gave them. */
static bool has_own_order(const char *column)
{
    static const char *const ordered[] = {"batch", "threads", "steps", "epoch", "epochs", "repeat", "host", NULL};
    return text_ends_with(column, "_version") || text_choice(column, ordered) >= 0;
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
    struct strings columns = pivot->key_columns;
    struct ranked_row *ranked = ARENA_NEW(arena, struct ranked_row, pivot->row_count);

    for (int row = 0; row < pivot->row_count; row++)
        ranked[row] =
            (struct ranked_row){pivot->rows[row], columns.count, ARENA_NEW(arena, struct rank, columns.count)};

    for (int i = 0; i < columns.count; i++) {
        bool is_ordered = has_own_order(columns.items[i]);
        struct string_set values = {0};

        for (const struct series *series = pivot->list.items; series < pivot->list.items + pivot->list.count; series++)
            string_set_add(arena, &values, series_get(series, columns.items[i]));
        for (int row = 0; row < pivot->row_count; row++) {
            const char *key = series_get(pivot->rows[row].founder, columns.items[i]);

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
        for (const struct pivot_row *row = pivot->rows; row < pivot->rows + pivot->row_count; row++) {
            const struct series *series = row->cells[mode];

            if (series && !is_listed[series - pivot->list.items]) {
                is_listed[series - pivot->list.items] = true;
                pivot->cells[count++] = (struct pivot_cell){series, pivot_speed_up(pivot, row, mode)};
            }
        }
    }
}

struct pivot pivot_make(struct arena *arena, const struct table *timings, const char *by)
{
    struct pivot pivot = {.list = series_collect(arena, timings, text_format(arena, OWN_COLUMNS ",%s", by ? by : "")),
                          .key_columns = text_split(arena, by ? by : "", ",")};

    /* A speed-up means something only for one workload on one machine, so those never share a row. */
    add_telling(arena, &pivot, "net,dataset,batch,optimizer,lr,steps,net_hash,dataset_hash,epochs,host", true);
    if (context_values(arena, pivot.list, "stack").count > 1 && !strings_contain(pivot.key_columns, "stack"))
        strings_add(arena, &pivot.key_columns, "stack");
    add_telling(arena, &pivot, TELLING_COLUMNS, false);

    list_modes(arena, &pivot);
    place_all(arena, &pivot);
    sort_rows(arena, &pivot);
    list_cells(arena, &pivot);
    return pivot;
}

double pivot_speed_up(const struct pivot *pivot, const struct pivot_row *row, int mode)
{
    const struct series *cpu = text_equal(pivot->modes.items[0], "cpu") ? row->cells[0] : NULL;
    const struct series *series = row->cells[mode];

    if (!cpu || !series || series_health(cpu) != HEALTH_OK || series_health(series) != HEALTH_OK)
        return NAN;
    return cpu->time_s / series->time_s;
}

static const char *name_series(struct arena *arena, const struct pivot *pivot, const struct series *series,
                               const char *columns, bool keeps_them)
{
    struct strings named = text_split(arena, columns, ",");
    const char *name = "";

    for (int i = 0; i < pivot->key_columns.count; i++) {
        const char *column = pivot->key_columns.items[i];

        if (strings_contain(named, column) == keeps_them)
            name = context_join(arena, name, ", ", context_phrase(arena, column, series_get(series, column)));
    }
    return name;
}

const char *pivot_series_name(struct arena *arena, const struct pivot *pivot, const struct series *series,
                              const char *left_out)
{
    return name_series(arena, pivot, series, left_out, false);
}

const char *pivot_workload_name(struct arena *arena, const struct pivot *pivot, const struct series *series)
{
    return name_series(arena, pivot, series, SERIES_WORKLOAD, true);
}

const char *pivot_series_title(struct arena *arena, const struct pivot *pivot, const struct series *series,
                               const char *left_out)
{
    return context_join(arena, context_mode_title(series_get(series, "mode")), ", ",
                        pivot_series_name(arena, pivot, series, left_out));
}
