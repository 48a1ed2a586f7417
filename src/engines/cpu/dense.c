#include "engines/cpu/dense.h"

enum {
    NARROW_WEIGHTS = 16 << 10,
    BLOCK_MIN_INPUTS = 32,
    BLOCK_WEIGHTS = 48 << 10, /* so many weights' gradient stays in L2 until their update */
};

/* For each image, a tile exchanges with the other threads as many values as its sides are long. */
static int choose_panels(const struct dense_layer *fc, int threads)
{
    int best = 1;
    int shortest = CEIL_DIV(fc->layer->fan_in, threads) + fc->units;

    for (int panels = 2; panels <= MIN(threads, fc->units / CACHE_LINE_FLOATS); panels++) {
        int sides = CEIL_DIV(fc->layer->fan_in, threads / panels) + CEIL_DIV(fc->units, panels);

        if (threads % panels == 0 && sides < shortest) {
            best = panels;
            shortest = sides;
        }
    }
    return best;
}

/* Returns the longest sides. */
static struct tile cut_into_tiles(struct arena *arena, const struct team *team, bool narrow, struct dense_layer *fc)
{
    struct tile largest = {.inputs.count = 1, .units.count = 1};

    fc->panels = narrow ? 1 : choose_panels(fc, team->size);
    fc->bands = MIN(team->size / fc->panels, fc->layer->fan_in);
    fc->tiles = ARENA_NEW(arena, struct tile, team->size);

    for (int i = 0; i < fc->panels * fc->bands; i++) {
        struct tile *tile = &fc->tiles[i];

        tile->inputs = range_split(fc->layer->fan_in, i % fc->bands, fc->bands);
        tile->units = range_split_aligned(fc->units, CACHE_LINE_FLOATS, i / fc->bands, fc->panels);
        tile->at = fc->weight_floats;
        fc->weight_floats += (size_t)tile->inputs.count * tile->units.count;
        largest.inputs.count = MAX(largest.inputs.count, tile->inputs.count);
        largest.units.count = MAX(largest.units.count, tile->units.count);
    }
    return largest;
}

static void build_layer(struct arena *arena, const struct team *team, int batch, int index, struct dense *dense)
{
    struct dense_layer *fc = &dense->layers[index];
    struct tile largest = cut_into_tiles(arena, team, index >= dense->first_narrow, fc);
    int fitting_inputs = BLOCK_WEIGHTS / largest.units.count / BLOCK_MIN_INPUTS * BLOCK_MIN_INPUTS;

    fc->block_inputs = MIN(MAX(fitting_inputs, BLOCK_MIN_INPUTS), largest.inputs.count);
    fc->weights = ARENA_NEW(arena, float, fc->weight_floats * team->parameter_arrays);
    fc->gradient = batch > team->chunk ? ARENA_NEW(arena, float, fc->weight_floats) : NULL;
    fc->biases = ARENA_NEW(arena, float, fc->units * team->parameter_arrays);
    fc->bias_gradient = ARENA_NEW(arena, float, fc->units);

    size_t scratch_floats = (size_t)MAX(fc->block_inputs, team->chunk) * largest.units.count;
    size_t partial_floats = (size_t)team->chunk * MAX(largest.inputs.count, largest.units.count);

    dense->scratch_floats = MAX(dense->scratch_floats, ROUND_UP(scratch_floats, CACHE_LINE_FLOATS));
    if (index < dense->first_narrow)
        dense->partial_floats = MAX(dense->partial_floats, ROUND_UP(partial_floats, CACHE_LINE_FLOATS));
}

void dense_build(struct arena *arena, const struct team *team, int batch, struct dense *dense)
{
    const struct net *net = team->net;

    for (const struct layer *layer = team->first_dense; layer < net->layers + net->layer_count; layer++) {
        dense->layers[dense->count++] = (struct dense_layer){layer, .units = layer->out.channels};
        if ((size_t)layer->fan_in * layer->out.channels > NARROW_WEIGHTS)
            dense->first_narrow = dense->count;
    }
    for (int i = 0; i < dense->count; i++)
        build_layer(arena, team, batch, i, dense);

    for (int i = 0; i <= dense->count; i++) {
        size_t floats = (size_t)team->chunk * (i < dense->count ? dense->layers[i].layer->fan_in : net->classes);

        dense->values[i] = ARENA_NEW(arena, float, floats);
        dense->deltas[i] = ARENA_NEW(arena, float, floats);
    }
    dense->losses = ARENA_NEW(arena, float, team->chunk);
    dense->scratch = ARENA_NEW(arena, float, team->size * dense->scratch_floats);
    dense->partial_sums = ARENA_NEW(arena, float, team->size * dense->partial_floats);
    dense->zeros = ARENA_NEW(arena, float, dense->partial_floats / team->chunk);
    dense->blas = blas_plan_for(team->size);
}

/* A panel's tiles are contiguous, so its rows can be indexed from the first tile. */
static void copy_panel(const struct dense_layer *fc, const struct tile *first_tile, const struct team *team,
                       const struct parameter_copy *copy)
{
    const struct layer *layer = fc->layer;
    struct range units = first_tile->units;

    for (int k = 0; k < layer->fan_in; k++) {
        float *row =
            fc->weights + first_tile->at + (size_t)layer_channels_last(layer, k, layer->in.channels) * units.count;

        for (size_t i = 0; i < (size_t)units.count; i++)
            team_copy_parameter(team, copy, layer->weights_at + (units.begin + i) * layer->fan_in + k, row + i,
                                fc->weight_floats);
    }
}

void dense_copy_parameters(struct dense *dense, const struct team *team, const struct parameter_copy *copy)
{
    for (const struct dense_layer *fc = dense->layers; fc < dense->layers + dense->count; fc++) {
        for (int tile = 0; tile < fc->panels * fc->bands; tile += fc->bands)
            copy_panel(fc, &fc->tiles[tile], team, copy);
        for (int unit = 0; unit < fc->units; unit++)
            team_copy_parameter(team, copy, fc->layer->biases_at + unit, fc->biases + unit, fc->units);
    }
}

static float *partial_sums_of(const struct dense *dense, int thread)
{
    return dense->partial_sums + thread * dense->partial_floats;
}

static float *scratch_of(const struct dense *dense, const struct thread *thread)
{
    return dense->scratch + thread->index * dense->scratch_floats;
}

static struct tile whole_layer(const struct dense_layer *fc)
{
    return (struct tile){{0, fc->layer->fan_in}, {0, fc->units}, 0};
}

/* sums: [images][the tile's units] */
static void gemm_forward(const struct dense *dense, int index, struct tile tile, struct range images, float *sums)
{
    const struct dense_layer *fc = &dense->layers[index];
    int width = fc->layer->fan_in;
    struct gemm gemm = {
        .a = {dense->values[index] + (size_t)images.begin * width + tile.inputs.begin, .pitch = width},
        .b = {fc->weights + tile.at, .pitch = tile.units.count},
        .out = sums,
        .out_pitch = tile.units.count,
        .rows = images.count,
        .columns = tile.units.count,
        .k = tile.inputs.count,
    };

    blas_gemm(dense->blas, gemm);
}

static void forward_wide(const struct dense *dense, struct thread *thread, int index)
{
    const struct dense_layer *fc = &dense->layers[index];
    struct range images = thread_share(thread, thread->images);

    barrier(thread);
    gemm_forward(dense, index, fc->tiles[thread->index], (struct range){0, thread->images},
                 partial_sums_of(dense, thread->index));
    thread_record_time(thread, fc->layer, DIRECTION_FORWARD);
    barrier(thread);

    for (int owner = 0; owner < fc->panels * fc->bands; owner += fc->bands) {
        struct range units = fc->tiles[owner].units;

        for (ptrdiff_t image = images.begin; image < images.begin + images.count; image++)
            thread->team->kernels->bias_activation(fc->layer->activation, fc->biases + units.begin,
                                                   partial_sums_of(dense, owner) + image * units.count,
                                                   dense->partial_floats, fc->bands, units.count,
                                                   dense->values[index + 1] + image * fc->units + units.begin);
    }
}

static void forward_narrow(const struct dense *dense, const struct thread *thread, int index)
{
    const struct dense_layer *fc = &dense->layers[index];
    struct range images = thread_share(thread, thread->images);
    float *row = dense->values[index + 1] + (size_t)images.begin * fc->units;

    gemm_forward(dense, index, whole_layer(fc), images, row);
    for (int i = 0; i < images.count; i++, row += fc->units)
        thread->team->kernels->bias_activation(fc->layer->activation, fc->biases, row, 0, 1, fc->units, row);
}

void dense_forward(const struct dense *dense, struct thread *thread)
{
    /* Another thread may have stolen this one's images in the conv stack. */
    if (dense->first_narrow == 0)
        barrier(thread);
    for (int i = 0; i < dense->count; i++) {
        if (i < dense->first_narrow)
            forward_wide(dense, thread, i);
        else
            forward_narrow(dense, thread, i);
        thread_record_time(thread, dense->layers[i].layer, DIRECTION_FORWARD);
    }
}

static float cross_entropy(const float *logits, int classes, int label, int batch, float *gradient)
{
    float largest = logits[0];
    float sum = 0;

    for (int i = 1; i < classes; i++)
        largest = logits[i] > largest ? logits[i] : largest;
    for (int i = 0; i < classes; i++) {
        gradient[i] = expf(logits[i] - largest);
        sum += gradient[i];
    }
    for (int i = 0; i < classes; i++)
        gradient[i] = (gradient[i] / sum - (float)(i == label)) / (float)batch;
    return logf(sum) + (largest - logits[label]);
}

void dense_loss(const struct dense *dense, const struct thread *thread, const uint8_t *labels, const uint32_t *order,
                int batch)
{
    struct range images = thread_share(thread, thread->images);
    int classes = thread->team->net->classes;

    for (int image = images.begin; image < images.begin + images.count; image++) {
        const float *logits = dense->values[dense->count] + (size_t)image * classes;
        float *delta = dense->deltas[dense->count] + (size_t)image * classes;

        dense->losses[image] = cross_entropy(logits, classes, labels[order[image]], batch, delta);
        if (dense->count)
            thread->team->kernels->activation_backward(dense->layers[dense->count - 1].layer->activation, logits,
                                                       classes, delta);
    }
}

/* sums: [images][the tile's inputs] */
static void gemm_backward(const struct dense *dense, const struct thread *thread, int index, struct tile tile,
                          struct range images, float *sums)
{
    const struct dense_layer *fc = &dense->layers[index];
    struct gemm gemm = {
        .a = {dense->deltas[index + 1] + (size_t)images.begin * fc->units + tile.units.begin, .pitch = fc->units},
        .b = {fc->weights + tile.at, tile.units.count, .transposed = true},
        .out = sums,
        .out_pitch = tile.inputs.count,
        .rows = images.count,
        .columns = tile.inputs.count,
        .k = tile.units.count,
        .scratch = scratch_of(dense, thread),
    };

    blas_gemm(dense->blas, gemm);
    thread_record_time(thread, fc->layer, DIRECTION_DATA_GRADIENT);
}

/* Reduces the gradient of a layer's input, and takes it back through the activation, for the thread's own images. */
static void backward_epilogue(const struct dense *dense, const struct thread *thread, int index)
{
    const struct kernels *kernels = thread->team->kernels;
    const struct dense_layer *fc = &dense->layers[index];
    struct range images = thread_share(thread, thread->images);
    size_t width = fc->layer->fan_in;

    for (size_t image = images.begin; image < (size_t)images.begin + images.count; image++) {
        float *delta = dense->deltas[index] + image * width;

        for (int owner = 0; owner < fc->bands && index < dense->first_narrow; owner++) {
            struct range inputs = fc->tiles[owner].inputs;

            kernels->bias_activation(ACTIVATION_NONE, dense->zeros,
                                     partial_sums_of(dense, owner) + image * inputs.count,
                                     fc->bands * dense->partial_floats, fc->panels, inputs.count, delta + inputs.begin);
        }
        if (index > 0)
            kernels->activation_backward(fc[-1].layer->activation, dense->values[index] + image * width, (int)width,
                                         delta);
    }
    thread_record_time(thread, fc->layer, DIRECTION_DATA_GRADIENT);
}

static bool input_requires_grad(const struct dense *dense, int index)
{
    return dense->layers[index].layer->weights_at > 0;
}

/* The first barrier completes the gradient of the layer's output, which dense_update() needs too. */
static void backward_wide(const struct dense *dense, struct thread *thread, int index)
{
    barrier(thread);
    if (input_requires_grad(dense, index))
        gemm_backward(dense, thread, index, dense->layers[index].tiles[thread->index],
                      (struct range){0, thread->images}, partial_sums_of(dense, thread->index));
    if (index > 0)
        barrier(thread);
}

static void backward_narrow(const struct dense *dense, const struct thread *thread, int index)
{
    const struct dense_layer *fc = &dense->layers[index];
    struct range images = thread_share(thread, thread->images);

    if (input_requires_grad(dense, index))
        gemm_backward(dense, thread, index, whole_layer(fc), images,
                      dense->deltas[index] + (size_t)images.begin * fc->layer->fan_in);
}

void dense_backward(const struct dense *dense, struct thread *thread)
{
    for (int i = dense->count - 1; i >= 0; i--) {
        if (i < dense->first_narrow)
            backward_wide(dense, thread, i);
        else
            backward_narrow(dense, thread, i);
        if (i > 0)
            backward_epilogue(dense, thread, i);
    }
    if (dense->first_narrow == 0)
        barrier(thread);
}

void dense_backward_epilogue(const struct dense *dense, const struct thread *thread)
{
    if (dense->count && input_requires_grad(dense, 0))
        backward_epilogue(dense, thread, 0);
}

static void update_biases(const struct dense_layer *fc, const struct thread *thread, const float *delta)
{
    const struct kernels *kernels = thread->team->kernels;
    struct range units = range_split_aligned(fc->units, CACHE_LINE_FLOATS, thread->index, thread->team->size);
    float *gradient = fc->bias_gradient + units.begin;

    if (thread->first_chunk)
        memset(gradient, 0, units.count * sizeof *gradient);
    kernels->bias_activation(ACTIVATION_NONE, gradient, delta + units.begin, fc->units, thread->images, units.count,
                             gradient);
    if (thread->last_chunk)
        kernels->update(&thread->step, &(struct update){fc->biases + units.begin, fc->units, gradient, .partials = 1,
                                                        .count = units.count});
}

static void update_weights(const struct dense *dense, const struct thread *thread, int index, struct tile block)
{
    const struct dense_layer *fc = &dense->layers[index];
    struct gemm gemm = {
        .a = {dense->values[index] + block.inputs.begin, fc->layer->fan_in, .transposed = true},
        .b = {dense->deltas[index + 1] + block.units.begin, .pitch = fc->units},
        .out = fc->gradient ? fc->gradient + block.at : scratch_of(dense, thread),
        .out_pitch = block.units.count,
        .rows = block.inputs.count,
        .columns = block.units.count,
        .k = thread->images,
        .accumulate = !thread->first_chunk,
    };
    struct update update = {
        .values = fc->weights + block.at,
        .moment_pitch = fc->weight_floats,
        .gradient = gemm.out,
        .partials = 1,
        .count = block.inputs.count * block.units.count,
        .l2 = (float)OPTIMIZER_L2,
    };

    blas_gemm(dense->blas, gemm);
    thread_record_time(thread, fc->layer, DIRECTION_WEIGHT_GRADIENT);
    if (thread->last_chunk)
        thread->team->kernels->update(&thread->step, &update);
    thread_record_time(thread, fc->layer, ACTIVITY_UPDATE);
}

void dense_update(const struct dense *dense, const struct thread *thread)
{
    for (int i = 0; i < dense->count; i++) {
        const struct dense_layer *fc = &dense->layers[i];
        struct tile tile = fc->tiles[thread->index];

        update_biases(fc, thread, dense->deltas[i + 1]);
        thread_record_time(thread, fc->layer, ACTIVITY_UPDATE);
        for (int done = 0; done < tile.inputs.count; done += fc->block_inputs) {
            struct range inputs = {tile.inputs.begin + done, MIN(fc->block_inputs, tile.inputs.count - done)};

            update_weights(dense, thread, i,
                           (struct tile){inputs, tile.units, tile.at + (size_t)done * tile.units.count});
        }
    }
}
