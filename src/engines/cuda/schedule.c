/* When and where a plan's blocks run: their kernel, their order in it, and how they spread over the multiprocessors. */
#include "engines/cuda/cost_model.h"

enum { FEW_BLOCKS_EACH = 3 };

/*
 * The last kernel has little to do, and starts as soon as there is room. So it takes the head's small weight gradients,
 * which would crowd the first data gradient, and the dense ones of the kernel before, which would hold it up.
 */
static void postpone_dense_gradients(struct plan *plan)
{
    int last = plan->kernel_count - 1;

    FOR_EACH_OF (sub, plan->subkernels, plan->subkernel_count) {
        bool is_whole = sub->kind == SUBKERNEL_WEIGHT_GRADIENT && sub->tiling.splits == 1;
        bool is_next = plan->stages[sub->stage].is_dense && sub->kernel == last - 1;

        if (is_whole && sub->kernel < last && (is_next || sub->stage >= plan->first_head_stage)) {
            sub->kernel = last;
            sub->prefetch = PREFETCH_BOTH;
        }
    }
}

/* A chained sub-kernel sorts as the one whose blocks it runs in. */
static double block_cycles(const struct plan *plan, const struct subkernel *sub)
{
    if (sub->chained)
        sub = plan_find_producer(plan, sub->stage);

    /* The pair's chain of phases is the longest, and has the most to fetch ahead. */
    if ((sub->kind == SUBKERNEL_PAIR_BACKWARD || sub->kind == SUBKERNEL_SPARSE_PAIR_BACKWARD) &&
        cost_waves(plan, sub->tiling.blocks) == 1)
        return INFINITY;
    return sub->tiling.cycles / cost_waves(plan, sub->tiling.blocks);
}

/* Long blocks start first, so that short ones fill the gaps at the end. */
static bool goes_before(const struct plan *plan, const struct subkernel *one, const struct subkernel *other)
{
    return one->kernel != other->kernel ? one->kernel < other->kernel
                                        : block_cycles(plan, one) > block_cycles(plan, other);
}

/* Stable, so a chained sub-kernel stays right behind its producer, where it was added. */
static void sort_subkernels(struct plan *plan)
{
    for (struct subkernel *next = plan->subkernels + 1; next < plan->subkernels + plan->subkernel_count; next++) {
        for (struct subkernel *sub = next; sub > plan->subkernels && goes_before(plan, sub, sub - 1); sub--) {
            struct subkernel moved = *sub;

            sub[0] = sub[-1];
            sub[-1] = moved;
        }
    }
}

/*
 * Where a kernel has two sub-kernels of one wave each, a multiprocessor should get one block of either at most. So idle
 * blocks complete the first one's wave. Without them, some multiprocessors would get two blocks of the second.
 * The last kernel is left as it is, since its blocks start wherever there is room.
 */
static void complete_first_waves(struct plan *plan)
{
    int multiprocessors = plan->limits.multiprocessors;

    for (struct subkernel *sub = plan->subkernels; sub->kernel < plan->kernel_count - 1; sub++) {
        bool is_first = sub == plan->subkernels || sub[-1].kernel != sub->kernel;
        bool has_one_partner = sub[1].kernel == sub->kernel && !sub[1].chained && sub[2].kernel != sub->kernel;

        if (is_first && has_one_partner && MAX(sub->tiling.blocks, sub[1].tiling.blocks) <= multiprocessors)
            sub->idle_blocks = multiprocessors - sub->tiling.blocks;
    }
}

static void size_kernels(struct plan *plan)
{
    FOR_EACH_OF (sub, plan->subkernels, plan->subkernel_count) {
        struct kernel *kernel = &plan->kernels[sub->kernel];

        kernel->blocks += sub->chained ? 0 : sub->tiling.blocks + sub->idle_blocks;
        kernel->has_clusters |= sub->shares_first;
        kernel->shared_bytes = MAX(kernel->shared_bytes, sub->tiling.shared_bytes);
    }
}

void plan_schedule(struct plan *plan)
{
    postpone_dense_gradients(plan);
    sort_subkernels(plan);
    complete_first_waves(plan);
    size_kernels(plan);
}

/*
 * A kernel that starts early finds the GPU unevenly taken, and its blocks pile up where there is room while other
 * multiprocessors get none. So a block asks for more shared memory than it needs. Where there is a multiprocessor for
 * each, no second one fits, and idle blocks take those that are left. The next kernel then finds one place on each,
 * and can have it while this one runs. A kernel with a few more blocks gets two on each.
 */
void plan_spread(struct plan *plan, int lone_block_shared_bytes)
{
    int multiprocessors = plan->limits.multiprocessors;
    bool follows_lone = false;

    for (int i = 0; i < plan->kernel_count; i++) {
        struct kernel *kernel = &plan->kernels[i];
        bool is_lone = kernel->blocks <= multiprocessors && !follows_lone;
        int least_bytes = is_lone ? lone_block_shared_bytes : lone_block_shared_bytes * 2 / 3;

        if (kernel->blocks <= FEW_BLOCKS_EACH * multiprocessors)
            kernel->shared_bytes = MAX(kernel->shared_bytes, least_bytes);
        if (i + 1 < plan->kernel_count && (is_lone || !plan_releases_early(plan, i)))
            kernel->blocks = MAX(kernel->blocks, kernel->has_clusters ? multiprocessors / 2 * 2 : multiprocessors);
        follows_lone = is_lone;
    }
}
