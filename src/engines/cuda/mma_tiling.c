/* The tilings of an implicit GEMM on tensor cores, and what each costs. The sizes are those of kernels/panel.cuh. */
#include "engines/cuda/cost_model.h"

enum {
    MAX_BUFFERS = 4,
    MAX_SPLITS = 1024,
    MAX_STEPS = 16, /* of a warp in one round, which is unrolled */
    EPILOGUE_INSTRUCTIONS = 40,
};

struct search {
    const struct gemm_problem *gemm;
    const struct plan *plan;
    struct subkernel candidate;
    struct subkernel *best;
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
    int ahead = tiling->buffers >= tiling->rounds ? tiling->rounds : tiling->buffers - 1;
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
    double ending = 2 * 4 * tiling->slices * tile / SHARED_BYTES_PER_CYCLE + 2 * BARRIER_CYCLES +
                    (gemm->result_bytes * tile) / L2_BYTES_PER_CYCLE +
                    ceil(tile / (4 * GPU_BLOCK_THREADS)) * EPILOGUE_INSTRUCTIONS * BLOCK_WARPS / SCHEDULERS;
    double cycles = 2 * MEMORY_LATENCY + ahead * (first + work) + (tiling->rounds - ahead) * round + ending +
                    (waves - 1) * (tiling->rounds * round + ending + BLOCK_CYCLES);

    return cycles + (tiling->splits > 1 ? EXTRA_KERNEL_CYCLES + waves * 4 * tile / L2_BYTES_PER_CYCLE : 0);
}

static void try_buffers(struct search *search, struct tiling tiling)
{
    const struct gemm_problem *gemm = search->gemm;
    int panels =
        panel_bytes(gemm->a_k_major, tiling.rows, tiling.k) +
        (gemm->a_k_major ? HALF_BYTES * tiling.columns * tiling.k : panel_bytes(false, tiling.columns, tiling.k));
    int sums = (int)sizeof(float) * tiling.slices * tiling.rows * odd_half_pitch(tiling.columns);

    tiling.buffers = MIN(MIN(tiling.rounds, MAX_BUFFERS), search->plan->limits.shared_bytes / panels);
    if (tiling.buffers < MIN(tiling.rounds, 2))
        return;
    tiling.shared_bytes = MAX(tiling.buffers * panels, sums);
    tiling.cycles = estimate_cycles(search, &tiling) + (double)tiling.blocks * search->gemm->block_cycles;
    search->candidate.tiling = tiling;
    cost_offer(search->plan, &search->candidate, search->best);
}

static void try_k_tiles(struct search *search, struct tiling tiling, int tiles, int splits)
{
    int k = search->gemm->k;
    int steps = CEIL_DIV(CEIL_DIV(k, splits), MMA_K * tiling.slices);

    for (int most = 1; most <= MAX_STEPS && most < 2 * steps; most *= 2) {
        tiling.rounds = CEIL_DIV(steps, most);
        tiling.k = MMA_K * tiling.slices * CEIL_DIV(steps, tiling.rounds);
        tiling.splits = CEIL_DIV(k, tiling.rounds * tiling.k);
        tiling.blocks = tiles * tiling.splits;
        try_buffers(search, tiling);
    }
}

static void try_tile(struct search *search, struct tiling tiling, int warps)
{
    const struct gemm_problem *gemm = search->gemm;
    int tiles = CEIL_DIV(gemm->rows, tiling.rows) * CEIL_DIV(gemm->columns, tiling.columns);

    if (!gemm_allows(gemm, &tiling, tiles))
        return;
    for (tiling.slices = 1; tiling.slices * warps <= BLOCK_WARPS; tiling.slices *= 2) {
        try_k_tiles(search, tiling, gemm->instances ? gemm->instances : tiles, 1);

        /* Split-K is worth having in numbers that fill the GPU once or twice. */
        for (int fills = 1; fills <= 2 && gemm->may_split_k; fills++) {
            int splits = MIN(fills * search->plan->limits.multiprocessors / tiles, MAX_SPLITS);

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
