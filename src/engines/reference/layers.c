#include "engines/reference/layers.h"

#include <math.h>

#include "model/op.h"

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

void reference_forward(const struct layer *layer, const double *parameters, const double *in, double *out)
{
    for (int i = 0; i < shape_values(layer->out); i++)
        out[i] = layer_is_pool(layer) ? 0 : parameters[layer->biases_at + i / shape_pixels(layer->out)];
    run(layer, (struct op_buffers){.x = (void *)in, .w = (void *)(parameters + layer->weights_at), .y = out});

    for (int i = 0; i < shape_values(layer->out); i++) {
        if (layer->activation == ACTIVATION_RELU && out[i] < 0)
            out[i] = 0;
        if (layer->activation == ACTIVATION_TANH)
            out[i] = tanh(out[i]);
    }
}

void reference_backward(const struct layer *layer, const double *parameters, const double *in, const double *out,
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
