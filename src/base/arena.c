#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"

enum { CACHE_LINE_BYTES = 64, WORD_BYTES = 16, FIRST_CAPACITY = 4 };

/* A sanitizer sees overruns only if each allocation has a block of its own. */
#ifdef SANITIZED
enum { BLOCK_BYTES = 0 };
#else
enum { BLOCK_BYTES = 16384 };
#endif

struct arena_block {
    struct arena_block *older;
    size_t size_bytes;
    char bytes[];
};

static _Noreturn void run_out(size_t count, size_t item_bytes)
{
    note("out of memory: %.0f MB more were needed; try a smaller batch, net or file",
         ceil((double)count * item_bytes / 1e6));
    exit(EXIT_FAILURE);
}

/* The offset, from `used_bytes` on, of the block's next aligned address. */
static size_t aligned_offset(const struct arena_block *block, size_t used_bytes, size_t alignment)
{
    uintptr_t start = (uintptr_t)block->bytes;
    return ROUND_UP(start + used_bytes, alignment) - start;
}

void *arena_allocate(struct arena *arena, size_t count, size_t item_bytes)
{
    if (count > SIZE_MAX / 2 / item_bytes)
        run_out(count, item_bytes);

    size_t bytes = count * item_bytes;
    size_t alignment = bytes >= CACHE_LINE_BYTES ? CACHE_LINE_BYTES : WORD_BYTES;
    struct arena_block *block = arena->newest;

    if (!block || aligned_offset(block, arena->used_bytes, alignment) + bytes > block->size_bytes) {
        size_t size_bytes = MAX(bytes + alignment, (size_t)BLOCK_BYTES);

        block = calloc(1, sizeof *block + size_bytes);
        if (!block)
            run_out(count, item_bytes);
        block->older = arena->newest;
        block->size_bytes = size_bytes;
        *arena = (struct arena){.newest = block};
    }

    size_t offset = aligned_offset(block, arena->used_bytes, alignment);
    arena->used_bytes = offset + bytes;
    return block->bytes + offset;
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_bytes)
{
    /* Capacities are powers of two, so the count alone tells when an array is full. */
    bool full = count >= FIRST_CAPACITY && (count & (count - 1)) == 0;

    if (count == 0)
        return arena_allocate(arena, FIRST_CAPACITY, item_bytes);
    if (full)
        return memcpy(arena_allocate(arena, 2 * count, item_bytes), items, count * item_bytes);
    return items;
}

void arena_free(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *block = arena->newest;

        arena->newest = block->older;
        free(block);
    }
}
