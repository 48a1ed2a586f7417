#include "engines/cudnn/network.h"

#include "engines/cudnn/pins.h"
#include "engines/gpu/compiler.h"
#include "stack/diagnosis.h"

enum {
    TENSOR_ALIGNMENT = 64, /* floats; the libraries choose slower kernels for tensors that are aligned less */
    SPLIT_LEAST_K = 50,
    SPLIT_TILE_ROWS = 64, /* of the tiles that cuBLAS picks for small products */
    SPLIT_TILE_COLUMNS = 32,
    SPLIT_TILES_PER_MULTIPROCESSOR = 4,
    BIAS_LEAST_ROWS = 4,           /* that a thread adds up */
    BIAS_MOST_THREADS = 256 << 10, /* enough to fill any GPU */
};

char *network_write_source(struct arena *arena, enum optimizer_kind optimizer)
{
    struct text source = compiler_preamble(arena, optimizer);

    text_add(&source, "#include \"pointwise.cu\"\n");
    return source.bytes;
}

static enum status create_streams(struct network *network)
{
    struct gpu *gpu = &network->trainer.gpu;

    network->streams[STREAM_MAIN].handle = gpu->stream;
    TRY(DRIVER(cuStreamCreate, &network->streams[STREAM_WEIGHTS].handle, DRIVER_STREAM_NON_BLOCKING));
    TRY(DRIVER(cuStreamCreate, &network->streams[STREAM_BIASES].handle, DRIVER_STREAM_NON_BLOCKING));
    TRY(DRIVER(cuEventCreate, &network->event, DRIVER_EVENT_DISABLE_TIMING));
    for (int i = STREAM_MAIN; i <= STREAM_WEIGHTS; i++)
        TRY(diagnosis_explain_handle(stream_open_libraries(gpu, &network->streams[i], network->precision), gpu->uuid));
    return STATUS_OK;
}

static enum status describe_calls(struct network *network, struct layer_op *op)
{
    for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
        struct call *call = &op->calls[direction];

        if (!layer_op_needs(op, direction))
            continue;
        *call = (struct call){&legacy_api, .op = op_from_layer(op->layer, direction, network->batch)};
        call->op.type = network->precision;
        call->op.layout = network->channels_last ? LAYOUT_NHWC : LAYOUT_NCHW;
        if (direction != DIRECTION_WEIGHT_GRADIENT)
            call->op.split_k = direction == DIRECTION_FORWARD ? op->raw_split_k : op[-1].gradient_split_k;
        TRY(call->api->describe(&network->trainer.gpu.arena, call));
    }
    return STATUS_OK;
}

int layer_op_inner(const struct network *network, const struct layer_op *op)
{
    return network->channels_last ? 1 : shape_pixels(op->layer->out);
}

/*
 * Split-K. A small GEMM with a long K gives most of the GPU nothing to do. cuBLAS may split it itself, but then spends
 * a kernel on adding up the parts, which the epilogue that follows does in passing.
 */
static int choose_split_k(const struct network *network, const struct layer *layer, enum direction direction)
{
    if (layer->kind != LAYER_DENSE)
        return 1;

    int k = direction == DIRECTION_FORWARD ? layer->fan_in : layer->out.channels;
    int rows = direction == DIRECTION_FORWARD ? layer->out.channels : layer->fan_in;
    int tiles = CEIL_DIV(rows, SPLIT_TILE_ROWS) * CEIL_DIV(network->batch, SPLIT_TILE_COLUMNS);
    int room = SPLIT_TILES_PER_MULTIPROCESSOR * network->trainer.gpu.limits.multiprocessors;
    int split_k = MAX(MIN(k / SPLIT_LEAST_K, room / tiles), 1);

    while (k % split_k)
        split_k--;
    return split_k;
}

static enum status allocate_op(struct network *network, struct layer_op *op)
{
    struct gpu *gpu = &network->trainer.gpu;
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
    const struct net *net = network->trainer.setup->net;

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
    struct trainer_parameters *parameters = &network->trainer.parameters;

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
    struct trainer *trainer = &network->trainer;
    int arrays = optimizer_arrays(trainer->setup->options.optimizer.kind);

    assign_layers(network);
    place_parameters(network);
    TRY(gpu_allocate(&trainer->gpu, arrays * trainer->parameters.floats * sizeof(float), &trainer->parameters.values));
    TRY(gpu_allocate(&trainer->gpu, trainer->parameters.floats * sizeof(float), &network->gradients));
    for (struct layer_op *op = network->ops; op < network->ops + network->op_count; op++)
        TRY(allocate_op(network, op));

    TRY(create_streams(network));
    for (struct layer_op *op = network->ops; op < network->ops + network->op_count; op++)
        TRY(describe_calls(network, op));
    return STATUS_OK;
}

struct op_buffers network_buffers(const struct network *network, const struct layer_op *op, struct trainer_slot slot)
{
    return (struct op_buffers){
        .x = gpu_pointer(op == network->ops ? slot.images : op[-1].out),
        .dx = gpu_pointer(op == network->ops ? 0 : op[-1].gradient),
        .w = gpu_pointer(network->trainer.parameters.values + op->weights * sizeof(float)),
        .dw = gpu_pointer(network->gradients + op->weights * sizeof(float)),
        .y = gpu_pointer(op->raw),
        .dy = gpu_pointer(op->gradient),
    };
}

enum status network_autotune(struct network *network)
{
    struct trainer *trainer = &network->trainer;
    size_t needs[STREAM_COUNT] = {0};
    struct autotuner tuner;
    struct pins pins;

    TRY(pins_parse(trainer->setup->options.algo, trainer->setup->net, &pins));
    TRY(autotune_start(&trainer->gpu, &network->streams[STREAM_MAIN], &tuner));
    for (struct layer_op *op = network->ops; op < network->ops + network->op_count; op++) {
        for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
            size_t *need = &needs[layer_op_stream(op, direction)];

            if (op->layer->kind != LAYER_CONV || !layer_op_needs(op, direction))
                continue;
            TRY(pins_choose(&pins, &tuner, trainer->setup, op->layer, &op->calls[direction],
                            network_buffers(network, op, trainer->slots)));
            *need = MAX(*need, op->calls[direction].chosen->workspace_bytes);
        }
    }

    for (int i = 0; i < STREAM_COUNT; i++)
        TRY(stream_resize_workspace(&trainer->gpu, &network->streams[i], needs[i]));
    return STATUS_OK;
}

/* After a fault these fail too, and the first message is the one to keep. */
void network_destroy(struct network *network)
{
    for (struct layer_op *op = network->ops; op < network->ops + network->op_count; op++) {
        for (struct call *call = op->calls; call < op->calls + DIRECTION_COUNT; call++) {
            if (call->api)
                call->api->destroy(call);
        }
    }
    for (int i = 0; i < STREAM_COUNT; i++) {
        stream_close_libraries(&network->streams[i]);
        if (network->streams[i].handle && i != STREAM_MAIN)
            (void)driver.cuStreamDestroy_v2(network->streams[i].handle);
    }
    if (network->event)
        (void)driver.cuEventDestroy_v2(network->event);
}
