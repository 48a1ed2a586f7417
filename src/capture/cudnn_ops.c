#include "capture/cudnn_ops.h"

#include <limits.h>
#include <stdlib.h>

#include "base/text.h"

enum { NCHW_BIT = 1 << LAYOUT_NCHW, NHWC_BIT = 1 << LAYOUT_NHWC };

static int to_size(long long number)
{
    return number >= 0 && number <= INT_MAX ? (int)number : -1;
}

static enum status read_type(const char *name, const char *user, enum precision *type)
{
    static const char *const names[] = {"CUDNN_DATA_FLOAT", "CUDNN_DATA_BFLOAT16", "CUDNN_DATA_HALF", NULL};
    static const enum precision types[] = {PRECISION_FP32, PRECISION_BF16, PRECISION_FP16};
    int choice = text_choice(name, names);

    if (choice < 0)
        return FAIL(STATUS_BAD_INPUT, "%s in %s", user, *name ? name : "a type that the log does not give");
    *type = types[choice];
    return STATUS_OK;
}

/* Whether the strides grow from the innermost dimension outward. Gaps, as in a slice of a tensor, do not matter. */
static bool fits(const struct logged_tensor *tensor, enum layout layout)
{
    long long inner = 0;

    for (int i = tensor->rank - 1; i >= 0; i--) {
        int dim = layout == LAYOUT_NCHW || i == 0 ? i : (i == tensor->rank - 1 ? 1 : i + 1);

        if (tensor->dims[dim] == 1)
            continue;
        if (tensor->strides[dim] <= inner)
            return false;
        inner = tensor->strides[dim];
    }
    return true;
}

/* A legacy filter has a format in place of strides. */
static unsigned layouts_of_filter(const struct log_field *format, const struct logged_tensor *filter)
{
    bool has_one_tap = true;

    for (int i = 2; i < filter->rank; i++)
        has_one_tap &= filter->dims[i] == 1;
    if (has_one_tap || filter->dims[1] == 1)
        return NCHW_BIT | NHWC_BIT;
    return field_is(format, "CUDNN_TENSOR_NHWC") ? NHWC_BIT : NCHW_BIT;
}

enum status cudnn_read_tensor(const struct log_field *descriptor, const char *user, struct logged_tensor *tensor)
{
    const struct log_field *format = field_child(descriptor, "format");
    const char *legacy_type = field_child(descriptor, "dataType")->value;
    long long dims[LOGGED_MOST_DIMS];

    *tensor = (struct logged_tensor){.rank = field_list(descriptor, "dimA", dims, LOGGED_MOST_DIMS)};
    TRY(read_type(*legacy_type ? legacy_type : field_child(descriptor, "type")->value, user, &tensor->type));
    if (tensor->rank < 3)
        return FAIL(STATUS_BAD_INPUT, "%s of a tensor without one to three sides", user);
    for (int i = 0; i < tensor->rank; i++)
        tensor->dims[i] = to_size(dims[i]);

    field_list(descriptor, "strideA", tensor->strides, LOGGED_MOST_DIMS);
    if (*format->value)
        tensor->layouts = layouts_of_filter(format, tensor);
    else
        tensor->layouts = (fits(tensor, LAYOUT_NCHW) ? NCHW_BIT : 0) | (fits(tensor, LAYOUT_NHWC) ? NHWC_BIT : 0);
    return STATUS_OK;
}

static enum status set_input(const struct logged_tensor *x, unsigned layouts, const char *user, struct op *op)
{
    if (!layouts)
        return FAIL(STATUS_BAD_INPUT, "%s whose tensors are not all channels first, or all channels last", user);

    op->type = x->type;
    op->layout = layouts & NCHW_BIT ? LAYOUT_NCHW : LAYOUT_NHWC;
    op->batch = x->dims[0];
    op->channels = x->dims[1];
    op->rank = x->rank - 2;
    for (int i = 0; i < op->rank; i++)
        op->axes[i].input = x->dims[2 + i];
    return STATUS_OK;
}

static enum status read_axes(const struct log_field *conv, const struct logged_tensor *w, struct op *op)
{
    bool is_legacy = *field_child(conv, "padA")->name;
    long long before[OP_MAX_RANK];
    long long after[OP_MAX_RANK];
    long long strides[OP_MAX_RANK];
    long long dilations[OP_MAX_RANK];

    if (field_list(conv, is_legacy ? "padA" : "lowerPadA", before, OP_MAX_RANK) != op->rank ||
        field_list(conv, is_legacy ? "padA" : "upperPadA", after, OP_MAX_RANK) != op->rank ||
        field_list(conv, "strideA", strides, OP_MAX_RANK) != op->rank ||
        field_list(conv, "dilationA", dilations, OP_MAX_RANK) != op->rank || w->rank != 2 + op->rank)
        return FAIL(STATUS_BAD_INPUT, "convolution whose descriptor does not fit its input");

    for (int i = 0; i < op->rank; i++) {
        if (before[i] != after[i])
            return FAIL(STATUS_BAD_INPUT, "convolution with more padding on one side");
        op->axes[i] = (struct op_axis){op->axes[i].input, w->dims[2 + i], to_size(strides[i]), to_size(before[i]),
                                       to_size(dilations[i])};
    }
    return STATUS_OK;
}

enum status cudnn_read_conv(const struct log_field *call, enum direction direction, struct op *op)
{
    static const char *const names[DIRECTION_COUNT][3] = {
        [DIRECTION_FORWARD] = {"xDesc", "wDesc", "yDesc"},
        [DIRECTION_DATA_GRADIENT] = {"dxDesc", "wDesc", "dyDesc"},
        [DIRECTION_WEIGHT_GRADIENT] = {"xDesc", "dwDesc", "dyDesc"},
    };
    const struct log_field *conv = field_child(call, "convDesc");
    const struct log_field *math = field_child(conv, "mathType");
    struct logged_tensor x;
    struct logged_tensor w;
    struct logged_tensor y;

    TRY(cudnn_read_tensor(field_child(call, names[direction][0]), "convolution", &x));
    TRY(cudnn_read_tensor(field_child(call, names[direction][1]), "convolution", &w));
    TRY(cudnn_read_tensor(field_child(call, names[direction][2]), "convolution", &y));
    if (!field_is(field_child(conv, *math->name ? "dataType" : "computeType"), "CUDNN_DATA_FLOAT"))
        return FAIL(STATUS_BAD_INPUT, "convolution that does not sum in fp32");
    if (w.type != x.type ||
        (y.type != x.type && !field_is(field_find(field_child(call, "yDesc"), "isVirtual"), "true")))
        return FAIL(STATUS_BAD_INPUT, "convolution of mixed types");

    *op = (struct op){.kind = OP_CONV, .direction = direction, .filters = w.dims[0]};
    TRY(set_input(&x, x.layouts & w.layouts & y.layouts, "convolution", op));
    op->groups = x.dims[1] / MAX(w.dims[1], 1);
    if (op->type == PRECISION_FP32 && *math->name && !field_is(math, "CUDNN_FMA_MATH"))
        op->type = PRECISION_TF32;
    return read_axes(conv, &w, op);
}

enum status cudnn_read_fused_conv(const struct log_field *call, struct op *op)
{
    const struct log_field *activation = field_child(field_child(call, "activationDesc"), "mode");

    TRY(cudnn_read_conv(call, DIRECTION_FORWARD, op));
    op->has_bias = true;
    op->has_residual = strtod(field_child(call, "alpha2")->value, NULL) != 0;
    if (field_is(activation, "CUDNN_ACTIVATION_RELU"))
        op->activation = ACTIVATION_RELU;
    else if (!field_is(activation, "CUDNN_ACTIVATION_IDENTITY"))
        return FAIL(STATUS_BAD_INPUT, "convolution fused with %s", activation->value);
    return STATUS_OK;
}

enum status cudnn_read_batchnorm(const struct log_field *call, enum direction direction, struct op *op)
{
    const struct log_field *mode = field_child(call, "mode");
    const struct log_field *fused = field_child(call, "bnOps");
    struct logged_tensor x;

    TRY(cudnn_read_tensor(field_child(call, "xDesc"), "batch norm", &x));
    if (*fused->value && !field_is(fused, "CUDNN_BATCHNORM_OPS_BN"))
        return FAIL(STATUS_BAD_INPUT, "batch norm with %s", fused->value);
    if (!text_starts_with(mode->value, "CUDNN_BATCHNORM_SPATIAL"))
        return FAIL(STATUS_BAD_INPUT, "batch norm with %s", mode->value);

    *op = (struct op){
        .kind = OP_BATCHNORM,
        .direction = direction,
        .is_inference = *field_child(call, "estimatedMean")->name,
        .is_persistent = field_is(mode, "CUDNN_BATCHNORM_SPATIAL_PERSISTENT"),
    };
    return set_input(&x, x.layouts, "batch norm", op);
}
