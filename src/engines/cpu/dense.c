/* A chunk's way through the dense layers and the loss, and back. */
#include "engines/cpu/dense.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"

static float *partial_sums_of(const struct dense *dense, int member)
{
    return dense->partial_sums + member * dense->partial_floats;
}

static float *scratch_of(const struct dense *dense, const struct member *member)
{
    return dense->scratch + member->index * dense->scratch_floats;
}

static struct tile whole_of(const struct dense_layer *own)
{
    return (struct tile){{0, own->layer->fan_in}, {0, own->units}, 0};
}

/* sums: [images][the tile's units] */
static void multiply_forward(const struct dense *dense, int index, struct tile tile, struct range images, float *sums)
{
    const struct dense_layer *own = &dense->layers[index];
    int width = own->layer->fan_in;
    struct product product = {
        .left = {dense->values[index] + (size_t)images.begin * width + tile.inputs.begin, .pitch = width},
        .right = {own->weights + tile.at, .pitch = tile.units.count},
        .out = sums,
        .out_pitch = tile.units.count,
        .rows = images.count,
        .columns = tile.units.count,
        .depth = tile.inputs.count,
    };

    blas_multiply(dense->blas, product);
}

static void forward_wide(const struct dense *dense, struct member *member, int index)
{
    const struct dense_layer *own = &dense->layers[index];
    struct range images = member_share(member, member->images);

    member_meet(member);
    multiply_forward(dense, index, own->tiles[member->index], (struct range){0, member->images},
                     partial_sums_of(dense, member->index));
    member_spent(member, own->layer, DIRECTION_FORWARD);
    member_meet(member);

    for (int owner = 0; owner < own->panels * own->bands; owner += own->bands) {
        struct range units = own->tiles[owner].units;

        for (ptrdiff_t image = images.begin; image < images.begin + images.count; image++)
            member->team->kernels->activate_sum(own->layer->activation, own->biases + units.begin,
                                                partial_sums_of(dense, owner) + image * units.count,
                                                dense->partial_floats, own->bands, units.count,
                                                dense->values[index + 1] + image * own->units + units.begin);
    }
}

static void forward_narrow(const struct dense *dense, const struct member *member, int index)
{
    const struct dense_layer *own = &dense->layers[index];
    struct range images = member_share(member, member->images);
    float *row = dense->values[index + 1] + (size_t)images.begin * own->units;

    multiply_forward(dense, index, whole_of(own), images, row);
    for (int i = 0; i < images.count; i++, row += own->units)
        member->team->kernels->activate_sum(own->layer->activation, own->biases, row, 0, 1, own->units, row);
}

void dense_forward(const struct dense *dense, struct member *member)
{
    /* Another member may have done this one's chores in the trunk. */
    if (dense->first_narrow == 0)
        member_meet(member);
    for (int i = 0; i < dense->count; i++) {
        if (i < dense->first_narrow)
            forward_wide(dense, member, i);
        else
            forward_narrow(dense, member, i);
        member_spent(member, dense->layers[i].layer, DIRECTION_FORWARD);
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

void dense_loss(const struct dense *dense, const struct member *member, const uint8_t *labels, const uint32_t *order,
                int batch)
{
    struct range images = member_share(member, member->images);
    int classes = member->team->net->classes;

    for (int image = images.begin; image < images.begin + images.count; image++) {
        const float *logits = dense->values[dense->count] + (size_t)image * classes;
        float *delta = dense->deltas[dense->count] + (size_t)image * classes;

        dense->losses[image] = cross_entropy(logits, classes, labels[order[image]], batch, delta);
        if (dense->count)
            member->team->kernels->deactivate(dense->layers[dense->count - 1].layer->activation, logits, classes,
                                              delta);
    }
}

/* sums: [images][the tile's inputs] */
static void multiply_backward(const struct dense *dense, const struct member *member, int index, struct tile tile,
                              struct range images, float *sums)
{
    const struct dense_layer *own = &dense->layers[index];
    struct product product = {
        .left = {dense->deltas[index + 1] + (size_t)images.begin * own->units + tile.units.begin, .pitch = own->units},
        .right = {own->weights + tile.at, tile.units.count, .transposed = true},
        .out = sums,
        .out_pitch = tile.inputs.count,
        .rows = images.count,
        .columns = tile.inputs.count,
        .depth = tile.units.count,
        .scratch = scratch_of(dense, member),
    };

    blas_multiply(dense->blas, product);
    member_spent(member, own->layer, DIRECTION_DATA_GRADIENT);
}

/* Completes the gradient of a layer's input, for the member's own images. */
static void finish_backward(const struct dense *dense, const struct member *member, int index)
{
    const struct kernels *kernels = member->team->kernels;
    const struct dense_layer *own = &dense->layers[index];
    struct range images = member_share(member, member->images);
    size_t width = own->layer->fan_in;

    for (size_t image = images.begin; image < (size_t)images.begin + images.count; image++) {
        float *delta = dense->deltas[index] + image * width;

        for (int owner = 0; owner < own->bands && index < dense->first_narrow; owner++) {
            struct range inputs = own->tiles[owner].inputs;

            kernels->activate_sum(ACTIVATION_NONE, dense->zeros, partial_sums_of(dense, owner) + image * inputs.count,
                                  own->bands * dense->partial_floats, own->panels, inputs.count, delta + inputs.begin);
        }
        if (index > 0)
            kernels->deactivate(own[-1].layer->activation, dense->values[index] + image * width, (int)width, delta);
    }
    member_spent(member, own->layer, DIRECTION_DATA_GRADIENT);
}

static bool input_learns(const struct dense *dense, int index)
{
    return dense->layers[index].layer->weights_at > 0;
}

/* The first meeting completes the gradient of the layer's output, which dense_learn() needs too. */
static void backward_wide(const struct dense *dense, struct member *member, int index)
{
    member_meet(member);
    if (input_learns(dense, index))
        multiply_backward(dense, member, index, dense->layers[index].tiles[member->index],
                          (struct range){0, member->images}, partial_sums_of(dense, member->index));
    if (index > 0)
        member_meet(member);
}

static void backward_narrow(const struct dense *dense, const struct member *member, int index)
{
    const struct dense_layer *own = &dense->layers[index];
    struct range images = member_share(member, member->images);

    if (input_learns(dense, index))
        multiply_backward(dense, member, index, whole_of(own), images,
                          dense->deltas[index] + (size_t)images.begin * own->layer->fan_in);
}

void dense_backward(const struct dense *dense, struct member *member)
{
    for (int i = dense->count - 1; i >= 0; i--) {
        if (i < dense->first_narrow)
            backward_wide(dense, member, i);
        else
            backward_narrow(dense, member, i);
        if (i > 0)
            finish_backward(dense, member, i);
    }
    if (dense->first_narrow == 0)
        member_meet(member);
}

void dense_finish_backward(const struct dense *dense, const struct member *member)
{
    if (dense->count && input_learns(dense, 0))
        finish_backward(dense, member, 0);
}

static void learn_biases(const struct dense_layer *own, const struct member *member, const float *delta)
{
    const struct kernels *kernels = member->team->kernels;
    struct range units = range_part_in_pieces(own->units, LINE_FLOATS, member->index, member->team->size);
    float *gradient = own->bias_gradient + units.begin;

    if (member->first_chunk)
        memset(gradient, 0, units.count * sizeof *gradient);
    kernels->activate_sum(ACTIVATION_NONE, gradient, delta + units.begin, own->units, member->images, units.count,
                          gradient);
    if (member->last_chunk)
        kernels->update(&member->step, &(struct update){own->biases + units.begin, own->units, gradient, .parts = 1,
                                                        .count = units.count});
}

static void learn_weights(const struct dense *dense, const struct member *member, int index, struct tile block)
{
    const struct dense_layer *own = &dense->layers[index];
    struct product product = {
        .left = {dense->values[index] + block.inputs.begin, own->layer->fan_in, .transposed = true},
        .right = {dense->deltas[index + 1] + block.units.begin, .pitch = own->units},
        .out = own->gradient ? own->gradient + block.at : scratch_of(dense, member),
        .out_pitch = block.units.count,
        .rows = block.inputs.count,
        .columns = block.units.count,
        .depth = member->images,
        .adds = !member->first_chunk,
    };
    struct update update = {
        .values = own->weights + block.at,
        .moment_pitch = own->weight_floats,
        .gradient = product.out,
        .parts = 1,
        .count = block.inputs.count * block.units.count,
        .l2 = (float)OPTIMIZER_L2,
    };

    blas_multiply(dense->blas, product);
    member_spent(member, own->layer, DIRECTION_WEIGHT_GRADIENT);
    if (member->last_chunk)
        member->team->kernels->update(&member->step, &update);
    member_spent(member, own->layer, ACTIVITY_UPDATE);
}

void dense_learn(const struct dense *dense, const struct member *member)
{
    for (int i = 0; i < dense->count; i++) {
        const struct dense_layer *own = &dense->layers[i];
        struct tile tile = own->tiles[member->index];

        learn_biases(own, member, dense->deltas[i + 1]);
        member_spent(member, own->layer, ACTIVITY_UPDATE);
        for (int done = 0; done < tile.inputs.count; done += own->block_inputs) {
            struct range inputs = {tile.inputs.begin + done, MIN(own->block_inputs, tile.inputs.count - done)};

            learn_weights(dense, member, i,
                          (struct tile){inputs, tile.units, tile.at + (size_t)done * tile.units.count});
        }
    }
}
