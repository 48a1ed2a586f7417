/* The graph path on the GPU: the blocks' buffers and library calls, and the order of a step. */
#include "engines/cudnn/engine.h"
#include "engines/cudnn/graph/blocks.h"

enum { WARP_THREADS = 32, UPDATE_VECTOR = 4, UNFOLD_VECTOR_BYTES = 16 };

/* `Buffers`, in epilogues.cu. */
struct block_buffers {
    device_address raw, out;
    device_address raw_gradient, out_gradient;
    device_address taps;
    device_address bias_sums;
    device_address biases;
};

/* `Parameters`, in epilogues.cu. */
struct layer_parameters {
    device_address values, rounded, weight_gradients, bias_sums;
    unsigned count, weights, biases;
    unsigned channels, chunks, weight_blocks;
};

enum kernel { KERNEL_FORWARD, KERNEL_BACKWARD, KERNEL_LOSS, KERNEL_UPDATE, KERNEL_COUNT };
enum variant { PLAIN, FUSED, VARIANT_COUNT }; /* of a call; only the one in use has a chosen candidate */

struct device_block {
    const struct block *plan;
    struct block_buffers buffers;
    struct call calls[DIRECTION_COUNT][VARIANT_COUNT];
    struct CUfunc_st *kernels[KERNEL_COUNT];
};

struct graph_net {
    struct cudnn_engine engine;
    struct blocks plan;
    struct device_block blocks[NET_MAX_LAYERS];
    device_address rounded;          /* the parameters in the storage type; in fp32 and tf32, themselves */
    device_address weight_gradients; /* likewise */
    device_address patches;          /* or 0 */
    size_t patch_bytes;
    struct CUfunc_st *unfold;
    struct CUfunc_st *round_parameters;
};

/* Where, and on what, a part of a step runs. */
struct site {
    struct graph_net *net;
    struct device_block *block;
    struct trainer_slot slot;
};

static bool needs_call(const struct block *block, enum direction direction)
{
    return block->stage.layer && (direction != DIRECTION_DATA_GRADIENT || block->input_requires_grad);
}

static bool needs_backward_kernel(const struct block *block)
{
    return !block_is_classifier(block) && (block->stage.layer || block->input_requires_grad);
}

static enum status allocate_block(struct graph_net *net, struct device_block *block)
{
    const struct block *plan = block->plan;
    struct block_buffers *own = &block->buffers;
    struct gpu *gpu = &net->engine.trainer.gpu;
    size_t stored = precision_bytes(net->plan.precision);
    size_t raw = (size_t)net->plan.batch * shape_values(plan->raw);
    size_t out = (size_t)net->plan.batch * shape_values(plan->out);
    bool pools = plan->stage.pool;

    TRY(trainer_check_size(net->plan.batch, raw));
    TRY(gpu_allocate(gpu, out * (plan->is_last ? sizeof(float) : stored), &own->out));
    TRY(gpu_allocate(gpu, out * plan->gradient_split_k * (plan->has_fp32_gradient ? sizeof(float) : stored),
                     &own->out_gradient));
    if (stage_has_max_pool(&plan->stage))
        TRY(gpu_allocate(gpu, out * block_tap_bytes(plan), &own->taps));
    if (!plan->stage.layer) {
        own->raw = block == net->blocks ? net->patches : block[-1].buffers.out;
        own->raw_gradient = block == net->blocks ? 0 : block[-1].buffers.out_gradient;
        return STATUS_OK;
    }

    own->raw = own->out;
    own->raw_gradient = own->out_gradient;
    own->biases = net->engine.trainer.parameters.values + plan->biases * sizeof(float);
    if (pools || plan->is_dense || plan->is_last)
        TRY(gpu_allocate(gpu, raw * plan->raw_split_k * (plan->is_dense ? sizeof(float) : stored), &own->raw));
    if (pools || plan->has_fp32_gradient)
        TRY(gpu_allocate(gpu, raw * stored, &own->raw_gradient));
    return gpu_allocate(gpu, (size_t)plan->tiling.chunks * plan->raw.channels * sizeof(float), &own->bias_sums);
}

static enum status build(void *state, const char **source, int *image_pitch)
{
    struct graph_net *net = state;
    struct trainer *trainer = &net->engine.trainer;
    const struct engine_options *options = &trainer->setup->options;
    size_t stored = precision_bytes(net->engine.precision);

    blocks_plan(&net->plan, trainer->setup->net, options->batch, net->engine.precision,
                trainer->gpu.limits.multiprocessors);
    blocks_place_parameters(&net->plan, trainer->parameters.places);
    *source = blocks_write_source(&trainer->gpu.arena, &net->plan, options->optimizer.kind);
    *image_pitch = shape_values(trainer->setup->net->input);

    size_t count = trainer->parameters.floats = net->plan.parameter_count;
    TRY(gpu_allocate(&trainer->gpu, optimizer_arrays(options->optimizer.kind) * count * sizeof(float),
                     &trainer->parameters.values));
    TRY(gpu_allocate(&trainer->gpu, count * stored, &net->weight_gradients));
    net->rounded = trainer->parameters.values;
    if (precision_is_half(net->engine.precision))
        TRY(gpu_allocate(&trainer->gpu, count * stored, &net->rounded));

    size_t inputs = (size_t)options->batch * shape_values(net->plan.items[0].in);
    TRY(trainer_check_size(options->batch, inputs));
    net->patch_bytes = inputs * stored;
    if (blocks_need_patches(&net->plan))
        TRY(gpu_allocate(&trainer->gpu, net->patch_bytes, &net->patches));

    for (int i = 0; i < net->plan.count; i++) {
        net->blocks[i].plan = &net->plan.items[i];
        TRY(allocate_block(net, &net->blocks[i]));
    }
    return STATUS_OK;
}

static struct op_buffers call_buffers(const struct site *site, enum variant variant)
{
    const struct device_block *block = site->block;
    size_t stored = precision_bytes(site->net->plan.precision);
    bool first = block == site->net->blocks;
    device_address input = site->net->patches ? site->net->patches : site->slot.images;

    return (struct op_buffers){
        .x = gpu_pointer(first ? input : block[-1].buffers.out),
        .dx = gpu_pointer(first ? 0 : block[-1].buffers.out_gradient),
        .w = gpu_pointer(site->net->rounded + block->plan->weights * stored),
        .dw = gpu_pointer(site->net->weight_gradients + block->plan->weights * stored),
        .y = gpu_pointer(variant == FUSED ? block->buffers.out : block->buffers.raw),
        .dy = gpu_pointer(block->buffers.raw_gradient),
        .bias = gpu_pointer(site->net->rounded + block->plan->biases * stored),
    };
}

static enum status enqueue_call(const struct site *site, enum direction direction)
{
    const struct layer *layer = site->block->plan->stage.layer;
    enum variant variant = site->block->calls[direction][FUSED].chosen ? FUSED : PLAIN;
    const struct call *call = &site->block->calls[direction][variant];
    const struct stream *stream = &site->net->engine.streams[cudnn_engine_stream(layer, direction)];

    if (call->api->run(call, stream, call_buffers(site, variant)) != STATUS_OK)
        return FAIL(STATUS_FAILED, "%s, %s: %s", layer->name, direction_names[direction], status_message());
    return STATUS_OK;
}

static struct layer_parameters layer_parameters(const struct graph_net *net, const struct device_block *block)
{
    const struct block *plan = block->plan;

    return (struct layer_parameters){
        .values = net->engine.trainer.parameters.values,
        .rounded = net->rounded,
        .weight_gradients = net->weight_gradients,
        .bias_sums = block->buffers.bias_sums,
        .count = net->plan.parameter_count,
        .weights = plan->weights,
        .biases = plan->biases,
        .channels = plan->raw.channels,
        .chunks = plan->tiling.chunks,
        .weight_blocks = CEIL_DIV(plan->biases - plan->weights, (size_t)UPDATE_VECTOR * GPU_BLOCK_THREADS),
    };
}

static enum status enqueue_kernel(const struct site *site, enum kernel kernel, enum stream_name stream)
{
    const int warps = GPU_BLOCK_THREADS / WARP_THREADS;
    const struct graph_net *net = site->net;
    struct block_buffers buffers = site->block->buffers;
    struct layer_parameters parameters = layer_parameters(net, site->block);
    struct trainer_slot slot = site->slot;
    struct gpu_launch launch = {
        .stream = net->engine.streams[stream].handle,
        .kernel = site->block->kernels[kernel],
        .blocks = kernel == KERNEL_UPDATE ? parameters.weight_blocks + CEIL_DIV(parameters.channels, warps)
                  : kernel == KERNEL_LOSS ? (size_t)CEIL_DIV(net->plan.batch, warps)
                                          : (size_t)site->block->plan->tiling.tiles,
        .early = stream == STREAM_MAIN,
    };

    if (!buffers.raw)
        buffers.raw = slot.images;
    return gpu_launch(&net->engine.trainer.gpu, launch,
                      (void *[]){kernel == KERNEL_UPDATE ? (void *)&parameters : (void *)&buffers, &slot});
}

static enum status enqueue_unfold(struct graph_net *net, struct trainer_slot slot, bool follows_step)
{
    const struct gpu *gpu = &net->engine.trainer.gpu;
    size_t blocks = CEIL_DIV(net->patch_bytes, (size_t)UNFOLD_VECTOR_BYTES * GPU_BLOCK_THREADS);

    return gpu_launch(gpu, (struct gpu_launch){gpu->stream, net->unfold, blocks, .early = follows_step},
                      (void *[]){&slot.images, &net->patches});
}

/* Up to the loss, which testing gets too and ignores. */
static enum status enqueue_forward(struct graph_net *net, struct trainer_slot slot, bool follows_step)
{
    struct site site = {net, NULL, slot};

    if (net->patches)
        TRY(enqueue_unfold(net, slot, follows_step));
    for (int i = 0; i < net->plan.count; i++) {
        site.block = &net->blocks[i];
        if (needs_call(site.block->plan, DIRECTION_FORWARD))
            TRY(enqueue_call(&site, DIRECTION_FORWARD));
        if (!site.block->calls[DIRECTION_FORWARD][FUSED].chosen && !block_is_classifier(site.block->plan))
            TRY(enqueue_kernel(&site, KERNEL_FORWARD, STREAM_MAIN));
    }
    return enqueue_kernel(&site, KERNEL_LOSS, STREAM_MAIN);
}

static enum status enqueue_inference(void *state, struct trainer_slot slot)
{
    return enqueue_forward(state, slot, false);
}

/* A layer's update waits for its weight gradient, and for its data gradient, which reads the weights. */
static enum status enqueue_backward(const struct site *site)
{
    const struct cudnn_engine *engine = &site->net->engine;
    const struct block *plan = site->block->plan;

    if (needs_backward_kernel(plan))
        TRY(enqueue_kernel(site, KERNEL_BACKWARD, STREAM_MAIN));
    if (!plan->stage.layer)
        return STATUS_OK;
    if (!plan->input_requires_grad) {
        TRY(enqueue_call(site, DIRECTION_WEIGHT_GRADIENT));
        return enqueue_kernel(site, KERNEL_UPDATE, STREAM_MAIN);
    }

    TRY(cudnn_engine_follow(engine, STREAM_WEIGHTS, STREAM_MAIN));
    TRY(enqueue_call(site, DIRECTION_DATA_GRADIENT));
    TRY(enqueue_call(site, DIRECTION_WEIGHT_GRADIENT));
    TRY(cudnn_engine_follow(engine, STREAM_UPDATES, STREAM_WEIGHTS));
    TRY(cudnn_engine_follow(engine, STREAM_UPDATES, STREAM_MAIN));
    return enqueue_kernel(site, KERNEL_UPDATE, STREAM_UPDATES);
}

static enum status enqueue_step(void *state, struct trainer_slot slot, bool follows_step)
{
    struct graph_net *net = state;
    bool branched = false;

    TRY(enqueue_forward(net, slot, follows_step));
    for (int i = net->plan.count - 1; i >= 0; i--) {
        TRY(enqueue_backward(&(struct site){net, &net->blocks[i], slot}));
        branched |= needs_call(net->blocks[i].plan, DIRECTION_DATA_GRADIENT);
    }
    return branched ? cudnn_engine_follow(&net->engine, STREAM_MAIN, STREAM_UPDATES) : STATUS_OK;
}

struct lone_kernel {
    struct site site;
    enum kernel kernel;
};

static enum status enqueue_lone_kernel(void *context, int index)
{
    const struct lone_kernel *lone = context;

    (void)index;
    return enqueue_kernel(&lone->site, lone->kernel, STREAM_MAIN);
}

static enum status enqueue_lone_unfold(void *state, int index)
{
    (void)index;
    return enqueue_unfold(state, ((struct trainer *)state)->slots, false);
}

static enum status describe_call(const struct site *site, enum direction direction, enum variant variant)
{
    const struct block *plan = site->block->plan;
    struct call *call = &site->block->calls[direction][variant];

    *call = (struct call){plan->is_dense ? &lt_api : &graph_api,
                          .op = blocks_op(&site->net->plan, plan, direction, variant == FUSED)};
    TRY(call->api->describe(&site->net->engine.trainer.gpu.arena, call));
    return call->api->list(&site->net->engine.trainer.gpu.arena, call, site->net->engine.tuner.stream);
}

/* So that all candidates do the same work, the times of the plain ones take in that of our epilogue. */
static enum status time_fused_call(const struct site *site)
{
    struct cudnn_engine *engine = &site->net->engine;
    struct call *calls = site->block->calls[DIRECTION_FORWARD];
    double epilogue_us;

    TRY(gpu_time(&engine->trainer.gpu,
                 (struct gpu_work){enqueue_lone_kernel, &(struct lone_kernel){*site, KERNEL_FORWARD}}, &epilogue_us));
    FOR_EACH_OF (candidate, calls[PLAIN].candidates, calls[PLAIN].candidate_count)
        candidate->time_us += candidate->time_us ? epilogue_us : 0;

    /* A library that does not offer the fusion declines here. */
    if (describe_call(site, DIRECTION_FORWARD, FUSED) != STATUS_OK)
        return STATUS_OK;
    FOR_EACH_OF (candidate, calls[FUSED].candidates, calls[FUSED].candidate_count)
        candidate->name = text_format(&engine->trainer.gpu.arena, PIN_FUSED "%s", candidate->name);
    return autotune_time(&engine->tuner, &calls[FUSED], call_buffers(site, FUSED));
}

static enum status autotune_call(const struct site *site, enum direction direction)
{
    struct cudnn_engine *engine = &site->net->engine;
    const struct layer *layer = site->block->plan->stage.layer;
    struct call *calls = site->block->calls[direction];

    if (describe_call(site, direction, PLAIN) != STATUS_OK)
        return FAIL(STATUS_FAILED, "%s, %s: %s", layer->name, direction_names[direction], status_message());
    TRY(autotune_time(&engine->tuner, &calls[PLAIN], call_buffers(site, PLAIN)));
    if (!site->block->plan->is_dense)
        legacy_mark_coarse(&engine->trainer.gpu.arena, &calls[PLAIN], engine->tuner.stream);
    if (direction == DIRECTION_FORWARD && block_can_fuse(site->block->plan))
        TRY(time_fused_call(site));
    return pins_choose(&engine->pins, engine->trainer.setup, layer, calls, VARIANT_COUNT,
                       &engine->workspace_needs[cudnn_engine_stream(layer, direction)]);
}

static enum status find_kernels(struct arena *arena, struct CUmod_st *module, struct device_block *block, int number)
{
    TRY(DRIVER(cuModuleGetFunction, &block->kernels[KERNEL_LOSS], module, "loss"));
    TRY(DRIVER(cuModuleGetFunction, &block->kernels[KERNEL_UPDATE], module, "update"));
    if (block_is_classifier(block->plan))
        return STATUS_OK;
    TRY(DRIVER(cuModuleGetFunction, &block->kernels[KERNEL_FORWARD], module, text_format(arena, "forward_%d", number)));
    return DRIVER(cuModuleGetFunction, &block->kernels[KERNEL_BACKWARD], module,
                  text_format(arena, "backward_%d", number));
}

static enum status autotune(void *state, struct CUmod_st *module)
{
    struct graph_net *net = state;
    struct trainer *trainer = &net->engine.trainer;
    const struct device_block *last = &net->blocks[net->plan.count - 1];

    net->engine.tuner.screens = true;
    net->engine.tuner.most_candidates = trainer->setup->options.most_candidates;
    for (int i = 0; i < net->plan.count; i++) {
        TRY(find_kernels(&trainer->gpu.arena, module, &net->blocks[i], i));
        for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
            if (needs_call(net->blocks[i].plan, direction))
                TRY(autotune_call(&(struct site){net, &net->blocks[i], trainer->slots}, direction));
        }
    }

    trainer->enqueue_step = enqueue_step;
    trainer->enqueue_forward = enqueue_inference;
    trainer->logits = last->buffers.out;
    trainer->logits_pitch = last->plan->out.channels;
    if (net->patches)
        TRY(DRIVER(cuModuleGetFunction, &net->unfold, module, "unfold"));
    return DRIVER(cuModuleGetFunction, &net->round_parameters, module, "round_parameters");
}

static enum status load(void *state, const float *parameters)
{
    struct graph_net *net = state;
    const struct gpu *gpu = &net->engine.trainer.gpu;
    struct layer_parameters all = layer_parameters(net, net->blocks);
    struct gpu_launch launch = {gpu->stream, net->round_parameters, .blocks = CEIL_DIV(all.count, GPU_BLOCK_THREADS)};

    TRY(trainer_load(state, parameters));
    if (precision_is_half(net->plan.precision) && all.count)
        TRY(gpu_launch(gpu, launch, (void *[]){&all}));
    return gpu_wait(gpu);
}

static enum status time_kernel(struct site site, enum kernel kernel, const char *layer)
{
    static const char *const directions[] = {"forward", "data-gradient", "forward", "update"};
    static const char *const calls[] = {"epilogue", "epilogue", "loss", "update"};
    struct trainer *trainer = &site.net->engine.trainer;
    struct gpu_work work = {enqueue_lone_kernel, &(struct lone_kernel){site, kernel}};

    TRY(trainer_time_call(trainer, work, layer, directions[kernel], calls[kernel], 0));
    return trainer_add_resources(trainer, site.block->kernels[kernel]);
}

/* The library calls were timed when they were chosen, and with them the epilogues that they might have fused. */
static enum status profile(void *state)
{
    struct graph_net *net = state;
    struct site site = {net, NULL, net->engine.trainer.slots};

    for (int i = 0; i < net->plan.count; i++) {
        const struct block *plan = &net->plan.items[i];
        const char *name = (plan->stage.layer ? plan->stage.layer : plan->stage.pool)->name;

        site.block = &net->blocks[i];
        if (i == 0 && net->patches)
            TRY(trainer_time_call(&net->engine.trainer, (struct gpu_work){enqueue_lone_unfold, net}, name, "forward",
                                  "unfold", 0));
        if (!block_can_fuse(plan) && !block_is_classifier(plan))
            TRY(time_kernel(site, KERNEL_FORWARD, name));
        if (needs_backward_kernel(plan))
            TRY(time_kernel(site, KERNEL_BACKWARD, name));
        if (plan->stage.layer)
            TRY(time_kernel(site, KERNEL_UPDATE, name));
    }
    return time_kernel(site, KERNEL_LOSS, "loss");
}

static void destroy(void *state)
{
    struct graph_net *net = state;

    FOR_EACH_OF (block, net->blocks, net->plan.count) {
        for (int i = 0; i < DIRECTION_COUNT * VARIANT_COUNT; i++) {
            struct call *call = &block->calls[i / VARIANT_COUNT][i % VARIANT_COUNT];

            if (call->api)
                call->api->destroy(call);
        }
    }
}

const struct cudnn_path graph_path = {
    .revision = 2,
    .state_bytes = sizeof(struct graph_net),
    .build = build,
    .autotune = autotune,
    .load = load,
    .profile = profile,
    .destroy = destroy,
};
