/* The verification before timing must catch each of these faults, which are planted in the cpu engine. */
#include <math.h>
#include <string.h>

#include "engines/reference/reference.h"
#include "support.h"
#include "worker/verify.h"

enum { BATCH = 8, SHORT_BATCH = 3, TF32_DROPPED_BITS = 13 };

#define RELU_CONV(name) name " conv filters=12 size=3 pad=1 activation=relu\n"

static const char SHALLOW[] =
    "a conv filters=4 size=3\n p maxpool size=2\n b dense units=40 activation=relu\n out dense units=classes\n";
static const char DEEP[] = RELU_CONV("a") RELU_CONV("b") RELU_CONV("c")
    RELU_CONV("d") "p maxpool size=2\n" RELU_CONV("e") RELU_CONV("f") "q maxpool size=2\n out dense units=classes\n";

/* What is wrong with the engine. All zeros: nothing. */
struct fault {
    const char *tensor;     /* whose gradient is wrong */
    float gradient_off_by;  /* relative */
    float first_value_gets; /* added to that gradient's first value */
    bool lacks_l2;
    float rate_off_by;
    float loss_off_by;
    float last_logit_gets;
    int only_in_step;  /* counted from 1 */
    int only_in_batch; /* of this size */
    bool is_coarse;    /* it computes about as exactly as TF32 does */
    bool says_tf32;
};

struct faulty_engine {
    struct fault fault;
    struct rig *rig;
    float *start;
    int steps;
    bool strikes;
};

/* The weights lose one bit more than in TF32, to make up for the other factor, which loses none. */
static enum status load(void *state, const float *parameters)
{
    struct faulty_engine *engine = state;
    size_t count = engine->rig->setup.net->parameter_count;
    uint32_t *bits = memcpy(ARENA_NEW(&scratch, uint32_t, count), parameters, count * sizeof(float));

    engine->start = memcpy(ARENA_NEW(&scratch, float, count), parameters, count * sizeof(float));
    for (size_t i = 0; i < count && engine->fault.is_coarse; i++)
        bits[i] &= ~0U << (TF32_DROPPED_BITS + 1);
    return engine_cpu.load(engine->rig->state, memcpy(ARENA_NEW(&scratch, float, count), bits, count * sizeof(float)));
}

static enum status infer(void *state, int count, float *logits)
{
    const struct faulty_engine *engine = state;

    TRY(engine_cpu.infer(engine->rig->state, count, logits));
    logits[count * engine->rig->setup.net->classes - 1] += engine->fault.last_logit_gets;
    return STATUS_OK;
}

static enum status train(void *state, const uint32_t *order, int count, float *losses)
{
    struct faulty_engine *engine = state;
    const struct fault *fault = &engine->fault;

    engine->steps++;
    engine->strikes = (!fault->only_in_step || fault->only_in_step == engine->steps) &&
                      (!fault->only_in_batch || fault->only_in_batch == count);
    TRY(engine_cpu.train(engine->rig->state, order, count, losses));
    losses[0] *= 1 + fault->loss_off_by;
    return STATUS_OK;
}

/* As with a real fault, the weights follow the wrong gradient faithfully, so that only the gradient gives it away. */
static enum status store(void *state, float *parameters, float *moment)
{
    const struct faulty_engine *engine = state;
    struct fault fault = engine->strikes ? engine->fault : (struct fault){0};
    struct optimizer optimizer = engine->rig->setup.options.optimizer;
    double share = optimizer.kind == OPTIMIZER_ADAM ? 1 - OPTIMIZER_MOMENTUM : 1;
    struct parameter tensors[2 * NET_MAX_LAYERS];
    int count = net_parameters(engine->rig->setup.net, tensors);

    TRY(engine_cpu.store(engine->rig->state, parameters, moment));
    optimizer.rate *= 1 + fault.rate_off_by;
    for (const struct parameter *tensor = tensors; tensor < tensors + count; tensor++) {
        for (size_t i = tensor->at; i < tensor->at + tensor->count; i++) {
            struct reference_moments moments = {0};
            double gradient = moment[i] / share;

            if (fault.tensor && text_equal(fault.tensor, tensor->name))
                gradient += gradient * fault.gradient_off_by + (i == tensor->at ? fault.first_value_gets : 0);
            if (fault.lacks_l2 && !tensor->is_bias)
                gradient -= OPTIMIZER_L2 * engine->start[i];
            parameters[i] = (float)(engine->start[i] + reference_update(optimizer, 1, gradient, &moments));
            moment[i] = (float)moments.first;
        }
    }
    return STATUS_OK;
}

static enum optimizer_kind optimizer_kind;
static double last_check_error;

static enum status check(const char *net_text, struct fault fault)
{
    static const struct engine faulty = {.load = load, .infer = infer, .train = train, .store = store};
    struct dataset dataset = support_dataset(16, 16, 10, 4 * BATCH + SHORT_BATCH, 4);
    struct engine_options options = support_options(BATCH);
    struct net net;

    options.threads = 1;
    options.optimizer = (struct optimizer){optimizer_kind, optimizer_default_rate(optimizer_kind)};
    assert_ok(net_parse(net_text, "case", dataset.shape, dataset.classes, &net));

    struct faulty_engine engine = {.fault = fault, .rig = rig_open(&engine_cpu, &net, &dataset, options)};
    if (fault.says_tf32)
        CELL_SET(engine.rig->setup.metadata, precision, "tf32");
    enum status status = verify_engine(&faulty, &engine, &engine.rig->setup, table_new(&scratch, ""));

    last_check_error = cell_number(engine.rig->setup.metadata, 0, COL(check_error));
    rig_close(engine.rig);
    return status;
}

#define assert_passes(net, ...) assert_ok(check(net, (struct fault){__VA_ARGS__}))
#define assert_caught(net, words, ...) assert_fails(check(net, (struct fault){__VA_ARGS__}), STATUS_REGRESSION, words)

static void a_right_engine_passes(void **state)
{
    (void)state;
    assert_passes(SHALLOW, 0);
    assert_at_most(last_check_error, 1e-5);
}

static void a_nan_or_an_infinity_fails_even_if_it_comes_once(void **state)
{
    (void)state;
    assert_caught(SHALLOW, "gradient of b.weight is not finite", "b.weight", .first_value_gets = NAN,
                  .only_in_step = 1);
    assert_caught(SHALLOW, "gradient of a.bias is not finite", "a.bias", .first_value_gets = INFINITY);
    assert_caught(SHALLOW, "output of logits is not finite", .last_logit_gets = NAN);
    assert_caught(SHALLOW, "output of loss is not finite", .loss_off_by = NAN);
    assert_caught(SHALLOW, "update of a.weight is not finite", .rate_off_by = NAN);
}

static void a_gradient_off_by_a_fifth_of_a_percent_fails_in_any_tensor(void **state)
{
    static const char *const tensors[] = {"a.weight", "a.bias", "b.weight", "b.bias", "out.weight", "out.bias"};

    (void)state;
    for (int i = 0; i < COUNT_OF(tensors); i++)
        assert_caught(SHALLOW, text_format(&scratch, "gradient of %s is off by 2.0e-03", tensors[i]), tensors[i],
                      .gradient_off_by = 2e-3F);
}

static void a_fault_in_the_short_batch_alone_fails(void **state)
{
    (void)state;
    assert_caught(SHALLOW, "gradient of b.bias", "b.bias", .gradient_off_by = 0.01F, .only_in_batch = SHORT_BATCH);
}

static void a_missing_l2_term_fails(void **state)
{
    (void)state;
    assert_caught(SHALLOW, ".weight is off by", .lacks_l2 = true);
    assert_caught(DEEP, ".weight is off by", .lacks_l2 = true);
}

static void a_wrong_rate_loss_or_logit_fails(void **state)
{
    (void)state;
    assert_caught(SHALLOW, "the update of", .rate_off_by = 1e-3F);
    assert_caught(SHALLOW, "the output of loss", .loss_off_by = 2e-3F);
    assert_caught(SHALLOW, "the output of logits", .last_logit_gets = 0.05F);
}

static void a_tie_that_flips_in_one_trial_passes(void **state)
{
    (void)state;
    assert_passes(SHALLOW, "a.weight", .gradient_off_by = 2e-2F, .only_in_step = 1);
}

static void tf32_passes_only_where_it_is_declared(void **state)
{
    (void)state;
    assert_passes(DEEP, .is_coarse = true, .says_tf32 = true);
    assert_at_most(2e-2, last_check_error);
    assert_caught(DEEP, "is off by", .is_coarse = true);
}

static void tf32_does_not_hide_a_wrong_gradient(void **state)
{
    (void)state;
    assert_caught(DEEP, "of a.weight", "a.weight", .gradient_off_by = 0.25F, .is_coarse = true, .says_tf32 = true);
    assert_caught(DEEP, "of out.weight", "out.weight", .gradient_off_by = 0.04F, .is_coarse = true, .says_tf32 = true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_right_engine_passes),
        cmocka_unit_test(a_nan_or_an_infinity_fails_even_if_it_comes_once),
        cmocka_unit_test(a_gradient_off_by_a_fifth_of_a_percent_fails_in_any_tensor),
        cmocka_unit_test(a_fault_in_the_short_batch_alone_fails),
        cmocka_unit_test(a_missing_l2_term_fails),
        cmocka_unit_test(a_wrong_rate_loss_or_logit_fails),
        cmocka_unit_test(a_tie_that_flips_in_one_trial_passes),
        cmocka_unit_test(tf32_passes_only_where_it_is_declared),
        cmocka_unit_test(tf32_does_not_hide_a_wrong_gradient),
    };
    int failures = 0;

    for (optimizer_kind = 0; optimizer_names[optimizer_kind]; optimizer_kind++)
        failures += cmocka_run_group_tests_name(optimizer_names[optimizer_kind], tests, NULL, NULL);
    return failures != 0;
}
