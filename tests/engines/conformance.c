/*
 * One suite for every engine: conformance MODE [no-graphs] [API] [PRECISION].
 * The environment picks CPU kernels and GPU limits.
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "model/random.h"
#include "results/columns.h"
#include "shapes.h"
#include "worker/verify.h"

enum { STARTING_POINTS = 3, INFERRED = 11 };
enum { FEW_CANDIDATES = 3 }; /* for the many shapes: with tensor cores, cuDNN offers some forty for each call */

static const double TOLERANCE = 1e-3;
static const double TOLERANCE_BELOW_FP32 = 4e-2; /* flipped ties move trained logits by up to 1e-2 */

static const struct engine *engine;
static bool graphs = true;
static bool is_serial;
static enum cudnn_api_choice api;
static enum precision precision;

struct result {
    float *change;
    float *moment;
    float *losses;
    float *logits;
};

static struct rig *open_rig(const struct engine *which, const struct shape_case *shape)
{
    struct dataset *dataset = ARENA_NEW(&scratch, struct dataset, 1);
    struct engine_options options = support_options(shape->batch);

    *dataset = support_dataset(shape->height, shape->width, shape->classes, shape->images, INFERRED);
    options.optimizer = (struct optimizer){shape->optimizer, optimizer_default_rate(shape->optimizer)};
    options.graphs = graphs;
    options.is_serial = is_serial;
    options.api = api;
    options.precision = precision;
    options.most_candidates = precision != PRECISION_FP32 && *shape->name ? FEW_CANDIDATES : 0;
    return rig_open(which, shape_case_net(shape), dataset, options);
}

/* Outputs start as NaN, so that one that is never written shows. */
static float *poisoned(size_t count)
{
    return memset(ARENA_NEW(&scratch, float, count), 0xff, count * sizeof(float));
}

/* In two calls if there are steps enough, since the optimizer's state must carry over. */
static struct result train(const struct rig *rig, const struct shape_case *shape, int seed)
{
    const struct net *net = rig->setup.net;
    struct random random = random_new(seed, RANDOM_WEIGHTS);
    float *start = ARENA_NEW(&scratch, float, net->parameter_count);
    uint32_t *order = ARENA_NEW(&scratch, uint32_t, shape->images);
    struct result result = {poisoned(net->parameter_count), poisoned(net->parameter_count),
                            poisoned(CEIL_DIV(shape->images, shape->batch)), poisoned((size_t)INFERRED * net->classes)};

    random_parameters(&random, net, 0.05, start);
    if (shape->all_ties)
        memset(start, 0, net->layers[0].biases_at * sizeof *start);
    for (int i = 0; i < shape->images; i++)
        order[i] = i;
    random_shuffle(&random, order, shape->images);

    assert_ok(rig->engine->load(rig->state, start));
    assert_ok(rig->engine->train(rig->state, order, shape->batch, result.losses));
    if (shape->images > shape->batch)
        assert_ok(
            rig->engine->train(rig->state, order + shape->batch, shape->images - shape->batch, result.losses + 1));
    assert_ok(rig->engine->infer(rig->state, INFERRED, result.logits));
    assert_ok(rig->engine->store(rig->state, result.change, result.moment));

    for (size_t i = 0; i < net->parameter_count; i++)
        result.change[i] -= start[i];
    return result;
}

static double largest_error(const struct shape_case *shape, const struct net *net, struct result actual,
                            struct result wanted)
{
    struct parameter tensors[2 * NET_MAX_LAYERS];
    int count = net_parameters(net, tensors);
    double error = fmax(verify_relative_error(actual.losses, wanted.losses, CEIL_DIV(shape->images, shape->batch)),
                        verify_relative_error(actual.logits, wanted.logits, (size_t)INFERRED * net->classes));

    for (const struct parameter *t = tensors; t < tensors + count; t++) {
        error = fmax(error, verify_relative_error(actual.change + t->at, wanted.change + t->at, t->count));
        error = fmax(error, verify_relative_error(actual.moment + t->at, wanted.moment + t->at, t->count));
    }
    return error;
}

/* The median decides, since a near-tie in max pooling or ReLU now and then falls the other way. */
static void matches_the_reference(void **state)
{
    const struct shape_case *shape = *state;
    struct rig *rig = open_rig(engine, shape);
    struct rig *reference = open_rig(&engine_reference, shape);
    double errors[STARTING_POINTS];

    for (int seed = 0; seed < STARTING_POINTS; seed++)
        errors[seed] = largest_error(shape, rig->setup.net, train(rig, shape, seed), train(reference, shape, seed));
    rig_close(reference);
    rig_close(rig);

    assert_at_most(fmax(fmin(errors[0], errors[1]), fmin(fmax(errors[0], errors[1]), errors[2])), TOLERANCE);
    assert_at_most(fmax(fmax(errors[0], errors[1]), errors[2]), 0.2);
}

/*
 * Below fp32, flipped ties make the gradients of these small nets too noisy to follow over several steps. So one step
 * goes through the product's own check, and the losses and the trained logits show that the steps fit together.
 */
static void matches_the_reference_within_its_precision(void **state)
{
    const struct shape_case *shape = *state;
    struct rig *rig = open_rig(engine, shape);
    struct rig *reference = open_rig(&engine_reference, shape);
    struct table *tensors = table_new(&scratch, "");
    struct result actual = train(rig, shape, 0);
    struct result wanted = train(reference, shape, 0);
    enum status status = verify_engine(engine, rig->state, &rig->setup, tensors);

    rig_close(reference);
    rig_close(rig);
    assert_ok(status);
    assert_at_most(verify_relative_error(actual.losses, wanted.losses, CEIL_DIV(shape->images, shape->batch)),
                   TOLERANCE_BELOW_FP32);
    assert_at_most(verify_relative_error(actual.logits, wanted.logits, (size_t)INFERRED * shape->classes),
                   TOLERANCE_BELOW_FP32);
}

static const struct shape_case LONG_RUN = {"", "lenet5", 28, 28, 10, .batch = 64, .images = 64 * 13 + 32};

/* In fresh engines: twice alike, then with graphs the other way, then serially. A race between kernels would show. */
static void assert_the_same_bits(const struct shape_case *shape)
{
    bool wanted_graphs = graphs;
    struct result results[4];
    size_t bytes = shape_case_net(shape)->parameter_count * sizeof(float);

    for (int i = 0; i < COUNT_OF(results); i++) {
        graphs = i == 2 ? !wanted_graphs : wanted_graphs;
        is_serial = i == 3;

        struct rig *rig = open_rig(engine, shape);
        results[i] = train(rig, shape, 0);
        rig_close(rig);
    }
    graphs = wanted_graphs;
    is_serial = false;
    for (int i = 1; i < COUNT_OF(results); i++)
        assert_memory_equal(results[0].change, results[i].change, bytes);
}

static void gives_the_same_bits_every_time(void **state)
{
    (void)state;
    assert_the_same_bits(&LONG_RUN);
}

/* Each shape has its own chain of kernels, and so its own rules on what may be read early. */
static void overlapped_launches_give_the_bits_of_serial_ones(void **state)
{
    (void)state;
    FOR_EACH_OF (shape, shape_cases, shape_case_count) {
        struct shape_case longer = *shape;

        longer.images = MAX(shape->images, 9 * shape->batch);
        assert_the_same_bits(&longer);
    }
}

static void passes_the_check_and_profiles_every_layer(void **state)
{
    struct rig *rig = open_rig(engine, &LONG_RUN);
    struct text layers = text_new(&scratch);

    (void)state;
    assert_ok(verify_engine(engine, rig->state, &rig->setup, table_new(&scratch, "")));
    assert_ok(engine->profile(rig->state));
    rig_close(rig);

    for (int row = 0; row < rig->setup.calls->row_count; row++) {
        assert_true(cell_number(rig->setup.calls, row, COL(time_us)) >= 0);
        text_add(&layers, "%s ", cell_get(rig->setup.calls, row, COL(layer)));
    }
    assert_contains(layers.bytes, "conv1");
    assert_contains(layers.bytes, "conv2");
    assert_contains(layers.bytes, "fc1");
    assert_contains(layers.bytes, "fc2");
}

static const float *planted_start;

static enum status load_and_remember(void *state, const float *parameters)
{
    planted_start = parameters;
    return engine->load(state, parameters);
}

/* The first layer's weights follow a gradient that is too large, by about twice what the precision is allowed. */
static enum status store_wrong_gradient(void *state, float *parameters, float *moment)
{
    static const float off_by[] = {
        [PRECISION_FP32] = 0.002F, [PRECISION_TF32] = 0.04F, [PRECISION_BF16] = 0.1F, [PRECISION_FP16] = 0.03F};
    float excess = precision == PRECISION_TF32 && api == API_LEGACY ? 0.25F : off_by[precision];
    size_t count = shape_case_net(&LONG_RUN)->layers[0].biases_at;

    TRY(engine->store(state, parameters, moment));
    for (size_t i = 0; i < count; i++) {
        moment[i] *= 1 + excess;
        parameters[i] += (parameters[i] - planted_start[i]) * excess;
    }
    return STATUS_OK;
}

static void fails_the_check_with_a_planted_wrong_gradient(void **state)
{
    struct engine faulty = *engine;
    struct rig *rig = open_rig(engine, &LONG_RUN);

    (void)state;
    faulty.load = load_and_remember;
    faulty.store = store_wrong_gradient;
    assert_fails(verify_engine(&faulty, rig->state, &rig->setup, table_new(&scratch, "")), STATUS_REGRESSION,
                 "gradient of conv1.weight is off");
    rig_close(rig);
}

/* On Hopper, the heuristic and the clock both prefer it for conv2's weight gradient, which it leaves off by 3e-4. */
static void keeps_wide_winograd_from_adam(void **state)
{
    static const char *const policies[] = {"autotune", "heuristic"};
    struct dataset dataset = support_dataset(LONG_RUN.height, LONG_RUN.width, LONG_RUN.classes, LONG_RUN.batch, 1);
    struct engine_options options = support_options(LONG_RUN.batch);

    (void)state;
    options.optimizer.kind = OPTIMIZER_ADAM;
    options.api = api;
    for (int i = 0; i < COUNT_OF(policies); i++) {
        snprintf(options.algo, sizeof options.algo, "%s", policies[i]);

        struct rig *rig = rig_open(engine, shape_case_net(&LONG_RUN), &dataset, options);
        assert_ok(verify_engine(engine, rig->state, &rig->setup, table_new(&scratch, "")));
        rig_close(rig);
        assert_at_most(cell_number(rig->setup.metadata, 0, COL(check_error)), 5e-5);
    }
}

static const struct shape_case FUSABLE = {
    "", "a conv filters=8 size=3 activation=relu\n b dense units=24 activation=relu\n c dense units=classes\n",
    8,  8,
    10, .batch = 16};

static struct rig *open_with_algo(const char *algo)
{
    struct dataset *dataset = ARENA_NEW(&scratch, struct dataset, 1);
    struct engine_options options = support_options(FUSABLE.batch);

    *dataset = support_dataset(FUSABLE.height, FUSABLE.width, FUSABLE.classes, FUSABLE.batch, 1);
    options.precision = precision;
    options.api = api;
    snprintf(options.algo, sizeof options.algo, "%s", algo);
    return rig_open(engine, shape_case_net(&FUSABLE), dataset, options);
}

static const char *pin_of(const struct table *calls, int row)
{
    return text_format(&scratch, "%s.%s=%s", cell_get(calls, row, COL(layer)), cell_get(calls, row, COL(direction)),
                       cell_get(calls, row, COL(algorithm)));
}

/* Pins the last candidate of each call but Winograd. In a forward pass that is a fused one, if the library has any. */
static void follows_the_heuristic_and_pins(void **state)
{
    struct rig *rig = open_with_algo("heuristic");
    const struct table *calls = rig->setup.calls;
    struct text pins = text_new(&scratch);
    int last = 0;

    (void)state;
    rig_close(rig);
    for (int row = 0; row < calls->row_count; row++) {
        const char *direction = cell_get(calls, row, COL(direction));

        if (text_equal(direction, "forward"))
            assert_string_equal(cell_get(calls, row, COL(used)), cell_get(calls, row, COL(heuristic)));
        if (!strstr(cell_get(calls, row, COL(algorithm)), "winograd"))
            last = row;
        if (row + 1 == calls->row_count || !text_equal(direction, cell_get(calls, row + 1, COL(direction))))
            text_add(&pins, "%s,", pin_of(calls, last));
    }
    assert_contains(pins.bytes, api == API_GRAPH ? "a.forward=fused_eng" : "gradient=");

    rig = open_with_algo(pins.bytes);
    calls = rig->setup.calls;
    assert_ok(verify_engine(engine, rig->state, &rig->setup, table_new(&scratch, "")));
    rig_close(rig);
    for (int row = 0; row < calls->row_count; row++) {
        if (strstr(pins.bytes, text_format(&scratch, "%s,", pin_of(calls, row))))
            assert_string_equal(cell_get(calls, row, COL(used)), "yes");
    }
}

int main(int count, char **words)
{
    struct CMUnitTest *tests = ARENA_NEW(&scratch, struct CMUnitTest, shape_case_count + 5);
    int mode = count > 1 ? mode_find(words[1]) : -1;
    int total = 0;

    if (mode < 0)
        return 2;
    engine = engine_for_mode(mode);
    for (int i = 2; i < count; i++) {
        graphs &= !text_equal(words[i], "no-graphs");
        api = MAX(text_choice(words[i], cudnn_api_names), (int)api);
        precision = MAX(text_choice(words[i], precision_names), (int)precision);
    }

    CMUnitTestFunction matches =
        precision == PRECISION_FP32 ? matches_the_reference : matches_the_reference_within_its_precision;
    for (; total < shape_case_count; total++)
        tests[total] =
            (struct CMUnitTest){shape_cases[total].name, matches, .initial_state = (void *)&shape_cases[total]};
    tests[total++] = (struct CMUnitTest)cmocka_unit_test(passes_the_check_and_profiles_every_layer);

    /* Some of cuDNN's algorithms add in whatever order their blocks finish. */
    if (mode != MODE_CUDNN) {
        tests[total++] = (struct CMUnitTest)cmocka_unit_test(gives_the_same_bits_every_time);
    } else {
        tests[total++] = (struct CMUnitTest)cmocka_unit_test(follows_the_heuristic_and_pins);
    }
    if (mode != MODE_CPU)
        tests[total++] = (struct CMUnitTest)cmocka_unit_test(fails_the_check_with_a_planted_wrong_gradient);
    if (mode == MODE_CUDA)
        tests[total++] = (struct CMUnitTest)cmocka_unit_test(overlapped_launches_give_the_bits_of_serial_ones);
    if (mode == MODE_CUDNN && precision == PRECISION_FP32)
        tests[total++] = (struct CMUnitTest)cmocka_unit_test(keeps_wide_winograd_from_adam);
    return _cmocka_run_group_tests(words[1], tests, total, NULL, NULL) != 0;
}
