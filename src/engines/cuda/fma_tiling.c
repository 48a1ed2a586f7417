/* The tilings of an implicit GEMM in fp32, with and without split-K, and what each costs. */
#include "engines/cuda/tiling_search.h"

enum { MAX_SLICES = 32 };

static int panel_floats(bool k_major, int lines, int k)
{
    return lines * (k_major ? odd_pitch(k) : k);
}

static int shared_bytes(const struct gemm_problem *gemm, const struct tiling *tiling)
{
    int panels = panel_floats(gemm->a_k_major, tiling->rows, tiling->k) +
                 panel_floats(gemm->b_k_major, tiling->columns, tiling->k);
    int sums = tiling->slices * tiling->rows * odd_pitch(tiling->columns);

    return (int)sizeof(float) * MAX(tiling->buffers * panels, sums);
}

/* A round is bound by instruction issue, by shared memory, or by L2. */
static double round_cycles(const struct gemm_problem *gemm, const struct tiling *tiling, int resident_blocks,
                           bool copies)
{
    int threads = tiling->rows / tiling->owned_rows * (tiling->columns / tiling->owned_columns) * tiling->slices;
    int warps = CEIL_DIV(threads, WARP);
    double turns = cost_turns(threads, resident_blocks);
    double steps = tiling->k / (4.0 * tiling->slices);
    double loads = tiling->owned_rows + tiling->owned_columns;
    double bytes = copies * 4.0 * (tiling->rows + tiling->columns) * tiling->k;

    double copying = cost_copy_passes(gemm->a_k_major, tiling->rows, tiling->k, gemm->a_width) * gemm->a_instructions +
                     cost_copy_passes(gemm->b_k_major, tiling->columns, tiling->k, 4) * MATRIX_INSTRUCTIONS;
    double issue = turns * steps * (4 * tiling->owned_rows * tiling->owned_columns * GEMM_CYCLES + loads) +
                   copies * copying * GPU_BLOCK_THREADS / (WARP * SCHEDULERS);
    /* Slices that share half a warp load from the same banks. */
    double conflicts = fmax(1, 0.5 * WARP * tiling->slices / threads);
    double shared = warps * steps * loads * CYCLES_PER_QUAD_LOAD * conflicts + 2 * bytes / SHARED_BYTES_PER_CYCLE;
    double memory = bytes / L2_BYTES_PER_CYCLE;

    /* The three never overlap perfectly. */
    return cbrt(issue * issue * issue + shared * shared * shared + memory * memory * memory) + BARRIER_CYCLES;
}

static double estimate_cycles(const struct search *search, const struct tiling *tiling)
{
    const struct gemm_problem *gemm = search->gemm;
    int waves = cost_waves(search->plan, tiling->blocks);
    int resident = MIN(waves, 2);
    int ahead = search_rounds_ahead(tiling);
    double tile_bytes = 4.0 * tiling->rows * tiling->columns;

    double round = round_cycles(gemm, tiling, resident, true);
    double stall = fmax((double)MEMORY_LATENCY / resident - ahead * round, 0) / ahead;
    double first_arrival = MEMORY_LATENCY + 4.0 * (tiling->rows + tiling->columns) * tiling->k / L2_BYTES_PER_CYCLE;

    /* With all rounds in flight at once, nothing is left to copy among the multiplications. */
    if (ahead == tiling->rounds && waves == 1 && gemm->a_k_major) {
        enum prefetch prefetch = search->candidate.prefetch;
        double lines = tiling->rows * (prefetch & PREFETCH_A ? PREFETCH_UNHIDDEN : 1) +
                       tiling->columns * (prefetch & PREFETCH_B ? PREFETCH_UNHIDDEN : 1);

        round = round_cycles(gemm, tiling, resident, false);
        first_arrival = MEMORY_LATENCY + 4 * lines * tiling->k * tiling->rounds / BROADCAST_BYTES_PER_CYCLE;
    }

    double ending = tiling->slices * tile_bytes / SUMS_BYTES_PER_CYCLE + tile_bytes / L2_BYTES_PER_CYCLE;
    double block = tiling->rounds * round + (tiling->rounds - ahead) * stall + ending;

    return waves * block + ceil(waves / 2.0) * (first_arrival + MEMORY_LATENCY);
}

static void try_buffers(struct search *search, struct tiling tiling)
{
    for (tiling.buffers = MIN(tiling.rounds, MAX_BUFFERS); tiling.buffers >= MIN(tiling.rounds, 2); tiling.buffers--) {
        tiling.shared_bytes = shared_bytes(search->gemm, &tiling);
        if (tiling.shared_bytes > search->plan->limits.shared_bytes)
            continue;

        tiling.cycles = estimate_cycles(search, &tiling);
        search_offer(search, tiling);
        return;
    }
}

static void try_k_tiles(struct search *search, struct tiling tiling, int tiles, int splits)
{
    static const int steps_per_round[] = {1, 2, 3, 4, 6, 8, 12, 16};

    FOR_EACH_OF (steps, steps_per_round, COUNT_OF(steps_per_round)) {
        tiling = search_divide_k(search, tiling, tiles, splits, 4, *steps);
        try_buffers(search, tiling);
        if (tiling.rounds == 1)
            break;
    }
}

static void try_tile(struct search *search, struct tiling tiling)
{
    const struct gemm_problem *gemm = search->gemm;
    int tiles = search_count_tiles(search, &tiling);
    int threads = tiling.rows / tiling.owned_rows * (tiling.columns / tiling.owned_columns);
    int max_slices = MIN(GPU_BLOCK_THREADS / threads, MAX_SLICES);

    for (tiling.slices = max_slices; tiles && tiling.slices; tiling.slices /= 2) {
        try_k_tiles(search, tiling, tiles, 1);
        for (int fills = 1; fills <= 4; fills *= 2) {
            int splits = search_count_splits(search, tiles, fills);

            if (splits > 1)
                try_k_tiles(search, tiling, tiles, splits);
        }
        if (gemm->k > 16 * tiling.slices && !isinf(search->best->tiling.cycles))
            break;
    }
}

/* Threads come in pairs both ways, and a tile is no larger than it must be to cover the GEMM. */
static void try_thread_tile(struct search *search, int owned_rows, int owned_columns)
{
    const struct gemm_problem *gemm = search->gemm;
    int max_rows = ROUND_UP(gemm->rows, 2 * owned_rows * gemm->row_multiple);
    int max_columns = ROUND_UP(gemm->columns, 2 * owned_columns);

    for (int down = 2; down * owned_rows <= max_rows && 2 * down <= GPU_BLOCK_THREADS; down += 2) {
        for (int across = 2; across * owned_columns <= max_columns && down * across <= GPU_BLOCK_THREADS; across += 2)
            try_tile(search, (struct tiling){.rows = down * owned_rows,
                                             .columns = across * owned_columns,
                                             .owned_rows = owned_rows,
                                             .owned_columns = owned_columns});
    }
}

void fma_tiling_offer(const struct plan *plan, const struct gemm_problem *gemm, struct subkernel candidate,
                      struct subkernel *best)
{
    struct search search = {gemm, plan, candidate, best};

    try_thread_tile(&search, 4, 4);
    try_thread_tile(&search, 8, 4);
    try_thread_tile(&search, 4, 8);
    try_thread_tile(&search, 8, 8);
}
