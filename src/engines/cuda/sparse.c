/* The shapes of the gradients that visit only the pixels that max pooling chose, and what each costs. */
#include "engines/cuda/cost_model.h"

enum {
    MAX_PIECES = 4,
    MAX_ENTRIES = 4 * GPU_BLOCK_THREADS,
    FIRST_MAX_TAPS = 49, /* a register for each */
    FIRST_MAX_FILTERS = 64,
    PAIR_MAX_REGISTERS = 104, /* for sums and weights */
    BRANCH_CYCLES = 30,
};

/* How many images a block takes, if `groups` blocks share each image and all of them fill the GPU `fills` times. */
static int count_share(const struct plan *plan, int groups, int fills)
{
    return CEIL_DIV(plan->batch, MAX(fills * plan->limits.multiprocessors / groups, 1));
}

/* The sizes are those of kernels/sparse_weight_gradient.cuh. */
static void try_teams(const struct plan *plan, int pieces, int fills, struct subkernel *best)
{
    const struct planned_stage *planned = &plan->stages[best->stage];
    const struct layer *layer = planned->stage.layer;
    int team = CEIL_DIV(planned->fan_in / 4 + 1, pieces * WARP) * WARP;
    int windows = shape_pixels(planned->out);
    int quads = planned->out.channels / 4;
    int run = layer->size * planned->in.channels;
    int line = filter_reach(layer, planned->live.width) * planned->in.channels;
    int pitch = run + ROUND_UP(line - run, WARP);
    double input = (double)filter_reach(layer, planned->live.height) * pitch;

    int share = count_share(plan, quads, fills);
    int fitting = (int)fmin((plan->limits.shared_bytes / 4.0 - 4) / (input + 8.0 * windows),
                            floor((double)MAX_ENTRIES / windows));
    if (team > GPU_BLOCK_THREADS || fitting < 1)
        return;

    struct subkernel candidate = *best;
    struct resident_shape *shape = &candidate.resident;
    candidate.kind = SUBKERNEL_SPARSE_WEIGHT_GRADIENT;
    *shape = (struct resident_shape){.rounds = CEIL_DIV(share, fitting), .pieces = pieces};
    shape->images = CEIL_DIV(share, shape->rounds);
    candidate.tiling = (struct tiling){.splits = CEIL_DIV(plan->batch, shape->images * shape->rounds)};
    candidate.tiling.blocks = candidate.tiling.splits * quads;

    int waves = cost_waves(plan, candidate.tiling.blocks);
    int teams = GPU_BLOCK_THREADS / team;
    double sums = 16.0 * teams * team * pieces;
    double window = (double)team / WARP * (2 * CYCLES_PER_QUAD_LOAD + 16.0 * pieces) * SPARSE_CYCLES;
    double fetching = shape->images * 4 * input / L2_BYTES_PER_CYCLE + 2.0 * MEMORY_LATENCY + BARRIER_CYCLES;

    /* The data gradient shares the kernel, and multiplies while this fetches. */
    double round = shape->images * windows * window + fetching / 2;

    candidate.tiling.cycles =
        waves * (shape->rounds * round + 8 * sums / SHARED_BYTES_PER_CYCLE + 2.0 * planned->fan_in) + MEMORY_LATENCY +
        EXTRA_KERNEL_CYCLES;
    candidate.tiling.shared_bytes = cost_shared_bytes(fmax(4 + shape->images * (input + 8.0 * windows), sums));
    cost_offer(plan, &candidate, best);
}

/* The sizes are those of kernels/first_weight_gradient.cuh. */
static void try_first(const struct plan *plan, struct subkernel candidate, int filters, int images,
                      struct subkernel *best)
{
    const struct planned_stage *planned = &plan->stages[best->stage];
    const struct layer *layer = planned->stage.layer;
    int slices = GPU_BLOCK_THREADS / filters;
    double sums = (double)slices * odd_pitch((planned->fan_in + 1) * filters);
    int pitch = ROUND_UP(filter_reach(layer, planned->live.width), 4);
    double input = (double)filter_reach(layer, planned->live.height) * pitch;

    images = (int)fmax(fmin(images, plan->limits.shared_bytes / (4 * input)), 1);
    candidate.kind = SUBKERNEL_FIRST_WEIGHT_GRADIENT;
    candidate.group = filters;
    candidate.resident = (struct resident_shape){.images = images};
    candidate.tiling = (struct tiling){.splits = CEIL_DIV(plan->batch, images),
                                       .shared_bytes = cost_shared_bytes(fmax(images * input, sums))};
    candidate.tiling.blocks = candidate.tiling.splits * CEIL_DIV(planned->out.channels, filters);

    int waves = cost_waves(plan, candidate.tiling.blocks);
    double windows = ceil((double)images * shape_pixels(planned->out) / slices);
    double block = windows * planned->fan_in * SPARSE_CYCLES * GPU_BLOCK_THREADS / WARP +
                   4 * images * input / L2_BYTES_PER_CYCLE + 4 * sums / SUMS_BYTES_PER_CYCLE;

    candidate.tiling.cycles =
        waves * block + ceil(waves / 2.0) * 2 * MEMORY_LATENCY + (candidate.chained ? 0 : EXTRA_KERNEL_CYCLES);
    cost_offer(plan, &candidate, best);
}

static void offer_first(const struct plan *plan, struct subkernel *best, const struct subkernel *producer)
{
    int channels = plan->stages[best->stage].out.channels;
    struct subkernel candidate = *best;

    for (int filters = 4; filters <= MIN(channels, FIRST_MAX_FILTERS); filters += 4) {
        for (int fills = 1; fills <= 2; fills++)
            try_first(plan, candidate, filters, count_share(plan, CEIL_DIV(channels, filters), fills), best);
    }

    /* A block that has completed one image's delta for some filters has all that their weight gradient needs. */
    if (producer) {
        candidate.chained = true;
        candidate.kernel = producer->kernel;
        try_first(plan, candidate, producer->group, 1, best);
    }
}

void sparse_offer_weight_gradient(const struct plan *plan, struct subkernel *best, const struct subkernel *producer)
{
    const struct planned_stage *planned = &plan->stages[best->stage];

    if (planned->pooling != POOL_MAX)
        return;
    if (planned->in.channels == 1 && planned->fan_in <= FIRST_MAX_TAPS)
        offer_first(plan, best, producer);
    for (int pieces = 1; pieces <= MAX_PIECES && planned->load_width == 4; pieces++) {
        try_teams(plan, pieces, 1, best);
        try_teams(plan, pieces, 2, best);
    }
}

/* The sizes are those of kernels/sparse_pair_backward.cuh. */
static void try_pair(const struct plan *plan, int parts, struct subkernel *best)
{
    const struct planned_stage *first = &plan->stages[1];
    const struct planned_stage *second = first + 1;
    const struct layer *layer = second->stage.layer;
    int filters = CEIL_DIV(layer->out.channels, parts);
    int channels = second->in.channels;
    int lines = second->out.height;
    int slices = BLOCK_WARPS / lines;
    int taps = layer->size * layer->size;
    int first_slices = GPU_BLOCK_THREADS / channels;

    double weights = (double)filters * transposed_filter_floats(second);
    double sums = (double)slices * lines * (layer->size + 1) * channels *
                  odd_pitch(ROUND_UP(filter_reach(layer, second->live.width), 4));
    double first_sums = (double)first_slices * odd_pitch((first->fan_in + 1) * channels);
    int image_pitch = ROUND_UP(filter_reach(first->stage.layer, first->live.width), 4);
    int tables = ROUND_UP(first->out_values / 4, 4) + lines * filters * ROUND_UP(second->out.width + 1, 4);
    double fixed = (double)filter_reach(first->stage.layer, first->live.height) * image_pitch + tables;

    double filter = second->out.width * (taps * SLIDING_CYCLES + BRANCH_CYCLES) + taps;
    int own_filters = CEIL_DIV(filters, slices);
    int own_lines = CEIL_DIV(second->in.height, first_slices);
    double patches = (double)own_lines * second->in.width * BLOCK_WARPS;
    double block = cost_turns(slices * lines * WARP, 2) * own_filters * filter +
                   patches * first->fan_in * SPARSE_CYCLES + 4 * weights / L2_BYTES_PER_CYCLE +
                   8 * (sums + first_sums) / SHARED_BYTES_PER_CYCLE + BLOCK_CYCLES;

    struct subkernel candidate = {SUBKERNEL_SPARSE_PAIR_BACKWARD, 2, best->kernel, .group = filters,
                                  .resident.slices = parts};
    struct tiling *tiling = &candidate.tiling;
    tiling->blocks = tiling->splits = plan->batch * parts;
    tiling->shared_bytes = cost_shared_bytes(fmax(fixed + fmax(weights, sums), first_sums));

    int waves = cost_waves(plan, tiling->blocks);
    tiling->cycles = waves * block + ceil(waves / 2.0) * 2 * MEMORY_LATENCY;
    if (lines * filters <= GPU_BLOCK_THREADS)
        cost_offer(plan, &candidate, best);
}

void sparse_offer_pair_backward(const struct plan *plan, struct subkernel *best)
{
    const struct planned_stage *first = &plan->stages[1];
    const struct planned_stage *second = first + 1;

    if (!starts_with_pair(plan) || first->pooling != POOL_MAX || first->fan_in > FIRST_MAX_TAPS ||
        first->stage.layer->activation == ACTIVATION_TANH || second->pooling != POOL_MAX || second->stage.window != 2)
        return;

    const struct layer *layer = second->stage.layer;
    int reach = ROUND_UP(filter_reach(layer, second->live.width), 4);

    if (layer->stride > 1 || second->in.channels > WARP || second->out.height > BLOCK_WARPS ||
        second->out.width > BLOCK_WARPS || (layer->size + 1) * reach + layer->size * layer->size > PAIR_MAX_REGISTERS)
        return;
    for (int parts = 1; parts <= MIN(layer->out.channels, BLOCK_WARPS); parts++)
        try_pair(plan, parts, best);
}
