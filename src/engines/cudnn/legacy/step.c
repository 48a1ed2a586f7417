/* The legacy path's step. Released baselines were measured with it, so its calls and their order stay as they are. */
#include "engines/cudnn/legacy/network.h"

/* In pointwise.cu, and as calls.csv has had them since the first release. */
static const struct {
    const char *function;
    const char *call;
} KERNELS[POINTWISE_COUNT] = {
    {"epilogue_forward", "finish"}, {"epilogue_backward", "unfinish"},
    {"sum_biases", "sum_biases"},   {"loss", "loss"},
    {"update", "update"},           {"update", "update"},
};

static enum status call_library(const struct site *site, enum direction direction)
{
    const struct call *call = &site->op->calls[direction];

    if (call->api->run(call, site->stream, network_buffers(site->network, site->op, site->slot)) != STATUS_OK)
        return FAIL(STATUS_FAILED, "%s, %s: %s", site->op->layer->name, direction_names[direction], status_message());
    return STATUS_OK;
}

static bool loss_has_epilogue(const struct network *network, const struct layer_op *op)
{
    return op == &network->ops[network->op_count - 1] && op->layer->kind == LAYER_DENSE;
}

/* Up to the loss, which testing gets too and ignores. */
static enum status enqueue_forward(void *state, struct trainer_slot slot)
{
    struct network *network = state;
    const struct layer_op *last = &network->ops[network->op_count - 1];
    struct site site = {network, NULL, &network->engine.streams[STREAM_MAIN], slot};

    for (site.op = network->ops; site.op <= last; site.op++) {
        TRY(call_library(&site, DIRECTION_FORWARD));
        if (site.op->epilogue && !loss_has_epilogue(network, site.op))
            TRY(pointwise_launch(&site, POINTWISE_EPILOGUE));
    }
    site.op = last;
    return pointwise_launch(&site, POINTWISE_LOSS);
}

static enum status enqueue_backward(struct network *network, const struct layer_op *op, struct trainer_slot slot)
{
    enum stream_name weights_stream = cudnn_engine_stream(op->layer, DIRECTION_WEIGHT_GRADIENT);
    struct site main = {network, op, &network->engine.streams[STREAM_MAIN], slot};
    struct site weights = {network, op, &network->engine.streams[weights_stream], slot};
    struct site biases = {network, op, &network->engine.streams[STREAM_UPDATES], slot};

    /* With no activation the gradient stays as it is, and only the biases need that pass. */
    if (op->epilogue) {
        bool changes_gradient = op->epilogue->activation != ACTIVATION_NONE || op->gradient_split_k > 1;

        if (changes_gradient)
            TRY(pointwise_launch(&main, POINTWISE_EPILOGUE_BACKWARD));
        TRY(cudnn_engine_follow(&network->engine, STREAM_UPDATES, STREAM_MAIN));
        if (!changes_gradient)
            TRY(pointwise_launch(&biases, POINTWISE_EPILOGUE_BACKWARD));
        TRY(pointwise_launch(&biases, POINTWISE_SUM_BIASES));
    }

    if (layer_op_needs(op, DIRECTION_WEIGHT_GRADIENT))
        TRY(cudnn_engine_follow(&network->engine, weights_stream, STREAM_MAIN));
    if (layer_op_needs(op, DIRECTION_DATA_GRADIENT))
        TRY(call_library(&main, DIRECTION_DATA_GRADIENT));
    if (layer_op_needs(op, DIRECTION_WEIGHT_GRADIENT))
        TRY(call_library(&weights, DIRECTION_WEIGHT_GRADIENT));
    return STATUS_OK;
}

static enum status enqueue_step(void *state, struct trainer_slot slot, bool follows_step)
{
    struct network *network = state;
    struct site main = {network, network->ops, &network->engine.streams[STREAM_MAIN], slot};
    struct site beside = {network, network->ops, &network->engine.streams[STREAM_UPDATES], slot};
    bool branched = false;

    (void)follows_step;
    TRY(enqueue_forward(network, slot));
    for (int i = network->op_count - 1; i >= 0; i--) {
        const struct layer_op *op = &network->ops[i];

        TRY(enqueue_backward(network, op, slot));
        branched |= op->input_requires_grad && !layer_is_pool(op->layer);
    }

    /* That stream has waited for the last data gradient, so nothing reads the other weights any more. */
    if (branched)
        TRY(cudnn_engine_follow(&network->engine, STREAM_UPDATES, STREAM_WEIGHTS));
    TRY(pointwise_launch(&beside, POINTWISE_UPDATE_REST));
    TRY(pointwise_launch(&main, POINTWISE_UPDATE_FIRST));
    return cudnn_engine_follow(&network->engine, STREAM_MAIN, STREAM_UPDATES);
}

static enum status build(void *state, const char **source, int *image_pitch)
{
    struct trainer *trainer = state;

    *source = network_write_source(&trainer->gpu.arena, trainer->setup->options.optimizer.kind);
    *image_pitch = shape_values(trainer->setup->net->input);
    return network_build(state);
}

static enum status autotune(void *state, struct CUmod_st *module)
{
    struct network *network = state;
    struct trainer *trainer = &network->engine.trainer;

    for (int kernel = 0; kernel < POINTWISE_COUNT; kernel++)
        TRY(DRIVER(cuModuleGetFunction, &network->pointwise[kernel], module, KERNELS[kernel].function));
    trainer->enqueue_step = enqueue_step;
    trainer->enqueue_forward = enqueue_forward;
    trainer->logits = network->ops[network->op_count - 1].out;
    trainer->logits_pitch = trainer->setup->net->classes;
    return network_autotune(network);
}

struct lone_call {
    struct site site;
    int which; /* a direction, or a pointwise kernel */
};

static enum status enqueue_library(void *context, int index)
{
    const struct lone_call *lone = context;

    (void)index;
    return call_library(&lone->site, lone->which);
}

static enum status enqueue_pointwise(void *context, int index)
{
    const struct lone_call *lone = context;

    (void)index;
    return pointwise_launch(&lone->site, lone->which);
}

static enum status time_pointwise(struct site site, enum pointwise_kernel kernel, const char *layer,
                                  const char *direction)
{
    struct gpu_work work = {enqueue_pointwise, &(struct lone_call){site, kernel}};

    TRY(trainer_time_call(&site.network->engine.trainer, work, layer, direction, KERNELS[kernel].call, 0));
    return trainer_add_resources(&site.network->engine.trainer, site.network->pointwise[kernel]);
}

/* The convolutions were timed when their algorithms were chosen. */
static enum status profile(void *state)
{
    struct network *network = state;
    struct site site = {network, NULL, &network->engine.streams[STREAM_MAIN], network->engine.trainer.slots};
    const struct layer *first = network->ops[0].layer;

    while (layer_is_pool(first))
        first++;
    for (int i = 0; i < network->op_count; i++) {
        const struct layer_op *op = site.op = &network->ops[i];
        const struct layer *layer = op->layer;

        for (int direction = 0; direction < DIRECTION_COUNT && layer->kind != LAYER_CONV; direction++) {
            struct gpu_work work = {enqueue_library, &(struct lone_call){site, direction}};

            if (layer_op_needs(op, direction))
                TRY(trainer_time_call(&network->engine.trainer, work, layer->name, direction_names[direction],
                                      layer_is_pool(layer) ? "cudnn" : "cublas", layer_flops(layer) * network->batch));
        }
        if (op->epilogue && !loss_has_epilogue(network, op))
            TRY(time_pointwise(site, POINTWISE_EPILOGUE, op->epilogue->name, direction_names[DIRECTION_FORWARD]));
        if (op->epilogue) {
            TRY(time_pointwise(site, POINTWISE_EPILOGUE_BACKWARD, op->epilogue->name,
                               direction_names[DIRECTION_DATA_GRADIENT]));
            TRY(time_pointwise(site, POINTWISE_SUM_BIASES, op->epilogue->name,
                               direction_names[DIRECTION_WEIGHT_GRADIENT]));
        }
    }
    TRY(time_pointwise(site, POINTWISE_LOSS, "loss", direction_names[DIRECTION_FORWARD]));
    TRY(time_pointwise(site, POINTWISE_UPDATE_FIRST, first->name, "update"));
    return time_pointwise(site, POINTWISE_UPDATE_REST, "other layers", "update");
}

const struct cudnn_path legacy_path = {
    .revision = 2,
    .state_bytes = sizeof(struct network),
    .build = build,
    .autotune = autotune,
    .load = trainer_load,
    .profile = profile,
    .destroy = network_destroy,
};
