#include "base/string_set.h"

#include <zlib.h>

enum { LEAST_SLOTS = 16 };

uint32_t string_hash(const char *string)
{
    return (uint32_t)crc32(0, (const Bytef *)string, (uInt)strlen(string));
}

static int *find_slot(const struct string_set *set, const char *key)
{
    size_t slot = string_hash(key) % set->slot_count;

    while (set->slots[slot] && !text_equal(set->keys.items[set->slots[slot] - 1], key))
        slot = (slot + 1) % set->slot_count;
    return &set->slots[slot];
}

int string_set_add(struct arena *arena, struct string_set *set, const char *key)
{
    if (2 * (size_t)set->keys.count >= set->slot_count) {
        set->slot_count = MAX(4 * set->slot_count, (size_t)LEAST_SLOTS) + 1;
        set->slots = ARENA_NEW(arena, int, set->slot_count);
        for (int i = 0; i < set->keys.count; i++)
            *find_slot(set, set->keys.items[i]) = i + 1;
    }

    int *slot = find_slot(set, key);
    if (!*slot) {
        strings_add(arena, &set->keys, text_copy(arena, key));
        *slot = set->keys.count;
    }
    return *slot - 1;
}

int string_set_find(const struct string_set *set, const char *key)
{
    return set->slot_count ? *find_slot(set, key) - 1 : -1;
}
