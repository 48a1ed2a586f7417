/* A stage's bias, activation and pooling, forward and backward. See vector.h. */
#pragma once

/* Both activations are monotonic, so the maximum can be taken first. */
SPECIALISED vector pool_maximum(struct pooling p, const float *sums, int window, int channel)
{
    vector best = load(sums);
    integers argmax = {0};

    for (int position = 1; position < p.area; position++) {
        vector value = load(sums + (ptrdiff_t)position * p.pitch);

        argmax = (integers)if_greater(value, best, (vector)((integers){0} + position), (vector)argmax);
        best = if_greater(value, best, value, best);
    }
    memcpy(p.argmax + (ptrdiff_t)window * p.pitch + channel, &argmax, sizeof argmax);
    return activate(p.activation, best + load(p.biases + channel));
}

SPECIALISED vector pool_average(struct pooling p, float *sums, int channel)
{
    vector biases = load(p.biases + channel);
    vector total = {0};

    for (int position = 0; position < p.area; position++, sums += p.pitch) {
        vector value = activate(p.activation, load(sums) + biases);

        store(sums, value);
        total += value;
    }
    return total * (1.0F / (float)p.area);
}

SPECIALISED void pool_windows(struct pooling p)
{
    float *sums = p.sums;

    for (int window = p.first_window; window < p.first_window + p.windows; window++) {
        float *out = p.out + p.out_at[window];

        for (int channel = 0; channel < p.channels; channel += LANES)
            store(out + channel, p.argmax ? pool_maximum(p, sums + channel, window, channel)
                                          : pool_average(p, sums + channel, channel));
        sums += (ptrdiff_t)p.area * p.pitch;
    }
}

/* Returns the sum of what it stores. */
SPECIALISED vector unpool_average(struct pooling p, float *sums, vector gradient)
{
    vector share = gradient * (1.0F / (float)p.area);
    vector total = {0};

    for (int position = 0; position < p.area; position++, sums += p.pitch) {
        vector delta = activation_gradient(p.activation, share, load(sums));

        store(sums, delta);
        total += delta;
    }
    return total;
}

SPECIALISED void unpool_windows(struct pooling p, const float *gradient, float *bias_gradient)
{
    float *sums = p.sums;

    for (int window = p.first_window; window < p.first_window + p.windows; window++) {
        for (int channel = 0; channel < p.channels; channel += LANES) {
            int at = p.out_at[window] + channel;
            vector total = load_some(gradient + at, MIN(p.channels - channel, LANES));

            if (p.argmax) {
                total = activation_gradient(p.activation, total, load(p.out + at));
                store(sums + channel, total);
            } else {
                total = unpool_average(p, sums + channel, total);
            }
            store(bias_gradient + channel, load(bias_gradient + channel) + total);
        }
        sums += (ptrdiff_t)(p.argmax ? 1 : p.area) * p.pitch;
    }
}

/* Nearly all windows are 2 x 2, so these have a copy of their loops in which that is a constant. */
enum { AREA_2X2 = 4 };

SPECIALISED struct pooling with_2x2_area(struct pooling p)
{
    p.area = AREA_2X2;
    return p;
}

static void pool(const struct pooling *pooling)
{
    if (pooling->area == AREA_2X2)
        pool_windows(with_2x2_area(*pooling));
    else
        pool_windows(*pooling);
}

static void unpool(const struct pooling *pooling, const float *gradient, float *bias_gradient)
{
    if (pooling->area == AREA_2X2)
        unpool_windows(with_2x2_area(*pooling), gradient, bias_gradient);
    else
        unpool_windows(*pooling, gradient, bias_gradient);
}
