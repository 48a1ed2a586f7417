#include "engines/ops/replay.h"

#include "engines/gpu/capture.h"
#include "engines/gpu/compiler.h"
#include "engines/ops/tensors.h"
#include "os/host.h"
#include "results/columns.h"
#include "stack/api/cublas_lt.h"
#include "stack/diagnosis.h"

enum { AUTOTUNED_ENGINES = 8 }; /* as many as cuBLASLt offers XLA */

/* An alternative is dropped when one run, less the time to load its code, takes so many times that of the pick. */
static const double HOPELESS = 2;
static const double LOADING_S = 0.1;

/* It gets a full timing, and a check of its own, only if it takes less than this share of the pick's time. */
static const double PROMISING = 0.97;

enum status replay_device_open(struct replay_device *device, int ordinal, bool graphs, struct table *metadata)
{
    struct gpu *gpu = &device->gpu;

    TRY(gpu_open(gpu, ordinal, graphs, metadata));
    double start_s = host_clock_s();
    TRY(cublas_load());
    CELL_SET(metadata, cublas_version, "%d.%d.%d", cublas.version.major, cublas.version.minor, cublas.version.patch);
    TRY(cudnn_load());
    CELL_SET(metadata, cudnn_version, "%d.%d.%d", cudnn.version.major, cudnn.version.minor, cudnn.version.patch);
    TRY(cudnn_require_graph_api());
    TRY(cublas_lt_load());
    TRY(diagnosis_check_libraries(gpu->capability));

    device->stream.handle = gpu->stream;
    TRY(stream_open_libraries(gpu, &device->stream, PRECISION_FP32));
    CELL_SET(metadata, setup_libraries_s, "%.6f", host_clock_s() - start_s);
    cell_set(metadata, COL(graphs), gpu->graphs ? "on" : "off");
    return compiler_load(gpu, "#include \"reference.cu\"\n", metadata, &device->reference);
}

void replay_device_close(struct replay_device *device)
{
    stream_close_libraries(&device->stream);
    gpu_close(&device->gpu);
}

double replay_flops(const struct op *op)
{
    const struct op_attention *attention = &op->attention;
    double products = op->batch;

    if (op->kind == OP_MATMUL)
        return 2 * products * op->matmul.m * op->matmul.n * op->matmul.k;
    if (op->kind == OP_ATTENTION) {
        bool forward = op->direction == DIRECTION_FORWARD;

        products *= (double)attention->heads * attention->queries * attention->keys / (attention->causal ? 2 : 1);
        return 2 * products *
               ((forward ? 1.0 : 3.0) * attention->head_size + (forward ? 1.0 : 2.0) * attention->value_size);
    }
    if (op->kind != OP_CONV)
        return 0;
    for (int i = 0; i < op->rank; i++)
        products *= (double)op_axis_output(op->axes[i]) * op->axes[i].size;
    return 2 * products * op->filters * op->channels / op->groups;
}

static const struct replay_kind *find_kind(enum op_kind kind)
{
    switch (kind) {
    case OP_CONV:
        return &replay_conv;
    case OP_MATMUL:
        return &replay_matmul;
    case OP_BATCHNORM:
        return &replay_batchnorm;
    case OP_ATTENTION:
        return &replay_attention;
    case OP_MAXPOOL:
    case OP_AVGPOOL:
    case OP_DENSE:
        break;
    }
    return NULL;
}

enum status replay_describe(struct replay *replay, struct replay_device *device, const struct op *op)
{
    *replay = (struct replay){.device = device, .kind = find_kind(op->kind), .call.op = *op};
    replay->call.api = replay->kind->api;
    replay->kind->add_tensors(replay, op);

    if (replay->kind->describe(replay) != STATUS_OK ||
        replay->call.api->list(&replay->arena, &replay->call, &device->stream) != STATUS_OK)
        return FAIL(STATUS_UNAVAILABLE, "this stack does not support it: %s", status_message());
    return STATUS_OK;
}

/* A library that declines leaves the GPU usable. After a fault, nothing more works in this process. */
static enum status run_once(struct replay *replay, const struct candidate *candidate, double *time_us)
{
    const struct gpu *gpu = &replay->device->gpu;

    TRY(tensors_prepare_workspace(replay, candidate->workspace_bytes));
    TRY(gpu_wait(gpu));

    replay->call.chosen = candidate;
    double start_s = host_clock_s();
    enum status status = replay->kind->run(replay);
    TRY(gpu_wait(gpu));
    *time_us = status == STATUS_OK ? 1e6 * (host_clock_s() - start_s) : 0;
    return status == STATUS_OK ? status : FAIL(STATUS_UNAVAILABLE, "this stack cannot run it: %s", status_message());
}

static enum status try_candidate(struct replay *replay, struct candidate *candidate)
{
    struct call *call = &replay->call;
    double start_s = host_clock_s();

    if (call->api->build && call->api->build(call, candidate, &replay->device->stream) != STATUS_OK)
        return FAIL(STATUS_UNAVAILABLE, "this stack does not support it: %s", status_message());
    candidate->build_s = host_clock_s() - start_s;
    return run_once(replay, candidate, &candidate->time_us);
}

void replay_close(struct replay *replay)
{
    struct replay_device *device = replay->device;

    if (replay->memory)
        (void)gpu_release(&device->gpu, replay->memory, replay->memory_bytes);
    (void)stream_resize_workspace(&device->gpu, &device->stream, 0);
    if (replay->call.descriptors)
        replay->call.api->destroy(&replay->call);
    arena_free(&replay->arena);
}

static enum status enqueue(void *context, int index)
{
    struct replay *replay = context;
    struct view *cold = &replay->problem.views[replay->cold_slot];
    device_address original = cold->address;

    if (replay->cold_copies)
        cold->address = tensors_cold_copy(replay, index % replay->cold_copies);
    enum status status = replay->kind->run(replay);
    cold->address = original;
    return status;
}

enum status replay_time(struct replay *replay)
{
    struct call *call = &replay->call;

    return gpu_time(&replay->device->gpu, (struct gpu_work){enqueue, replay},
                    &call->candidates[call->chosen - call->candidates].time_us);
}

static enum status time_alternative(struct replay *replay, struct candidate *candidate, double pick_us)
{
    const struct gpu *gpu = &replay->device->gpu;
    struct gpu_work work = {enqueue, replay};

    TRY(try_candidate(replay, candidate));
    if (candidate->time_us < HOPELESS * pick_us + 1e6 * LOADING_S)
        TRY(gpu_time_briefly(gpu, work, &candidate->time_us));
    return candidate->time_us < PROMISING * pick_us ? gpu_time(gpu, work, &candidate->time_us) : STATUS_OK;
}

/* Times the engines that follow the heuristic's pick, whose own time must be known. */
static enum status time_next(struct replay *replay, int count)
{
    struct call *call = &replay->call;
    struct candidate *pick = &call->candidates[call->chosen - call->candidates];
    struct candidate *end = call->candidates + call->candidate_count;
    bool has_compiled = false;

    /* Compiling takes far longer than timing, so one such engine has to stand for all. */
    for (struct candidate *next = pick + 1; next < end && next->preference && count; next++) {
        if (next->is_compiled && has_compiled)
            continue;
        has_compiled |= next->is_compiled;
        count--;
        if (time_alternative(replay, next, pick->time_us) != STATUS_OK)
            next->time_us = 0;
        call->chosen = pick;
        if (gpu_wait(&replay->device->gpu) != STATUS_OK)
            return FAIL(STATUS_FAILED, "%s: %s", next->name, status_message());
    }
    return STATUS_OK;
}

/* The chosen engine, unless another is clearly faster. */
static const struct candidate *find_fastest(const struct call *call)
{
    const struct candidate *fastest = call->chosen;

    FOR_EACH_OF (other, call->candidates, call->candidate_count)
        fastest = other->time_us > 0 && other->time_us < fastest->time_us ? other : fastest;
    return fastest->time_us < PROMISING * call->chosen->time_us ? fastest : call->chosen;
}

/* Timing has spoilt the tensors, and a check needs those of one run. */
static enum status run_afresh(struct replay *replay, const struct candidate *candidate)
{
    TRY(tensors_fill(replay));
    return run_once(replay, candidate, &(double){0});
}

static enum status autotune(struct replay *replay)
{
    TRY(replay_time(replay));
    TRY(time_next(replay, AUTOTUNED_ENGINES - 1));
    return run_afresh(replay, find_fastest(&replay->call));
}

enum status replay_open(struct replay *replay, struct replay_device *device, const struct op *op)
{
    struct call *call = &replay->call;
    double start_s = host_clock_s();

    TRY(replay_describe(replay, device, op));
    double listing_s = host_clock_s() - start_s;
    TRY(tensors_allocate(replay));
    TRY(tensors_fill(replay));

    enum status status = FAIL(STATUS_UNAVAILABLE, "this stack does not support it: no engine is offered");
    for (int i = 0; i < call->candidate_count && call->candidates[i].preference && status == STATUS_UNAVAILABLE; i++)
        status = try_candidate(replay, &call->candidates[i]);
    if (status == STATUS_UNAVAILABLE)
        call->chosen = NULL;
    replay->planning_s = listing_s + (call->chosen ? call->chosen->build_s : 0);
    replay->recommended = call->chosen;
    return status == STATUS_OK && op->is_autotuned ? autotune(replay) : status;
}

enum status replay_time_alternatives(struct replay *replay, int count)
{
    struct call *call = &replay->call;
    const struct candidate *pick = call->chosen;

    if (call->op.is_autotuned)
        return STATUS_OK;
    TRY(time_next(replay, count));

    /* Autotuning would choose it, so it has to be right too. */
    const struct candidate *fastest = find_fastest(call);
    if (fastest == pick)
        return STATUS_OK;

    enum status status = run_afresh(replay, fastest);
    if (status == STATUS_OK)
        status = replay_check(replay, &(double){0});
    call->chosen = pick;
    return status == STATUS_OK ? status
                               : FAIL(status, "autotuning would choose %s, and %s", fastest->name, status_message());
}
