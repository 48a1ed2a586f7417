/* The conv stack's storage: padded sizes, tables of offsets, buffers, and the parameters in each of their layouts. */
#include "engines/cpu/conv_stack.h"

#include "engines/cpu/blas.h"

enum { L1_SHARE_FLOATS = 3 << 10 };

/* Fewer windows spend more on storing their sums than on making them. More push their quads out of L1. */
enum { BLOCK_WINDOWS = 32 };

/* The cost of a multiply-add in a GEMM that is one vector wide, and in a dot product. In a wider GEMM it is 1. */
static const double ONE_VECTOR_COST = 1.6;
static const double DOT_VECTOR_COST = 3;

/* The last vector of a run or a pixel reaches beyond it, and stores or adds zeros there. So images are padded. */
static struct image_layout layout_of(struct shape shape, int border)
{
    int row_pitch = (shape.width + 2 * border) * shape.channels;

    return (struct image_layout){
        .row_pitch = row_pitch,
        .origin = border * (row_pitch + shape.channels),
        .image_pitch = ROUND_UP((shape.height + 2 * border) * row_pitch + KERNELS_MAX_LANES, CACHE_LINE_FLOATS),
    };
}

static int *multiples(struct arena *arena, int count, int step)
{
    int *table = ARENA_NEW(arena, int, count);

    for (int i = 0; i < count; i++)
        table[i] = i * step;
    return table;
}

/* A narrow strip down rows that are a multiple of four cache lines apart would use only a part of L1's sets. */
static int avoid_cache_aliasing(int pitch, const struct kernels *kernels)
{
    return pitch > 4 * kernels->lanes && pitch % (4 * CACHE_LINE_FLOATS) == 0 ? pitch + CACHE_LINE_FLOATS : pitch;
}

static void tabulate_pixels(struct arena *arena, struct conv_stage *conv)
{
    const struct stage *stage = &conv->stage;
    int stride = stage->layer ? stage->layer->stride : 1;
    int pixels = CONV_GROUP_IMAGES * conv->windows * conv->area;
    int height = stage->out.height * stage->window;

    conv->row_at = multiples(arena, MAX(pixels, stage->layer ? stage->layer->fan_in : 0), conv->pitch);
    conv->window_at = ARENA_NEW(arena, int, conv->windows);
    conv->patch_at = ARENA_NEW(arena, int, pixels);
    conv->column_rows = ARENA_NEW(arena, int, pixels);
    conv->column_patches = ARENA_NEW(arena, int, pixels);

    for (int pixel = 0; pixel < pixels; pixel++) {
        int position = pixel % conv->area;
        int window = pixel / conv->area;
        int image = window / conv->windows;
        int out_y = window % conv->windows / stage->out.width;
        int out_x = window % stage->out.width;
        int y = out_y * stage->window + position / stage->window;
        int x = out_x * stage->window + position % stage->window;
        int in_columns = image * conv->windows * conv->area + x * height + y;

        conv->window_at[window % conv->windows] =
            conv->output.origin + out_y * conv->output.row_pitch + out_x * conv->filters;
        conv->patch_at[pixel] =
            image * conv->input.image_pitch + stride * (y * conv->input.row_pitch + x * stage->in.channels);
        conv->column_rows[in_columns] = conv->row_at[pixel];
        conv->column_patches[in_columns] = conv->patch_at[pixel];
    }
}

static void tabulate_filters(struct arena *arena, const struct team *team, struct conv_stage *conv)
{
    const struct layer *layer = conv->stage.layer;

    conv->run_floats = layer->size * layer->in.channels;
    conv->run_kernels = kernels_fitting(team->kernels, conv->run_floats);
    conv->run_pitch = ROUND_UP(conv->run_floats, conv->run_kernels->lanes);
    conv->filter_pitch = avoid_cache_aliasing(layer->size * conv->run_pitch, conv->run_kernels);
    conv->filter_at = multiples(arena, conv->filters, conv->filter_pitch);
    conv->identity = multiples(arena, conv->filters, 1);

    int tail = conv->filters % conv->filter_kernels->lanes;
    int dot_vectors = ROUND_UP(tail, 2) * conv->run_pitch / conv->run_kernels->lanes;
    if (conv->filters > tail && dot_vectors * DOT_VECTOR_COST < conv->run_floats)
        conv->tail = tail;
}

static void tabulate_quads(struct arena *arena, struct conv_stage *conv)
{
    const struct stage *stage = &conv->stage;
    int step = stage->window * stage->layer->stride * stage->in.channels;

    conv->line_floats = (stage->out.width - 1) * step + conv->run_floats;
    conv->line_block = MIN(CEIL_DIV(BLOCK_WINDOWS, stage->out.width), CONV_GROUP_IMAGES * stage->out.height);
    conv->quad_at = ARENA_NEW(arena, int, conv->line_block * stage->out.width);
    for (int window = 0; window < conv->line_block * stage->out.width; window++)
        conv->quad_at[window] = window / stage->out.width * conv->line_floats + window % stage->out.width * step;
}

/* A pack of 2 is a row of a 2 x 2 window, and one of 4 all of it. */
static struct pixel_packing packing_of(const struct team *team, const struct conv_stage *conv, int pixels)
{
    const struct layer *layer = conv->stage.layer;
    const struct kernels *kernels = kernels_fitting(team->kernels, pixels * conv->pitch);

    return (struct pixel_packing){
        .kernels = kernels,
        .pixels = pixels,
        .fan_in = (layer->size + (pixels > 2)) * (layer->size + (pixels > 1)) * layer->in.channels,
        .pitch = pixels * conv->pitch,
        .vectors = CEIL_DIV((pixels - 1) * conv->pitch + conv->filters, kernels->lanes),
    };
}

static double cost_per_pixel(struct pixel_packing packing)
{
    return packing.fan_in * (packing.vectors == 1 ? ONE_VECTOR_COST : packing.vectors) / packing.pixels;
}

static void tabulate_packing(struct arena *arena, const struct team *team, struct conv_stage *conv)
{
    const struct layer *layer = conv->stage.layer;
    bool may_pack = conv->stage.window == 2 && layer->stride == 1 && conv->pitch == conv->filter_kernels->lanes;
    struct pixel_packing best = packing_of(team, conv, 1);

    for (int pixels = 2; pixels <= 4 && may_pack; pixels *= 2) {
        if (cost_per_pixel(packing_of(team, conv, pixels)) < cost_per_pixel(best))
            best = packing_of(team, conv, pixels);
    }

    int packs = CONV_GROUP_IMAGES * conv->windows * conv->area / best.pixels;
    int run_floats = (layer->size + (best.pixels > 1)) * layer->in.channels;

    best.row_at = multiples(arena, MAX(packs, best.fan_in), best.pitch);
    best.patch_at = ARENA_NEW(arena, int, packs);
    for (ptrdiff_t i = 0; i < packs; i++)
        best.patch_at[i] = conv->patch_at[i * best.pixels];

    best.patch_values = ARENA_NEW(arena, int, best.fan_in);
    for (int k = 0; k < best.fan_in; k++)
        best.patch_values[k] = k / run_floats * conv->input.row_pitch + k % run_floats;

    best.weights_at = ARENA_NEW(arena, int, best.pixels * layer->fan_in);
    for (int i = 0; i < best.pixels * layer->fan_in; i++) {
        int pixel = i / layer->fan_in;
        int run = i % layer->fan_in / conv->run_floats + pixel / 2;

        best.weights_at[i] =
            best.row_at[run * run_floats + i % conv->run_floats + pixel % 2 * layer->in.channels] + pixel * conv->pitch;
    }
    conv->packing = best;
}

static void build_stage(struct arena *arena, const struct team *team, struct conv_stack *convs, struct conv_stage *conv)
{
    const struct stage *stage = &conv->stage;

    conv->input_requires_grad = conv->first_layer->weights_at > 0;
    conv->sparse = stage_has_max_pool(stage);
    conv->output = conv + 1 < convs->stages + convs->count ? conv[1].input : layout_of(stage->out, 0);
    conv->windows = shape_pixels(stage->out);
    conv->area = stage->window * stage->window;
    conv->filters = stage->out.channels;
    conv->filter_kernels = kernels_fitting(team->kernels, conv->filters);
    conv->pitch = avoid_cache_aliasing(ROUND_UP(conv->filters, conv->filter_kernels->lanes), conv->filter_kernels);

    tabulate_pixels(arena, conv);
    if (stage->layer) {
        tabulate_filters(arena, team, conv);
        tabulate_quads(arena, conv);
        tabulate_packing(arena, team, conv);
        conv->tasks = conv->sparse || conv->packing.pixels == 1 ? stage->layer->size : 1;
        convs->tasks += conv->tasks;
        conv->transposed =
            conv->input_requires_grad ? ARENA_NEW(arena, float, (size_t)conv->filters * conv->filter_pitch) : NULL;
    }

    size_t weight_floats = stage->layer ? (size_t)stage->layer->fan_in * conv->pitch : 0;

    /* If the weights stay in L1 anyway, then so can the sums, until they are pooled. */
    conv->windows_at_once =
        weight_floats <= L1_SHARE_FLOATS ? MAX(L1_SHARE_FLOATS / conv->area / conv->pitch, 1) : conv->windows;

    /* Pooling on its own gets biases too, which stay zero. */
    conv->weights = convs->parameter_floats;
    conv->biases = conv->weights + ROUND_UP(weight_floats, CACHE_LINE_FLOATS);
    convs->parameter_floats = conv->biases + ROUND_UP(conv->pitch, CACHE_LINE_FLOATS);
}

static void allocate_chunk(struct arena *arena, size_t images, float *inputs, struct conv_stage *conv)
{
    size_t window_floats = images * conv->windows * conv->pitch;

    conv->inputs = inputs ? inputs : ARENA_NEW(arena, float, images * conv->input.image_pitch);
    conv->outputs = ARENA_NEW(arena, float, images * conv->output.image_pitch);
    if (conv->sparse)
        conv->argmax = ARENA_NEW(arena, int32_t, window_floats);
    else
        conv->activations = ARENA_NEW(arena, float, window_floats * conv->area);
}

static struct stage_buffers allocate_buffers(struct arena *arena, const struct conv_stage *conv, size_t images)
{
    size_t windows = images * conv->windows;
    size_t pixels = windows * conv->area;
    struct stage_buffers buffers = {
        .tail_transposed = ARENA_NEW(arena, float, ROUND_UP(conv->tail, 2) * conv->filter_pitch),
        .input_gradient = ARENA_NEW(arena, float, conv->input_requires_grad ? images * conv->input.image_pitch : 0),
    };

    if (conv->packing.pixels > 1) {
        buffers.packed_weights = ARENA_NEW(arena, float, conv->packing.fan_in * conv->packing.pitch);
        buffers.packed_gradient = ARENA_NEW(arena, float, conv->packing.fan_in * conv->packing.pitch);
    }
    if (conv->sparse) {
        buffers.sums = ARENA_NEW(arena, float, MAX(windows, (size_t)conv->windows * conv->area) * conv->pitch);
        buffers.shuffles = ARENA_NEW(arena, int32_t, conv->pitch * windows);
        buffers.quads = ARENA_NEW(arena, float, (size_t)conv->line_block * conv->line_floats * QUAD);
        buffers.argmax_patches = ARENA_NEW(arena, struct sparse_entry, conv->tail ? windows : 0);
        buffers.run_gradient = ARENA_NEW(arena, float, conv->tail ? conv->run_pitch : 0);
        buffers.quad_gradient = ARENA_NEW(arena, float, conv->line_block * conv->stage.out.width * conv->pitch);
    }
    if (conv->sparse && conv->input_requires_grad) {
        buffers.entries = ARENA_NEW(arena, struct sparse_entry, MIN(conv->filters, CONV_FILTER_BLOCK) * pixels);
        buffers.lists = ARENA_NEW(arena, struct sparse_list, pixels + SPARSE_LISTS_AHEAD);
        buffers.counts = ARENA_NEW(arena, int, pixels);
    }
    return buffers;
}

void conv_stack_build(struct arena *arena, const struct team *team, struct conv_stack *convs)
{
    struct stage stages[NET_MAX_LAYERS];
    int count = stage_group(team->net, NET_MAX_VALUES, stages);
    int group = MIN(CEIL_DIV(team->chunk, team->size), CONV_GROUP_IMAGES);

    convs->feature_floats = shape_values(team->net->input);
    for (int i = 0; i < count && stages[i].layer != team->first_dense; i++) {
        convs->stages[convs->count++] = (struct conv_stage){
            .stage = stages[i],
            .first_layer = stages[i].layer ? stages[i].layer : stages[i].pool,
            .input = layout_of(stages[i].in, stages[i].layer ? stages[i].layer->pad : 0),
        };
        convs->feature_floats = shape_values(stages[i].out);
    }
    for (int i = 0; i < convs->count; i++) {
        build_stage(arena, team, convs, &convs->stages[i]);
        allocate_chunk(arena, team->chunk, i ? convs->stages[i - 1].outputs : NULL, &convs->stages[i]);
    }

    convs->parameters = ARENA_NEW(arena, float, team->parameter_arrays * convs->parameter_floats);
    convs->gradients = ARENA_NEW(arena, float, team->size * convs->parameter_floats);
    convs->buffers = ARENA_NEW(arena, struct stage_buffers, team->size * convs->count);
    for (int i = 0; i < team->size * convs->count; i++)
        convs->buffers[i] = allocate_buffers(arena, &convs->stages[i % convs->count], group);
}

static void copy_stage(struct conv_stack *convs, const struct conv_stage *conv, const struct team *team,
                       const struct parameter_copy *copy)
{
    const struct layer *layer = conv->stage.layer;

    for (int filter = 0; filter < conv->filters; filter++) {
        for (int i = 0; i < layer->fan_in; i++) {
            int k = layer_channels_last(layer, i, layer->in.channels);

            team_copy_parameter(team, copy, layer->weights_at + (size_t)filter * layer->fan_in + i,
                                convs->parameters + conv->weights + conv->row_at[k] + filter, convs->parameter_floats);
        }
        team_copy_parameter(team, copy, layer->biases_at + filter, convs->parameters + conv->biases + filter,
                            convs->parameter_floats);
    }
}

void conv_stack_copy_parameters(struct conv_stack *convs, const struct team *team, const struct parameter_copy *copy)
{
    /* A run that has diverged leaves NaN in the padding too. */
    if (copy->load)
        memset(convs->parameters, 0, team->parameter_arrays * convs->parameter_floats * sizeof(float));

    for (const struct conv_stage *conv = convs->stages; conv < convs->stages + convs->count; conv++) {
        if (conv->stage.layer)
            copy_stage(convs, conv, team, copy);
    }
}

static void update_floats(const struct conv_stack *convs, const struct thread *thread, size_t at, int count, double l2)
{
    struct update update = {
        .values = convs->parameters + at,
        .moment_pitch = convs->parameter_floats,
        .gradient = convs->gradients + at,
        .partial_pitch = convs->parameter_floats,
        .partials = thread->team->size,
        .count = count,
        .l2 = (float)l2,
    };

    thread->team->kernels->update(&thread->step, &update);
}

void conv_stack_update(const struct conv_stack *convs, const struct thread *thread)
{
    for (const struct conv_stage *conv = convs->stages; conv < convs->stages + convs->count; conv++) {
        const struct layer *layer = conv->stage.layer;
        if (!layer)
            continue;

        struct range rows = thread_share(thread, layer->fan_in);
        update_floats(convs, thread, conv->weights + conv->row_at[rows.begin], rows.count * conv->pitch, OPTIMIZER_L2);

        /* The first thread is the one with the fewest rows. */
        if (thread->index == 0)
            update_floats(convs, thread, conv->biases, conv->pitch, 0);
        thread_record_time(thread, layer, ACTIVITY_UPDATE);
    }
}

static void pack_weights(const struct conv_stage *conv, const float *weights, float *packed)
{
    const int *at = conv->packing.weights_at;

    for (int pixel = 0; pixel < conv->packing.pixels; pixel++) {
        for (int k = 0; k < conv->stage.layer->fan_in; k++)
            memcpy(packed + *at++, weights + conv->row_at[k], conv->pitch * sizeof(float));
    }
}

static void transpose_filters(const struct conv_stage *conv, const float *weights, struct range filters,
                              float *transposed)
{
    for (ptrdiff_t run = 0; run < conv->stage.layer->size; run++)
        blas_transpose(weights + conv->row_at[run * conv->run_floats] + filters.begin, conv->pitch,
                       transposed + run * conv->run_pitch, conv->filter_pitch, conv->run_floats, filters.count);
}

void conv_stack_prepare_forward(const struct conv_stack *convs, const struct thread *thread)
{
    const struct stage_buffers *buffers = convs->buffers + (ptrdiff_t)thread->index * convs->count;

    for (const struct conv_stage *conv = convs->stages; conv < convs->stages + convs->count; conv++, buffers++) {
        const float *weights = convs->parameters + conv->weights;

        if (buffers->packed_weights)
            pack_weights(conv, weights, buffers->packed_weights);
        if (conv->tail)
            transpose_filters(conv, weights, (struct range){conv->filters - conv->tail, conv->tail},
                              buffers->tail_transposed);
        if (conv->stage.layer)
            thread_record_time(thread, conv->stage.layer, ACTIVITY_UPDATE);
    }
}

void conv_stack_prepare_backward(const struct conv_stack *convs, const struct thread *thread)
{
    for (const struct conv_stage *conv = convs->stages; conv < convs->stages + convs->count; conv++) {
        struct range filters = range_split_aligned(conv->filters, TRANSPOSE_BLOCK, thread->index, thread->team->size);

        if (conv->transposed && filters.count) {
            transpose_filters(conv, convs->parameters + conv->weights, filters,
                              conv->transposed + conv->filter_at[filters.begin]);
            thread_record_time(thread, conv->stage.layer, ACTIVITY_UPDATE);
        }
    }
}
