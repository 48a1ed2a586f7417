/*
 * The cost model. Each way to run a sub-kernel is offered with an estimate of its cycles, and the fewest win.
 * Nothing is timed, so the choice never varies, and neither do the bits of the result.
 */
#pragma once

#include "engines/cuda/plan.h"

/* A multiprocessor, in cycles, as measured on Hopper. Only the ratios matter, and they change little between GPUs. */
enum {
    WARP = 32,
    BLOCK_WARPS = GPU_BLOCK_THREADS / WARP,
    SCHEDULERS = 4,
    L2_BYTES_PER_CYCLE = 24,
    BROADCAST_BYTES_PER_CYCLE = 64, /* where many multiprocessors read the same */
    SHARED_BYTES_PER_CYCLE = 128,
    SUMS_BYTES_PER_CYCLE = 32, /* of slices' sums, into shared memory and out again */
    CYCLES_PER_QUAD_LOAD = 2,  /* by a warp, from shared memory, when pairs of lanes agree */
    MEMORY_LATENCY = 700,
    BARRIER_CYCLES = 120,
    BLOCK_CYCLES = 800, /* to start one and find its addresses */
    EXTRA_KERNEL_CYCLES = 3000,
    MMA_CYCLES = 6,          /* of a scheduler, for one mma.sync */
    LONE_MMA_CYCLES = 11,    /* of a warp, for one mma.sync or ldmatrix */
    MATRIX_INSTRUCTIONS = 8, /* per copy, with the address arithmetic */
    PATCH_INSTRUCTIONS = 20,
};

/* The shape of one mma.sync, and of the values that it takes. */
enum { MMA_ROWS = 16, MMA_COLUMNS = 8, MMA_K = 16, HALF_BYTES = 2, HALF_VECTOR = 8 };
enum { MMA_MOST_SUMS = 64 }; /* in a thread's registers */

#define GEMM_CYCLES 1.3       /* per multiply-add of a warp, with the conflicts between register banks */
#define SLIDING_CYCLES 1.2    /* the same where a filter slides along registers */
#define LONE_WARP_TURNS 1.3   /* it has no other warp's work to hide its waiting behind */
#define SPARSE_CYCLES 1.2     /* per cycle that shared memory needs at best */
#define PREFETCH_UNHIDDEN 0.3 /* the share of a prefetch that the kernel before does not hide */

/* [rows][columns] = A [rows][k] x B [k][columns] */
struct gemm_problem {
    int rows;
    int columns;
    int k;
    bool a_k_major; /* K runs along the rows of the operand's view */
    bool b_k_major;
    int a_width;        /* values per copy: 1, or a vector */
    int a_instructions; /* per copy, with the address arithmetic */
    int row_multiple;   /* of a tile: the size of a pooling window */
    int largest_tile;   /* if not 0: in values */
    int block_cycles;   /* a price on each block */
    int instances;      /* if not 0: this is a batch of so many GEMMs, and each must be a single tile */
    bool may_split_k;
};

/* fma_tiling.c for fp32, mma_tiling.c for half types: offer `candidate` with every tiling of an implicit GEMM. */
void fma_tiling_offer(const struct plan *plan, const struct gemm_problem *gemm, struct subkernel candidate,
                      struct subkernel *best);
void mma_tiling_offer(const struct plan *plan, const struct gemm_problem *gemm, struct subkernel candidate,
                      struct subkernel *best);

/* direct.c: offers the direct convolutions, which slide a filter along a map in shared memory. */
void direct_offer_forward(const struct plan *plan, struct subkernel *best);
void direct_offer_pair_forward(const struct plan *plan, struct subkernel *best);
void direct_offer_data_gradient(const struct plan *plan, struct subkernel *best);

/* sparse.c: offers the weight gradients that skip max pooling's zeros. `producer` is plan_find_producer()'s. */
void sparse_offer_weight_gradient(const struct plan *plan, struct subkernel *best, const struct subkernel *producer);
void sparse_offer_pair_backward(const struct plan *plan, struct subkernel *best);

/* resident.c: offers the sub-kernels on tensor cores that keep small maps in shared memory. */
void resident_offer_pair_forward(const struct plan *plan, struct subkernel *best);
void resident_offer_pair_backward(const struct plan *plan, struct subkernel *best);

/* Fills in `turn`, but for its kernel, if the last two stages suit it. */
bool resident_fit_dense_turn(const struct plan *plan, struct subkernel *turn);

/* `candidate` takes the place of `best` if it fits the GPU and is faster. */
static inline void cost_offer(const struct plan *plan, const struct subkernel *candidate, struct subkernel *best)
{
    if (candidate->tiling.shared_bytes <= plan->limits.shared_bytes && candidate->tiling.cycles < best->tiling.cycles)
        *best = *candidate;
}

/* The net starts with a convolution that pools 2 x 2, and goes on with another. */
static inline bool starts_with_pair(const struct plan *plan)
{
    const struct planned_stage *first = &plan->stages[1];

    return plan->stage_count > 2 && first->stage.layer && first->stage.window == 2 && first[1].stage.layer &&
           !first[1].is_dense;
}

/* How many blocks the busiest multiprocessor gets. */
static inline int cost_waves(const struct plan *plan, int blocks)
{
    return CEIL_DIV(blocks, plan->limits.multiprocessors);
}

/* How many of a block's warps the busiest scheduler runs. Two blocks are resident at a time. */
static inline double cost_turns(int threads, int waves)
{
    int resident = MIN(waves, 2);
    int turns = CEIL_DIV(CEIL_DIV(threads, WARP) * resident, SCHEDULERS);

    return fmax(turns, LONE_WARP_TURNS) / resident;
}

/* How many copies each thread makes of a panel, as start_tile_copy() shares them out. */
static inline int cost_copy_passes(bool k_major, int lines, int k, int width)
{
    int rows = k_major ? lines : k;
    int columns = (k_major ? k : lines) / width;

    return CEIL_DIV(rows, MAX(GPU_BLOCK_THREADS / columns, 1)) * CEIL_DIV(columns, GPU_BLOCK_THREADS);
}

/* For so many warps to multiply a tile each, with both operands from shared memory, if they never wait. */
static inline double cost_mma_throughput(int warps, int rows, int columns, int k)
{
    int products = CEIL_DIV(warps, SCHEDULERS) * (rows / MMA_ROWS) * (columns / MMA_COLUMNS);
    double loading = (double)warps * (rows + columns) * MMA_K * HALF_BYTES / SHARED_BYTES_PER_CYCLE;

    return hypot(products * MMA_CYCLES, loading) * k / MMA_K;
}

/* With few warps, each one's own pace may be what counts. */
static inline double cost_mma_cycles(int warps, int rows, int columns, int k)
{
    double instructions = (double)rows * columns / (MMA_ROWS * MMA_COLUMNS) + (rows + columns) / 16.0 + 1;

    return fmax(cost_mma_throughput(warps, rows, columns, k), instructions * LONE_MMA_CYCLES * k / MMA_K);
}

/* For sizes that may overflow an int. */
static inline int cost_bytes(double bytes)
{
    return (int)fmin(bytes, INT32_MAX);
}

static inline int cost_shared_bytes(double floats)
{
    return cost_bytes(floats * sizeof(float));
}

/* Input pixels under `pixels` filters in a row. */
static inline int filter_reach(const struct layer *layer, int pixels)
{
    return (pixels - 1) * layer->stride + layer->size;
}

/* As in kernels/intrinsics.cuh. */
static inline int odd_pitch(int floats)
{
    return floats | 4;
}

static inline int odd_half_pitch(int values)
{
    return values | HALF_VECTOR;
}

/* As in kernels/mma_accumulator.cuh. */
static inline int mma_sums_bytes(const struct tiling *tiling)
{
    return (int)sizeof(float) * tiling->slices * tiling->rows * odd_half_pitch(tiling->columns);
}

/* As in kernels/stage.cuh. */
static inline int transposed_filter_floats(const struct planned_stage *planned)
{
    int size = planned->stage.layer->size;

    return planned->in.channels * odd_pitch(ROUND_UP(size * size, 4));
}
