/* What the searches for an implicit GEMM's tiling have in common, in fma_tiling.c and mma_tiling.c. */
#pragma once

#include "engines/cuda/cost_model.h"

enum { MAX_BUFFERS = 4, MAX_SPLITS = 1024 };

struct search {
    const struct gemm_problem *gemm;
    const struct plan *plan;
    struct subkernel candidate;
    struct subkernel *best;
};

/* How many blocks cover the GEMM without split-K, or 0 if it does not allow the tile. */
static inline int search_count_tiles(const struct search *search, const struct tiling *tiling)
{
    const struct gemm_problem *gemm = search->gemm;
    int tiles = CEIL_DIV(gemm->rows, tiling->rows) * CEIL_DIV(gemm->columns, tiling->columns);

    if (tiling->rows % gemm->row_multiple ||
        (gemm->largest_tile && tiling->rows * tiling->columns > gemm->largest_tile))
        return 0;
    return gemm->instances ? (tiles == 1) * gemm->instances : tiles;
}

/* Split-K is worth having in numbers that fill the GPU a whole number of times. Less than 2 is no split. */
static inline int search_count_splits(const struct search *search, int tiles, int fills)
{
    return search->gemm->may_split_k ? MIN(fills * search->plan->limits.multiprocessors / tiles, MAX_SPLITS) : 1;
}

/* Divides K among about so many splits, and theirs into even rounds. In a step, each slice takes `step_k` of it. */
static inline struct tiling search_divide_k(const struct search *search, struct tiling tiling, int tiles, int splits,
                                            int step_k, int most_steps)
{
    int steps = CEIL_DIV(CEIL_DIV(search->gemm->k, splits), step_k * tiling.slices);

    tiling.rounds = CEIL_DIV(steps, most_steps);
    tiling.k = step_k * tiling.slices * CEIL_DIV(steps, tiling.rounds);
    tiling.splits = CEIL_DIV(search->gemm->k, tiling.rounds * tiling.k);
    tiling.blocks = tiles * tiling.splits;
    return tiling;
}

/* How many rounds are in flight, as in kernels/gemm.cuh. */
static inline int search_rounds_ahead(const struct tiling *tiling)
{
    return tiling->buffers >= tiling->rounds ? tiling->rounds : tiling->buffers - 1;
}

/* Offers the tiling, whose `cycles` do not yet have the price of its blocks or of split-K's reduction. */
static inline void search_offer(struct search *search, struct tiling tiling)
{
    double tile_bytes = (double)sizeof(float) * tiling.rows * tiling.columns;

    if (tiling.splits > 1)
        tiling.cycles +=
            EXTRA_KERNEL_CYCLES + cost_waves(search->plan, tiling.blocks) * tile_bytes / L2_BYTES_PER_CYCLE;
    tiling.cycles += (double)tiling.blocks * search->gemm->block_cycles;
    search->candidate.tiling = tiling;
    cost_offer(search->plan, &search->candidate, search->best);
}
