/* Launches the kernels of pointwise.cu. */
#include "engines/cudnn/legacy/network.h"

enum { WARP_THREADS = 32 };

enum status pointwise_launch(const struct site *site, enum pointwise_kernel kernel)
{
    struct network *network = site->network;
    struct trainer_parameters *parameters = &network->engine.trainer.parameters;
    struct layer_op op = *site->op;
    struct trainer_slot slot = site->slot;

    /* `Tensor`, in pointwise.cu. */
    struct {
        int rows, channels, inner, activation, split_k;
    } tensor = {
        .rows = network->batch * shape_pixels(op.layer->out) / layer_op_inner(network, &op),
        .channels = op.layer->out.channels,
        .inner = layer_op_inner(network, &op),
        .activation = op.epilogue ? (int)op.epilogue->activation : 0,
        .split_k = kernel == POINTWISE_EPILOGUE_BACKWARD ? op.gradient_split_k : op.raw_split_k,
    };
    size_t columns = (size_t)tensor.channels * tensor.inner;
    device_address biases = parameters->values + op.biases * sizeof(float);
    device_address bias_gradients = network->gradients + op.biases * sizeof(float);
    device_address loss_biases = op.layer->kind == LAYER_DENSE ? biases : 0;

    /* `Parameters`, in pointwise.cu. */
    struct {
        device_address values, gradients;
        size_t floats, weight_floats, begin, end;
    } range = {
        .values = parameters->values,
        .gradients = network->gradients,
        .floats = parameters->floats,
        .weight_floats = network->weight_floats,
        .begin = kernel == POINTWISE_UPDATE_FIRST ? 0 : network->first_weight_floats,
        .end = kernel == POINTWISE_UPDATE_FIRST ? network->first_weight_floats : parameters->floats,
    };

    struct {
        size_t threads;
        void *arguments[6];
    } launches[POINTWISE_COUNT] = {
        [POINTWISE_EPILOGUE] = {CEIL_DIV(tensor.rows * columns, tensor.split_k > 1 ? 1 : 4),
                                {&tensor, &op.raw, &biases, &op.out}},
        [POINTWISE_EPILOGUE_BACKWARD] = {op.bias_chunks * columns,
                                         {&tensor, &op.bias_chunks, &op.out, &op.gradient, &op.bias_sums}},
        [POINTWISE_SUM_BIASES] = {(size_t)tensor.channels * GPU_BLOCK_THREADS,
                                  {&tensor, &op.bias_chunks, &op.bias_sums, &bias_gradients}},
        [POINTWISE_LOSS] = {(size_t)network->batch * WARP_THREADS,
                            {&tensor, &slot, &op.raw, &loss_biases, &op.out, &op.gradient}},
        [POINTWISE_UPDATE_FIRST] = {range.end - range.begin, {&slot, &range}},
        [POINTWISE_UPDATE_REST] = {range.end - range.begin, {&slot, &range}},
    };
    struct gpu_launch launch = {
        .stream = site->stream->handle,
        .kernel = network->pointwise[kernel],
        .blocks = CEIL_DIV(launches[kernel].threads, GPU_BLOCK_THREADS),
        .early = site->stream == &network->engine.streams[STREAM_MAIN],
    };

    return gpu_launch(&network->engine.trainer.gpu, launch, launches[kernel].arguments);
}
