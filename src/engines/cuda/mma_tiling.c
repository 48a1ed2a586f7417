/* The tilings of an implicit GEMM on tensor cores, and what each costs. The sizes are those of kernels/panel.cuh. */
#include "engines/cuda/tiling_search.h"

enum {
    MAX_STEPS = 16, /* of a warp in one round, which is unrolled */
    EPILOGUE_INSTRUCTIONS = 40,
    SUMS_PASSES = 3, /* through shared memory: they are stored at half the rate, and loaded */
};

static int panel_bytes(bool k_major, int lines, int k)
{
    return HALF_BYTES * (k_major ? lines * odd_half_pitch(k) : k * odd_half_pitch(lines));
}

static double copy_cycles(bool k_major, int lines, int k, int width, int instructions)
{
    return (double)cost_copy_passes(k_major, lines, k, width) * instructions * BLOCK_WARPS / SCHEDULERS;
}

static double estimate_cycles(const struct search *search, const struct tiling *tiling)
{
    const struct gemm_problem *gemm = search->gemm;
    int waves = cost_waves(search->plan, tiling->blocks);
    int warps = tiling->rows / tiling->owned_rows * (tiling->columns / tiling->owned_columns) * tiling->slices;
    int ahead = search_rounds_ahead(tiling);
    double a_bytes = (double)HALF_BYTES * tiling->rows * tiling->k;
    double b_bytes = (double)HALF_BYTES * tiling->columns * tiling->k;

    /* A round is bound by copying, or by the tensor cores and what feeds them. */
    double a_issue = copy_cycles(gemm->a_k_major, tiling->rows, tiling->k, gemm->a_width, gemm->a_instructions);
    double b_issue = copy_cycles(gemm->b_k_major, tiling->columns, tiling->k, HALF_VECTOR, MATRIX_INSTRUCTIONS);
    double a = hypot(a_bytes / L2_BYTES_PER_CYCLE, a_issue);
    double b = hypot(b_bytes / L2_BYTES_PER_CYCLE, b_issue);
    double work = cost_mma_cycles(warps, tiling->owned_rows, tiling->owned_columns, tiling->k / tiling->slices) +
                  (a_bytes + b_bytes) / SHARED_BYTES_PER_CYCLE / 2 + BARRIER_CYCLES / 2.0;
    double round = fmax(hypot(a + b, work), (double)MEMORY_LATENCY / (ahead * MIN(waves, 2)));

    enum prefetch prefetch = search->candidate.prefetch;
    double first =
        a * (prefetch & PREFETCH_A ? PREFETCH_UNHIDDEN : 1) + b * (prefetch & PREFETCH_B ? PREFETCH_UNHIDDEN : 1);
    double tile = (double)tiling->rows * tiling->columns;
    double ending = SUMS_PASSES * 4 * tiling->slices * tile / SHARED_BYTES_PER_CYCLE + 2 * BARRIER_CYCLES +
                    4 * tile / L2_BYTES_PER_CYCLE +
                    ceil(tile / (4 * GPU_BLOCK_THREADS)) * EPILOGUE_INSTRUCTIONS * BLOCK_WARPS / SCHEDULERS;

    return 2 * MEMORY_LATENCY + ahead * (first + work) + (tiling->rounds - ahead) * round + ending +
           (waves - 1) * (tiling->rounds * round + ending + BLOCK_CYCLES);
}

static void try_buffers(struct search *search, struct tiling tiling)
{
    const struct gemm_problem *gemm = search->gemm;
    int panels =
        panel_bytes(gemm->a_k_major, tiling.rows, tiling.k) +
        (gemm->a_k_major ? HALF_BYTES * tiling.columns * tiling.k : panel_bytes(false, tiling.columns, tiling.k));

    tiling.buffers = MIN(MIN(tiling.rounds, MAX_BUFFERS), search->plan->limits.shared_bytes / panels);
    if (tiling.buffers < MIN(tiling.rounds, 2))
        return;
    tiling.shared_bytes = MAX(tiling.buffers * panels, mma_sums_bytes(&tiling));
    tiling.cycles = estimate_cycles(search, &tiling);
    search_offer(search, tiling);
}

static void try_k_tiles(struct search *search, struct tiling tiling, int tiles, int splits)
{
    for (int steps = 1; steps <= MAX_STEPS; steps *= 2) {
        tiling = search_divide_k(search, tiling, tiles, splits, MMA_K, steps);
        try_buffers(search, tiling);
        if (tiling.rounds == 1)
            break;
    }
}

static void try_tile(struct search *search, struct tiling tiling, int warps)
{
    int tiles = search_count_tiles(search, &tiling);

    for (tiling.slices = 1; tiles && tiling.slices * warps <= BLOCK_WARPS; tiling.slices *= 2) {
        try_k_tiles(search, tiling, tiles, 1);
        for (int fills = 1; fills <= 2; fills++) {
            int splits = search_count_splits(search, tiles, fills);

            if (splits > 1)
                try_k_tiles(search, tiling, tiles, splits);
        }
    }
}

/* Every warp has a part of the GEMM. */
static void try_warp_tile(struct search *search, int rows, int columns)
{
    const struct gemm_problem *gemm = search->gemm;

    for (int down = 1; down <= BLOCK_WARPS && (down - 1) * rows < ROUND_UP(gemm->rows, MMA_ROWS * gemm->row_multiple);
         down++) {
        for (int across = 1; down * across <= BLOCK_WARPS && (across - 1) * columns < gemm->columns; across++)
            try_tile(
                search,
                (struct tiling){
                    .rows = down * rows, .columns = across * columns, .owned_rows = rows, .owned_columns = columns},
                down * across);
    }
}

void mma_tiling_offer(const struct plan *plan, const struct gemm_problem *gemm, struct subkernel candidate,
                      struct subkernel *best)
{
    struct search search = {gemm, plan, candidate, best};

    for (int rows = MMA_ROWS; rows <= 4 * MMA_ROWS; rows += MMA_ROWS) {
        for (int columns = MMA_COLUMNS; columns <= 8 * MMA_COLUMNS && rows * columns <= MMA_MOST_SUMS * WARP;
             columns += MMA_COLUMNS)
            try_warp_tile(&search, rows, columns);
    }
}
