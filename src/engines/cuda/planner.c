/* The planner: which sub-kernels a step needs, and the first kernel in which each can run. */
#include "engines/cuda/cost_model.h"

enum {
    HEAD_MAX_WEIGHTS = 12 << 10, /* every block of the head reads them all, so beyond this a GEMM is faster */
    SCATTER_MAX_PIXELS = 256,
    UPDATE_MAX_REDUCERS = 32,
    UPDATE_LOADS_PER_THREAD = 8,
    UPDATE_TILE_VALUES = 2048,
    SHORT_SUM = 128,
    CROWDING_CYCLES = 20, /* for each block that takes a place from other sub-kernels */
};

static const struct tiling UNDECIDED = {.cycles = INFINITY};

static struct subkernel *add_subkernel(struct plan *plan, enum subkernel_kind kind, int stage, int kernel,
                                       struct tiling tiling)
{
    struct subkernel *sub = &plan->subkernels[plan->subkernel_count++];

    *sub = (struct subkernel){.kind = kind, .stage = stage, .kernel = kernel, .tiling = tiling};
    return sub;
}

static void tiling_offer(const struct plan *plan, const struct gemm_problem *gemm, struct subkernel candidate,
                         struct subkernel *best)
{
    (plan_is_half(plan) ? mma_tiling_offer : fma_tiling_offer)(plan, gemm, candidate, best);
}

static struct tiling thread_per_quad(size_t floats)
{
    return (struct tiling){.blocks = (int)CEIL_DIV(floats / 4, GPU_BLOCK_THREADS)};
}

/* What the three implicit GEMMs of a stage have in common: an A that is unfolded as it is read. */
static struct gemm_problem gemm_of(const struct planned_stage *planned, int rows, int columns, int k)
{
    return (struct gemm_problem){
        .rows = rows,
        .columns = columns,
        .k = k,
        .a_width = planned->load_width,
        .a_instructions = planned->is_dense ? MATRIX_INSTRUCTIONS : PATCH_INSTRUCTIONS,
        .row_multiple = 1,
    };
}

static void add_forward(struct plan *plan, int stage, int kernel)
{
    const struct planned_stage *planned = &plan->stages[stage];

    if (!planned->stage.layer) {
        add_subkernel(plan, SUBKERNEL_POOL_FORWARD, stage, kernel,
                      thread_per_quad((size_t)plan->batch * planned->out_values));
        return;
    }

    struct gemm_problem gemm = gemm_of(planned, planned->pixels, planned->out.channels, planned->fan_in);
    gemm.a_k_major = true;
    gemm.row_multiple = planned->stage.window * planned->stage.window;

    /* The first kernel follows the last update of the step before, but its images have long been there. */
    struct subkernel *sub = add_subkernel(plan, SUBKERNEL_FORWARD, stage, kernel, UNDECIDED);
    sub->prefetch = kernel == 0 ? PREFETCH_A : PREFETCH_B;
    tiling_offer(plan, &gemm, *sub, sub);
    if (!plan_is_half(plan))
        direct_offer_forward(plan, sub);
}

/* What a sub-kernel of the second stage has to beat, if it does the work of the last two in the list. */
static struct subkernel last_two_as_one(const struct plan *plan)
{
    const struct subkernel *two = plan->subkernels + plan->subkernel_count - 2;
    double cycles = two[0].tiling.cycles + two[1].tiling.cycles + (two[1].chained ? 0 : EXTRA_KERNEL_CYCLES);

    return (struct subkernel){two[0].kind, 2, two[0].kernel, .tiling.cycles = cycles};
}

static void keep_winner(struct plan *plan, struct subkernel winner)
{
    if (winner.kind != plan->subkernels[plan->subkernel_count - 2].kind)
        plan->subkernels[--plan->subkernel_count - 1] = winner;
}

/* The stages up to `body`. Returns how many kernels they take. */
static int add_forward_pass(struct plan *plan, int body)
{
    for (int stage = 1; stage <= body; stage++) {
        add_forward(plan, stage, plan->subkernel_count);
        if (stage != 2)
            continue;

        struct subkernel pair = last_two_as_one(plan);
        (plan_is_half(plan) ? resident_offer_pair_forward : direct_offer_pair_forward)(plan, &pair);
        keep_winner(plan, pair);
    }
    return plan->subkernel_count;
}

/* As `Head` lays it out, in kernels/head.cuh. */
static size_t head_floats(const struct plan *plan, int layers)
{
    size_t floats = 2 * (size_t)plan->stages[plan->stage_count - 1 - layers].out_values;

    for (int stage = plan->stage_count - layers; stage < plan->stage_count; stage++) {
        const struct planned_stage *planned = &plan->stages[stage];
        floats += 2 * (size_t)planned->out.channels + (planned->fan_in + (size_t)1) * odd_pitch(planned->out.channels);
    }
    return floats;
}

static int count_head_layers(const struct plan *plan)
{
    size_t weights = 0;
    int layers = 0;

    for (const struct planned_stage *planned = &plan->stages[plan->stage_count - 1];; planned--, layers++) {
        weights += (size_t)planned->fan_in * planned->out.channels;
        if (!planned->is_dense || weights > HEAD_MAX_WEIGHTS ||
            head_floats(plan, layers + 1) * sizeof(float) > (size_t)plan->limits.shared_bytes)
            return layers;
    }
}

/* The forward pass, and the sub-kernel in which it turns back. Returns the stage where that leaves off. */
static int add_forward_and_head(struct plan *plan)
{
    int last = plan->stage_count - 1;
    int layers = count_head_layers(plan);
    struct subkernel head = {SUBKERNEL_HEAD, last, .group = layers};

    head.tiling =
        (struct tiling){.blocks = plan->batch, .shared_bytes = (int)(head_floats(plan, layers) * sizeof(float))};
    bool is_turn = plan_is_half(plan) && layers <= 1 && resident_fit_dense_turn(plan, &head);

    head.kernel = add_forward_pass(plan, last - (is_turn ? 1 : layers));
    plan->subkernels[plan->subkernel_count++] = head;
    plan->forward_kernels = head.kernel + 1;
    plan->first_head_stage = last + 1 - (is_turn ? 1 : layers);
    return last - (is_turn ? 2 : layers);
}

static void add_data_gradient(struct plan *plan, int stage, int kernel)
{
    const struct planned_stage *planned = &plan->stages[stage];
    const struct layer *layer = planned->stage.layer;
    int in_pixels = plan->batch * shape_pixels(planned->in);

    if (!layer) {
        add_subkernel(plan, SUBKERNEL_POOL_BACKWARD, stage, kernel,
                      thread_per_quad((size_t)in_pixels * planned->in.channels));
        return;
    }

    int taps = layer->size * layer->size;
    struct gemm_problem gemm = gemm_of(planned, in_pixels, planned->in.channels, taps * planned->out.channels);
    gemm.a_k_major = gemm.b_k_major = true;
    gemm.a_width = plan_vector(plan);

    struct subkernel *sub = add_subkernel(plan, SUBKERNEL_GATHER_DATA_GRADIENT, stage, kernel, UNDECIDED);
    sub->prefetch = PREFETCH_B;
    tiling_offer(plan, &gemm, *sub, sub);

    gemm.rows = shape_pixels(planned->live);
    gemm.k = planned->out.channels;
    gemm.a_instructions = MATRIX_INSTRUCTIONS;
    for (int group = 4; group <= MIN(planned->in.channels, 32) && taps > 1 && gemm.rows <= SCATTER_MAX_PIXELS;
         group += 4) {
        struct subkernel scatter = *sub;

        scatter.kind = SUBKERNEL_SCATTER_DATA_GRADIENT;
        scatter.group = group;
        gemm.columns = taps * group;
        gemm.instances = plan->batch * CEIL_DIV(planned->in.channels, group);
        tiling_offer(plan, &gemm, scatter, sub);
    }
    if (!plan_is_half(plan))
        direct_offer_data_gradient(plan, sub);
}

static void add_update(struct plan *plan, int stage, int kernel, int splits)
{
    struct planned_stage *planned = &plan->stages[stage];
    size_t floats = (size_t)planned->rows * planned->out.channels;
    int reducers = 1;

    while (reducers < UPDATE_MAX_REDUCERS && splits > reducers * UPDATE_LOADS_PER_THREAD)
        reducers *= 2;

    struct tiling tiling = thread_per_quad(floats * reducers);
    tiling.splits = splits;
    tiling.shared_bytes = GPU_BLOCK_THREADS * (int)sizeof(float[4]);
    add_subkernel(plan, SUBKERNEL_UPDATE, stage, kernel, tiling)->group = reducers;
    planned->partials = plan_reserve(plan, floats * splits);
}

const struct subkernel *plan_find_producer(const struct plan *plan, int stage)
{
    FOR_EACH_OF (sub, plan->subkernels, plan->subkernel_count) {
        bool by_image = sub->kind == SUBKERNEL_SCATTER_DATA_GRADIENT || sub->kind == SUBKERNEL_DIRECT_DATA_GRADIENT;

        if (by_image && sub->stage == stage + 1)
            return sub;
    }
    return NULL;
}

/* On tensor cores the sum is soon done, so a second block on a multiprocessor would only keep the updates waiting. */
static int largest_update_tile(const struct plan *plan, const struct planned_stage *planned)
{
    double small_tiles = (double)planned->rows * planned->out.channels / UPDATE_TILE_VALUES;

    return UPDATE_TILE_VALUES * (plan_is_half(plan) && small_tiles > plan->limits.multiprocessors ? 2 : 1);
}

/* The stage's delta is complete before kernel `ready`, and nothing reads its weights from kernel `released` on. */
static void add_weight_gradient(struct plan *plan, int stage, int ready, int released)
{
    struct planned_stage *planned = &plan->stages[stage];
    struct gemm_problem gemm = gemm_of(planned, planned->rows, planned->out.channels, planned->pixels);

    /* With a short sum, it is all update. That is bound by memory, and fills the gaps best in small tiles. */
    gemm.largest_tile = planned->pixels <= SHORT_SUM ? largest_update_tile(plan, planned) : 0;
    gemm.block_cycles = planned->pixels <= SHORT_SUM && planned[-1].requires_grad ? CROWDING_CYCLES : 0;
    gemm.may_split_k = true;

    struct subkernel *sub = add_subkernel(plan, SUBKERNEL_WEIGHT_GRADIENT, stage, ready, UNDECIDED);
    bool input_is_fresh = ready == plan->forward_kernels && stage > plan->first_head_stage;

    sub->prefetch = input_is_fresh ? PREFETCH_NONE : PREFETCH_A;
    tiling_offer(plan, &gemm, *sub, sub);
    if (!plan_is_half(plan))
        sparse_offer_weight_gradient(plan, sub, plan_find_producer(plan, stage));
    if (sub->kind == SUBKERNEL_WEIGHT_GRADIENT && sub->tiling.splits == 1)
        sub->kernel = released;
}

/* The list ends with the second stage's data gradient and the first one's weight gradient. */
static void fuse_pair_backward(struct plan *plan)
{
    struct subkernel pair = last_two_as_one(plan);

    (plan_is_half(plan) ? resident_offer_pair_backward : sparse_offer_pair_backward)(plan, &pair);
    keep_winner(plan, pair);
    if (pair.kind == SUBKERNEL_SPARSE_PAIR_BACKWARD) {
        struct planned_stage *second = &plan->stages[2];

        second->transposed = plan_reserve(plan, (size_t)second->out.channels * transposed_filter_floats(second));
    }
}

/* `top` is the last stage whose data gradient is still to do. */
static void add_backward_pass(struct plan *plan, int top)
{
    for (int stage = top; stage > 1 && plan->stages[stage - 1].requires_grad; stage--)
        add_data_gradient(plan, stage, plan->forward_kernels + top - stage);

    for (int stage = 1; stage < plan->stage_count; stage++) {
        int ready = plan->forward_kernels + MAX(top - stage, 0);
        bool has_data_gradient = stage <= top && plan->stages[stage - 1].requires_grad;

        if (!plan->stages[stage].stage.layer)
            continue;
        add_weight_gradient(plan, stage, ready, ready + has_data_gradient);
        if (stage == 1 && top > 1)
            fuse_pair_backward(plan);

        const struct subkernel *sub = &plan->subkernels[plan->subkernel_count - 1];
        if (sub->kind != SUBKERNEL_WEIGHT_GRADIENT || sub->tiling.splits > 1)
            add_update(plan, stage, sub->kernel + 1, sub->tiling.splits);
    }
}

/* Only the sub-kernels that multiply max pooling's zeros need them written out. */
static void skip_unpooling(struct plan *plan)
{
    bool needed[COUNT_OF(plan->stages)] = {false};

    FOR_EACH_OF (sub, plan->subkernels, plan->subkernel_count) {
        bool is_sparse = sub->kind == SUBKERNEL_SPARSE_WEIGHT_GRADIENT ||
                         sub->kind == SUBKERNEL_FIRST_WEIGHT_GRADIENT || sub->kind == SUBKERNEL_SPARSE_PAIR_BACKWARD;

        needed[sub->stage] |= sub->kernel >= plan->forward_kernels && sub->kind != SUBKERNEL_UPDATE && !is_sparse;
        needed[1] |= sub->kind == SUBKERNEL_PAIR_BACKWARD;
    }
    for (int stage = 1; stage < plan->stage_count; stage++)
        plan->stages[stage].unpools &= needed[stage];
}

enum status plan_make(struct plan *plan)
{
    TRY(plan_lay_out(plan));
    add_backward_pass(plan, add_forward_and_head(plan));

    FOR_EACH_OF (sub, plan->subkernels, plan->subkernel_count) {
        if (isinf(sub->tiling.cycles))
            return FAIL(STATUS_FAILED, "no tile of %s fits %d bytes of shared memory",
                        plan->stages[sub->stage].stage.layer->name, plan->limits.shared_bytes);
        plan->kernel_count = MAX(plan->kernel_count, sub->kernel + 1);
    }
    skip_unpooling(plan);
    plan_schedule(plan);
    return STATUS_OK;
}
