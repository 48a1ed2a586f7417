/* Writes a plan as CUDA source: a struct of constants for each stage, and kernels of a few calls each. */
#include "engines/cuda/plan.h"

#include "engines/gpu/compiler.h"
#include "engines/gpu/trainer.h"

static const char *const PREFETCH_NAMES[] = {"PREFETCH_NONE", "PREFETCH_A", "PREFETCH_B", "PREFETCH_BOTH"};

static void write_stage(struct text *source, const struct plan *plan, int index)
{
    static const char *const activations[] = {"NONE", "RELU", "TANH"};
    static const char *const poolings[] = {"NO_POOL", "MAX_POOL", "AVERAGE_POOL"};
    const struct planned_stage *planned = &plan->stages[index];
    const struct stage *stage = &planned->stage;
    const struct layer layer = stage->layer ? *stage->layer : (struct layer){.size = 1, .stride = 1};
    int previous = index ? index - 1 : 0;

    text_add(source, "\nstruct Stage%d {\n    typedef Stage%d Previous;\n", index, previous);
    text_add(source, "    typedef %s Output;\n", planned->keeps_floats ? "float" : "Real");
    text_add(source, "    static constexpr bool IS_INPUT = %d, IS_DENSE = %d, UNPOOLS = %d, REQUIRES_GRAD = %d;\n",
             index == 0, planned->is_dense, planned->unpools, planned->requires_grad);
    text_add(source, "    static constexpr int IN_HEIGHT = %d, IN_WIDTH = %d, IN_CHANNELS = %d, IN_PITCH = %d;\n",
             planned->in.height, planned->in.width, planned->in.channels, plan->stages[previous].out_values);
    text_add(source, "    static constexpr int OUT_HEIGHT = %d, OUT_WIDTH = %d, CHANNELS = %d, OUT_VALUES = %d;\n",
             planned->out.height, planned->out.width, planned->out.channels, planned->out_values);
    text_add(source, "    static constexpr int SIZE = %d, STRIDE = %d, PAD = %d, WINDOW = %d;\n", layer.size,
             layer.stride, layer.pad, stage->window);
    text_add(source, "    static constexpr int FAN_IN = %d, ROWS = %d, PIXELS = %d;\n", planned->fan_in, planned->rows,
             planned->pixels);
    text_add(source, "    static constexpr Activation ACTIVATION = %s;\n", activations[layer.activation]);
    text_add(source, "    static constexpr Pooling POOLING = %s;\n", poolings[planned->pooling]);
    text_add(source, "    static constexpr size_t WEIGHTS = %zu, ROUNDED = %zu, TRANSPOSED = %zu, PARTIALS = %zu;\n",
             planned->weights, planned->rounded, planned->transposed, planned->partials);
    text_add(source, "    static constexpr size_t OUTPUT = %zu, ARGMAX = %zu, DELTA = %zu;\n};\n", planned->output,
             planned->argmax, planned->delta);
}

static const char *tiling_type(struct arena *arena, const struct tiling *tiling)
{
    return text_format(arena, "Tiling<%d, %d, %d, %d, %d, %d, %d, %d>", tiling->rows, tiling->columns,
                       tiling->owned_rows, tiling->owned_columns, tiling->slices, tiling->k, tiling->rounds,
                       tiling->buffers);
}

static const char *subkernel_function(struct arena *arena, const struct subkernel *sub)
{
    const char *tiled = text_format(arena, "Stage%d, %s", sub->stage, tiling_type(arena, &sub->tiling));
    const char *gemm = text_format(arena, "%s, %s", tiled, PREFETCH_NAMES[sub->prefetch]);
    const struct resident_shape *shape = &sub->resident;

    switch (sub->kind) {
    case SUBKERNEL_FORWARD:
        return text_format(arena, "forward<%s>", gemm);
    case SUBKERNEL_DIRECT_FORWARD:
        return text_format(arena, "DirectForward<Stage%d, %d, %d, %d, %d, %d>::run<%s>", sub->stage, shape->images,
                           shape->lines, sub->group, shape->span, shape->pieces, PREFETCH_NAMES[sub->prefetch]);
    case SUBKERNEL_PAIR_FORWARD:
        return text_format(arena, "PairForward<%s, %d>::run", tiled, shape->lines);
    case SUBKERNEL_DIRECT_PAIR_FORWARD:
        return text_format(arena, "DirectPairForward<Stage%d, %d, %d, %d, %d, %s>::run", sub->stage, sub->group,
                           shape->span, shape->pieces, shape->windows, sub->shares_first ? "LARGEST_CLUSTER" : "1");
    case SUBKERNEL_POOL_FORWARD:
        return text_format(arena, "pool_forward<Stage%d>", sub->stage);
    case SUBKERNEL_HEAD:
        return text_format(arena, "head<Stage%d, %d, %s>", sub->stage, sub->group, sub->kernel ? "true" : "false");
    case SUBKERNEL_DENSE_TURN:
        return text_format(arena, "DenseTurn<Stage%d, %d>::run", sub->stage, sub->group);
    case SUBKERNEL_POOL_BACKWARD:
        return text_format(arena, "pool_backward<Stage%d>", sub->stage);
    case SUBKERNEL_GATHER_DATA_GRADIENT:
        return text_format(arena, "gather_data_gradient<%s>", gemm);
    case SUBKERNEL_SCATTER_DATA_GRADIENT:
        return text_format(arena, "scatter_data_gradient<%s, %d>", gemm, sub->group);
    case SUBKERNEL_DIRECT_DATA_GRADIENT:
        return text_format(arena, "DirectDataGradient<Stage%d, %d, %d>::run", sub->stage, sub->group, shape->slices);
    case SUBKERNEL_PAIR_BACKWARD:
        return text_format(arena, "PairBackward<%s, %s, %d>::run", tiled, tiling_type(arena, &sub->second_tiling),
                           sub->group);
    case SUBKERNEL_SPARSE_PAIR_BACKWARD:
        return text_format(arena, "SparsePairBackward<Stage%d, %d, %d>::run", sub->stage, sub->group, shape->slices);
    case SUBKERNEL_WEIGHT_GRADIENT:
        return text_format(arena, "weight_gradient<%s, %d>", gemm, sub->tiling.splits);
    case SUBKERNEL_SPARSE_WEIGHT_GRADIENT:
        return text_format(arena, "SparseWeightGradient<Stage%d, %d, %d, %d>::run", sub->stage, shape->images,
                           shape->rounds, shape->pieces);
    case SUBKERNEL_FIRST_WEIGHT_GRADIENT:
        return text_format(arena, "FirstWeightGradient<Stage%d, %d, %d>::run", sub->stage, shape->images, sub->group);
    case SUBKERNEL_UPDATE:
        return text_format(arena, "update<Stage%d, %d, %d>", sub->stage, sub->tiling.splits, sub->group);
    }
    return "";
}

static void write_kernel(struct text *source, const struct plan *plan, int kernel)
{
    int first_block = 0;

    text_add(source, "\nextern \"C\" __global__ void %s__launch_bounds__(THREADS, 2) ",
             plan->kernels[kernel].has_clusters ? "CLUSTER_OF_TWO " : "");
    text_add(source, PLAN_KERNEL_NAME "(Context context)\n{\n", kernel);
    if (plan_releases_early(plan, kernel))
        text_add(source, "    release_next_kernel();\n");
    for (const struct subkernel *sub = plan->subkernels, *end = sub + plan->subkernel_count; sub < end; sub++) {
        if (sub->kernel != kernel)
            continue;
        if (sub->chained)
            text_add(source, "        __syncthreads();\n");
        else
            text_add(source, "    if (blockIdx.x - %d < %d) {\n", first_block, sub->tiling.blocks);
        text_add(source, "        %s(context, blockIdx.x - %d);\n", subkernel_function(source->arena, sub),
                 first_block);
        if (sub + 1 < end && sub[1].chained)
            continue;
        text_add(source, "        return;\n    }\n");
        first_block += sub->tiling.blocks + sub->idle_blocks;
    }
    text_add(source, "    hold_multiprocessor();\n}\n");
}

static void write_copying_kernel(struct text *source, const struct plan *plan)
{
    text_add(source, "\nextern \"C\" __global__ void " PLAN_COPYING_KERNEL_NAME "(Context context)\n{\n");
    for (int stage = 1; stage < plan->stage_count; stage++) {
        if (plan->stages[stage].stage.layer)
            text_add(source, "    copy_weights<Stage%d>(context);\n", stage);
    }
    text_add(source, "}\n");
}

char *plan_write_source(struct arena *arena, const struct plan *plan)
{
    struct text source = compiler_preamble(arena, plan->optimizer, plan->precision);

    text_add(&source, "#define IS_HALF %d\n#define IS_BFLOAT16 %d\n", plan_is_half(plan),
             plan->precision == PRECISION_BF16);
    text_add(&source, "typedef Image Real;\nconstexpr float LOSS_SCALE = %d;\n", trainer_loss_scale(plan->precision));
    text_add(&source, "constexpr int BATCH = %d, CLASSES = %d;\n", plan->batch, plan->net->classes);
    text_add(&source, "constexpr size_t PARAMETER_FLOATS = %zu;\n", plan->parameter_floats);
    text_add(&source, "#include \"subkernels.cu\"\n");
    for (int stage = 0; stage < plan->stage_count; stage++)
        write_stage(&source, plan, stage);
    for (int kernel = 0; kernel < plan->kernel_count; kernel++)
        write_kernel(&source, plan, kernel);
    write_copying_kernel(&source, plan);
    return source.bytes;
}
