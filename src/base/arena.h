/* Memory with one owner and one lifetime, so that a function can return early without leaking. */
#pragma once

#include <stddef.h>

/* Zero-initialise to use. */
struct arena {
    struct arena_block *newest;
    size_t used_bytes; /* of the newest block */
};

/* Returns zeroed memory, aligned to a cache line from 64 bytes up. Running out ends the process, with a message. */
void *arena_allocate(struct arena *arena, size_t count, size_t item_bytes) __attribute__((returns_nonnull));

#define ARENA_NEW(arena, type, count) ((type *)arena_allocate(arena, (size_t)(count), sizeof(type)))

/* Returns `items`, or a larger copy, with room for one more. Only for arrays grown this way from empty. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_bytes) __attribute__((returns_nonnull));

/* Adds a zeroed item to a growing array, and yields its address. */
#define ARENA_PUSH(arena, items, count) \
    ((items) = arena_grow(arena, items, (size_t)(count), sizeof(__typeof__(*(items)))), &(items)[(count)++])

/* A growing array with its count, as in `struct pairs LIST_OF(struct pair)`. Zero-initialise to use. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a type takes none */
#define LIST_OF(type) \
    {                 \
        type *items;  \
        int count;    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define LIST_ADD(arena, list) (*ARENA_PUSH(arena, (list).items, (list).count))

void arena_free(struct arena *arena);

/* Declares an empty arena, which is freed as its block ends, however that happens. */
#define SCOPED_ARENA(name) __attribute__((cleanup(arena_free))) struct arena name = {0}
