#include "analysis/pairing.h"

#include "base/string_set.h"

enum { NONE = -1 };

#define PLACE COL(mode), COL(host), COL(gpu_uuid)
#define WORK COL(net), COL(batch)

struct side {
    struct series_list list;
    int *partners; /* by series: its number on the other side, or NONE */
};

bool pairing_spans_machines(struct series_list list)
{
    return series_vary(list, COL(host)) || series_vary(list, COL(gpu_uuid));
}

static int *new_numbers(struct arena *arena, int count)
{
    int *numbers = ARENA_NEW(arena, int, count);

    for (int i = 0; i < count; i++)
        numbers[i] = NONE;
    return numbers;
}

/* Gives partners to the series of `seekers` that have none. With `shares`, to some that are taken; else mutually. */
static void match(struct side *seekers, struct side *others, struct columns columns, const struct column *needed,
                  bool shares)
{
    struct arena arena = {0};
    struct string_set keys = {0};
    int *first = new_numbers(&arena, seekers->list.count + others->list.count); /* by key */
    int *next = new_numbers(&arena, others->list.count);                        /* with the same key */

    for (int i = others->list.count - 1; i >= 0; i--) {
        if (shares || others->partners[i] == NONE) {
            int key = string_set_add(&arena, &keys, series_key(&arena, &others->list.items[i], columns));

            next[i] = first[key];
            first[key] = i;
        }
    }
    for (int i = 0; i < seekers->list.count; i++) {
        const struct series *series = &seekers->list.items[i];

        if (seekers->partners[i] != NONE || (needed && !*series_get(series, needed)))
            continue;

        int *waiting = &first[string_set_add(&arena, &keys, series_key(&arena, series, columns))];
        seekers->partners[i] = *waiting;
        if (*waiting != NONE && !shares) {
            others->partners[*waiting] = i;
            *waiting = next[*waiting];
        }
    }
    arena_free(&arena);
}

static const struct series *partner_of(const struct side *side, int number, const struct side *other)
{
    return side->partners[number] == NONE ? NULL : &other->list.items[side->partners[number]];
}

/* Rounds of matching, from strict to loose. Each pairs off what is left and agrees in its columns. */
static void match_in_rounds(struct arena *arena, struct side *older, struct side *newer, bool has_several)
{
    const struct {
        struct columns columns;
        const struct column *needed; /* that must be stated, or NULL */
        bool crosses_machines;       /* which would be a guess if there were several */
    } rounds[] = {
        {columns_with(arena, COLUMNS(PLACE, COL(stack)), ROLE_WORKLOAD | ROLE_METHOD), NULL, false},
        {COLUMNS(PLACE, COL(stack), WORK), NULL, false},
        {COLUMNS(PLACE, WORK), NULL, false},
        {COLUMNS(COL(mode), COL(gpu_uuid), COL(stack), WORK), COL(gpu_uuid), false}, /* a host has another name */
        {COLUMNS(COL(mode), COL(host), COL(stack), WORK), NULL, false}, /* a GPU was replaced, or gave no name */
        {COLUMNS(PLACE), NULL, false},
        {COLUMNS(COL(mode), COL(stack), WORK), NULL, true},
        {COLUMNS(COL(mode), WORK), NULL, true},
        {COLUMNS(COL(mode)), NULL, true},
    };

    for (int i = 0; i < COUNT_OF(rounds); i++) {
        if (!has_several || !rounds[i].crosses_machines)
            match(older, newer, rounds[i].columns, rounds[i].needed, false);
    }

    /* One stack stands against several. And a mode that ran, if on another workload, is not missing. */
    struct columns same_work = has_several ? COLUMNS(PLACE, WORK) : COLUMNS(COL(mode), WORK);
    match(newer, older, same_work, NULL, true);
    match(older, newer, same_work, NULL, true);
    match(older, newer, has_several ? COLUMNS(PLACE) : COLUMNS(COL(mode)), NULL, true);
}

struct pairs pairing_of_sides(struct arena *arena, struct series_list before, struct series_list after)
{
    struct side older = {before, new_numbers(arena, before.count)};
    struct side newer = {after, new_numbers(arena, after.count)};
    struct pairs pairs = {0};

    match_in_rounds(arena, &older, &newer, pairing_spans_machines(before) || pairing_spans_machines(after));
    for (int i = 0; i < before.count; i++)
        *ARENA_PUSH(arena, pairs.items, pairs.count) = (struct pair){&before.items[i], partner_of(&older, i, &newer)};
    for (int i = 0; i < after.count; i++) {
        if (newer.partners[i] == NONE || older.partners[newer.partners[i]] != i)
            *ARENA_PUSH(arena, pairs.items, pairs.count) =
                (struct pair){partner_of(&newer, i, &older), &after.items[i]};
    }
    return pairs;
}

struct pairs pairing_of_stacks(struct arena *arena, struct series_list list)
{
    struct columns columns = COLUMNS(COL(run), COL(mode), COL(net_hash), WORK);
    int *first = new_numbers(arena, list.count);
    struct string_set keys = {0};
    struct pairs pairs = {0};

    for (int i = 0; i < list.count; i++) {
        const struct series *series = &list.items[i];

        if (!*series_get(series, COL(stack)))
            continue;

        int *leader = &first[string_set_add(arena, &keys, series_key(arena, series, columns))];
        if (*leader == NONE)
            *leader = i;
        else if (!text_equal(series_get(series, COL(stack)), series_get(&list.items[*leader], COL(stack))))
            *ARENA_PUSH(arena, pairs.items, pairs.count) = (struct pair){&list.items[*leader], series};
    }
    return pairs;
}
