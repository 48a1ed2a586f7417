/* The cpu mode: in one parallel region for a whole span of steps, a team goes through trunk and dense layers. */
#include "engines/engine.h"

#include <math.h>
#include <omp.h>
#include <string.h>

#include "base/numbers.h"
#include "engines/cpu/blas_setup.h"
#include "engines/cpu/dense.h"
#include "engines/cpu/openmp.h"
#include "engines/cpu/trunk.h"
#include "os/host.h"

enum { CHUNK_IMAGES = 128, CHUNK_IMAGES_PER_THREAD = 8, PROFILE_STEPS = 100 };

static const double PROFILE_S = 0.2;

struct cpu_engine {
    struct arena arena;
    const struct engine_setup *setup;
    struct team team;
    struct trunk trunk;
    struct dense dense;
    uint32_t *in_turn; /* 0, 1, 2 ... */
    int steps_taken;
    struct stopwatch *stopwatch;
};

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
        .size = options->threads,
        .chunk = MIN(options->batch, MAX(CHUNK_IMAGES, CHUNK_IMAGES_PER_THREAD * options->threads)),
        .parameter_arrays = optimizer_arrays(options->optimizer.kind),
        .arrivals = ARENA_NEW(&engine->arena, struct counter, 1),
        .chores = ARENA_NEW(&engine->arena, struct counter, options->threads),
    };
    TRY(kernels_choose(&engine->team.kernels));
    TRY(blas_setup_prepare(setup->metadata));
    TRY(openmp_check_threads(options->threads));

    trunk_build(&engine->arena, &engine->team, &engine->trunk);
    dense_build(&engine->arena, &engine->team, options->batch, &engine->dense);
    engine->in_turn = ARENA_NEW(&engine->arena, uint32_t, longest);
    for (int i = 0; i < longest; i++)
        engine->in_turn[i] = i;

    TABLE_SET(setup->metadata, "precision", "fp32");
    TABLE_SET(setup->metadata, "threads", "%d", options->threads);
    TABLE_SET(setup->metadata, "kernel_target", "%s", engine->team.kernels->name);
    return STATUS_OK;
}

static enum status exchange(struct cpu_engine *engine, struct exchange exchange)
{
    trunk_exchange(&engine->trunk, &engine->team, &exchange);
    dense_exchange(&engine->dense, &engine->team, &exchange);
    return STATUS_OK;
}

static enum status load(void *state, const float *parameters)
{
    struct cpu_engine *engine = state;

    engine->steps_taken = 0;
    return exchange(engine, (struct exchange){.load = parameters});
}

static enum status store(void *state, float *parameters, float *moment)
{
    return exchange(state, (struct exchange){.values = parameters, .moment = moment});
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

/* From the features' gradient on. The dense layers learn while the members would otherwise wait. */
static void learn(const struct cpu_engine *engine, struct member *member)
{
    const struct trunk *trunk = &engine->trunk;
    const struct dense *dense = &engine->dense;

    if (!trunk->count) {
        dense_learn(dense, member);
        return;
    }

    member_arrive(member);
    dense_learn(dense, member);
    member_wait(member);
    dense_finish_backward(dense, member);
    trunk_backward(trunk, member, dense->deltas[0]);

    /* After the wait, every member has made its offer. */
    member_arrive(member);
    trunk_finish_gradients(trunk, member);
    member_wait(member);
    trunk_finish_gradients(trunk, member);
    member_meet(member);
    if (member->last_chunk)
        trunk_update(trunk, member);
}

/* Every member calls it. The first gets the batch's mean loss. */
static float take_step(const struct cpu_engine *engine, struct member *member, const uint32_t *order, int batch)
{
    const struct split *data = &engine->setup->dataset->train;
    double loss = 0;

    trunk_prepare_forward(&engine->trunk, member);
    trunk_prepare_backward(&engine->trunk, member);
    for (int done = 0; done < batch; done += member->images) {
        member->images = MIN(engine->team.chunk, batch - done);
        member->first_chunk = done == 0;
        member->last_chunk = done + member->images == batch;

        trunk_forward(&engine->trunk, member, data->images, order + done, engine->dense.values[0]);
        dense_forward(&engine->dense, member);
        dense_loss(&engine->dense, member, data->labels, order + done, batch);
        dense_backward(&engine->dense, member);

        for (int i = 0; i < member->images && member->index == 0; i++)
            loss += engine->dense.losses[i];
        if (member->index == 0)
            engine_count_images(engine->setup, member->images);
        learn(engine, member);
        member_meet(member);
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
        struct member member = {.team = &engine->team, .index = omp_get_thread_num()};
        unsigned mode = kernels_flush_denormals();

        member.stopwatch = member.index == 0 ? engine->stopwatch : NULL;
        for (int step = 0; step < steps; step++) {
            int done = step * options->batch;

            member.step = describe_step(options->optimizer, engine->steps_taken + step + 1);
            float loss = take_step(engine, &member, order + done, MIN(options->batch, count - done));
            if (member.index == 0)
                losses[step] = loss;
        }
        kernels_restore_denormals(mode);
    }
    engine->steps_taken += steps;
    return STATUS_OK;
}

static void infer_chunk(const struct cpu_engine *engine, struct member *member, int first, float *logits)
{
    const struct dense *dense = &engine->dense;
    size_t classes = engine->team.net->classes;
    struct range own = member_share(member, member->images);

    trunk_forward(&engine->trunk, member, engine->setup->dataset->test.images, engine->in_turn + first,
                  dense->values[0]);
    dense_forward(dense, member);
    memcpy(logits + (first + own.begin) * classes, dense->values[dense->count] + own.begin * classes,
           own.count * classes * sizeof *logits);
    if (member->index == 0)
        engine_count_images(engine->setup, member->images);
    member_meet(member);
}

static enum status infer(void *state, int count, float *logits)
{
    const struct cpu_engine *engine = state;

    engine->team.arrivals->value = 0;
#pragma omp parallel num_threads(engine->team.size)
    {
        struct member member = {.team = &engine->team, .index = omp_get_thread_num()};

        trunk_prepare_forward(&engine->trunk, &member);
        for (int done = 0; done < count; done += member.images) {
            member.images = MIN(engine->team.chunk, count - done);
            infer_chunk(engine, &member, done, logits);
        }
    }
    return STATUS_OK;
}

/* By the first member's watch. Pooling is part of the convolution before it. */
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
        (void)train(engine, engine->in_turn, setup->options.batch, &loss);
    engine->stopwatch = NULL;

    for (const struct layer *layer = net->layers; layer < net->layers + net->layer_count; layer++) {
        for (int activity = 0; activity < ACTIVITY_COUNT; activity++) {
            double spent_s = stopwatch.spent_s[layer - net->layers][activity];
            bool updates = activity == ACTIVITY_UPDATE;

            if (spent_s > 0)
                engine_add_call(setup, layer->name, updates ? "update" : direction_names[activity],
                                layer->kind == LAYER_DENSE && !updates ? "openblas" : engine->team.kernels->name,
                                spent_s * 1e6 / steps, updates ? 0 : layer_flops(layer) * setup->options.batch);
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
