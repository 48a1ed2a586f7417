/* The calls that a step is made of. */
#include "engines/cudnn/network.h"

#include "base/numbers.h"

enum { WARP_THREADS = 32 };

static const float ONE = 1;
static const float ZERO = 0;

/* A node's tensors, by the libraries' names for them. */
struct operands {
    float *x, *dx;
    float *w, *dw;
    float *y, *dy;
};

static struct operands operands_of(const struct call *call)
{
    const struct node *node = call->node;
    bool first = node == call->network->nodes;

    return (struct operands){
        .x = gpu_pointer(first ? call->slot.images : node[-1].out),
        .dx = gpu_pointer(first ? 0 : node[-1].gradient),
        .w = gpu_pointer(call->network->trainer.parameters.values + node->weights * sizeof(float)),
        .dw = gpu_pointer(call->network->gradients + node->weights * sizeof(float)),
        .y = gpu_pointer(node->raw),
        .dy = gpu_pointer(node->gradient),
    };
}

static enum status convolve(const struct call *call, enum direction direction, struct operands t)
{
    const struct node *node = call->node;
    const struct choice *choice = &node->choices[direction];
    void *workspace = gpu_pointer(call->lane->workspace);

    if (direction == DIRECTION_FORWARD)
        return CUDNN(cudnnConvolutionForward, call->lane->dnn, &ONE, node->in_tensor, t.x, node->filter, t.w,
                     node->convolution, choice->algorithm, workspace, choice->workspace_bytes, &ZERO, node->out_tensor,
                     t.y);
    if (direction == DIRECTION_DATA_GRADIENT)
        return CUDNN(cudnnConvolutionBackwardData, call->lane->dnn, &ONE, node->filter, t.w, node->out_tensor, t.dy,
                     node->convolution, choice->algorithm, workspace, choice->workspace_bytes, &ZERO, node->in_tensor,
                     t.dx);
    return CUDNN(cudnnConvolutionBackwardFilter, call->lane->dnn, &ONE, node->in_tensor, t.x, node->out_tensor, t.dy,
                 node->convolution, choice->algorithm, workspace, choice->workspace_bytes, &ZERO, node->filter, t.dw);
}

static enum status pool(const struct call *call, enum direction direction, struct operands t)
{
    const struct node *node = call->node;

    if (direction == DIRECTION_FORWARD)
        return CUDNN(cudnnPoolingForward, call->lane->dnn, node->pooling, &ONE, node->in_tensor, t.x, &ZERO,
                     node->out_tensor, t.y);
    return CUDNN(cudnnPoolingBackward, call->lane->dnn, node->pooling, &ONE, node->out_tensor, t.y, node->out_tensor,
                 t.dy, node->in_tensor, t.x, &ZERO, node->in_tensor, t.dx);
}

/* An operand of a product, as column-major cuBLAS sees it. */
struct matrix {
    const float *values;
    int pitch;
    unsigned form;
};

/* rows x columns = left x right. Each of the `parts` takes an equal share of the depth. */
static enum status multiply(const struct call *call, int rows, int columns, int depth, int parts, struct matrix left,
                            struct matrix right, float *product)
{
    int share = depth / parts;
    long long left_step = left.form == BLAS_PLAIN ? (long long)share * left.pitch : share;
    long long right_step = right.form == BLAS_PLAIN ? share : (long long)share * right.pitch;

    if (parts == 1)
        return CUBLAS(cublasSgemm_v2, call->lane->blas, left.form, right.form, rows, columns, depth, &ONE, left.values,
                      left.pitch, right.values, right.pitch, &ZERO, product, rows);
    return CUBLAS(cublasSgemmStridedBatched, call->lane->blas, left.form, right.form, rows, columns, share, &ONE,
                  left.values, left.pitch, left_step, right.values, right.pitch, right_step, &ZERO, product, rows,
                  (long long)rows * columns, parts);
}

/* To cuBLAS, x is inputs x batch, w is inputs x units, and y is units x batch. */
static enum status connect(const struct call *call, enum direction direction, struct operands t)
{
    const struct node *node = call->node;
    int batch = call->network->batch;
    int inputs = node->layer->fan_in;
    int units = node->layer->out.channels;
    struct matrix x = {t.x, inputs, BLAS_PLAIN};

    if (direction == DIRECTION_FORWARD)
        return multiply(call, units, batch, inputs, node->raw_parts, (struct matrix){t.w, inputs, BLAS_TRANSPOSED}, x,
                        t.y);
    if (direction == DIRECTION_DATA_GRADIENT)
        return multiply(call, inputs, batch, units, node[-1].gradient_parts, (struct matrix){t.w, inputs, BLAS_PLAIN},
                        (struct matrix){t.dy, units, BLAS_PLAIN}, t.dx);
    return multiply(call, inputs, units, batch, 1, x, (struct matrix){t.dy, units, BLAS_TRANSPOSED}, t.dw);
}

enum status call_library(const struct call *call, enum direction direction)
{
    const struct layer *layer = call->node->layer;
    enum status status = (layer->kind == LAYER_CONV    ? convolve
                          : layer->kind == LAYER_DENSE ? connect
                                                       : pool)(call, direction, operands_of(call));

    return status == STATUS_OK ? status
                               : FAIL(status, "%s, %s: %s", layer->name, direction_names[direction], status_message());
}

enum status call_glue(const struct call *call, enum glue_kernel kernel)
{
    struct network *network = call->network;
    struct trainer_parameters *parameters = &network->trainer.parameters;
    struct node node = *call->node;
    struct trainer_slot slot = call->slot;

    /* `Tensor`, in glue.cu. */
    struct {
        int rows, channels, inner, activation, parts;
    } tensor = {
        .rows = network->batch * shape_pixels(node.layer->out) / node_inner(network, &node),
        .channels = node.layer->out.channels,
        .inner = node_inner(network, &node),
        .activation = node.finish ? (int)node.finish->activation : 0,
        .parts = kernel == GLUE_UNFINISH ? node.gradient_parts : node.raw_parts,
    };
    size_t columns = (size_t)tensor.channels * tensor.inner;
    device_address biases = parameters->values + node.biases * sizeof(float);
    device_address bias_gradients = network->gradients + node.biases * sizeof(float);
    device_address loss_biases = node.layer->kind == LAYER_DENSE ? biases : 0;

    /* `Parameters`, in glue.cu. */

    struct {
        device_address values, gradients;
        size_t floats, weight_floats, begin, end;
    } range = {
        .values = parameters->values,
        .gradients = network->gradients,
        .floats = parameters->floats,
        .weight_floats = network->weight_floats,
        .begin = kernel == GLUE_UPDATE_FIRST ? 0 : network->first_weight_floats,
        .end = kernel == GLUE_UPDATE_FIRST ? network->first_weight_floats : parameters->floats,
    };

    struct {
        size_t threads;
        void *arguments[6];
    } launches[GLUE_COUNT] = {
        [GLUE_FINISH] = {CEIL_DIV(tensor.rows * columns, tensor.parts > 1 ? 1 : 4),
                         {&tensor, &node.raw, &biases, &node.out}},
        [GLUE_UNFINISH] = {node.bias_chunks * columns,
                           {&tensor, &node.bias_chunks, &node.out, &node.gradient, &node.bias_sums}},
        [GLUE_SUM_BIASES] = {(size_t)tensor.channels * GPU_BLOCK_THREADS,
                             {&tensor, &node.bias_chunks, &node.bias_sums, &bias_gradients}},
        [GLUE_LOSS] = {(size_t)network->batch * WARP_THREADS,
                       {&tensor, &slot, &node.raw, &loss_biases, &node.out, &node.gradient}},
        [GLUE_UPDATE_FIRST] = {range.end - range.begin, {&slot, &range}},
        [GLUE_UPDATE_REST] = {range.end - range.begin, {&slot, &range}},
    };
    struct gpu_launch launch = {
        .stream = call->lane->stream,
        .kernel = network->glue[kernel],
        .blocks = CEIL_DIV(launches[kernel].threads, GPU_BLOCK_THREADS),
        .early = call->lane == &network->lanes[LANE_MAIN],
    };

    return gpu_launch(&network->trainer.gpu, launch, launches[kernel].arguments);
}
