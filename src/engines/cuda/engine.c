/* The cuda mode: kernels of our own, generated for the net from a plan. It uses neither cuBLAS nor cuDNN. */
#include "engines/engine.h"

#include "base/numbers.h"
#include "engines/cuda/plan.h"
#include "engines/gpu/trainer.h"

enum { ALL_SHARED_PERCENT = 100 };

struct cuda_engine {
    struct trainer trainer;
    struct plan plan;
    struct CUfunc_st *kernels[PLAN_MAX_PHASES];
    device_address memory;
};

static enum status launch(const struct cuda_engine *engine, int phase, struct trainer_slot slot, bool early)
{
    struct {
        device_address memory;
        struct trainer_slot slot;
    } context = {engine->memory, slot};
    struct gpu_launch launch = {
        .stream = engine->trainer.gpu.stream,
        .kernel = engine->kernels[phase],
        .blocks = engine->plan.phases[phase].blocks,
        .shared_bytes = engine->plan.phases[phase].shared_bytes,
        .early = early,
    };

    return gpu_launch(&engine->trainer.gpu, launch, (void *[]){&context});
}

static enum status enqueue_step(void *state, struct trainer_slot slot, bool follows_step)
{
    const struct cuda_engine *engine = state;

    for (int phase = 0; phase < engine->plan.phase_count; phase++)
        TRY(launch(engine, phase, slot, phase > 0 || follows_step));
    return STATUS_OK;
}

static enum status enqueue_forward(void *state, struct trainer_slot slot)
{
    const struct cuda_engine *engine = state;

    for (int phase = 0; phase < engine->plan.forward_phases; phase++)
        TRY(launch(engine, phase, slot, phase > 0));
    return STATUS_OK;
}

/*
 * A kernel that starts early finds the GPU unevenly taken, and its blocks pile up where there is room while other
 * multiprocessors get none. Where there are enough for one each, a block asks for so much that no second one fits.
 * Ahead of a larger phase, idle blocks take the rest, so that it too starts with one block on each.
 */
static void spread_small_phases(struct plan *plan, const struct gpu *gpu)
{
    int multiprocessors = gpu->limits.multiprocessors;

    for (int i = 0; i < plan->phase_count && gpu_overlaps(gpu); i++) {
        struct phase *phase = &plan->phases[i];

        if (phase->blocks > multiprocessors)
            continue;
        phase->shared_bytes = MAX(phase->shared_bytes, gpu->lone_block_shared_bytes);
        if (i + 1 < plan->phase_count && phase[1].blocks > multiprocessors)
            phase->blocks = multiprocessors;
    }
}

static enum status find_kernels(struct cuda_engine *engine, struct CUmod_st *module)
{
    for (int phase = 0; phase < engine->plan.phase_count; phase++) {
        struct CUfunc_st **kernel = &engine->kernels[phase];
        int shared_bytes = engine->plan.phases[phase].shared_bytes;

        TRY(DRIVER(cuModuleGetFunction, kernel, module, text_format(&engine->trainer.gpu.arena, "phase_%d", phase)));
        TRY(DRIVER(cuFuncSetAttribute, *kernel, DRIVER_FUNCTION_DYNAMIC_SHARED_BYTES, shared_bytes));

        /* Kernels that split L1 and shared memory differently cannot be on a multiprocessor together. */
        TRY(DRIVER(cuFuncSetAttribute, *kernel, DRIVER_FUNCTION_SHARED_CARVEOUT, ALL_SHARED_PERCENT));
    }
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
    TRY(plan_make(plan));
    TRY(gpu_allocate(&trainer->gpu, plan->total_floats * sizeof(float), &engine->memory));
    TRY(trainer_prepare(trainer, plan_write_source(&trainer->gpu.arena, plan), plan->stages[0].out_floats, &module));
    spread_small_phases(plan, &trainer->gpu);
    TRY(find_kernels(engine, module));

    const struct planned_stage *last = &plan->stages[plan->stage_count - 1];
    trainer->enqueue_step = enqueue_step;
    trainer->enqueue_forward = enqueue_forward;
    trainer->logits = engine->memory + last->output * sizeof(float);
    trainer->logits_pitch = last->out_floats;
    trainer->parameters.values = engine->memory;
    trainer->parameters.floats = plan->parameter_floats;
    plan_place_parameters(plan, trainer->parameters.places);

    TABLE_SET(setup->metadata, "precision", "fp32");
    return trainer_start(trainer);
}

struct lone_phase {
    const struct cuda_engine *engine;
    int phase;
};

static enum status enqueue_lone_phase(void *context, int index)
{
    const struct lone_phase *lone = context;

    (void)index;
    return launch(lone->engine, lone->phase, lone->engine->trainer.slots, false);
}

/* Adds a task's layers and direction to the lists, and returns its arithmetic. */
static double describe_task(const struct plan *plan, const struct task *task, struct text *layers,
                            struct text *directions)
{
    static const char *const names[] = {
        [TASK_FORWARD] = "forward",
        [TASK_DIRECT_FORWARD] = "forward",
        [TASK_POOL_FORWARD] = "forward",
        [TASK_HEAD] = "forward+loss+data-gradient",
        [TASK_POOL_BACKWARD] = "data-gradient",
        [TASK_GATHER_DATA_GRADIENT] = "data-gradient",
        [TASK_SCATTER_DATA_GRADIENT] = "data-gradient",
        [TASK_DIRECT_DATA_GRADIENT] = "data-gradient",
        [TASK_WEIGHT_GRADIENT] = "weight-gradient",
        [TASK_SPARSE_WEIGHT_GRADIENT] = "weight-gradient",
        [TASK_FIRST_WEIGHT_GRADIENT] = "weight-gradient",
        [TASK_UPDATE] = "update",
    };
    int passes = task->kind == TASK_HEAD ? 2 : task->kind != TASK_UPDATE;
    struct text own = text_new(layers->arena);
    double flops = 0;

    for (int i = task->stage - (task->kind == TASK_HEAD ? task->group - 1 : 0); i <= task->stage; i++) {
        const struct stage *stage = &plan->stages[i].stage;

        if (stage->layer) {
            text_add_item(&own, "+", "%s", stage->layer->name);
            flops += passes * layer_flops(stage->layer) * plan->batch;
        }
        if (stage->pool && (!stage->layer || task->phase < plan->forward_phases))
            text_add_item(&own, "+", "%s", stage->pool->name);
    }
    text_add_item(layers, "; ", "%s", own.length ? own.bytes : "loss");
    text_add_item(directions, "; ", "%s", names[task->kind]);
    return flops;
}

static enum status profile(void *state)
{
    struct cuda_engine *engine = state;
    struct table *calls = engine->trainer.setup->calls;
    const struct plan *plan = &engine->plan;

    for (int phase = 0; phase < plan->phase_count; phase++) {
        struct gpu_work work = {enqueue_lone_phase, &(struct lone_phase){engine, phase}};
        struct text layers = text_new(calls->arena);
        struct text directions = text_new(calls->arena);
        double flops = 0;

        for (const struct task *task = plan->tasks; task < plan->tasks + plan->task_count; task++)
            flops += task->phase == phase ? describe_task(plan, task, &layers, &directions) : 0;
        TRY(trainer_time_call(&engine->trainer, work, layers.bytes, directions.bytes,
                              text_format(calls->arena, "phase_%d", phase), flops));
        TRY(trainer_add_resources(&engine->trainer, engine->kernels[phase]));
    }
    return STATUS_OK;
}

const struct engine engine_cuda = {
    .name = "cuda",
    .revision = 1,
    .warm_up_s = TRAINER_WARM_UP_S,
    .open = open_engine,
    .load = trainer_load,
    .store = trainer_store,
    .train = trainer_train,
    .infer = trainer_infer,
    .profile = profile,
    .close = trainer_close,
};
