/* Numbers distinct strings in the order in which they first appear. */
#pragma once

#include "base/text.h"

/* Zero-initialise to use. */
struct string_set {
    struct strings keys;
    int *slots; /* a hash table of key numbers, plus one */
    size_t slot_count;
};

/* Copies the key if it is new. Its number is then the count of keys before it. */
int string_set_add(struct arena *arena, struct string_set *set, const char *key);
