/* The float64 reference behind the engine interface. Values are rounded to float only on their way out. */
#include "engines/engine.h"

#include "engines/reference/reference.h"

struct reference_engine {
    struct arena arena;
    const struct engine_setup *setup;
    const struct net *net;
    double *parameters;
    double *gradient;
    struct reference_moments *moments;
    int steps_taken;
};

static enum status open_engine(const struct engine_setup *setup, void **state)
{
    struct arena arena = {0};
    struct reference_engine *engine = *state = ARENA_NEW(&arena, struct reference_engine, 1);

    engine->setup = setup;
    engine->net = setup->net;
    engine->parameters = ARENA_NEW(&arena, double, setup->net->parameter_count);
    engine->gradient = ARENA_NEW(&arena, double, setup->net->parameter_count);
    engine->moments = ARENA_NEW(&arena, struct reference_moments, setup->net->parameter_count);
    engine->arena = arena;
    return STATUS_OK;
}

static enum status load(void *state, const float *parameters)
{
    struct reference_engine *engine = state;

    for (size_t i = 0; i < engine->net->parameter_count; i++) {
        engine->parameters[i] = parameters[i];
        engine->moments[i] = (struct reference_moments){0};
    }
    engine->steps_taken = 0;
    return STATUS_OK;
}

static enum status store(void *state, float *parameters, float *moment)
{
    const struct reference_engine *engine = state;

    for (size_t i = 0; i < engine->net->parameter_count; i++) {
        parameters[i] = (float)engine->parameters[i];
        if (moment)
            moment[i] = (float)engine->moments[i].first;
    }
    return STATUS_OK;
}

static enum status train(void *state, const uint32_t *order, int count, float *losses)
{
    struct reference_engine *engine = state;
    const struct engine_options *options = &engine->setup->options;

    for (int done = 0; done < count; done += options->batch) {
        *losses++ =
            (float)reference_gradient(engine->net, PRECISION_FP32, engine->parameters, &engine->setup->dataset->train,
                                      order + done, MIN(options->batch, count - done), engine->gradient);
        reference_add_l2(engine->net, engine->parameters, engine->gradient);

        engine->steps_taken++;
        for (size_t i = 0; i < engine->net->parameter_count; i++)
            engine->parameters[i] +=
                reference_update(options->optimizer, engine->steps_taken, engine->gradient[i], &engine->moments[i]);
    }
    return STATUS_OK;
}

static enum status infer(void *state, int count, float *logits)
{
    const struct reference_engine *engine = state;
    const uint8_t *images = engine->setup->dataset->test.images;
    double exact[UINT8_MAX + 1];

    for (int image = 0; image < count; image++) {
        reference_infer(engine->net, PRECISION_FP32, engine->parameters,
                        images + (size_t)image * shape_values(engine->net->input), exact);
        for (int i = 0; i < engine->net->classes; i++)
            *logits++ = (float)exact[i];
    }
    return STATUS_OK;
}

static void close_engine(void *state)
{
    struct arena arena = ((struct reference_engine *)state)->arena;
    arena_free(&arena);
}

const struct engine engine_reference = {
    .name = "reference",
    .revision = 1, /* here it retires cached results */
    .open = open_engine,
    .load = load,
    .store = store,
    .train = train,
    .infer = infer,
    .close = close_engine,
};
