/* The cpu engine with teams of any size, on nets that take each of its ways to share out and lay out the work. */
#include <math.h>

#include "model/random.h"
#include "support.h"
#include "worker/verify.h"

enum { SIDE = 14, CLASSES = 5, MOST_IMAGES = 300 };

struct team_case {
    const char *name;
    const char *net;
    int batch;
};

/* All activations are smooth, so that the order of a sum cannot flip one. */
static const struct team_case cases[] = {
    {"pixel packing with several channels",
     "a conv filters=3 size=3 pad=1 activation=tanh\n p avgpool size=2\n"
     "b conv filters=4 size=2 pad=1 activation=tanh\n q avgpool size=2\n"
     "c conv filters=2 size=3 pad=1\n r maxpool size=2\n out dense units=classes\n",
     11},
    {"many filters, with a tail of one",
     "a conv filters=41 size=5 stride=2 activation=tanh\n b conv filters=81 size=3 pad=1 activation=tanh\n"
     "p maxpool size=2\n c conv filters=3 size=3 pad=1\n out dense units=classes\n",
     5},
    {"a narrow layer between wide ones",
     "a dense units=90 activation=tanh\n b dense units=6 activation=tanh\n c dense units=2800 activation=tanh\n"
     "out dense units=classes\n",
     9},
    {"a wide classifier", "a conv filters=24 size=1 activation=tanh\n out dense units=classes\n", 7},
    {"batches of several chunks",
     "a conv filters=2 size=3 activation=tanh\n b dense units=60 activation=tanh\n out dense units=classes\n", 140},
};

static struct rig *open_rig(const struct engine *engine, const struct team_case *test, int threads)
{
    struct dataset *dataset = ARENA_NEW(&scratch, struct dataset, 1);
    struct net *net = ARENA_NEW(&scratch, struct net, 1);
    struct engine_options options = support_options(test->batch);

    *dataset = support_dataset(SIDE, SIDE, CLASSES, MOST_IMAGES, 1);
    options.threads = threads;
    assert_ok(net_parse(test->net, test->name, dataset->shape, CLASSES, net));
    return rig_open(engine, net, dataset, options);
}

/* The parameters' change in two steps and a short one, from random values times `scale`. */
static float *train(const struct rig *rig, float scale)
{
    const struct net *net = rig->setup.net;
    struct random random = random_new(1, RANDOM_WEIGHTS);
    float *start = ARENA_NEW(&scratch, float, net->parameter_count);
    float *change = ARENA_NEW(&scratch, float, net->parameter_count);
    uint32_t order[MOST_IMAGES];
    float losses[3];

    random_parameters(&random, net, 0.05, start);
    for (size_t i = 0; i < net->parameter_count; i++)
        start[i] *= scale;
    for (int i = 0; i < MOST_IMAGES; i++)
        order[i] = i;

    assert_ok(rig->engine->load(rig->state, start));
    assert_ok(rig->engine->train(rig->state, order, 2 * rig->setup.options.batch + 2, losses));
    assert_ok(rig->engine->store(rig->state, change, NULL));
    for (size_t i = 0; i < net->parameter_count; i++)
        change[i] -= start[i];
    return change;
}

static void is_right_and_repeats_its_bits_after_diverging(void **state)
{
    static const int sizes[] = {1, 2, 7, 16};
    struct rig *reference = open_rig(&engine_reference, *state, 1);
    const float *wanted = train(reference, 1);
    struct parameter tensors[2 * NET_MAX_LAYERS];
    int count = net_parameters(reference->setup.net, tensors);

    rig_close(reference);
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        struct rig *rig = open_rig(&engine_cpu, *state, sizes[i]);
        const float *first = train(rig, 1);

        for (const struct parameter *t = tensors; t < tensors + count; t++)
            assert_at_most(verify_relative_error(first + t->at, wanted + t->at, t->count), 1e-3);

        assert_true(isnan(train(rig, NAN)[0]));
        assert_memory_equal(train(rig, 1), first, rig->setup.net->parameter_count * sizeof(float));
        rig_close(rig);
    }
}

static void colour_is_refused(void **state)
{
    struct dataset dataset = support_dataset(SIDE, SIDE, CLASSES, 1, 1);
    struct net net;
    void *engine;

    (void)state;
    assert_ok(net_parse(cases[0].net, "colour", (struct shape){3, SIDE, SIDE}, CLASSES, &net));
    struct engine_setup setup = {.net = &net, .dataset = &dataset, .options = support_options(1)};
    assert_refused(engine_cpu.open(&setup, &engine), "only grey");
    engine_cpu.close(engine);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(cases) + 1] = {[COUNT_OF(cases)] = cmocka_unit_test(colour_is_refused)};

    for (int i = 0; i < COUNT_OF(cases); i++)
        tests[i] = (struct CMUnitTest){cases[i].name, is_right_and_repeats_its_bits_after_diverging,
                                       .initial_state = (void *)&cases[i]};
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
