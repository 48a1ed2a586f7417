#include "engines/gpu/trainer.h"

#include "engines/gpu/compiler.h"
#include "os/host.h"

enum { TRAINING, TESTING };

enum {
    STEP_BYTES = 16,       /* of `Step`, in common.cuh */
    SPAN_BYTES = 16 << 20, /* of gathered images: little enough to stay in a large GPU's L2 */
    SLOT_ALIGNMENT = 64,   /* floats; libraries choose slower kernels for input that is aligned less */
    WARP_THREADS = 32,
    MOST_TENSOR_FLOATS = 2000000000,
};

enum status trainer_open(const struct engine_setup *setup, size_t state_bytes, void **state)
{
    struct arena arena = {0};
    struct trainer *trainer = *state = arena_allocate(&arena, 1, state_bytes);

    trainer->gpu.arena = arena;
    trainer->setup = setup;
    trainer->parameters.places = ARENA_NEW(&trainer->gpu.arena, uint32_t, setup->net->parameter_count);
    return gpu_open(&trainer->gpu, setup->options.device, setup->options.graphs, setup->metadata);
}

static size_t slot_floats(const struct trainer *trainer)
{
    return ROUND_UP((size_t)trainer->setup->options.batch * trainer->image_pitch, SLOT_ALIGNMENT);
}

static enum status upload_split(struct trainer *trainer, int which, const struct split *split)
{
    struct gpu *gpu = &trainer->gpu;
    size_t bytes = (size_t)split->count * shape_values(trainer->setup->net->input);

    TRY(gpu_allocate(gpu, bytes, &trainer->images[which]));
    TRY(gpu_allocate(gpu, split->count, &trainer->labels[which]));
    TRY(gpu_upload(gpu, trainer->images[which], split->images, bytes));
    return gpu_upload(gpu, trainer->labels[which], split->labels, split->count);
}

static enum status allocate_slots(struct trainer *trainer)
{
    struct gpu *gpu = &trainer->gpu;
    size_t batch = trainer->setup->options.batch;
    size_t images = trainer->setup->dataset->train.count;
    size_t steps = CEIL_DIV(images, batch);
    size_t slots = 1;

    for (trainer->span_sizes = 1; trainer->span_sizes < TRAINER_SPAN_SIZES; trainer->span_sizes++, slots *= 2) {
        if (2 * slots > steps || 2 * slots * slot_floats(trainer) * sizeof(float) > SPAN_BYTES)
            break;
    }

    TRY(gpu_allocate(gpu, slots * slot_floats(trainer) * sizeof(float), &trainer->slots.images));
    TRY(gpu_allocate(gpu, slots * batch * sizeof(int), &trainer->slots.labels));
    TRY(gpu_allocate(gpu, slots * STEP_BYTES, &trainer->slots.step));
    TRY(gpu_allocate(gpu, slots * batch * sizeof(float), &trainer->slots.losses));
    TRY(gpu_allocate(gpu, images * sizeof(uint32_t), &trainer->order));
    return gpu_allocate(gpu, steps * sizeof(float), &trainer->step_losses);
}

enum status trainer_check_half_type(const struct trainer *trainer, int least_fp16_capability)
{
    enum precision wanted = trainer->setup->options.precision;
    int least = wanted == PRECISION_BF16 ? AMPERE_CAPABILITY : least_fp16_capability;
    int capability = trainer->gpu.limits.capability;

    if (capability >= least)
        return STATUS_OK;
    return status_fix(FAIL(STATUS_UNAVAILABLE, "%s needs compute capability %d.%d, and this GPU has %d.%d",
                           precision_names[wanted], least / 10, least % 10, capability / 10, capability % 10),
                      "use --precision %s", capability < least_fp16_capability ? "fp32" : "fp16");
}

enum status trainer_prepare(struct trainer *trainer, const char *source, int image_pitch, struct CUmod_st **module)
{
    const struct engine_setup *setup = trainer->setup;

    TRY(compiler_load(&trainer->gpu, source, setup->metadata, module));
    TRY(DRIVER(cuModuleGetFunction, &trainer->gather, *module, "gather"));
    TRY(DRIVER(cuModuleGetFunction, &trainer->collect, *module, "collect"));
    TRY(DRIVER(cuModuleGetFunction, &trainer->idle, *module, "idle"));

    double start_s = host_clock_s();
    trainer->image_pitch = image_pitch;
    TRY(upload_split(trainer, TRAINING, &setup->dataset->train));
    TRY(upload_split(trainer, TESTING, &setup->dataset->test));
    TRY(allocate_slots(trainer));
    TRY(gpu_wait(&trainer->gpu));
    CELL_SET(setup->metadata, setup_upload_s, "%.6f", host_clock_s() - start_s);
    return STATUS_OK;
}

static enum status enqueue_step(void *state, int index)
{
    const struct trainer *trainer = state;
    size_t first_image = (size_t)index * trainer->setup->options.batch;
    struct trainer_slot slot = {
        .images = trainer->slots.images + index * slot_floats(trainer) * sizeof(float),
        .labels = trainer->slots.labels + first_image * sizeof(int),
        .step = trainer->slots.step + (size_t)index * STEP_BYTES,
        .losses = trainer->slots.losses + first_image * sizeof(float),
    };

    return trainer->enqueue_step(state, slot, index > 0);
}

static enum status launch(const struct gpu *gpu, struct CUfunc_st *kernel, size_t blocks, void **arguments)
{
    return gpu_launch(gpu, (struct gpu_launch){gpu->stream, kernel, .blocks = blocks}, arguments);
}

static enum status enqueue_idle(void *state, int index)
{
    const struct trainer *trainer = state;

    (void)index;
    return launch(&trainer->gpu, trainer->idle, 1, NULL);
}

/* Fills the slots with `count` images, from position `first` on: of the epoch's order, or of the test images. */
static enum status enqueue_gather(struct trainer *trainer, int which, int first, int count)
{
    int batch = trainer->setup->options.batch;
    int pixels = shape_values(trainer->setup->net->input);
    size_t slot_pitch = slot_floats(trainer);
    size_t places = ROUND_UP((size_t)count, batch);
    device_address order = which == TRAINING ? trainer->order : 0;
    double rate = trainer->setup->options.optimizer.rate;
    void *arguments[] = {
        &trainer->slots,
        &trainer->images[which],
        &trainer->labels[which],
        &order,
        &first,
        &count,
        &batch,
        &pixels,
        &trainer->image_pitch,
        &slot_pitch,
        &trainer->steps_taken,
        &rate,
    };

    return launch(&trainer->gpu, trainer->gather, CEIL_DIV(places, GPU_BLOCK_THREADS / WARP_THREADS), arguments);
}

enum status trainer_start(struct trainer *trainer)
{
    struct gpu *gpu = &trainer->gpu;
    struct table *metadata = trainer->setup->metadata;
    double start_s = host_clock_s();
    double latency_us;

    /* The order is still all zeros, which is as good as any. Libraries load their code before a graph is recorded. */
    TRY(enqueue_gather(trainer, TRAINING, 0, trainer->setup->options.batch));
    TRY(enqueue_step(trainer, 0));
    for (int size = 0; size < trainer->span_sizes; size++) {
        TRY(gpu_capture_record(gpu, (struct gpu_work){enqueue_step, trainer}, 1 << size, &trainer->spans[size]));
        if (gpu->graphs)
            TRY(gpu_capture_launch(gpu, &trainer->spans[size]));
    }
    TRY(gpu_time(gpu, (struct gpu_work){enqueue_idle, trainer}, &latency_us));

    cell_set(metadata, COL(graphs), gpu->graphs ? "on" : "off");
    CELL_SET(metadata, setup_graphs_s, "%.6f", host_clock_s() - start_s);
    CELL_SET(metadata, launch_us, "%.3f", latency_us);
    CELL_SET(metadata, gpu_memory_mb, "%.1f", (double)gpu->allocated_bytes / 1e6);
    return STATUS_OK;
}

enum status trainer_check_size(int batch, size_t tensor_floats)
{
    if (tensor_floats > MOST_TENSOR_FLOATS)
        return FAIL(STATUS_BAD_INPUT,
                    "at --batch %d a tensor would hold %zu values, and a GPU's limit is %d; use at most "
                    "--batch %zu",
                    batch, tensor_floats, MOST_TENSOR_FLOATS, MOST_TENSOR_FLOATS / (tensor_floats / batch));
    return STATUS_OK;
}

enum status trainer_time_call(struct trainer *trainer, struct gpu_work work, const char *layer, const char *direction,
                              const char *call, double flops)
{
    double time_us;

    TRY(gpu_time(&trainer->gpu, work, &time_us));
    engine_add_call(trainer->setup, layer, direction, call, time_us, flops);
    return STATUS_OK;
}

enum status trainer_add_resources(struct trainer *trainer, struct CUfunc_st *kernel)
{
    int registers;
    int spilled_bytes;

    TRY(DRIVER(cuFuncGetAttribute, &registers, DRIVER_FUNCTION_REGISTERS, kernel));
    TRY(DRIVER(cuFuncGetAttribute, &spilled_bytes, DRIVER_FUNCTION_LOCAL_BYTES, kernel));
    CELL_SET(trainer->setup->calls, registers, "%d", registers);
    CELL_SET(trainer->setup->calls, spilled_bytes, "%d", spilled_bytes);
    return STATUS_OK;
}

enum status trainer_load(void *state, const float *parameters)
{
    struct trainer *trainer = state;
    const struct trainer_parameters *device = &trainer->parameters;
    size_t floats = device->floats * optimizer_arrays(trainer->setup->options.optimizer.kind);
    SCOPED_ARENA(arena);
    float *staged = ARENA_NEW(&arena, float, floats);

    for (size_t i = 0; i < trainer->setup->net->parameter_count; i++)
        staged[device->places[i]] = parameters[i];
    trainer->steps_taken = 0;

    TRY(gpu_upload(&trainer->gpu, device->values, staged, floats * sizeof(float)));
    return gpu_wait(&trainer->gpu);
}

enum status trainer_store(void *state, float *parameters, float *moment)
{
    const struct trainer *trainer = state;
    const struct trainer_parameters *device = &trainer->parameters;
    SCOPED_ARENA(arena);
    float *staged = ARENA_NEW(&arena, float, 2 * device->floats);
    enum status status = gpu_download(&trainer->gpu, staged, device->values, 2 * device->floats * sizeof(float));

    for (size_t i = 0; i < trainer->setup->net->parameter_count; i++) {
        parameters[i] = staged[device->places[i]];
        if (moment)
            moment[i] = staged[device->floats + device->places[i]];
    }
    return status;
}

enum status trainer_train(void *state, const uint32_t *order, int count, float *losses)
{
    struct trainer *trainer = state;
    struct gpu *gpu = &trainer->gpu;
    int batch = trainer->setup->options.batch;
    int steps = CEIL_DIV(count, batch);
    int done = 0;

    TRY(gpu_upload(gpu, trainer->order, order, count * sizeof *order));
    for (int size = trainer->span_sizes - 1; size >= 0; size--) {
        for (int span = 1 << size; done + span <= steps; done += span) {
            device_address span_losses = trainer->step_losses + done * sizeof(float);

            TRY(enqueue_gather(trainer, TRAINING, done * batch, MIN(span * batch, count - done * batch)));
            TRY(gpu_capture_launch(gpu, &trainer->spans[size]));
            TRY(launch(gpu, trainer->collect, span, (void *[]){&trainer->slots, &batch, &span_losses}));
            trainer->steps_taken += span;
            engine_count_images(trainer->setup, span * batch);
        }
    }
    return gpu_download(gpu, losses, trainer->step_losses, steps * sizeof *losses);
}

enum status trainer_infer(void *state, int count, float *logits)
{
    struct trainer *trainer = state;
    int batch = trainer->setup->options.batch;
    size_t classes = trainer->setup->net->classes;
    size_t pitch = trainer->logits_pitch;
    SCOPED_ARENA(arena);
    float *staged = ARENA_NEW(&arena, float, batch *pitch);

    for (int first = 0; first < count; first += batch) {
        int images = MIN(batch, count - first);

        TRY(enqueue_gather(trainer, TESTING, first, images));
        TRY(trainer->enqueue_forward(trainer, trainer->slots));
        TRY(gpu_download(&trainer->gpu, staged, trainer->logits, images * pitch * sizeof *staged));
        for (int i = 0; i < images; i++)
            memcpy(logits + (first + i) * classes, staged + i * pitch, classes * sizeof *staged);
        engine_count_images(trainer->setup, images);
    }
    return STATUS_OK;
}

void trainer_close(void *state)
{
    struct trainer *trainer = state;
    struct gpu gpu = trainer->gpu; /* its arena holds `trainer` itself */

    for (int size = 0; size < trainer->span_sizes; size++)
        gpu_capture_free(&trainer->spans[size]);
    gpu_close(&gpu);
}
