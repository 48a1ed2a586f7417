/* Lays out the trunk: padded sizes, tables of offsets, and each member's buffers. */
#include "engines/cpu/trunk.h"

#include "base/numbers.h"

enum { L1_SHARE_FLOATS = 3 << 10 };

/* Fewer windows spend more on storing their sums than on making them. More push their quads out of L1. */
enum { BLOCK_WINDOWS = 32 };

/* What a multiplication takes in a product that is one vector wide, and in a dot product. In a wider one it takes 1. */
static const double LONE_VECTOR_TIME = 1.6;
static const double DOT_VECTOR_TIME = 3;

/* The last vector of a run or a pixel reaches beyond it, and stores or adds zeros there. So images lie apart. */
static struct frame frame_of(struct shape shape, int border)
{
    int row_pitch = (shape.width + 2 * border) * shape.channels;

    return (struct frame){
        .shape = shape,
        .row_pitch = row_pitch,
        .origin = border * (row_pitch + shape.channels),
        .image_pitch = ROUND_UP((shape.height + 2 * border) * row_pitch + KERNELS_MOST_LANES, LINE_FLOATS),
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
static int spread(int pitch, const struct kernels *kernels)
{
    return pitch > 4 * kernels->lanes && pitch % (4 * LINE_FLOATS) == 0 ? pitch + LINE_FLOATS : pitch;
}

static void tabulate_pixels(struct arena *arena, struct trunk_stage *own)
{
    const struct stage *stage = &own->stage;
    int stride = stage->layer ? stage->layer->stride : 1;
    int pixels = TRUNK_GROUP_IMAGES * own->windows * own->area;
    int height = stage->out.height * stage->window;

    own->row_at = multiples(arena, MAX(pixels, stage->layer ? stage->layer->fan_in : 0), own->pitch);
    own->window_at = ARENA_NEW(arena, int, own->windows);
    own->patch_at = ARENA_NEW(arena, int, pixels);
    own->column_rows = ARENA_NEW(arena, int, pixels);
    own->column_patches = ARENA_NEW(arena, int, pixels);

    for (int pixel = 0; pixel < pixels; pixel++) {
        int place = pixel % own->area;
        int window = pixel / own->area;
        int image = window / own->windows;
        int out_y = window % own->windows / stage->out.width;
        int out_x = window % stage->out.width;
        int y = out_y * stage->window + place / stage->window;
        int x = out_x * stage->window + place % stage->window;
        int in_columns = image * own->windows * own->area + x * height + y;

        own->window_at[window % own->windows] =
            own->output.origin + out_y * own->output.row_pitch + out_x * own->filters;
        own->patch_at[pixel] =
            image * own->input.image_pitch + stride * (y * own->input.row_pitch + x * stage->in.channels);
        own->column_rows[in_columns] = own->row_at[pixel];
        own->column_patches[in_columns] = own->patch_at[pixel];
    }
}

static void tabulate_filters(struct arena *arena, const struct team *team, struct trunk_stage *own)
{
    const struct layer *layer = own->stage.layer;

    own->run_floats = layer->size * layer->in.channels;
    own->along_run = kernels_fitting(team->kernels, own->run_floats);
    own->run_pitch = ROUND_UP(own->run_floats, own->along_run->lanes);
    own->filter_pitch = spread(layer->size * own->run_pitch, own->along_run);
    own->filter_at = multiples(arena, own->filters, own->filter_pitch);
    own->counting = multiples(arena, own->filters, 1);

    int leftovers = own->filters % own->along_filters->lanes;
    int dot_vectors = ROUND_UP(leftovers, 2) * own->run_pitch / own->along_run->lanes;
    if (own->filters > leftovers && dot_vectors * DOT_VECTOR_TIME < own->run_floats)
        own->leftovers = leftovers;
}

static void tabulate_quads(struct arena *arena, struct trunk_stage *own)
{
    const struct stage *stage = &own->stage;
    int step = stage->window * stage->layer->stride * stage->in.channels;

    own->line_floats = (stage->out.width - 1) * step + own->run_floats;
    own->line_block = MIN(CEIL_DIV(BLOCK_WINDOWS, stage->out.width), TRUNK_GROUP_IMAGES * stage->out.height);
    own->quad_at = ARENA_NEW(arena, int, own->line_block * stage->out.width);
    for (int window = 0; window < own->line_block * stage->out.width; window++)
        own->quad_at[window] = window / stage->out.width * own->line_floats + window % stage->out.width * step;
}

/* A bundle of 2 is a row of a 2 x 2 window, and one of 4 all of it. */
static struct bundling bundling_of(const struct team *team, const struct trunk_stage *own, int pixels)
{
    const struct layer *layer = own->stage.layer;
    const struct kernels *kernels = kernels_fitting(team->kernels, pixels * own->pitch);

    return (struct bundling){
        .kernels = kernels,
        .pixels = pixels,
        .fan_in = (layer->size + (pixels > 2)) * (layer->size + (pixels > 1)) * layer->in.channels,
        .pitch = pixels * own->pitch,
        .vectors = CEIL_DIV((pixels - 1) * own->pitch + own->filters, kernels->lanes),
    };
}

static double time_per_pixel(struct bundling bundling)
{
    return bundling.fan_in * (bundling.vectors == 1 ? LONE_VECTOR_TIME : bundling.vectors) / bundling.pixels;
}

static void tabulate_bundles(struct arena *arena, const struct team *team, struct trunk_stage *own)
{
    const struct layer *layer = own->stage.layer;
    bool may_bundle = own->stage.window == 2 && layer->stride == 1 && own->pitch == own->along_filters->lanes;
    struct bundling best = bundling_of(team, own, 1);

    for (int pixels = 2; pixels <= 4 && may_bundle; pixels *= 2) {
        if (time_per_pixel(bundling_of(team, own, pixels)) < time_per_pixel(best))
            best = bundling_of(team, own, pixels);
    }

    int bundles = TRUNK_GROUP_IMAGES * own->windows * own->area / best.pixels;
    int run_floats = (layer->size + (best.pixels > 1)) * layer->in.channels;

    best.row_at = multiples(arena, MAX(bundles, best.fan_in), best.pitch);
    best.patch_at = ARENA_NEW(arena, int, bundles);
    for (ptrdiff_t i = 0; i < bundles; i++)
        best.patch_at[i] = own->patch_at[i * best.pixels];

    best.patch_values = ARENA_NEW(arena, int, best.fan_in);
    for (int k = 0; k < best.fan_in; k++)
        best.patch_values[k] = k / run_floats * own->input.row_pitch + k % run_floats;

    best.weights_at = ARENA_NEW(arena, int, best.pixels * layer->fan_in);
    for (int i = 0; i < best.pixels * layer->fan_in; i++) {
        int pixel = i / layer->fan_in;
        int run = i % layer->fan_in / own->run_floats + pixel / 2;

        best.weights_at[i] =
            best.row_at[run * run_floats + i % own->run_floats + pixel % 2 * layer->in.channels] + pixel * own->pitch;
    }
    own->bundling = best;
}

static void build_stage(struct arena *arena, const struct team *team, struct trunk *trunk, struct trunk_stage *own)
{
    const struct stage *stage = &own->stage;

    own->input_learns = (stage->layer ? stage->layer : stage->pool)->weights_at > 0;
    own->sparse = stage_has_max_pool(stage);
    own->output = own + 1 < trunk->stages + trunk->count ? own[1].input : frame_of(stage->out, 0);
    own->windows = shape_pixels(stage->out);
    own->area = stage->window * stage->window;
    own->filters = stage->out.channels;
    own->along_filters = kernels_fitting(team->kernels, own->filters);
    own->pitch = spread(ROUND_UP(own->filters, own->along_filters->lanes), own->along_filters);

    tabulate_pixels(arena, own);
    if (stage->layer) {
        tabulate_filters(arena, team, own);
        tabulate_quads(arena, own);
        tabulate_bundles(arena, team, own);
        own->chores = own->sparse || own->bundling.pixels == 1 ? stage->layer->size : 1;
        trunk->chores += own->chores;
        own->mirror = own->input_learns ? ARENA_NEW(arena, float, (size_t)own->filters * own->filter_pitch) : NULL;
    }

    size_t weight_floats = stage->layer ? (size_t)stage->layer->fan_in * own->pitch : 0;

    /* If the weights stay in L1 anyway, then so can the sums, until they are pooled. */
    own->windows_at_once =
        weight_floats <= L1_SHARE_FLOATS ? MAX(L1_SHARE_FLOATS / own->area / own->pitch, 1) : own->windows;

    /* Pooling on its own gets biases too, which stay zero. */
    own->weights = trunk->parameter_floats;
    own->biases = own->weights + ROUND_UP(weight_floats, LINE_FLOATS);
    trunk->parameter_floats = own->biases + ROUND_UP(own->pitch, LINE_FLOATS);
}

static void allocate_chunk(struct arena *arena, size_t images, float *inputs, struct trunk_stage *own)
{
    size_t window_floats = images * own->windows * own->pitch;

    own->inputs = inputs ? inputs : ARENA_NEW(arena, float, images * own->input.image_pitch);
    own->outputs = ARENA_NEW(arena, float, images * own->output.image_pitch);
    if (own->sparse)
        own->choices = ARENA_NEW(arena, int32_t, window_floats);
    else
        own->activations = ARENA_NEW(arena, float, window_floats * own->area);
}

static struct stage_buffers allocate_buffers(struct arena *arena, const struct trunk_stage *own, size_t images)
{
    size_t windows = images * own->windows;
    size_t pixels = windows * own->area;
    struct stage_buffers buffers = {
        .leftover_mirror = ARENA_NEW(arena, float, ROUND_UP(own->leftovers, 2) * own->filter_pitch),
        .input_gradient = ARENA_NEW(arena, float, own->input_learns ? images * own->input.image_pitch : 0),
    };

    if (own->bundling.pixels > 1) {
        buffers.bundled_weights = ARENA_NEW(arena, float, own->bundling.fan_in * own->bundling.pitch);
        buffers.bundled_gradient = ARENA_NEW(arena, float, own->bundling.fan_in * own->bundling.pitch);
    }
    if (own->sparse) {
        buffers.sums = ARENA_NEW(arena, float, own->pitch *MAX(windows, (size_t)own->windows * own->area));
        buffers.codes = ARENA_NEW(arena, int32_t, own->pitch * windows);
        buffers.quads = ARENA_NEW(arena, float, (size_t)own->line_block * own->line_floats * QUAD);
        buffers.chosen_patches = ARENA_NEW(arena, struct sparse_entry, own->leftovers ? windows : 0);
        buffers.run_gradient = ARENA_NEW(arena, float, own->leftovers ? own->run_pitch : 0);
        buffers.quad_gradient = ARENA_NEW(arena, float, own->line_block * own->stage.out.width * own->pitch);
    }
    if (own->sparse && own->input_learns) {
        buffers.entries = ARENA_NEW(arena, struct sparse_entry, MIN(own->filters, TRUNK_FILTER_BLOCK) * pixels);
        buffers.lists = ARENA_NEW(arena, struct sparse_list, pixels + SPARSE_LISTS_AHEAD);
        buffers.counts = ARENA_NEW(arena, int, pixels);
    }
    return buffers;
}

void trunk_build(struct arena *arena, const struct team *team, struct trunk *trunk)
{
    struct stage stages[NET_MAX_LAYERS];
    int count = stage_group(team->net, NET_MAX_VALUES, stages);
    int group = MIN(CEIL_DIV(team->chunk, team->size), TRUNK_GROUP_IMAGES);

    trunk->feature_floats = shape_values(team->net->input);
    for (int i = 0; i < count && !(stages[i].layer && stages[i].layer->kind == LAYER_DENSE); i++) {
        trunk->stages[trunk->count++] = (struct trunk_stage){
            .stage = stages[i],
            .input = frame_of(stages[i].in, stages[i].layer ? stages[i].layer->pad : 0),
        };
        trunk->feature_floats = shape_values(stages[i].out);
    }
    for (int i = 0; i < trunk->count; i++) {
        build_stage(arena, team, trunk, &trunk->stages[i]);
        allocate_chunk(arena, team->chunk, i ? trunk->stages[i - 1].outputs : NULL, &trunk->stages[i]);
    }

    trunk->parameters = ARENA_NEW(arena, float, team->parameter_arrays * trunk->parameter_floats);
    trunk->gradients = ARENA_NEW(arena, float, team->size * trunk->parameter_floats);
    trunk->buffers = ARENA_NEW(arena, struct stage_buffers, team->size * trunk->count);
    for (int i = 0; i < team->size * trunk->count; i++)
        trunk->buffers[i] = allocate_buffers(arena, &trunk->stages[i % trunk->count], group);
}
