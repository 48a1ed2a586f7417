/* Convolutions through cuDNN's graph API: in any type, of any rank, and going forward with a bias and an activation. */
#include "engines/cudnn/backend.h"

/* The tensors' uids. The gradients have those of what they are gradients of. */
enum { X = 1, W, Y, BIAS, RESIDUAL, CONVOLVED, SUMMED, BIASED };

/* The attributes of a convolution's node, which have other names in each direction. */
static const struct {
    unsigned kind, alpha, beta, convolution, x, w, y;
} NODES[DIRECTION_COUNT] = {
#define NAME(part) DNN_ATTR_OPERATION_CONVOLUTION_##part
    {DNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, NAME(FORWARD_ALPHA), NAME(FORWARD_BETA),
     NAME(FORWARD_CONV_DESC), NAME(FORWARD_X), NAME(FORWARD_W), NAME(FORWARD_Y)},
    {DNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR, NAME(BWD_DATA_ALPHA), NAME(BWD_DATA_BETA),
     NAME(BWD_DATA_CONV_DESC), NAME(BWD_DATA_DX), NAME(BWD_DATA_W), NAME(BWD_DATA_DY)},
    {DNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR, NAME(BWD_FILTER_ALPHA), NAME(BWD_FILTER_BETA),
     NAME(BWD_FILTER_CONV_DESC), NAME(BWD_FILTER_X), NAME(BWD_FILTER_DW), NAME(BWD_FILTER_DY)},
#undef NAME
};

/* cuDNN wants two axes at least, so a lone one gets a trivial one ahead of it. */
static struct op with_two_axes(struct op op)
{
    if (op.rank == 1) {
        op.axes[op.rank++] = op.axes[0];
        op.axes[0] = (struct op_axis){.input = 1, .size = 1, .stride = 1, .dilation = 1};
    }
    return op;
}

static enum status create_tensor(struct backend *backend, const struct op *op, int uid, dnn_descriptor *descriptor)
{
    struct backend_tensor tensor = {
        .uid = uid,
        .type = uid > RESIDUAL ? DNN_DATA_FLOAT : backend_data_type(op->type),
        .rank = 2 + op->rank,
        .dimensions = {op->batch, uid == X ? op->channels : op->filters},
        .is_virtual = uid > RESIDUAL,
    };

    if (uid == W) {
        tensor.dimensions[0] = op->filters;
        tensor.dimensions[1] = op->channels / op->groups;
    }
    for (int i = 0; i < op->rank; i++) {
        struct op_axis axis = op->axes[i];

        tensor.dimensions[2 + i] = uid == X ? axis.input : uid == W ? axis.size : op_axis_output(axis);
    }
    for (int i = 0; i < tensor.rank && uid == BIAS; i++)
        tensor.dimensions[i] = i == 1 ? op->filters : 1;

    bool channels_last = op->layout == LAYOUT_NHWC;
    int64_t stride = channels_last ? tensor.dimensions[1] : 1;
    for (int i = tensor.rank - 1; i >= 0; i--) {
        tensor.strides[i] = i == 1 && channels_last ? 1 : stride;
        stride *= i == 1 && channels_last ? 1 : tensor.dimensions[i];
    }
    return backend_create_tensor(backend, &tensor, descriptor);
}

static enum status create_convolution(struct backend *backend, const struct op *op, dnn_descriptor *descriptor)
{
    int64_t strides[OP_MAX_RANK];
    int64_t pads[OP_MAX_RANK];
    int64_t dilations[OP_MAX_RANK];

    for (int i = 0; i < op->rank; i++) {
        strides[i] = op->axes[i].stride;
        pads[i] = op->axes[i].pad;
        dilations[i] = op->axes[i].dilation;
    }
    return backend_create(
        backend, DNN_BACKEND_CONVOLUTION_DESCRIPTOR,
        ATTRIBUTES(ENUMERATOR(DNN_ATTR_CONVOLUTION_COMP_TYPE, DNN_TYPE_DATA_TYPE, DNN_DATA_FLOAT),
                   ENUMERATOR(DNN_ATTR_CONVOLUTION_CONV_MODE, DNN_TYPE_CONVOLUTION_MODE, DNN_CROSS_CORRELATION),
                   INTEGER(DNN_ATTR_CONVOLUTION_SPATIAL_DIMS, op->rank),
                   INTEGERS(DNN_ATTR_CONVOLUTION_FILTER_STRIDES, strides, op->rank),
                   INTEGERS(DNN_ATTR_CONVOLUTION_PRE_PADDINGS, pads, op->rank),
                   INTEGERS(DNN_ATTR_CONVOLUTION_POST_PADDINGS, pads, op->rank),
                   INTEGERS(DNN_ATTR_CONVOLUTION_DILATIONS, dilations, op->rank)),
        descriptor);
}

/* Adds a node that takes `*tensor`, and `other` unless it is NULL. Its result, with `uid`, becomes `*tensor`. */
static enum status add_pointwise(struct backend *backend, const struct op *op, unsigned mode, dnn_descriptor other,
                                 int uid, dnn_descriptor *tensor)
{
    struct attribute second = {DNN_ATTR_OPERATION_POINTWISE_BDESC, DNN_TYPE_BACKEND_DESCRIPTOR, 1,
                               other ? &other : NULL};
    dnn_descriptor input = *tensor;
    dnn_descriptor function;

    TRY(create_tensor(backend, op, uid, tensor));
    TRY(backend_create(backend, DNN_BACKEND_POINTWISE_DESCRIPTOR,
                       ATTRIBUTES(ENUMERATOR(DNN_ATTR_POINTWISE_MODE, DNN_TYPE_POINTWISE_MODE, mode),
                                  ENUMERATOR(DNN_ATTR_POINTWISE_MATH_PREC, DNN_TYPE_DATA_TYPE, DNN_DATA_FLOAT)),
                       &function));
    return backend_add_operation(backend, DNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR,
                                 ATTRIBUTES(DESCRIPTOR(DNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function),
                                            DESCRIPTOR(DNN_ATTR_OPERATION_POINTWISE_XDESC, input),
                                            DESCRIPTOR(DNN_ATTR_OPERATION_POINTWISE_YDESC, *tensor), second));
}

static enum status add_epilogue(struct backend *backend, const struct op *op, dnn_descriptor tensor)
{
    unsigned mode = op->activation == ACTIVATION_RELU ? DNN_POINTWISE_RELU_FWD : DNN_POINTWISE_TANH_FWD;
    dnn_descriptor bias;
    dnn_descriptor residual;

    if (op->has_residual) {
        TRY(create_tensor(backend, op, RESIDUAL, &residual));
        TRY(add_pointwise(backend, op, DNN_POINTWISE_ADD, residual, op->has_bias || op->activation ? SUMMED : Y,
                          &tensor));
    }
    if (op->has_bias) {
        TRY(create_tensor(backend, op, BIAS, &bias));
        TRY(add_pointwise(backend, op, DNN_POINTWISE_ADD, bias, op->activation ? BIASED : Y, &tensor));
    }
    return op->activation ? add_pointwise(backend, op, mode, NULL, Y, &tensor) : STATUS_OK;
}

static enum status describe(struct arena *arena, struct call *call)
{
    struct backend *backend = backend_new(arena, call);
    struct op op = with_two_axes(call->op);
    dnn_descriptor convolution;
    dnn_descriptor x;
    dnn_descriptor w;
    dnn_descriptor y;

    TRY(create_tensor(backend, &op, X, &x));
    TRY(create_tensor(backend, &op, W, &w));
    TRY(create_tensor(backend, &op, op.has_residual || op.has_bias || op.activation ? CONVOLVED : Y, &y));
    TRY(create_convolution(backend, &op, &convolution));
    TRY(backend_add_operation(backend, NODES[op.direction].kind,
                              ATTRIBUTES(REAL(NODES[op.direction].alpha, 1), REAL(NODES[op.direction].beta, 0),
                                         DESCRIPTOR(NODES[op.direction].convolution, convolution),
                                         DESCRIPTOR(NODES[op.direction].x, x), DESCRIPTOR(NODES[op.direction].w, w),
                                         DESCRIPTOR(NODES[op.direction].y, y))));
    return add_epilogue(backend, &op, y);
}

static enum status run(const struct call *call, const struct stream *stream, struct op_buffers t)
{
    bool has_bias = call->op.has_bias;
    const int64_t uids[] = {X, W, Y, has_bias ? BIAS : RESIDUAL, RESIDUAL};
    enum direction direction = call->op.direction;
    void *pointers[] = {
        direction == DIRECTION_DATA_GRADIENT ? t.dx : t.x,
        direction == DIRECTION_WEIGHT_GRADIENT ? t.dw : t.w,
        direction == DIRECTION_FORWARD ? t.y : t.dy,
        has_bias ? t.bias : t.residual,
        t.residual,
    };

    return backend_execute(call, stream, uids, pointers, Y + has_bias + call->op.has_residual);
}

const struct call_api graph_api = {describe, backend_list, backend_build, run, backend_destroy};
