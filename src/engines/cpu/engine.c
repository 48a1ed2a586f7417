/* The cpu mode: one parallel region runs many steps, each through the conv stack and then the dense layers. */
#include "engines/engine.h"

#include <omp.h>

#include "engines/cpu/conv_stack.h"
#include "engines/cpu/dense.h"
#include "os/host.h"

enum { CHUNK_IMAGES = 128, CHUNK_IMAGES_PER_THREAD = 8, PROFILE_STEPS = 100 };

static const double PROFILE_S = 0.2;

struct cpu_engine {
    struct arena arena;
    const struct engine_setup *setup;
    struct team team;
    struct conv_stack convs;
    struct dense dense;
    uint32_t *identity_order; /* 0, 1, 2 ... */
    int steps_taken;
    struct stopwatch *stopwatch;
};

static const struct layer *find_first_dense(const struct net *net)
{
    const struct layer *layer = net->layers;

    for (; layer < net->layers + net->layer_count; layer++) {
        switch (layer->kind) {
        case LAYER_CONV:
        case LAYER_MAXPOOL:
        case LAYER_AVGPOOL:
            break;
        case LAYER_DENSE:
            return layer;
        }
    }
    return layer;
}

static enum status open_engine(const struct engine_setup *setup, void **state)
{
    struct arena arena = {0};
    struct cpu_engine *engine = *state = ARENA_NEW(&arena, struct cpu_engine, 1);
    const struct engine_options *options = &setup->options;
    int longest = MAX(setup->dataset->test.count, options->batch);

    engine->arena = arena;
    engine->setup = setup;
    engine->team = (struct team){
        .net = setup->net,
        .first_dense = find_first_dense(setup->net),
        .size = options->threads,
        .chunk = MIN(options->batch, MAX(CHUNK_IMAGES, CHUNK_IMAGES_PER_THREAD * options->threads)),
        .parameter_arrays = optimizer_arrays(options->optimizer.kind),
        .arrivals = ARENA_NEW(&engine->arena, struct counter, 1),
        .tasks_left = ARENA_NEW(&engine->arena, struct counter, options->threads),
    };
    if (setup->net->input.channels != 1)
        return FAIL(STATUS_BAD_INPUT, "the cpu mode takes only grey images");
    TRY(kernels_choose(&engine->team.kernels));
    TRY(blas_prepare(setup->metadata));
    TRY(team_check_threads(options->threads));

    conv_stack_build(&engine->arena, &engine->team, &engine->convs);
    dense_build(&engine->arena, &engine->team, options->batch, &engine->dense);
    engine->identity_order = ARENA_NEW(&engine->arena, uint32_t, longest);
    for (int i = 0; i < longest; i++)
        engine->identity_order[i] = i;

    CELL_SET(setup->metadata, precision, "fp32");
    CELL_SET(setup->metadata, threads, "%d", options->threads);
    cell_set(setup->metadata, COL(kernel_target), engine->team.kernels->name);
    return STATUS_OK;
}

static enum status copy_parameters(struct cpu_engine *engine, struct parameter_copy copy)
{
    conv_stack_copy_parameters(&engine->convs, &engine->team, &copy);
    dense_copy_parameters(&engine->dense, &engine->team, &copy);
    return STATUS_OK;
}

static enum status load(void *state, const float *parameters)
{
    struct cpu_engine *engine = state;

    engine->steps_taken = 0;
    return copy_parameters(engine, (struct parameter_copy){.load = parameters});
}

static enum status store(void *state, float *parameters, float *moment)
{
    return copy_parameters(state, (struct parameter_copy){.values = parameters, .moment = moment});
}

static struct update_step describe_step(struct optimizer optimizer, int number)
{
    struct update_step step = {optimizer.kind, (float)optimizer.rate, 1};

    if (optimizer.kind == OPTIMIZER_ADAM) {
        step.rate = (float)(optimizer.rate / (1 - pow(OPTIMIZER_MOMENTUM, number)));
        step.correction = (float)(1 / sqrt(1 - pow(OPTIMIZER_BETA2, number)));
    }
    return step;
}

/* The rest of a step, from the features' gradient on. The dense layers' update fills the wait at a barrier. */
static void backward_and_update(const struct cpu_engine *engine, struct thread *thread)
{
    const struct conv_stack *convs = &engine->convs;
    const struct dense *dense = &engine->dense;

    if (!convs->count) {
        dense_update(dense, thread);
        return;
    }

    barrier_arrive(thread);
    dense_update(dense, thread);
    barrier_wait(thread);
    dense_backward_epilogue(dense, thread);
    conv_stack_backward(convs, thread, dense->deltas[0]);

    /* After the wait, every thread has published its tasks. */
    barrier_arrive(thread);
    conv_stack_run_gradient_tasks(convs, thread);
    barrier_wait(thread);
    conv_stack_run_gradient_tasks(convs, thread);
    barrier(thread);
    if (thread->last_chunk)
        conv_stack_update(convs, thread);
}

/* Every thread calls it. The first gets the batch's mean loss. */
static float take_step(const struct cpu_engine *engine, struct thread *thread, const uint32_t *order, int batch)
{
    const struct split *data = &engine->setup->dataset->train;
    double loss = 0;

    conv_stack_prepare_forward(&engine->convs, thread);
    conv_stack_prepare_backward(&engine->convs, thread);
    for (int done = 0; done < batch; done += thread->images) {
        thread->images = MIN(engine->team.chunk, batch - done);
        thread->first_chunk = done == 0;
        thread->last_chunk = done + thread->images == batch;

        conv_stack_forward(&engine->convs, thread, data->images, order + done, engine->dense.values[0]);
        dense_forward(&engine->dense, thread);
        dense_loss(&engine->dense, thread, data->labels, order + done, batch);
        dense_backward(&engine->dense, thread);

        for (int i = 0; i < thread->images && thread->index == 0; i++)
            loss += engine->dense.losses[i];
        if (thread->index == 0)
            engine_count_images(engine->setup, thread->images);
        backward_and_update(engine, thread);
        barrier(thread);
    }
    return (float)(loss / batch);
}

static enum status train(void *state, const uint32_t *order, int count, float *losses)
{
    struct cpu_engine *engine = state;
    const struct engine_options *options = &engine->setup->options;
    int steps = CEIL_DIV(count, options->batch);

    engine->team.arrivals->value = 0;
#pragma omp parallel num_threads(engine->team.size)
    {
        struct thread thread = {.team = &engine->team, .index = omp_get_thread_num()};
        unsigned mode = kernels_flush_denormals();

        thread.stopwatch = thread.index == 0 ? engine->stopwatch : NULL;
        for (int step = 0; step < steps; step++) {
            int done = step * options->batch;

            thread.step = describe_step(options->optimizer, engine->steps_taken + step + 1);
            float loss = take_step(engine, &thread, order + done, MIN(options->batch, count - done));
            if (thread.index == 0)
                losses[step] = loss;
        }
        kernels_restore_denormals(mode);
    }
    engine->steps_taken += steps;
    return STATUS_OK;
}

static void infer_chunk(const struct cpu_engine *engine, struct thread *thread, int first, float *logits)
{
    const struct dense *dense = &engine->dense;
    size_t classes = engine->team.net->classes;
    struct range images = thread_share(thread, thread->images);

    conv_stack_forward(&engine->convs, thread, engine->setup->dataset->test.images, engine->identity_order + first,
                       dense->values[0]);
    dense_forward(dense, thread);
    memcpy(logits + (first + images.begin) * classes, dense->values[dense->count] + images.begin * classes,
           images.count * classes * sizeof *logits);
    if (thread->index == 0)
        engine_count_images(engine->setup, thread->images);
    barrier(thread);
}

static enum status infer(void *state, int count, float *logits)
{
    const struct cpu_engine *engine = state;

    engine->team.arrivals->value = 0;
#pragma omp parallel num_threads(engine->team.size)
    {
        struct thread thread = {.team = &engine->team, .index = omp_get_thread_num()};

        conv_stack_prepare_forward(&engine->convs, &thread);
        for (int done = 0; done < count; done += thread.images) {
            thread.images = MIN(engine->team.chunk, count - done);
            infer_chunk(engine, &thread, done, logits);
        }
    }
    return STATUS_OK;
}

/* As timed on the first thread. Pooling is part of the convolution before it. */
static enum status profile(void *state)
{
    struct cpu_engine *engine = state;
    const struct engine_setup *setup = engine->setup;
    const struct net *net = setup->net;
    struct stopwatch stopwatch = {.last_s = host_clock_s()};
    int steps = 0;
    float loss;

    engine->stopwatch = &stopwatch;
    for (double end_s = stopwatch.last_s + PROFILE_S; stopwatch.last_s < end_s && steps < PROFILE_STEPS; steps++)
        (void)train(engine, engine->identity_order, setup->options.batch, &loss);
    engine->stopwatch = NULL;

    for (const struct layer *layer = net->layers; layer < net->layers + net->layer_count; layer++) {
        for (int activity = 0; activity < ACTIVITY_COUNT; activity++) {
            double spent_s = stopwatch.spent_s[layer - net->layers][activity];
            bool updates = activity == ACTIVITY_UPDATE;
            bool in_blas = layer >= engine->team.first_dense && !updates;

            if (spent_s > 0)
                engine_add_call(setup, layer->name, updates ? "update" : direction_names[activity],
                                in_blas ? "openblas" : engine->team.kernels->name, spent_s * 1e6 / steps,
                                updates ? 0 : layer_flops(layer) * setup->options.batch);
        }
    }
    engine_add_call(setup, "all", "waiting", "barrier", stopwatch.spent_s[net->layer_count][0] * 1e6 / steps, 0);
    return STATUS_OK;
}

static void close_engine(void *state)
{
    struct arena arena = ((struct cpu_engine *)state)->arena;
    arena_free(&arena);
}

const struct engine engine_cpu = {
    .name = "cpu",
    .revision = 3,
    .warm_up_s = 0.05,
    .open = open_engine,
    .load = load,
    .store = store,
    .train = train,
    .infer = infer,
    .profile = profile,
    .close = close_engine,
};
