#include "engines/ops/kind.h"

#include "engines/gpu/capture.h"
#include "engines/gpu/compiler.h"
#include "os/host.h"
#include "results/columns.h"
#include "stack/api/cublas_lt.h"
#include "stack/diagnosis.h"

enum {
    GUARD_BYTES = 4096,
    POISON = 0xff, /* NaN in every type */
    BLOCKS_PER_MULTIPROCESSOR = 8,
    SPARE_BYTES = 256 << 20, /* that the libraries may need for themselves */
    COLD_BYTES = 128 << 20,  /* more than any GPU's cache keeps */
    MOST_COLD_COPIES = 100,
    AUTOTUNED_ENGINES = 8, /* as many as cuBLASLt offers XLA */
};

/* Of one element. docs/operations.md has the errors of right engines that these come from. */
static const double TOLERANCES[] = {
    [PRECISION_FP32] = 2e-3, [PRECISION_TF32] = 4e-2, [PRECISION_FP16] = 4e-2, [PRECISION_BF16] = 1e-1};

/* For an engine of which cuDNN itself says that it loses digits. */
static const double COARSE_FACTOR = 4;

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

struct view view_packed(enum precision type, const int dims[VIEW_RANK], const char *order)
{
    struct view view = {.type = type == PRECISION_BF16 ? VIEW_BF16 : (type == PRECISION_FP16 ? VIEW_FP16 : VIEW_FP32)};
    long long stride = 1;

    for (int i = VIEW_RANK - 1; i >= 0; i--) {
        int dim = order[i] - '0';

        view.dims[dim] = MAX(dims[dim], 1);
        view.strides[dim] = stride;
        stride *= view.dims[dim];
    }
    return view;
}

struct view view_of_images(const struct op *op, int outer, int channels, const int *sides)
{
    int dims[VIEW_RANK] = {outer, channels};

    memcpy(dims + 2, sides, op->rank * sizeof *sides);
    return view_packed(op->type, dims, op->layout == LAYOUT_NHWC ? "02341" : "01234");
}

static int value_bytes(const struct view *view)
{
    return view->type == VIEW_FP32 ? 4 : 2;
}

void replay_add_tensor(struct replay *replay, int slot, struct view view, struct replay_tensor tensor)
{
    long long last = 0;

    for (int i = 0; i < VIEW_RANK; i++)
        last += (view.dims[i] - 1) * view.strides[i];
    tensor.bytes = (size_t)(last + 1) * value_bytes(&view);
    tensor.seed = tensor.seed ? tensor.seed : slot;
    view.is_output = tensor.role == TENSOR_OUTPUT || tensor.role == TENSOR_UPDATED;
    replay->tensors[slot] = tensor;
    replay->problem.views[slot] = view;
}

float replay_factor_deviation(double terms)
{
    return (float)pow(terms, -0.25);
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

static enum status require_memory(size_t bytes, const char *what)
{
    size_t free_bytes;
    size_t total_bytes;

    TRY(DRIVER(cuMemGetInfo_v2, &free_bytes, &total_bytes));
    if (bytes + SPARE_BYTES > free_bytes)
        return FAIL(STATUS_UNAVAILABLE,
                    "it does not fit in the GPU's memory: %s needs %zu MiB, and %zu of %zu are free", what,
                    CEIL_DIV(bytes, 1 << 20), free_bytes >> 20, total_bytes >> 20);
    return STATUS_OK;
}

static size_t zone_bytes(const struct replay *replay, int slot)
{
    return ROUND_UP(replay->tensors[slot].bytes, GUARD_BYTES);
}

static device_address cold_copy(const struct replay *replay, int index)
{
    return replay->cold_memory + index * zone_bytes(replay, replay->cold_slot);
}

/* The first zone's worth holds the reference's finding. Then come guards and tensors by turns, and the copies. */
static enum status allocate(struct replay *replay)
{
    size_t offsets[PROBLEM_SLOTS];
    size_t bytes = 2 * (size_t)GUARD_BYTES;

    for (int slot = 0; slot < PROBLEM_SLOTS; slot++) {
        offsets[slot] = bytes;
        if (replay->tensors[slot].name)
            bytes += zone_bytes(replay, slot) + 2 * (size_t)GUARD_BYTES;
        if (replay->tensors[slot].is_cold) {
            replay->cold_slot = slot;
            replay->cold_copies = (int)MIN(COLD_BYTES / zone_bytes(replay, slot), MOST_COLD_COPIES);
        }
    }
    size_t cold_offset = bytes;
    bytes += replay->cold_copies * zone_bytes(replay, replay->cold_slot);
    TRY(require_memory(bytes, "its data"));
    TRY(gpu_allocate(&replay->device->gpu, bytes, &replay->memory));
    replay->memory_bytes = bytes;
    replay->cold_memory = replay->memory + cold_offset;

    replay->problem.worst_address = replay->memory;
    for (int slot = 0; slot < PROBLEM_SLOTS; slot++)
        replay->problem.views[slot].address = replay->tensors[slot].name ? replay->memory + offsets[slot] : 0;
    return STATUS_OK;
}

static enum status launch(const struct replay *replay, const char *kernel, void **arguments)
{
    const struct gpu *gpu = &replay->device->gpu;
    struct gpu_launch launch = {gpu->stream, .blocks = (size_t)gpu->limits.multiprocessors * BLOCKS_PER_MULTIPROCESSOR};

    TRY(DRIVER(cuModuleGetFunction, &launch.kernel, replay->device->reference, kernel));
    return gpu_launch(gpu, launch, arguments);
}

static enum status launch_all(struct replay *replay, const char *const kernels[KIND_MOST_KERNELS])
{
    for (int i = 0; i < KIND_MOST_KERNELS && kernels[i]; i++)
        TRY(launch(replay, kernels[i], (void *[]){&replay->problem}));
    return STATUS_OK;
}

static enum status poison(const struct replay *replay, device_address address, size_t bytes)
{
    return DRIVER(cuMemsetD8Async, address, POISON, bytes, replay->device->gpu.stream);
}

static enum status make_inputs(struct replay *replay)
{
    struct reference_kernels kernels = replay->kind->reference(&replay->call.op);

    TRY(poison(replay, replay->memory + GUARD_BYTES, replay->memory_bytes - GUARD_BYTES));
    for (int slot = 0; slot < PROBLEM_SLOTS; slot++) {
        struct replay_tensor *tensor = &replay->tensors[slot];
        struct view *view = &replay->problem.views[slot];
        long long count = (long long)tensor->bytes / value_bytes(view);

        if (tensor->name && (tensor->role == TENSOR_RANDOM || tensor->role == TENSOR_UPDATED))
            TRY(launch(replay, "fill", (void *[]){view, &count, &tensor->seed, &tensor->mean, &tensor->deviation}));
    }
    for (int i = 0; i < replay->cold_copies; i++)
        TRY(DRIVER(cuMemcpyDtoDAsync_v2, cold_copy(replay, i), replay->problem.views[replay->cold_slot].address,
                   replay->tensors[replay->cold_slot].bytes, replay->device->gpu.stream));
    return launch_all(replay, kernels.deriving);
}

/* A library that declines leaves the GPU usable. After a fault, nothing more works in this process. */
static enum status run_once(struct replay *replay, const struct candidate *candidate, double *time_us)
{
    struct stream *stream = &replay->device->stream;
    struct gpu *gpu = &replay->device->gpu;
    size_t bytes = candidate->workspace_bytes + GUARD_BYTES;

    if (bytes > stream->workspace_bytes) {
        TRY(stream_resize_workspace(gpu, stream, 0));
        TRY(require_memory(bytes, "its workspace"));
        TRY(stream_resize_workspace(gpu, stream, bytes));
    }
    TRY(poison(replay, stream->workspace, bytes));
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

static enum status check_guard(const struct replay *replay, device_address address, const char *side, const char *name)
{
    unsigned char guard[GUARD_BYTES];

    TRY(gpu_download(&replay->device->gpu, guard, address, sizeof guard));
    for (int i = 0; i < GUARD_BYTES; i++) {
        if (guard[i] != POISON)
            return FAIL(STATUS_REGRESSION, "it writes %s %s", side, name);
    }
    return STATUS_OK;
}

static enum status check_guards(const struct replay *replay)
{
    for (int slot = 0; slot < PROBLEM_SLOTS; slot++) {
        const struct replay_tensor *tensor = &replay->tensors[slot];
        device_address address = replay->problem.views[slot].address;

        if (!tensor->name)
            continue;
        TRY(check_guard(replay, address - GUARD_BYTES, "before the start of", tensor->name));
        TRY(check_guard(replay, address + tensor->bytes, "past the end of", tensor->name));
    }
    return check_guard(replay, replay->device->stream.workspace + replay->call.chosen->workspace_bytes,
                       "past the end of", "its workspace");
}

enum status replay_check(struct replay *replay, double *error)
{
    struct reference_kernels kernels = replay->kind->reference(&replay->call.op);
    double tolerance = TOLERANCES[replay->call.op.type] * (replay->call.chosen->is_coarse ? COARSE_FACTOR : 1);
    unsigned long long worst;
    float largest;

    TRY(DRIVER(cuMemsetD8Async, replay->problem.worst_address, 0, sizeof worst, replay->device->gpu.stream));
    TRY(launch_all(replay, kernels.comparing));
    TRY(gpu_download(&replay->device->gpu, &worst, replay->problem.worst_address, sizeof worst));

    unsigned long long offset = worst % (1ULL << WORST_OFFSET_BITS);
    const char *name = replay->tensors[(worst >> WORST_OFFSET_BITS) % (1U << WORST_SLOT_BITS)].name;
    uint32_t bits = (uint32_t)(worst >> (WORST_OFFSET_BITS + WORST_SLOT_BITS) << WORST_DROPPED_ERROR_BITS);
    memcpy(&largest, &bits, sizeof largest);
    *error = largest;

    if (isinf(largest))
        return FAIL(STATUS_REGRESSION, "element %llu of %s is not a number, or was never written", offset, name);
    if (largest > tolerance)
        return FAIL(STATUS_REGRESSION, "element %llu of %s has a relative error of %.2g, and up to %g is right", offset,
                    name, largest, tolerance);
    return check_guards(replay);
}

static enum status enqueue(void *context, int index)
{
    struct replay *replay = context;
    struct view *cold = &replay->problem.views[replay->cold_slot];
    device_address original = cold->address;

    if (replay->cold_copies)
        cold->address = cold_copy(replay, index % replay->cold_copies);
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
    TRY(make_inputs(replay));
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
    TRY(allocate(replay));
    TRY(make_inputs(replay));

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
