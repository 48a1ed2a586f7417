/* Numbers distinct strings in the order in which they first appear. */
#pragma once

#include <stdint.h>

#include "base/text.h"

/* Zero-initialise to use. */
struct string_set {
    struct strings keys;
    int *slots; /* a hash table of key numbers, plus one */
    size_t slot_count;
};

/* Copies the key if it is new. Its number is then the count of keys before it. */
int string_set_add(struct arena *arena, struct string_set *set, const char *key);

/* A list with an item for each key. Zero-initialise to use. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a type takes none */
#define MAP_OF(type)            \
    struct {                    \
        struct string_set keys; \
        type *items;            \
        int count;              \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* The address of a key's item, which starts zeroed. It holds until the next key is added. */
#define MAP_ITEM(arena, map, key)                                                                    \
    __extension__({                                                                                  \
        int number_ = string_set_add(arena, &(map).keys, key);                                       \
        number_ < (map).count ? &(map).items[number_] : ARENA_PUSH(arena, (map).items, (map).count); \
    })
/* The key's number, or -1. */
int string_set_find(const struct string_set *set, const char *key);

uint32_t string_hash(const char *string);
