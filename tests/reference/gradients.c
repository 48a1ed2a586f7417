/* The float64 reference judges every engine. Here finite differences, and sums done by hand, judge it. */
#include <math.h>

#include "engines/reference/reference.h"
#include "model/random.h"
#include "support.h"

enum { CLASSES = 4, IMAGES = 3 };

/* A central difference errs by about STEP^2 from curvature and 1e-16 / STEP from rounding. */
static const double STEP = 1e-6;
static const double TOLERANCE = 1e-8;

#define CLASSIFIER "out dense units=classes\n"

static const char *const NETS[][2] = {
    {"dense layers", "a dense units=7 activation=tanh\n b dense units=9 activation=relu\n" CLASSIFIER},
    {"max pooling with a remainder", "a conv filters=3 size=3\n p maxpool size=2\n" CLASSIFIER},
    {"average pooling with a remainder", "a conv filters=2 size=2 activation=tanh\n p avgpool size=3\n" CLASSIFIER},
    {"strides and wide padding",
     "a conv filters=3 size=4 stride=2 pad=3 activation=relu\n b conv filters=2 size=3 stride=2 pad=1\n" CLASSIFIER},
    {"a stride wider than the filter", "a conv filters=2 size=1\n b conv filters=3 size=2 stride=3\n" CLASSIFIER},
    {"pooling first and last", "p maxpool size=2\n a conv filters=classes size=2 activation=tanh\n q avgpool size=3\n"},
};

static const struct net *parse(const char *text, struct shape input, int classes)
{
    struct net *net = ARENA_NEW(&scratch, struct net, 1);

    assert_ok(net_parse(text, "case", input, classes, net));
    return net;
}

static double *random_start(const struct net *net)
{
    struct random random = random_new(7, RANDOM_WEIGHTS);
    float *rounded = ARENA_NEW(&scratch, float, net->parameter_count);
    double *parameters = ARENA_NEW(&scratch, double, net->parameter_count);

    random_parameters(&random, net, 0.1, rounded);
    for (size_t i = 0; i < net->parameter_count; i++)
        parameters[i] = rounded[i];
    return parameters;
}

/* What training minimises, from the logits alone, image by image. */
static double objective(const struct net *net, const double *parameters, const struct split *split,
                        const uint32_t *batch, int count, double l2)
{
    struct parameter tensors[2 * NET_MAX_LAYERS];
    int tensor_count = net_parameters(net, tensors);
    double total = 0;

    for (int i = 0; i < count; i++) {
        double logits[CLASSES];
        double sum = 0;

        reference_infer(net, PRECISION_FP32, parameters, split->images + (size_t)batch[i] * shape_values(net->input),
                        logits);
        for (int k = 0; k < CLASSES; k++)
            sum += exp(logits[k]);
        total -= log(exp(logits[split->labels[batch[i]]]) / sum) / count;
    }
    for (const struct parameter *tensor = tensors; tensor < tensors + tensor_count; tensor++) {
        for (size_t i = tensor->at; i < tensor->at + tensor->count && !tensor->is_bias; i++)
            total += l2 / 2 * parameters[i] * parameters[i];
    }
    return total;
}

static void every_derivative_matches_its_finite_difference(void **state)
{
    static const uint32_t batch[] = {2, 0, 2, 1, 2};
    struct dataset dataset = support_dataset(9, 8, CLASSES, IMAGES, 1);
    const struct net *net = parse(*state, dataset.shape, CLASSES);
    double *parameters = random_start(net);
    double *gradient = ARENA_NEW(&scratch, double, net->parameter_count);
    double loss = reference_gradient(net, PRECISION_FP32, parameters, &dataset.train, batch, COUNT_OF(batch), gradient);

    assert_close(loss, objective(net, parameters, &dataset.train, batch, COUNT_OF(batch), 0), 1e-12);
    reference_add_l2(net, parameters, gradient);

    for (size_t i = 0; i < net->parameter_count; i++) {
        double middle = parameters[i];
        double sides[2];

        for (int side = 0; side < 2; side++) {
            parameters[i] = middle + (side ? STEP : -STEP);
            sides[side] = objective(net, parameters, &dataset.train, batch, COUNT_OF(batch), 0.0005);
        }
        parameters[i] = middle;
        assert_close(gradient[i], (sides[1] - sides[0]) / (2 * STEP), TOLERANCE);
    }
}

/* Finite differences cannot tell a wrong forward pass from a right one. */
static void a_convolution_is_a_padded_cross_correlation(void **state)
{
    static const uint8_t image[] = {255, 0, 51, 0, 255, 0, 102, 0, 255};
    const struct net *net = parse("a conv filters=1 size=2 stride=2 pad=1\n" CLASSIFIER, (struct shape){1, 3, 3}, 4);
    double parameters[5 + 4 * 4 + 4] = {1, 2, 3, 4, /* bias */ 0.5};
    double wanted[] = {4 * 1 + 0.5, 4 * 0.2 + 0.5, 4 * 0.4 + 0.5, 1 * 1 + 4 * 1 + 0.5};
    double logits[4];

    (void)state;
    for (int i = 0; i < 4; i++)
        parameters[5 + 4 * i + i] = 1;
    reference_infer(net, PRECISION_FP32, parameters, image, logits);
    for (int i = 0; i < 4; i++)
        assert_close(logits[i], wanted[i], 1e-15);
}

/* With a zero weight every output ties, and the weight's gradient shows which pixel won. */
static void a_tie_goes_to_the_first_maximum(void **state)
{
    struct split split = {1, (const uint8_t[]){51, 102, 153, 204}, (const uint8_t[]){1}};
    const struct net *net = parse("a conv filters=classes size=1\n p maxpool size=2\n", (struct shape){1, 2, 2}, 2);
    double gradient[4];

    (void)state;
    assert_close(reference_gradient(net, PRECISION_FP32, (double[4]){0}, &split, (uint32_t[]){0}, 1, gradient), log(2),
                 1e-15);
    assert_close(gradient[0], 0.5 * 0.2, 1e-15);
    assert_close(gradient[1], -0.5 * 0.2, 1e-15);
}

static void the_optimizers_follow_their_formulas(void **state)
{
    struct optimizer nesterov = {OPTIMIZER_NESTEROV, 0.01};
    struct optimizer adam = {OPTIMIZER_ADAM, 0.001};
    struct reference_moments moments = {0};

    (void)state;
    assert_close(reference_update(nesterov, 1, 2, &moments), -0.01 * (2 + 0.9 * 2), 1e-15);
    assert_close(reference_update(nesterov, 2, -1, &moments), -0.01 * (-1 + 0.9 * 0.8), 1e-15);

    assert_close(reference_update((struct optimizer){OPTIMIZER_SGD, 0.01}, 3, 5, &moments), -0.05, 1e-15);

    moments = (struct reference_moments){0};
    assert_close(reference_update(adam, 1, 2, &moments), -0.001 * 2 / (2 + 1e-8), 1e-15);
    assert_close(reference_update(adam, 2, -1, &moments), -0.001 * (0.08 / 0.19) / (sqrt(0.004996 / 0.001999) + 1e-8),
                 1e-15);
}

static void rounds_to_the_nearest_value_of_a_half_type(void **state)
{
    (void)state;
    assert_true(reference_round(PRECISION_BF16, 1 + 0x1.1p-8) == 1 + 0x1p-7);
    assert_true(reference_round(PRECISION_BF16, 1 + 0x1p-8) == 1); /* a tie goes to the even one */
    assert_true(reference_round(PRECISION_FP16, -1 - 0x1.1p-11) == -1 - 0x1p-10);
    assert_true(reference_round(PRECISION_FP16, 0x1.4p-24) == 0x1p-24); /* the least subnormal */
    assert_true(reference_round(PRECISION_TF32, 0x1.ffcp-30 + 0x1p-42) == 0x1.ffcp-30);
    assert_true(reference_round(PRECISION_FP32, 0.1) == 0.1);
}

int main(void)
{
    struct CMUnitTest tests[4 + COUNT_OF(NETS)] = {
        cmocka_unit_test(a_convolution_is_a_padded_cross_correlation),
        cmocka_unit_test(a_tie_goes_to_the_first_maximum),
        cmocka_unit_test(the_optimizers_follow_their_formulas),
        cmocka_unit_test(rounds_to_the_nearest_value_of_a_half_type),
    };

    for (int i = 0; i < COUNT_OF(NETS); i++)
        tests[4 + i] = (struct CMUnitTest){NETS[i][0], every_derivative_matches_its_finite_difference,
                                           .initial_state = (void *)NETS[i][1]};
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
