/* Activations and the optimizers. See vector.h. */
#pragma once

/* x P(x^2) / Q(x^2): a minimax fit up to where tanh rounds to 1. In floats its relative error is under 4e-7. */
static inline vector hyperbolic_tangent(vector x)
{
    static const float p[] = {1.34198253e-08F, 2.0661264e-05F, 0.00349899614F, 0.133839801F, 1};
    static const float q[] = {7.80473044e-07F, 0.000329103845F, 0.0258902069F, 0.46717301F, 1};
    const float saturation = 9;

    x = clamp(x, splat(-saturation), splat(saturation));

    vector square = x * x;
    vector numerator = splat(p[0]);
    vector denominator = splat(q[0]);
    UNROLLED
    for (int i = 1; i < COUNT_OF(p); i++) {
        numerator = multiply_add(numerator, square, splat(p[i]));
        denominator = multiply_add(denominator, square, splat(q[i]));
    }
    return x * numerator / denominator;
}

/* ReLU lets NaN through, so that a run that has diverged shows it. */
static inline vector activate(enum activation activation, vector x)
{
    if (activation == ACTIVATION_TANH)
        return hyperbolic_tangent(x);
    return activation == ACTIVATION_RELU ? if_greater(splat(0), x, splat(0), x) : x;
}

static inline vector activation_gradient(enum activation activation, vector gradient, vector out)
{
    if (activation == ACTIVATION_TANH)
        return gradient * multiply_add(-out, out, splat(1));
    return activation == ACTIVATION_RELU ? if_greater(out, splat(0), gradient, splat(0)) : gradient;
}

SPECIALISED vector sum_partials(const float *first, size_t pitch, int partials, int lanes)
{
    vector sum = load_some(first, lanes);

    for (int i = 1; i < partials; i++)
        sum += load_some(first + i * pitch, lanes);
    return sum;
}

SPECIALISED void bias_activation_vector(int at, int lanes, enum activation activation, const float *biases,
                                        const float *first_partial, size_t partial_pitch, int partials, float *out)
{
    vector sum = sum_partials(first_partial + at, partial_pitch, partials, lanes) + load_some(biases + at, lanes);
    store_some(out + at, activate(activation, sum), lanes);
}

static void bias_activation(enum activation activation, const float *biases, const float *first_partial,
                            size_t partial_pitch, int partials, int count, float *out)
{
    FOR_VECTORS(count, bias_activation_vector, activation, biases, first_partial, partial_pitch, partials, out);
}

SPECIALISED void activation_backward_vector(int at, int lanes, enum activation activation, const float *out,
                                            float *gradient)
{
    store_some(gradient + at,
               activation_gradient(activation, load_some(gradient + at, lanes), load_some(out + at, lanes)), lanes);
}

static void activation_backward(enum activation activation, const float *out, int count, float *gradient)
{
    if (activation != ACTIVATION_NONE)
        FOR_VECTORS(count, activation_backward_vector, activation, out, gradient);
}

SPECIALISED void update_vector(int at, int lanes, struct update_step step, struct update u)
{
    const vector momentum = splat((float)optimizer_momentum(step.kind));
    float *values = u.values + at;
    vector value = load_some(values, lanes);
    vector gradient =
        multiply_add(splat(u.l2), value, sum_partials(u.gradient + at, u.partial_pitch, u.partials, lanes));
    vector first = load_some(values + u.moment_pitch, lanes);
    vector direction;

    if (step.kind == OPTIMIZER_ADAM) {
        vector second = load_some(values + 2 * u.moment_pitch, lanes);

        first = multiply_add(momentum, first, (float)(1 - OPTIMIZER_MOMENTUM) * gradient);
        second =
            multiply_add(splat((float)OPTIMIZER_BETA2), second, (float)(1 - OPTIMIZER_BETA2) * gradient * gradient);
        direction = first / multiply_add(square_root(second), splat(step.correction), splat((float)OPTIMIZER_EPSILON));
        store_some(values + 2 * u.moment_pitch, second, lanes);
    } else {
        first = multiply_add(momentum, first, gradient);
        direction = multiply_add(momentum, first, gradient);
    }
    store_some(values + u.moment_pitch, first, lanes);
    store_some(values, multiply_add(splat(-step.rate), direction, value), lanes);
}

static void update(const struct update_step *step, const struct update *update)
{
    const struct update_step step_copy = *step;
    const struct update update_copy = *update;

    FOR_VECTORS(update_copy.count, update_vector, step_copy, update_copy);
}
