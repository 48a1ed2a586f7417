#include "engines/cudnn/graph/blocks.h"

#include <limits.h>

#include "engines/cudnn/engine.h"
#include "engines/gpu/compiler.h"
#include "engines/gpu/trainer.h"

enum {
    VECTOR_BYTES = 16,
    PARAMETER_ALIGNMENT = 128, /* values; cuBLASLt's heuristic assumes 256 bytes */
    WARP_THREADS = 32,
    LEAST_THREADS_PER_MULTIPROCESSOR = 256, /* with fewer, an epilogue is better off with narrower vectors */
    FULL_THREADS_PER_MULTIPROCESSOR = 1024,
    MOST_REPEATS = 4,
    MOST_UNFOLDED_SIZE = 5, /* of a filter, in strides; the patches grow with its square */
};

static int pad_channels(const struct blocks *blocks, int channels)
{
    return blocks->layout == LAYOUT_NHWC ? ROUND_UP(channels, VECTOR_BYTES / precision_bytes(blocks->precision))
                                         : channels;
}

static void plan_shapes(const struct blocks *blocks, struct block *block)
{
    const struct layer *layer = block->stage.layer;

    if (block > blocks->items) {
        block->in = block[-1].out;
    } else {
        block->is_unfolded = blocks_need_patches(blocks) && layer && layer->kind == LAYER_CONV &&
                             layer->size <= MOST_UNFOLDED_SIZE * layer->stride;
        block->in = block->is_dense      ? (struct shape){layer->fan_in, 1, 1}
                    : block->is_unfolded ? (struct shape){layer->fan_in, layer->out.height, layer->out.width}
                                         : block->stage.in;
        block->in.channels = pad_channels(blocks, block->in.channels);
    }

    block->raw = layer ? layer->out : block->in;
    if (layer)
        block->raw.channels = pad_channels(blocks, layer->out.channels);
    block->out = (struct shape){block->raw.channels, block->stage.out.height, block->stage.out.width};
}

/* The weights of one filter or unit, with their padding. */
static size_t filter_values(const struct block *block)
{
    int size = block->is_unfolded ? 1 : block->stage.layer->size;

    return block->is_dense ? shape_values(block->in) : block->in.channels * size * size;
}

static struct block_tiling plan_tiling(const struct blocks *blocks, const struct block *block, int multiprocessors)
{
    bool channels_last = blocks->layout == LAYOUT_NHWC || shape_pixels(block->raw) == 1;
    size_t positions = (size_t)blocks->batch * shape_pixels(block->out);
    size_t values = positions * block->out.channels;
    struct block_tiling tiling = {channels_last ? VECTOR_BYTES / precision_bytes(blocks->precision) : 1, 1, 1, 0, 0};

    while (tiling.vector > 1 && (block->out.channels % tiling.vector ||
                                 values / tiling.vector < (size_t)multiprocessors * LEAST_THREADS_PER_MULTIPROCESSOR))
        tiling.vector /= 2;

    int vectors = block->out.channels / tiling.vector;
    while (channels_last && tiling.columns < MIN(vectors, WARP_THREADS))
        tiling.columns *= 2;
    while (tiling.repeats * block->stage.window * block->stage.window < MOST_REPEATS &&
           values / tiling.vector / tiling.repeats > (size_t)multiprocessors * FULL_THREADS_PER_MULTIPROCESSOR)
        tiling.repeats *= 2;

    tiling.chunks = (int)CEIL_DIV(positions, (size_t)GPU_BLOCK_THREADS / tiling.columns * tiling.repeats);
    tiling.tiles = tiling.chunks * CEIL_DIV(vectors, tiling.columns);
    if (block_is_classifier(block))
        tiling.chunks = blocks->batch;
    return tiling;
}

static void plan_split_k(const struct blocks *blocks, struct block *block, int multiprocessors)
{
    int inputs = shape_values(block->in);
    int units = block->raw.channels;
    int multiple = pad_channels(blocks, 1);

    block->raw_split_k = call_split_k(units, blocks->batch, inputs, multiple, multiprocessors);
    if (block == blocks->items)
        return;
    block[-1].gradient_split_k = call_split_k(inputs, blocks->batch, units, multiple, multiprocessors);
    block[-1].has_fp32_gradient = true;
}

void blocks_plan(struct blocks *blocks, const struct net *net, int batch, enum precision precision, int multiprocessors)
{
    struct stage stages[NET_MAX_LAYERS];

    *blocks = (struct blocks){.batch = batch, .precision = precision, .layout = cudnn_engine_layout(precision)};
    blocks->count = stage_group(net, INT_MAX, stages);
    for (int i = 0; i < blocks->count; i++) {
        const struct layer *layer = stages[i].layer;
        struct block *block = &blocks->items[i];

        *block = (struct block){
            .stage = stages[i],
            .is_dense = layer && layer->kind == LAYER_DENSE,
            .is_last = i == blocks->count - 1,
            .input_requires_grad = (layer ? layer : stages[i].pool)->weights_at > 0,
            .raw_split_k = 1,
            .gradient_split_k = 1,
            .has_fp32_gradient = i == blocks->count - 1,
        };
        plan_shapes(blocks, block);
        block->tiling = plan_tiling(blocks, block, multiprocessors);
        if (block->is_dense)
            plan_split_k(blocks, block, multiprocessors);
        if (!layer)
            continue;

        block->weights = blocks->parameter_count;
        block->biases = block->weights + ROUND_UP(filter_values(block) * block->raw.channels, PARAMETER_ALIGNMENT);
        blocks->parameter_count = block->biases + ROUND_UP((size_t)block->raw.channels, PARAMETER_ALIGNMENT);
    }
}

void blocks_place_parameters(const struct blocks *blocks, uint32_t *places)
{
    FOR_EACH (block, *blocks) {
        const struct layer *layer = block->stage.layer;
        bool moves =
            blocks->layout == LAYOUT_NHWC && !block->is_unfolded && !(block->is_dense && block == blocks->items);

        for (size_t filter = 0; layer && filter < (size_t)layer->out.channels; filter++) {
            size_t first = block->weights + filter * filter_values(block);

            for (int k = 0; k < layer->fan_in; k++)
                places[layer->weights_at + filter * layer->fan_in + k] =
                    first + (moves ? layer_channels_last(layer, k, block->in.channels) : k);
            places[layer->biases_at + filter] = block->biases + filter;
        }
    }
}

struct op blocks_op(const struct blocks *blocks, const struct block *block, enum direction direction, bool fused)
{
    struct op op = op_from_layer(block->stage.layer, direction, blocks->batch);

    op.type = blocks->precision;
    op.layout = blocks->layout;
    op.channels = block->is_dense ? shape_values(block->in) : block->in.channels;
    op.filters = block->raw.channels;
    for (int i = 0; i < op.rank && block->is_unfolded; i++)
        op.axes[i] = (struct op_axis){.input = op_axis_output(op.axes[i]), .size = 1, .stride = 1, .dilation = 1};
    if (fused) {
        op.has_bias = true;
        op.activation = block->stage.layer->activation;
    } else if (block->is_dense && direction != DIRECTION_WEIGHT_GRADIENT) {
        op.writes_fp32 = true;
        op.split_k = direction == DIRECTION_FORWARD ? block->raw_split_k : block[-1].gradient_split_k;
    }
    return op;
}

static const char *storage_or_float(bool is_float)
{
    return is_float ? "float" : "Storage";
}

/* What epilogues.cu wants to know of a block. */
static void write_block(struct text *source, const struct blocks *blocks, int number)
{
    const struct block *block = &blocks->items[number];
    const struct stage *stage = &block->stage;
    const struct block_tiling *tiling = &block->tiling;

    text_add(source, "\nstruct Block%d {\n", number);
    text_add(source, "    typedef %s Raw;\n", storage_or_float(block->is_dense));
    text_add(source, "    typedef %s Out;\n", storage_or_float(block->is_last));
    text_add(source, "    typedef %s OutGradient;\n", storage_or_float(block->has_fp32_gradient));
    text_add(source, "    typedef unsigned %s Tap;\n", block_tap_bytes(block) == 1 ? "char" : "int");
    text_add(source, "    static constexpr unsigned CHANNELS = %d, HEIGHT = %d, WIDTH = %d, WINDOW = %d;\n",
             block->raw.channels, block->raw.height, block->raw.width, stage->window);
    text_add(source, "    static constexpr unsigned RAW_SPLIT_K = %d, GRADIENT_SPLIT_K = %d;\n", block->raw_split_k,
             block->gradient_split_k);
    text_add(source, "    static constexpr unsigned VECTOR = %d, COLUMNS = %d, REPEATS = %d;\n", tiling->vector,
             tiling->columns, tiling->repeats);
    text_add(source, "    static constexpr bool HAS_BIAS = %d, AVERAGES = %d, IS_DENSE = %d;\n", stage->layer != NULL,
             stage->window > 1 && !stage_has_max_pool(stage), block->is_dense);
    text_add(source, "    static constexpr Activation ACTIVATION = Activation(%d);\n};\n", stage_activation(stage));
    if (!block_is_classifier(block))
        text_add(source, "EPILOGUE_KERNELS(%d)\n", number);
}

/* A dense layer's one patch is the whole image. For any other block that is not unfolded, a patch is a pixel. */
static void write_patches(struct text *source, const struct block *first)
{
    const struct layer *window = first->is_unfolded ? first->stage.layer : &(struct layer){.size = 1, .stride = 1};
    struct shape image = first->stage.in;

    text_add(source, "\nstruct Patches {\n");
    text_add(source, "    static constexpr int CHANNELS = %d, HEIGHT = %d, WIDTH = %d;\n", first->in.channels,
             first->in.height, first->in.width);
    text_add(source, "    static constexpr int IMAGE_HEIGHT = %d, IMAGE_WIDTH = %d;\n", image.height, image.width);
    text_add(source, "    static constexpr int WINDOW_HEIGHT = %d, WINDOW_WIDTH = %d, STRIDE = %d, PAD = %d;\n};\n",
             first->is_dense ? image.height : window->size, first->is_dense ? image.width : window->size,
             window->stride, window->pad);
    text_add(source, "UNFOLD_KERNEL\n");
}

char *blocks_write_source(struct arena *arena, const struct blocks *blocks, enum optimizer_kind optimizer)
{
    struct text source = compiler_preamble(arena, optimizer, PRECISION_FP32);

    text_add(&source, "typedef %s Storage;\n", compiler_type(blocks->precision));
    text_add(&source, "constexpr unsigned BATCH = %d, CLASSES = %d;\n", blocks->batch,
             blocks->items[blocks->count - 1].stage.out.channels);
    text_add(&source, "constexpr bool CHANNELS_LAST = %d;\n", blocks->layout == LAYOUT_NHWC);
    text_add(&source, "constexpr float LOSS_SCALE = %d;\n", trainer_loss_scale(blocks->precision));
    text_add(&source, "#include \"epilogues.cu\"\n");
    for (int i = 0; i < blocks->count; i++)
        write_block(&source, blocks, i);
    if (blocks_need_patches(blocks))
        write_patches(&source, blocks->items);
    text_add(&source, "LOSS_KERNEL(%d)\n", blocks->count - 1);
    return source.bytes;
}
