#include "engines/cudnn/legacy/network.h"

#include "engines/gpu/compiler.h"

enum {
    TENSOR_ALIGNMENT = 64,         /* floats; the libraries choose slower kernels for tensors that are aligned less */
    BIAS_LEAST_ROWS = 4,           /* that a thread adds up */
    BIAS_MOST_THREADS = 256 << 10, /* enough to fill any GPU */
};

char *network_write_source(struct arena *arena, enum optimizer_kind optimizer)
{
    struct text source = compiler_preamble(arena, optimizer, PRECISION_FP32);

    text_add(&source, "#include \"pointwise.cu\"\n");
    return source.bytes;
}

static enum status describe_calls(struct network *network, struct layer_op *op)
{
    for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
        struct call *call = &op->calls[direction];

        if (!layer_op_needs(op, direction))
            continue;
        *call = (struct call){&legacy_api, .op = op_from_layer(op->layer, direction, network->batch)};
        call->op.type = network->engine.precision;
        call->op.layout = cudnn_engine_layout(call->op.type);
        if (direction != DIRECTION_WEIGHT_GRADIENT)
            call->op.split_k = direction == DIRECTION_FORWARD ? op->raw_split_k : op[-1].gradient_split_k;
        TRY(call->api->describe(&network->engine.trainer.gpu.arena, call));
    }
    return STATUS_OK;
}

int layer_op_inner(const struct network *network, const struct layer_op *op)
{
    return network->channels_last ? 1 : shape_pixels(op->layer->out);
}

static int choose_split_k(const struct network *network, const struct layer *layer, enum direction direction)
{
    int k = direction == DIRECTION_FORWARD ? layer->fan_in : layer->out.channels;
    int m = direction == DIRECTION_FORWARD ? layer->out.channels : layer->fan_in;

    return layer->kind == LAYER_DENSE
               ? call_split_k(m, network->batch, k, 1, network->engine.trainer.gpu.limits.multiprocessors)
               : 1;
}

static enum status allocate_op(struct network *network, struct layer_op *op)
{
    struct gpu *gpu = &network->engine.trainer.gpu;
    size_t floats = (size_t)network->batch * shape_values(op->layer->out);

    bool epilogue_follows_gradient = op->epilogue && op + 1 < network->ops + network->op_count;

    TRY(trainer_check_size(network->batch, floats));
    op->raw_split_k = choose_split_k(network, op->layer, DIRECTION_FORWARD);
    op->gradient_split_k =
        epilogue_follows_gradient ? choose_split_k(network, op[1].layer, DIRECTION_DATA_GRADIENT) : 1;
    TRY(gpu_allocate(gpu, op->raw_split_k * floats * sizeof(float), &op->raw));
    TRY(gpu_allocate(gpu, op->gradient_split_k * floats * sizeof(float), &op->gradient));
    op->out = op->raw;
    if (!op->epilogue)
        return STATUS_OK;
    if (op->epilogue != op->layer)
        TRY(gpu_allocate(gpu, floats * sizeof(float), &op->out));

    size_t columns = (size_t)op->layer->out.channels * layer_op_inner(network, op);
    size_t least_rows = op->gradient_split_k > 1 ? 1 : BIAS_LEAST_ROWS;

    op->bias_chunks = (int)MIN(CEIL_DIV(floats / columns, least_rows), CEIL_DIV(BIAS_MOST_THREADS, columns));
    return gpu_allocate(gpu, op->bias_chunks * columns * sizeof(float), &op->bias_sums);
}

static void assign_layers(struct network *network)
{
    const struct net *net = network->engine.trainer.setup->net;

    network->op_count = net->layer_count;
    for (int i = 0; i < net->layer_count; i++) {
        const struct layer *layer = &net->layers[i];
        struct layer_op *op = &network->ops[i];

        op->layer = layer;
        op->input_requires_grad = layer->weights_at > 0;
        op->epilogue = layer_is_pool(layer) ? NULL : layer;
        if (i > 0 && layer->kind == LAYER_MAXPOOL && layer[-1].kind == LAYER_CONV) {
            op->epilogue = op[-1].epilogue;
            op[-1].epilogue = NULL;
        }
    }
}

static void place_parameters(struct network *network)
{
    struct trainer_parameters *parameters = &network->engine.trainer.parameters;

    for (struct layer_op *op = network->ops; op < network->ops + network->op_count; op++) {
        const struct layer *layer = op->layer;
        size_t count = layer->biases_at - layer->weights_at;

        op->weights = parameters->floats;
        for (size_t i = 0; i < count; i++) {
            int k = (int)(i % layer->fan_in);
            int moved = network->channels_last ? layer_channels_last(layer, k, layer->in.channels) : k;

            parameters->places[layer->weights_at + i] = op->weights + i - k + moved;
        }
        parameters->floats += ROUND_UP(count, TENSOR_ALIGNMENT);
        if (!op->input_requires_grad)
            network->first_weight_floats = parameters->floats;
    }

    network->weight_floats = parameters->floats;
    for (struct layer_op *op = network->ops; op < network->ops + network->op_count; op++) {
        op->biases = parameters->floats;
        for (int i = 0; op->epilogue && i < op->epilogue->out.channels; i++)
            parameters->places[op->epilogue->biases_at + i] = parameters->floats++;
    }
    parameters->floats = ROUND_UP(parameters->floats, TENSOR_ALIGNMENT);
}

enum status network_build(struct network *network)
{
    struct trainer *trainer = &network->engine.trainer;
    int arrays = optimizer_arrays(trainer->setup->options.optimizer.kind);

    network->batch = trainer->setup->options.batch;
    network->channels_last = cudnn_engine_layout(network->engine.precision) == LAYOUT_NHWC;
    assign_layers(network);
    place_parameters(network);
    TRY(gpu_allocate(&trainer->gpu, arrays * trainer->parameters.floats * sizeof(float), &trainer->parameters.values));
    TRY(gpu_allocate(&trainer->gpu, trainer->parameters.floats * sizeof(float), &network->gradients));
    for (struct layer_op *op = network->ops; op < network->ops + network->op_count; op++)
        TRY(allocate_op(network, op));
    for (struct layer_op *op = network->ops; op < network->ops + network->op_count; op++)
        TRY(describe_calls(network, op));
    return STATUS_OK;
}

struct op_buffers network_buffers(const struct network *network, const struct layer_op *op, struct trainer_slot slot)
{
    return (struct op_buffers){
        .x = gpu_pointer(op == network->ops ? slot.images : op[-1].out),
        .dx = gpu_pointer(op == network->ops ? 0 : op[-1].gradient),
        .w = gpu_pointer(network->engine.trainer.parameters.values + op->weights * sizeof(float)),
        .dw = gpu_pointer(network->gradients + op->weights * sizeof(float)),
        .y = gpu_pointer(op->raw),
        .dy = gpu_pointer(op->gradient),
    };
}

enum status network_autotune(struct network *network)
{
    struct trainer *trainer = &network->engine.trainer;
    struct cudnn_engine *engine = &network->engine;

    for (struct layer_op *op = network->ops; op < network->ops + network->op_count; op++) {
        for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
            struct call *call = &op->calls[direction];

            if (op->layer->kind != LAYER_CONV || !layer_op_needs(op, direction))
                continue;
            TRY(call->api->list(&trainer->gpu.arena, call, engine->tuner.stream));
            TRY(autotune_time(&engine->tuner, call, network_buffers(network, op, trainer->slots)));
            TRY(pins_choose(&engine->pins, trainer->setup, op->layer, call, 1,
                            &engine->workspace_needs[cudnn_engine_stream(op->layer, direction)]));
        }
    }
    return STATUS_OK;
}

void network_destroy(void *state)
{
    struct network *network = state;

    for (struct layer_op *op = network->ops; op < network->ops + network->op_count; op++) {
        for (struct call *call = op->calls; call < op->calls + DIRECTION_COUNT; call++) {
            if (call->api)
                call->api->destroy(call);
        }
    }
}
