/* The sub-kernels on tensor cores whose operands are whole in shared memory: when they apply, and what they cost. */
#include "engines/cuda/cost_model.h"

enum {
    MOST_FIRST_FILTERS = 64, /* a warp has them all, for 32 pixels */
    MOST_STEPS = 48,         /* of a warp along K, which are unrolled */
    MOST_FILTERS = 256,
    FIRST_TURN_CYCLES = 400, /* for a warp to convolve and pool eight windows, and then for each filter */
    FIRST_FILTER_CYCLES = 30,
    ADDRESS_CYCLES = 40, /* for 16 of K, in the first round */
    TURN_IMAGES = 16,
    TURN_MOST_COLUMNS = 64,
};

/* One block's whole product. Its sums may take so many bytes. */
struct product {
    int rows;
    int columns;
    int k; /* of a round */
    int rounds;
    int room;
    bool has_company; /* a block of another sub-kernel, which works while this one waits */
};

static double panel_bytes(int rows, int columns)
{
    return (double)HALF_BYTES * rows * odd_half_pitch(columns);
}

static double weights_bytes(int rows, int columns)
{
    return (double)HALF_BYTES * rows * columns;
}

static struct tiling share_out(struct product product, int down, int across, int slices)
{
    struct tiling tiling = {
        .owned_rows = ROUND_UP(CEIL_DIV(product.rows, down), MMA_ROWS),
        .owned_columns = ROUND_UP(CEIL_DIV(product.columns, across), MMA_COLUMNS),
        .slices = slices,
        .k = ROUND_UP(product.k, MMA_K * slices),
        .rounds = product.rounds,
        .buffers = product.rounds,
        .cycles = INFINITY,
    };
    int warps = down * across * slices;
    int steps = tiling.rounds * tiling.k / (MMA_K * slices);

    tiling.rows = down * tiling.owned_rows;
    tiling.columns = across * tiling.owned_columns;
    if ((double)tiling.owned_rows * tiling.owned_columns <= MMA_MOST_SUMS * WARP && steps <= MOST_STEPS &&
        mma_sums_bytes(&tiling) <= product.room)
        tiling.cycles =
            (product.has_company ? cost_mma_throughput : cost_mma_cycles)(warps, tiling.owned_rows,
                                                                          tiling.owned_columns, steps * MMA_K) +
            (double)steps / tiling.rounds * ADDRESS_CYCLES + tiling.owned_rows * tiling.owned_columns / 4.0 +
            2.0 * mma_sums_bytes(&tiling) / SHARED_BYTES_PER_CYCLE + 2 * BARRIER_CYCLES;
    return tiling;
}

/* The best way to share a product among the warps. Its cycles are infinite if there is none. */
static struct tiling cover(struct product product)
{
    struct tiling best = {.cycles = INFINITY};

    for (int down = 1; down <= BLOCK_WARPS; down++) {
        for (int across = 1; down * across <= BLOCK_WARPS; across++) {
            for (int slices = 1; down * across * slices <= BLOCK_WARPS; slices++) {
                struct tiling tiling = share_out(product, down, across, slices);
                best = tiling.cycles < best.cycles ? tiling : best;
            }
        }
    }
    return best;
}

/* A second block on a multiprocessor hides the first one's waiting, and nothing else. */
static double kernel_cycles(const struct plan *plan, int blocks, double block_cycles)
{
    int waves = cost_waves(plan, blocks);

    return waves * (block_cycles + BLOCK_CYCLES) + ceil(waves / 2.0) * 2 * MEMORY_LATENCY;
}

static bool pair_suits(const struct plan *plan)
{
    if (!starts_with_pair(plan))
        return false;

    const struct planned_stage *first = &plan->stages[1];
    const struct planned_stage *second = first + 1;
    const struct layer *layer = first->stage.layer;
    bool unfolds = layer->size < HALF_VECTOR && layer->stride <= layer->size; /* as kernels/unfolded_image.cuh asks */

    return unfolds && first->out.channels <= MOST_FIRST_FILTERS && second->stage.layer->stride == 1 &&
           second->load_width > 1 && shape_pixels(second->in) <= MMA_MOST_SUMS * GPU_BLOCK_THREADS / MMA_COLUMNS;
}

static int unfolded_taps(const struct planned_stage *first)
{
    return ROUND_UP(first->stage.layer->size * HALF_VECTOR, MMA_K);
}

static double unfolded_bytes(const struct planned_stage *first)
{
    return (double)HALF_BYTES * HALF_VECTOR * filter_reach(first->stage.layer, first->live.height) * first->live.width;
}

/* The sizes are those of kernels/pair_forward.cuh. */
static void try_pair_forward(const struct plan *plan, int lines, int filters, struct subkernel *best)
{
    const struct planned_stage *first = &plan->stages[1];
    const struct planned_stage *second = first + 1;
    const struct layer *layer = second->stage.layer;
    struct subkernel candidate = {SUBKERNEL_PAIR_FORWARD, 2, .resident.lines = lines};
    struct tiling *tiling = &candidate.tiling;

    *tiling = cover((struct product){lines * second->live.width, filters, second->fan_in / layer->size, layer->size,
                                     plan->limits.shared_bytes, false});

    int map_pixels = (second->in.height + 2 * layer->pad) * (second->in.width + 2 * layer->pad);
    int first_windows = MIN(filter_reach(layer, lines), second->in.height) * second->in.width;
    int turns = CEIL_DIV(first_windows, 8 * BLOCK_WARPS);
    double first_cycles = (double)turns * (FIRST_TURN_CYCLES + first->out.channels * FIRST_FILTER_CYCLES);
    double weights = layer->size * weights_bytes(tiling->k, tiling->columns);
    double inputs = panel_bytes(map_pixels, second->in.channels) + unfolded_bytes(first) +
                    weights_bytes(unfolded_taps(first), first->out.channels) + first->out_values;

    if (isinf(tiling->cycles))
        return;
    tiling->blocks = plan->batch * (second->live.height / lines) * CEIL_DIV(second->out.channels, tiling->columns);
    tiling->shared_bytes = cost_bytes(fmax(weights + inputs, mma_sums_bytes(tiling)));
    tiling->cycles =
        kernel_cycles(plan, tiling->blocks, first_cycles + weights / BROADCAST_BYTES_PER_CYCLE + tiling->cycles);
    cost_offer(plan, &candidate, best);
}

void resident_offer_pair_forward(const struct plan *plan, struct subkernel *best)
{
    const struct planned_stage *second = &plan->stages[2];

    if (!pair_suits(plan))
        return;
    for (int lines = second->stage.window; lines <= second->live.height; lines += second->stage.window) {
        if (second->live.height % lines)
            continue;
        for (int filters = MMA_COLUMNS; filters <= MIN(second->out.channels, MOST_FILTERS); filters += MMA_COLUMNS)
            try_pair_forward(plan, lines, filters, best);
    }
}

/* The sizes are those of kernels/pair_backward.cuh. */
void resident_offer_pair_backward(const struct plan *plan, struct subkernel *best)
{
    if (!pair_suits(plan))
        return;

    const struct planned_stage *first = &plan->stages[1];
    const struct planned_stage *second = first + 1;
    int size = second->stage.layer->size;
    int span = second->live.width;

    for (int group = 4; group <= second->in.channels; group += 4) {
        struct subkernel candidate = {
            .kind = SUBKERNEL_PAIR_BACKWARD, .stage = 2, .kernel = best->kernel, .group = group};
        struct tiling *tiling = &candidate.tiling;
        struct tiling *then = &candidate.second_tiling;
        struct product product = {unfolded_taps(first),      group, shape_pixels(first->out), 4,
                                  plan->limits.shared_bytes, true};

        *then = cover(product);
        double kept = then->rounds * panel_bytes(then->k, then->columns) + unfolded_bytes(first);
        *tiling = cover((struct product){second->in.height * span, size * group, second->out.channels, size,
                                         plan->limits.shared_bytes - cost_bytes(kept), true});
        if (isinf(tiling->cycles + then->cycles))
            break;

        double weights = size * weights_bytes(tiling->columns, tiling->k);
        double delta = panel_bytes(tiling->rows + (size - 1) * span, tiling->k);
        double block = (PREFETCH_UNHIDDEN * weights + delta) / L2_BYTES_PER_CYCLE + tiling->cycles +
                       kept / SHARED_BYTES_PER_CYCLE + then->cycles;

        tiling->splits = plan->batch;
        tiling->blocks = plan->batch * CEIL_DIV(second->in.channels, group);
        tiling->shared_bytes =
            cost_bytes(fmax(fmax(weights + delta, mma_sums_bytes(tiling)) + kept, mma_sums_bytes(then)));
        tiling->cycles = kernel_cycles(plan, tiling->blocks, block);
        cost_offer(plan, &candidate, best);
    }
}

/* The sizes are those of kernels/dense_turn.cuh. Repeating the last layer is free only if all blocks run at once. */
bool resident_fit_dense_turn(const struct plan *plan, struct subkernel *turn)
{
    const struct planned_stage *last = &plan->stages[plan->stage_count - 1];
    const struct planned_stage *hidden = last - 1;

    if (!last->is_dense || !hidden->is_dense || !hidden[-1].requires_grad || last->out.channels > TURN_MOST_COLUMNS)
        return false;

    int units = ROUND_UP(hidden->out.channels, MMA_K * BLOCK_WARPS);
    int logits = ROUND_UP(last->out.channels, MMA_K);

    for (int columns = MMA_COLUMNS; columns <= TURN_MOST_COLUMNS; columns += MMA_COLUMNS) {
        struct tiling tiling = {.rows = TURN_IMAGES, .columns = MAX(columns, logits), .slices = BLOCK_WARPS};

        tiling.blocks = CEIL_DIV(plan->batch, TURN_IMAGES) * CEIL_DIV(hidden->fan_in, columns);
        tiling.shared_bytes = cost_bytes(mma_sums_bytes(&tiling) + panel_bytes(TURN_IMAGES, units) +
                                         panel_bytes(TURN_IMAGES, logits) + weights_bytes(columns + logits, units));
        if (tiling.blocks <= plan->limits.multiprocessors && tiling.shared_bytes <= plan->limits.shared_bytes) {
            *turn = (struct subkernel){SUBKERNEL_DENSE_TURN, plan->stage_count - 1, .tiling = tiling, .group = columns};
            return true;
        }
    }
    return false;
}
