#include "analysis/pairing.h"

#include "base/numbers.h"
#include "base/string_set.h"

enum { NONE = -1 };

#define SAME_PLACE "mode,host,gpu_uuid"
#define SAME_WORK "net,batch"

/* Rounds of matching, from strict to loose. Each pairs off what is left and agrees in these columns. */
static const struct {
    const char *columns;
    const char *needed;    /* a column that must be stated, or NULL */
    bool crosses_machines; /* which would be a guess if there were several */
} ROUNDS[] = {
    {SAME_PLACE ",stack," SERIES_WORKLOAD "," SERIES_METHOD, NULL, false},
    {SAME_PLACE ",stack," SAME_WORK, NULL, false},
    {SAME_PLACE "," SAME_WORK, NULL, false},
    {"mode,gpu_uuid,stack," SAME_WORK, "gpu_uuid", false}, /* a host has another name */
    {"mode,host,stack," SAME_WORK, NULL, false},           /* a GPU was replaced, or failed before it gave its name */
    {SAME_PLACE, NULL, false},
    {"mode,stack," SAME_WORK, NULL, true},
    {"mode," SAME_WORK, NULL, true},
    {"mode", NULL, true},
};

struct side {
    struct series_list list;
    int *partners; /* by series: its number on the other side, or NONE */
};

static bool varies(struct series_list list, const char *column)
{
    const char *first = "";

    for (int i = 0; i < list.count; i++) {
        const char *value = series_get(&list.items[i], column);

        if (*first && *value && !text_equal(first, value))
            return true;
        first = *first ? first : value;
    }
    return false;
}

bool pairing_spans_machines(struct series_list list)
{
    return varies(list, "host") || varies(list, "gpu_uuid");
}

static int *new_numbers(struct arena *arena, int count)
{
    int *numbers = ARENA_NEW(arena, int, count);

    for (int i = 0; i < count; i++)
        numbers[i] = NONE;
    return numbers;
}

/* Gives partners to the series of `seekers` that have none. With `shares`, to some that are taken; else mutually. */
static void match(struct side *seekers, struct side *others, const char *column_list, const char *needed, bool shares)
{
    struct arena arena = {0};
    struct strings columns = text_split(&arena, column_list, ",");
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

struct pairs pairing_of_sides(struct arena *arena, struct series_list before, struct series_list after)
{
    struct side older = {before, new_numbers(arena, before.count)};
    struct side newer = {after, new_numbers(arena, after.count)};
    bool has_several = pairing_spans_machines(before) || pairing_spans_machines(after);
    struct pairs pairs = {0};

    for (int i = 0; i < COUNT_OF(ROUNDS); i++) {
        if (!has_several || !ROUNDS[i].crosses_machines)
            match(&older, &newer, ROUNDS[i].columns, ROUNDS[i].needed, false);
    }

    /* One stack stands against several. And a mode that ran, if on another workload, is not missing. */
    match(&newer, &older, has_several ? SAME_PLACE "," SAME_WORK : "mode," SAME_WORK, NULL, true);
    match(&older, &newer, has_several ? SAME_PLACE "," SAME_WORK : "mode," SAME_WORK, NULL, true);
    match(&older, &newer, has_several ? SAME_PLACE : "mode", NULL, true);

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
    struct strings columns = text_split(arena, "run,mode,net,net_hash,batch", ",");
    int *first = new_numbers(arena, list.count);
    struct string_set keys = {0};
    struct pairs pairs = {0};

    for (int i = 0; i < list.count; i++) {
        const struct series *series = &list.items[i];

        if (!*series_get(series, "stack"))
            continue;

        int *leader = &first[string_set_add(arena, &keys, series_key(arena, series, columns))];
        if (*leader == NONE)
            *leader = i;
        else if (!text_equal(series_get(series, "stack"), series_get(&list.items[*leader], "stack")))
            *ARENA_PUSH(arena, pairs.items, pairs.count) = (struct pair){&list.items[*leader], series};
    }
    return pairs;
}
