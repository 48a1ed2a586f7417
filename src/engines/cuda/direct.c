/* The shapes of the direct convolutions, which slide a filter along a map in shared memory, and their costs. */
#include "engines/cuda/cost_model.h"

enum {
    MIN_SPAN = 4,
    MAX_SPAN = 10,
    MAX_REACH = 14,      /* quads of input that a thread holds in registers */
    MAX_HELD_QUADS = 24, /* of deltas and sums */
    MAX_WINDOWS = 4,
    MANY_IMAGES = 8,
    EPILOGUE_INSTRUCTIONS = 70, /* for a quad of one window */
    CLUSTER_CAPABILITY = 90,
    EXCHANGE_CYCLES = 600, /* between the blocks of a cluster */
};

/* What a block does ahead of its convolution, if it computes the stage before too. */
struct lead_in {
    int windows;    /* of a thread; 0 if there is no lead-in */
    bool is_shared; /* between the two blocks of a cluster */
    double cycles;
    double floats;
};

/* The sizes are those of kernels/direct_forward.cuh. */
static void try_forward(const struct plan *plan, struct resident_shape shape, int filters, struct lead_in lead_in,
                        struct subkernel *best)
{
    const struct planned_stage *planned = &plan->stages[best->stage];
    const struct layer *layer = planned->stage.layer;
    int window = planned->stage.window;
    int strips = CEIL_DIV(planned->live.width, shape.span);
    int pieces = layer->size * planned->in.channels / planned->load_width;
    int slice_threads = shape.lines * strips * filters / 4;
    int per_image = CEIL_DIV(planned->live.height, shape.lines) * CEIL_DIV(planned->out.channels, filters);

    /* The threads that whole slices leave over can take a short one, if they are whole warps. */
    int whole = GPU_BLOCK_THREADS / slice_threads;
    int spare = GPU_BLOCK_THREADS - whole * slice_threads;
    bool has_short = spare && spare % WARP == 0 && pieces % whole * CEIL_DIV(slice_threads, spare) <= pieces / whole;

    shape.pieces = has_short ? pieces / whole : CEIL_DIV(pieces, whole);
    shape.slices = CEIL_DIV(pieces, shape.pieces);
    shape.images = (int)CEIL_DIV((long long)plan->batch * per_image, 2 * plan->limits.multiprocessors);
    shape.images = lead_in.windows ? 1 : MIN(shape.images, plan->batch);
    shape.windows = lead_in.windows;

    double weights = (planned->fan_in + 1.0) * filters;
    double input = (double)filter_reach(layer, shape.lines) *
                   odd_pitch(ROUND_UP(filter_reach(layer, strips * shape.span) * planned->in.channels, 4));
    double sums = (double)shape.slices * shape.lines * odd_pitch(strips * shape.span * filters);

    struct subkernel candidate = *best;
    candidate.kind = lead_in.windows ? SUBKERNEL_DIRECT_PAIR_FORWARD : SUBKERNEL_DIRECT_FORWARD;
    candidate.resident = shape;
    candidate.shares_first = lead_in.is_shared;
    candidate.group = filters;
    candidate.tiling = (struct tiling){.blocks = CEIL_DIV(plan->batch, shape.images) * per_image};

    int waves = cost_waves(plan, candidate.tiling.blocks);
    double weight_loads = layer->size * planned->load_width;
    double piece = weight_loads * 4 * shape.span * SLIDING_CYCLES + 5 * weight_loads +
                   filter_reach(layer, shape.span) * planned->load_width;
    int epilogue_turns = CEIL_DIV(shape.lines / window * planned->out.width * filters / 4, SCHEDULERS * WARP);
    double epilogue = epilogue_turns * (EPILOGUE_INSTRUCTIONS + 5.0 * shape.slices * window * window);
    double between = epilogue + 2 * BARRIER_CYCLES + 4 * input / L2_BYTES_PER_CYCLE + MEMORY_LATENCY / 2.0;

    /* With many images to a block, two blocks drift apart, and one multiplies while the other is between images. */
    double image = cost_turns(MIN(slice_threads * shape.slices, GPU_BLOCK_THREADS), waves) * shape.pieces * piece +
                   between / (shape.images >= MANY_IMAGES ? MIN(waves, 2) : 1);

    candidate.tiling.cycles =
        waves * (shape.images * image + fmax(lead_in.cycles, 4 * weights / L2_BYTES_PER_CYCLE) + BLOCK_CYCLES) +
        2 * MEMORY_LATENCY;
    candidate.tiling.shared_bytes =
        cost_shared_bytes(weights + input + fmax(sums, lead_in.floats) + 2 * lead_in.is_shared);
    if (!lead_in.is_shared || per_image % 2 == 0)
        cost_offer(plan, &candidate, best);
}

static void try_forward_shapes(const struct plan *plan, struct lead_in lead_in, struct subkernel *best)
{
    const struct planned_stage *planned = &plan->stages[best->stage];
    const struct layer *layer = planned->stage.layer;
    int window = planned->stage.window;

    for (int span = MIN_SPAN; span <= MAX_SPAN && layer->size > 1; span++) {
        int strips = CEIL_DIV(planned->live.width, span);

        /* A single channel is loaded four pixels at a time, so strips must start on a quad. */
        if (filter_reach(layer, span) * planned->load_width > 4 * MAX_REACH ||
            (planned->load_width == 1 && span * layer->stride % 4))
            continue;
        for (int lines = lead_in.windows ? planned->live.height : window; lines <= planned->live.height;
             lines += window) {
            for (int filters = 4; filters <= planned->out.channels && lines * strips * filters / 4 <= GPU_BLOCK_THREADS;
                 filters += 4)
                try_forward(plan, (struct resident_shape){.lines = lines, .span = span}, filters, lead_in, best);
        }
    }
}

void direct_offer_forward(const struct plan *plan, struct subkernel *best)
{
    try_forward_shapes(plan, (struct lead_in){0}, best);
}

/* The sizes are those of kernels/direct_pair_forward.cuh. */
static void try_pair_forward(const struct plan *plan, int windows, bool is_shared, struct subkernel *best)
{
    const struct planned_stage *first = &plan->stages[1];
    const struct layer *layer = first->stage.layer;
    int strips = CEIL_DIV(first->out.width, windows);
    double threads = (double)first->out.height * strips * first->out.channels / 4 / (is_shared ? 2 : 1);
    double line = (16.0 * windows * SLIDING_CYCLES + 2) * layer->size + filter_reach(layer, 2 * windows);
    double turn = layer->size * line + windows * EPILOGUE_INSTRUCTIONS;
    int pitch = ROUND_UP(filter_reach(layer, 2 * strips * windows), 4);
    double image = (double)filter_reach(layer, first->live.height) * pitch;
    struct lead_in lead_in = {
        .windows = windows,
        .is_shared = is_shared,
        .cycles = fmax(ceil(threads / (SCHEDULERS * WARP)), LONE_WARP_TURNS) * turn + is_shared * EXCHANGE_CYCLES,
        .floats = image + (first->fan_in + 1.0) * first->out.channels,
    };

    try_forward_shapes(plan, lead_in, best);
}

void direct_offer_pair_forward(const struct plan *plan, struct subkernel *best)
{
    const struct layer *layer = plan->stages[1].stage.layer;

    if (!starts_with_pair(plan) || layer->stride > 1 || layer->size > MAX_REACH)
        return;
    for (int windows = 1; windows <= MAX_WINDOWS; windows++) {
        try_pair_forward(plan, windows, false, best);
        if (plan->limits.capability >= CLUSTER_CAPABILITY)
            try_pair_forward(plan, windows, true, best);
    }
}

/* The sizes are those of kernels/direct_data_gradient.cuh. */
static void try_data_gradient(const struct plan *plan, int group, int slices, struct subkernel *best)
{
    const struct planned_stage *planned = &plan->stages[best->stage];
    int size = planned->stage.layer->size;
    int lines = planned->live.height;
    int span = planned->live.width;
    double operands = ((double)size * size * group + lines * span) * odd_pitch(planned->out.channels);
    double sums = (double)slices * size * lines * odd_pitch((span + size - 1) * group);

    struct subkernel candidate = *best;
    candidate.kind = SUBKERNEL_DIRECT_DATA_GRADIENT;
    candidate.group = group;
    candidate.resident = (struct resident_shape){.slices = slices};
    candidate.tiling = (struct tiling){.blocks = plan->batch * CEIL_DIV(planned->in.channels, group),
                                       .shared_bytes = cost_shared_bytes(fmax(operands, sums))};

    int waves = cost_waves(plan, candidate.tiling.blocks);
    int own_quads = CEIL_DIV(planned->out.channels / 4, slices);
    double quad = 4.0 * size * (4 * span * SLIDING_CYCLES + 1) + span;

    /* A weight gradient shares the kernel, so a block is never alone on its multiprocessor. */
    double block = cost_turns(lines * size * slices * group / 4, 2) * own_quads * quad +
                   4 * operands / L2_BYTES_PER_CYCLE + 4 * sums / SUMS_BYTES_PER_CYCLE + BLOCK_CYCLES;

    candidate.tiling.cycles = waves * block + ceil(waves / 2.0) * 2 * MEMORY_LATENCY;
    cost_offer(plan, &candidate, best);
}

void direct_offer_data_gradient(const struct plan *plan, struct subkernel *best)
{
    const struct planned_stage *planned = &plan->stages[best->stage];
    const struct layer *layer = planned->stage.layer;
    int span = planned->live.width;
    int threads = planned->live.height * layer->size; /* for a quad of channels and a slice */

    if (layer->size == 1 || layer->stride > 1 || span + filter_reach(layer, span) > MAX_HELD_QUADS)
        return;
    for (int group = 4; group <= planned->in.channels; group += 4) {
        for (int slices = 1; threads * slices * group / 4 <= GPU_BLOCK_THREADS; slices++)
            try_data_gradient(plan, group, slices, best);
    }
}
