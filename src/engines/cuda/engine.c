/* The cuda mode: kernels of our own, generated for the net from a plan. It uses neither cuBLAS nor cuDNN. */
#include "engines/engine.h"

#include "engines/cuda/plan.h"
#include "engines/gpu/trainer.h"
#include "stack/api/nvrtc.h"

enum { ALL_SHARED_PERCENT = 100, TURING_CAPABILITY = 75, HALF_TYPES_CUDA = 11 };

struct cuda_engine {
    struct trainer trainer;
    struct plan plan;
    struct CUfunc_st *functions[PLAN_MAX_KERNELS];
    struct CUfunc_st *copying;
    device_address memory;
};

/* As in kernels/stage.cuh. */
struct context {
    device_address memory;
    struct trainer_slot slot;
};

static enum status launch(const struct cuda_engine *engine, int kernel, struct trainer_slot slot, bool early)
{
    struct gpu_launch launch = {
        .stream = engine->trainer.gpu.stream,
        .kernel = engine->functions[kernel],
        .blocks = engine->plan.kernels[kernel].blocks,
        .shared_bytes = engine->plan.kernels[kernel].shared_bytes,
        .early = early && !engine->trainer.setup->options.is_serial,
    };

    return gpu_launch(&engine->trainer.gpu, launch, (void *[]){&(struct context){engine->memory, slot}});
}

static enum status enqueue_step(void *state, struct trainer_slot slot, bool follows_step)
{
    const struct cuda_engine *engine = state;

    for (int kernel = 0; kernel < engine->plan.kernel_count; kernel++)
        TRY(launch(engine, kernel, slot, kernel > 0 || follows_step));
    return STATUS_OK;
}

static enum status enqueue_forward(void *state, struct trainer_slot slot)
{
    const struct cuda_engine *engine = state;

    for (int kernel = 0; kernel < engine->plan.forward_kernels; kernel++)
        TRY(launch(engine, kernel, slot, kernel > 0));
    return STATUS_OK;
}

static enum status find_functions(struct cuda_engine *engine, struct CUmod_st *module)
{
    for (int kernel = 0; kernel < engine->plan.kernel_count; kernel++) {
        struct CUfunc_st **function = &engine->functions[kernel];
        int shared_bytes = engine->plan.kernels[kernel].shared_bytes;

        TRY(DRIVER(cuModuleGetFunction, function, module,
                   text_format(&engine->trainer.gpu.arena, PLAN_KERNEL_NAME, kernel)));
        TRY(DRIVER(cuFuncSetAttribute, *function, DRIVER_FUNCTION_DYNAMIC_SHARED_BYTES, shared_bytes));

        /* Kernels that split L1 and shared memory differently cannot be on a multiprocessor together. */
        TRY(DRIVER(cuFuncSetAttribute, *function, DRIVER_FUNCTION_SHARED_CARVEOUT, ALL_SHARED_PERCENT));
    }
    return DRIVER(cuModuleGetFunction, &engine->copying, module, PLAN_COPYING_KERNEL_NAME);
}

/* TF32 only allows a rounding, so fp32 stands in for it. */
static enum status choose_precision(struct cuda_engine *engine)
{
    const struct engine_setup *setup = engine->trainer.setup;
    enum precision wanted = setup->options.precision;

    engine->plan.precision = precision_is_half(wanted) ? wanted : PRECISION_FP32;
    cell_set(setup->metadata, COL(precision), precision_names[engine->plan.precision]);
    if (!precision_is_half(wanted))
        return STATUS_OK;

    TRY(trainer_check_half_type(&engine->trainer, TURING_CAPABILITY));
    TRY(nvrtc_load());
    if (nvrtc.version.major < HALF_TYPES_CUDA)
        return status_fix(FAIL(STATUS_UNAVAILABLE, "%s needs CUDA %d in this mode, and the stack has %d.%d",
                               precision_names[wanted], HALF_TYPES_CUDA, nvrtc.version.major, nvrtc.version.minor),
                          "use --precision fp32, or only stacks with CUDA %d or newer", HALF_TYPES_CUDA);
    return STATUS_OK;
}

static enum status open_engine(const struct engine_setup *setup, void **state)
{
    TRY(trainer_open(setup, sizeof(struct cuda_engine), state));

    struct cuda_engine *engine = *state;
    struct trainer *trainer = &engine->trainer;
    struct plan *plan = &engine->plan;
    struct CUmod_st *module;

    plan->net = setup->net;
    plan->batch = setup->options.batch;
    plan->optimizer = setup->options.optimizer.kind;
    plan->limits = trainer->gpu.limits;
    TRY(choose_precision(engine));
    TRY(plan_make(plan));
    TRY(gpu_allocate(&trainer->gpu, plan->total_floats * sizeof(float), &engine->memory));
    TRY(trainer_prepare(trainer, plan_write_source(&trainer->gpu.arena, plan), plan->stages[0].out_values, &module));
    if (gpu_overlaps(&trainer->gpu))
        plan_spread(plan, trainer->gpu.lone_block_shared_bytes);
    TRY(find_functions(engine, module));

    const struct planned_stage *last = &plan->stages[plan->stage_count - 1];
    trainer->enqueue_step = enqueue_step;
    trainer->enqueue_forward = enqueue_forward;
    trainer->logits = engine->memory + last->output * sizeof(float);
    trainer->logits_pitch = last->out_values;
    trainer->parameters.values = engine->memory;
    trainer->parameters.floats = plan->parameter_floats;
    plan_place_parameters(plan, trainer->parameters.places);
    return trainer_start(trainer);
}

static enum status load(void *state, const float *parameters)
{
    const struct cuda_engine *engine = state;
    const struct gpu *gpu = &engine->trainer.gpu;

    TRY(trainer_load(state, parameters));
    TRY(gpu_launch(gpu, (struct gpu_launch){gpu->stream, engine->copying, .blocks = gpu->limits.multiprocessors},
                   (void *[]){&(struct context){.memory = engine->memory}}));
    return gpu_wait(gpu);
}

struct lone_kernel {
    const struct cuda_engine *engine;
    int kernel;
};

static enum status enqueue_lone_kernel(void *context, int index)
{
    const struct lone_kernel *lone = context;

    (void)index;
    return launch(lone->engine, lone->kernel, lone->engine->trainer.slots, false);
}

/* What a kind of sub-kernel is called in a profile, and how many passes it makes over each of its stages. */
static const struct {
    const char *direction;
    int stages;
    int passes[2]; /* over the last stage, and over each earlier one */
} WORK[] = {
    [SUBKERNEL_FORWARD] = {"forward", 1, {1}},
    [SUBKERNEL_DIRECT_FORWARD] = {"forward", 1, {1}},
    [SUBKERNEL_PAIR_FORWARD] = {"forward", 2, {1, 1}},
    [SUBKERNEL_DIRECT_PAIR_FORWARD] = {"forward", 2, {1, 1}},
    [SUBKERNEL_POOL_FORWARD] = {"forward", 1, {1}},
    [SUBKERNEL_HEAD] = {"forward+loss+data-gradient", 0, {2, 2}},
    [SUBKERNEL_DENSE_TURN] = {"forward+loss+data-gradient", 2, {2, 1}},
    [SUBKERNEL_POOL_BACKWARD] = {"data-gradient", 1, {1}},
    [SUBKERNEL_GATHER_DATA_GRADIENT] = {"data-gradient", 1, {1}},
    [SUBKERNEL_SCATTER_DATA_GRADIENT] = {"data-gradient", 1, {1}},
    [SUBKERNEL_DIRECT_DATA_GRADIENT] = {"data-gradient", 1, {1}},
    [SUBKERNEL_PAIR_BACKWARD] = {"weight-gradient+data-gradient", 2, {1, 1}},
    [SUBKERNEL_SPARSE_PAIR_BACKWARD] = {"weight-gradient+data-gradient", 2, {1, 1}},
    [SUBKERNEL_WEIGHT_GRADIENT] = {"weight-gradient", 1, {1}},
    [SUBKERNEL_SPARSE_WEIGHT_GRADIENT] = {"weight-gradient", 1, {1}},
    [SUBKERNEL_FIRST_WEIGHT_GRADIENT] = {"weight-gradient", 1, {1}},
    [SUBKERNEL_UPDATE] = {"update", 1, {0}},
};

/* Adds a sub-kernel's layers and direction to the lists, and returns its arithmetic. */
static double describe_subkernel(const struct plan *plan, const struct subkernel *sub, struct text *layers,
                                 struct text *directions)
{
    int stages = sub->kind == SUBKERNEL_HEAD ? sub->group : WORK[sub->kind].stages;
    struct text own = text_new(layers->arena);
    double flops = 0;

    for (int i = sub->stage + 1 - stages; i <= sub->stage; i++) {
        const struct stage *stage = &plan->stages[i].stage;

        if (stage->layer) {
            text_add_item(&own, "+", "%s", stage->layer->name);
            flops += WORK[sub->kind].passes[i < sub->stage] * layer_flops(stage->layer) * plan->batch;
        }
        if (stage->pool && (!stage->layer || sub->kernel < plan->forward_kernels))
            text_add_item(&own, "+", "%s", stage->pool->name);
    }
    text_add_item(layers, "; ", "%s", own.length ? own.bytes : "loss");
    text_add_item(directions, "; ", "%s", WORK[sub->kind].direction);
    return flops;
}

static enum status profile(void *state)
{
    struct cuda_engine *engine = state;
    struct table *calls = engine->trainer.setup->calls;
    const struct plan *plan = &engine->plan;

    for (int kernel = 0; kernel < plan->kernel_count; kernel++) {
        struct gpu_work work = {enqueue_lone_kernel, &(struct lone_kernel){engine, kernel}};
        struct text layers = text_new(calls->arena);
        struct text directions = text_new(calls->arena);
        double flops = 0;

        FOR_EACH_OF (sub, plan->subkernels, plan->subkernel_count)
            flops += sub->kernel == kernel ? describe_subkernel(plan, sub, &layers, &directions) : 0;
        TRY(trainer_time_call(&engine->trainer, work, layers.bytes, directions.bytes,
                              text_format(calls->arena, PLAN_KERNEL_NAME, kernel), flops));
        TRY(trainer_add_resources(&engine->trainer, engine->functions[kernel]));
    }
    return STATUS_OK;
}

const struct engine engine_cuda = {
    .name = "cuda",
    .revision = 3,
    .has_half_types = true,
    .warm_up_s = TRAINER_WARM_UP_S,
    .open = open_engine,
    .load = load,
    .store = trainer_store,
    .train = trainer_train,
    .infer = trainer_infer,
    .profile = profile,
    .close = trainer_close,
};
