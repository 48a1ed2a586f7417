#include "engines/ops/tensors.h"

enum {
    GUARD_BYTES = 4096,
    POISON = 0xff, /* NaN in every type */
    BLOCKS_PER_MULTIPROCESSOR = 8,
    SPARE_BYTES = 256 << 20, /* that the libraries may need for themselves */
    COLD_BYTES = 128 << 20,  /* more than any GPU's cache keeps */
    MOST_COLD_COPIES = 100,
};

/* Of one element. docs/operations.md has the errors of right engines that these come from. */
static const double TOLERANCES[] = {
    [PRECISION_FP32] = 2e-3, [PRECISION_TF32] = 4e-2, [PRECISION_FP16] = 4e-2, [PRECISION_BF16] = 1e-1};

/* For an engine of which cuDNN itself says that it loses digits. */
static const double COARSE_FACTOR = 4;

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

device_address tensors_cold_copy(const struct replay *replay, int index)
{
    return replay->cold_memory + index * zone_bytes(replay, replay->cold_slot);
}

/* The first zone's worth holds the reference's finding. Then come guards and tensors by turns, and the copies. */
enum status tensors_allocate(struct replay *replay)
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

enum status tensors_fill(struct replay *replay)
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
        TRY(DRIVER(cuMemcpyDtoDAsync_v2, tensors_cold_copy(replay, i), replay->problem.views[replay->cold_slot].address,
                   replay->tensors[replay->cold_slot].bytes, replay->device->gpu.stream));
    return launch_all(replay, kernels.deriving);
}

enum status tensors_prepare_workspace(struct replay *replay, size_t wanted_bytes)
{
    struct stream *stream = &replay->device->stream;
    struct gpu *gpu = &replay->device->gpu;
    size_t bytes = wanted_bytes + GUARD_BYTES;

    if (bytes > stream->workspace_bytes) {
        TRY(stream_resize_workspace(gpu, stream, 0));
        TRY(require_memory(bytes, "its workspace"));
        TRY(stream_resize_workspace(gpu, stream, bytes));
    }
    return poison(replay, stream->workspace, bytes);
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
