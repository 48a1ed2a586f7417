#include "engines/reference/reference.h"

#include <float.h>

/* Below this many multiplications, starting threads costs more than it saves. */
static const double PARALLEL_PRODUCTS = 1e6;

/* Along one axis, the outputs for which one weight meets the input and not the padding. */
struct span {
    int begin, end;
    int shift; /* output i meets input i * stride + shift */
};

static struct span span_of(struct op_axis axis, int tap)
{
    struct span span = {0, op_axis_output(axis), tap * axis.dilation - axis.pad};

    while (span.begin < span.end && span.begin * axis.stride + span.shift < 0)
        span.begin++;
    while (span.begin < span.end && (span.end - 1) * axis.stride + span.shift >= axis.input)
        span.end--;
    return span;
}

/* What one weight adds to y; or with dy, to dx and dw. */
static void convolve_weight(const struct op *op, struct op_buffers t, int filter, int k)
{
    struct op_axis h = op->axes[0];
    struct op_axis w = op->axes[1];
    struct span rows = span_of(h, k / w.size % h.size);
    struct span columns = span_of(w, k % w.size);
    size_t at = (size_t)filter * op->channels * h.size * w.size + k;
    double weight = ((double *)t.w)[at];
    double sum = 0;

    for (int row = rows.begin; row < rows.end; row++) {
        int in = (k / (h.size * w.size) * h.input + row * h.stride + rows.shift) * w.input + columns.shift;
        int out = (filter * op_axis_output(h) + row) * op_axis_output(w);
        double *x = t.x, *y = t.y, *dx = t.dx, *dy = t.dy;

        for (int i = columns.begin; i < columns.end && !dy; i++)
            y[out + i] += weight * x[in + i * w.stride];
        for (int i = columns.begin; i < columns.end && dy; i++) {
            sum += dy[out + i] * x[in + i * w.stride];
            dx[in + i * w.stride] += dy[out + i] * weight;
        }
    }
    if (t.dy)
        ((double *)t.dw)[at] += sum;
}

/* Threads take a filter each, or going backward an input channel, so that no two add to one place. */
static void convolve(const struct op *op, struct op_buffers t)
{
    int taps = op->axes[0].size * op->axes[1].size;
    double pixels = op_axis_output(op->axes[0]) * op_axis_output(op->axes[1]);

#pragma omp parallel for if (pixels * taps * op->channels * op->filters > PARALLEL_PRODUCTS)
    for (int own = 0; own < (t.dy ? op->channels : op->filters); own++) {
        for (int k = 0; k < op->channels * taps && !t.dy; k++)
            convolve_weight(op, t, own, k);
        for (int i = 0; i < taps * op->filters && t.dy; i++)
            convolve_weight(op, t, i % op->filters, own * taps + i / op->filters);
    }
}

static void dense(const struct op *op, struct op_buffers t)
{
    double *x = t.x, *w = t.w, *y = t.y, *dx = t.dx, *dw = t.dw, *dy = t.dy;

    for (int unit = 0; unit < op->filters; unit++) {
        size_t row = (size_t)unit * op->channels;

        for (int k = 0; k < op->channels && !dy; k++)
            y[unit] += w[row + k] * x[k];
        for (int k = 0; k < op->channels && dy; k++) {
            dw[row + k] += dy[unit] * x[k];
            dx[k] += dy[unit] * w[row + k];
        }
    }
}

/* Where the `tap`th input of an output's pooling window lies. */
static int window_input(const struct op *op, int output, int tap)
{
    struct op_axis h = op->axes[0];
    struct op_axis w = op->axes[1];
    int line = output / op_axis_output(w);
    int row = line % op_axis_output(h) * h.stride + tap / w.size;
    int column = output % op_axis_output(w) * w.stride + tap % w.size;

    return (line / op_axis_output(h) * h.input + row) * w.input + column;
}

/* Max pooling takes the first maximum. */
static void pool(const struct op *op, struct op_buffers t)
{
    int taps = op->axes[0].size * op->axes[1].size;
    int shares = op->kind == OP_MAXPOOL ? 1 : taps;
    double *x = t.x, *y = t.y, *dx = t.dx, *dy = t.dy;

    for (int i = 0; i < op->channels * op_axis_output(op->axes[0]) * op_axis_output(op->axes[1]); i++) {
        int first = 0;

        for (int tap = 1; tap < taps && op->kind == OP_MAXPOOL; tap++) {
            if (x[window_input(op, i, tap)] > x[window_input(op, i, first)])
                first = tap;
        }
        for (int tap = first; tap < first + shares; tap++) {
            if (dy)
                dx[window_input(op, i, tap)] += dy[i] / shares;
            else
                y[i] += x[window_input(op, i, tap)] / shares;
        }
    }
}

/* Adds to y; or given dy, to both dx and dw. */
static void run(const struct layer *layer, struct op_buffers buffers)
{
    struct op op = op_from_layer(layer, buffers.dy ? DIRECTION_DATA_GRADIENT : DIRECTION_FORWARD, 1);

    switch (layer->kind) {
    case LAYER_CONV:
        convolve(&op, buffers);
        break;
    case LAYER_DENSE:
        dense(&op, buffers);
        break;
    case LAYER_MAXPOOL:
    case LAYER_AVGPOOL:
        pool(&op, buffers);
        break;
    }
}

double reference_round(enum precision type, double value)
{
    enum { BF16_DIGITS = 8, FP16_DIGITS = 11, FP16_LEAST_EXPONENT = -13 };
    int exponent;

    if (type == PRECISION_FP32)
        return value;
    (void)frexp(value, &exponent);
    if (type == PRECISION_FP16)
        exponent = MAX(exponent, FP16_LEAST_EXPONENT);

    int last_digit = exponent - (type == PRECISION_BF16 ? BF16_DIGITS : FP16_DIGITS); /* TF32 has those of fp16 */
    double shift = ldexp(1.5, last_digit + DBL_MANT_DIG - 1);

    /* In this sum, that digit is a double's last. */
    return value + shift - shift;
}

/* For one image, as [channels][height][width]. A library stores a half-type convolution before it has its bias. */
static void layer_forward(const struct layer *layer, enum precision type, const double *parameters, const double *in,
                          double *out)
{
    for (int i = 0; i < shape_values(layer->out); i++)
        out[i] = layer_is_pool(layer) ? 0 : parameters[layer->biases_at + i / shape_pixels(layer->out)];
    run(layer, (struct op_buffers){.x = (void *)in, .w = (void *)(parameters + layer->weights_at), .y = out});

    for (int i = 0; i < shape_values(layer->out); i++) {
        if (layer->kind == LAYER_CONV && precision_is_half(type)) {
            double bias = parameters[layer->biases_at + i / shape_pixels(layer->out)];

            out[i] = reference_round(type, out[i] - bias) + bias;
        }
        if (layer->activation == ACTIVATION_RELU && out[i] < 0)
            out[i] = 0;
        if (layer->activation == ACTIVATION_TANH)
            out[i] = tanh(out[i]);
    }
}

/* Adds to `gradient` and to `in_gradient`. Overwrites `out_gradient`. */
static void layer_backward(const struct layer *layer, const double *parameters, const double *in, const double *out,
                           double *out_gradient, double *in_gradient, double *gradient)
{
    for (int i = 0; i < shape_values(layer->out) && !layer_is_pool(layer); i++) {
        if (layer->activation == ACTIVATION_RELU && out[i] <= 0)
            out_gradient[i] = 0;
        if (layer->activation == ACTIVATION_TANH)
            out_gradient[i] *= 1 - out[i] * out[i];
        gradient[layer->biases_at + i / shape_pixels(layer->out)] += out_gradient[i];
    }
    run(layer, (struct op_buffers){.x = (void *)in,
                                   .w = (void *)(parameters + layer->weights_at),
                                   .dx = in_gradient,
                                   .dw = gradient + layer->weights_at,
                                   .dy = out_gradient});
}

/* And so rounded. The logits stay fp32, and a convolution's epilogue hands its values straight to pooling. */
static bool is_stored(const struct net *net, int layer)
{
    return layer + 1 < net->layer_count &&
           !(net->layers[layer].kind == LAYER_CONV && layer_is_pool(&net->layers[layer + 1]));
}

/* values[i] is layer i's input, and values[layer_count] holds the logits. */
static void forward(struct arena *arena, const struct net *net, enum precision type, const double *parameters,
                    const uint8_t *image, double **values)
{
    values[0] = ARENA_NEW(arena, double, shape_values(net->input));
    for (int i = 0; i < shape_values(net->input); i++)
        values[0][i] = reference_round(type, image[i] / 255.0);

    for (int i = 0; i < net->layer_count; i++) {
        values[i + 1] = ARENA_NEW(arena, double, shape_values(net->layers[i].out));
        layer_forward(&net->layers[i], type, parameters, values[i], values[i + 1]);
        for (int k = 0; k < shape_values(net->layers[i].out) && is_stored(net, i); k++)
            values[i + 1][k] = reference_round(type, values[i + 1][k]);
    }
}

void reference_infer(const struct net *net, enum precision type, const double *parameters, const uint8_t *image,
                     double *logits)
{
    SCOPED_ARENA(arena);
    double *values[NET_MAX_LAYERS + 1];

    forward(&arena, net, type, parameters, image, values);
    memcpy(logits, values[net->layer_count], (size_t)net->classes * sizeof *logits);
}

static double cross_entropy(const double *logits, int classes, int label, double share, double *gradient)
{
    double largest = logits[0];
    double sum = 0;

    for (int i = 0; i < classes; i++)
        largest = fmax(largest, logits[i]);
    for (int i = 0; i < classes; i++)
        sum += exp(logits[i] - largest);
    for (int i = 0; i < classes; i++)
        gradient[i] = share * (exp(logits[i] - largest) / sum - (i == label));
    return share * (log(sum) + largest - logits[label]);
}

/* Adds an image's `share` of the batch's gradient, and returns its share of the loss. */
static double add_image(const struct net *net, enum precision type, const double *parameters, const uint8_t *image,
                        int label, double share, double *gradient)
{
    SCOPED_ARENA(arena);
    double *values[NET_MAX_LAYERS + 1] = {0};
    double *out_gradient = ARENA_NEW(&arena, double, net->classes);

    forward(&arena, net, type, parameters, image, values);
    double loss = cross_entropy(values[net->layer_count], net->classes, label, share, out_gradient);

    for (int i = net->layer_count - 1; i >= 0; i--) {
        double *in_gradient = ARENA_NEW(&arena, double, shape_values(net->layers[i].in));

        layer_backward(&net->layers[i], parameters, values[i], values[i + 1], out_gradient, in_gradient, gradient);
        out_gradient = in_gradient;
    }
    return loss;
}

double reference_gradient(const struct net *net, enum precision type, const double *parameters,
                          const struct split *split, const uint32_t *batch, int count, double *gradient)
{
    SCOPED_ARENA(arena);
    int *occurrences = ARENA_NEW(&arena, int, split->count);
    double loss = 0;

    for (int i = 0; i < count; i++)
        occurrences[batch[i]]++;

    memset(gradient, 0, net->parameter_count * sizeof *gradient);
    for (int image = 0; image < split->count; image++) {
        if (occurrences[image])
            loss += add_image(net, type, parameters, split->images + (size_t)image * shape_values(net->input),
                              split->labels[image], (double)occurrences[image] / count, gradient);
    }
    return loss;
}

void reference_add_l2(const struct net *net, const double *parameters, double *gradient)
{
    for (const struct layer *layer = net->layers; layer < net->layers + net->layer_count; layer++) {
        for (size_t i = layer->weights_at; i < layer->biases_at; i++)
            gradient[i] += OPTIMIZER_L2 * parameters[i];
    }
}

double reference_update(struct optimizer optimizer, int step, double gradient, struct reference_moments *moments)
{
    if (optimizer.kind == OPTIMIZER_SGD) {
        moments->first = gradient;
        return -optimizer.rate * gradient;
    }
    if (optimizer.kind == OPTIMIZER_NESTEROV) {
        moments->first = OPTIMIZER_MOMENTUM * moments->first + gradient;
        return -optimizer.rate * (gradient + OPTIMIZER_MOMENTUM * moments->first);
    }

    moments->first = OPTIMIZER_MOMENTUM * moments->first + (1 - OPTIMIZER_MOMENTUM) * gradient;
    moments->second = OPTIMIZER_BETA2 * moments->second + (1 - OPTIMIZER_BETA2) * gradient * gradient;

    double mean = moments->first / (1 - pow(OPTIMIZER_MOMENTUM, step));
    double mean_square = moments->second / (1 - pow(OPTIMIZER_BETA2, step));
    return -optimizer.rate * mean / (sqrt(mean_square) + OPTIMIZER_EPSILON);
}
