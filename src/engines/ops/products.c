/* Convolutions and matrix products, whose calls the cudnn mode has already. */
#include "engines/ops/kind.h"

#include "engines/cudnn/lt_api.h"

static struct replay_tensor factor_or_result(const char *name, bool is_result, double terms)
{
    return (struct replay_tensor){name, is_result ? TENSOR_OUTPUT : TENSOR_RANDOM,
                                  .deviation = replay_factor_deviation(terms)};
}

static struct view vector_view(enum precision type, int length)
{
    return view_packed(type, (int[VIEW_RANK]){length}, "01234");
}

static void add_conv_tensors(struct replay *replay, const struct op *op)
{
    struct problem *problem = &replay->problem;
    int inputs[OP_MAX_RANK];
    int sizes[OP_MAX_RANK];
    int outputs[OP_MAX_RANK];
    double terms[DIRECTION_COUNT] = {(double)op->channels / op->groups, (double)op->filters / op->groups, op->batch};

    for (int i = 0; i < OP_MAX_RANK; i++) {
        struct op_axis axis = i < op->rank ? op->axes[i] : (struct op_axis){1, 1, .stride = 1, .dilation = 1};

        inputs[i] = axis.input;
        sizes[i] = axis.size;
        outputs[i] = op_axis_output(axis);
        problem->stride[i] = axis.stride;
        problem->pad[i] = axis.pad;
        problem->dilation[i] = axis.dilation;
        terms[op->direction] *= op->direction == DIRECTION_WEIGHT_GRADIENT ? outputs[i] : sizes[i];
    }
    problem->has_relu = op->activation == ACTIVATION_RELU;

    bool for_data = op->direction == DIRECTION_DATA_GRADIENT;
    bool for_weights = op->direction == DIRECTION_WEIGHT_GRADIENT;
    bool forward = op->direction == DIRECTION_FORWARD;
    struct view y = view_of_images(op, op->batch, op->filters, outputs);

    replay_add_tensor(replay, CONV_X, view_of_images(op, op->batch, op->channels, inputs),
                      factor_or_result(for_data ? "dx" : "x", for_data, terms[op->direction]));
    replay_add_tensor(replay, CONV_W, view_of_images(op, op->filters, op->channels / op->groups, sizes),
                      factor_or_result(for_weights ? "dw" : "w", for_weights, terms[op->direction]));
    replay_add_tensor(replay, CONV_Y, y, factor_or_result(forward ? "y" : "dy", forward, terms[op->direction]));
    if (op->has_bias)
        replay_add_tensor(replay, CONV_BIAS, vector_view(op->type, op->filters),
                          factor_or_result("the bias", false, 1));
    if (op->has_residual)
        replay_add_tensor(replay, CONV_RESIDUAL, y, factor_or_result("the residual", false, 1));
}

static enum status describe_conv(struct replay *replay)
{
    return graph_api.describe(&replay->arena, &replay->call);
}

static enum status run_conv(const struct replay *replay)
{
    struct op_buffers buffers = {
        .bias = replay_pointer(replay, CONV_BIAS),
        .residual = replay_pointer(replay, CONV_RESIDUAL),
    };

    buffers.x = buffers.dx = replay_pointer(replay, CONV_X);
    buffers.w = buffers.dw = replay_pointer(replay, CONV_W);
    buffers.y = buffers.dy = replay_pointer(replay, CONV_Y);
    return graph_api.run(&replay->call, &replay->device->stream, buffers);
}

static struct reference_kernels conv_reference(const struct op *op)
{
    static const char *const kernels[DIRECTION_COUNT] = {"conv_forward", "conv_data_gradient", "conv_weight_gradient"};

    return (struct reference_kernels){.comparing = {kernels[op->direction]}};
}

const struct replay_kind replay_conv = {&graph_api, add_conv_tensors, describe_conv, run_conv, conv_reference};

static enum precision result_type(const struct op *op)
{
    return op->writes_fp32 ? PRECISION_FP32 : op->type;
}

static bool is_transposed(const struct op *op, enum matrix matrix)
{
    return matrix != MATRIX_C && op->matmul.transposed[matrix];
}

/* [batch][rows][columns], after any transposing. */
static struct view matrix_view(const struct op *op, enum matrix matrix, int rows, int columns)
{
    struct view view = view_packed(matrix == MATRIX_C ? result_type(op) : op->type,
                                   (int[VIEW_RANK]){op->batch, rows, columns}, "01234");

    view.strides[0] = op->matmul.batch_stride[matrix];
    view.strides[1] = is_transposed(op, matrix) ? op->matmul.ld[matrix] : 1;
    view.strides[2] = is_transposed(op, matrix) ? 1 : op->matmul.ld[matrix];
    return view;
}

static void add_matmul_tensors(struct replay *replay, const struct op *op)
{
    const struct op_matmul *matmul = &op->matmul;
    struct view c = matrix_view(op, MATRIX_C, matmul->m, matmul->n);

    replay->problem.has_relu = matmul->activation == EPILOGUE_RELU;
    replay->problem.has_gelu = matmul->activation == EPILOGUE_GELU;
    replay_add_tensor(replay, MATMUL_A, matrix_view(op, MATRIX_A, matmul->m, matmul->k),
                      factor_or_result("A", false, matmul->k));
    /* In all three passes of a dense layer, B was just computed, and A is weights or was saved long before. */
    replay->tensors[MATMUL_A].is_cold = true;
    replay_add_tensor(replay, MATMUL_B, matrix_view(op, MATRIX_B, matmul->k, matmul->n),
                      factor_or_result("B", false, matmul->k));
    replay_add_tensor(replay, MATMUL_C, c,
                      (struct replay_tensor){"C", op->has_residual ? TENSOR_UPDATED : TENSOR_OUTPUT, .deviation = 1});
    if (op->has_bias)
        replay_add_tensor(replay, MATMUL_BIAS, vector_view(result_type(op), matmul->m),
                          factor_or_result("the bias", false, 1));
    if (op->has_residual)
        replay_add_tensor(replay, MATMUL_OLD_C, c,
                          (struct replay_tensor){"a copy of C", .deviation = 1, .seed = MATMUL_C});
}

static struct gemm_matrix gemm_matrix(const struct op *op, enum matrix matrix)
{
    return (struct gemm_matrix){is_transposed(op, matrix), op->matmul.ld[matrix], op->matmul.batch_stride[matrix]};
}

static enum status describe_matmul(struct replay *replay)
{
    static const unsigned activations[] = {[EPILOGUE_RELU] = LT_EPILOGUE_RELU, [EPILOGUE_GELU] = LT_EPILOGUE_GELU};
    const struct op *op = &replay->call.op;
    struct gemm gemm = {
        .type = op->type,
        .c_type = result_type(op),
        .bias_type = result_type(op),
        .m = op->matmul.m,
        .n = op->matmul.n,
        .k = op->matmul.k,
        .batch = op->batch,
        .a = gemm_matrix(op, MATRIX_A),
        .b = gemm_matrix(op, MATRIX_B),
        .c = gemm_matrix(op, MATRIX_C),
        .beta = op->has_residual,
        .epilogue = (op->has_bias ? LT_EPILOGUE_BIAS : 0) | activations[op->matmul.activation],
        .workspace_mib = op->matmul.workspace_mib,
        .any_reduction = !precision_is_half(result_type(op)), /* as frameworks allow; sums stay in fp32 */
    };

    return lt_describe(&replay->arena, &replay->call, &gemm);
}

static enum status run_matmul(const struct replay *replay)
{
    return lt_execute(&replay->call, &replay->device->stream, replay_pointer(replay, MATMUL_A),
                      replay_pointer(replay, MATMUL_B), replay_pointer(replay, MATMUL_C),
                      replay_pointer(replay, MATMUL_BIAS));
}

static struct reference_kernels matmul_reference(const struct op *op)
{
    (void)op;
    return (struct reference_kernels){.comparing = {"matmul"}};
}

const struct replay_kind replay_matmul = {&lt_api, add_matmul_tensors, describe_matmul, run_matmul, matmul_reference};
