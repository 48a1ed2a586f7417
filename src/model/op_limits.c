#include "model/op_limits.h"

#include <limits.h>

#include "base/status.h"

static const double MOST_VALUES = 0x1p40;

static enum status check_index(double count, const char *what)
{
    if (count > INT_MAX)
        return FAIL(STATUS_BAD_INPUT, "%s is over the limit of %d", what, INT_MAX);
    return STATUS_OK;
}

static enum status check_tensor(double values)
{
    return values > MOST_VALUES ? FAIL(STATUS_BAD_INPUT, "a tensor is over the limit of 2^40 values") : STATUS_OK;
}

static enum status check_input(const struct op *op)
{
    double positions = op->batch;

    for (int i = 0; i < op->rank; i++)
        positions *= op->axes[i].input;
    TRY(check_index(positions, "the batch times the input's sides"));
    return check_tensor(positions * op->channels);
}

static enum status check_conv(const struct op *op)
{
    double outputs = op->batch;
    double taps = 1;

    TRY(check_input(op));
    if (op->channels % op->groups || op->filters % op->groups)
        return FAIL(STATUS_BAD_INPUT, "groups must divide both the channels and the filters");
    if (op->direction != DIRECTION_FORWARD && (op->has_residual || op->has_bias || op->activation != ACTIVATION_NONE))
        return FAIL(STATUS_BAD_INPUT, "residual, bias and activation are only for direction=forward");

    for (const struct op_axis *axis = op->axes; axis < op->axes + op->rank; axis++) {
        double padded = axis->input + 2.0 * axis->pad;

        TRY(check_index(padded, "a side with its padding"));
        if (axis->dilation * (axis->size - 1.0) >= padded)
            return FAIL(STATUS_BAD_INPUT, "the filter is larger than the input with its padding");
        outputs *= op_axis_output(*axis);
        taps *= axis->size;
    }
    TRY(check_index(outputs, "the batch times the output's sides"));
    TRY(check_index(taps * op->channels, "the channels times a filter's sides"));
    TRY(check_index(taps * op->filters, "the filters times a filter's sides"));
    TRY(check_tensor(taps * op->channels / op->groups * op->filters));
    return check_tensor(outputs * op->filters);
}

/* Products may lie one after the other, or interleaved, as the heads of attention do. */
static bool outputs_overlap(const struct op *op)
{
    const struct op_matmul *matmul = &op->matmul;
    double stride = matmul->batch_stride[MATRIX_C];
    double ld = matmul->ld[MATRIX_C];
    bool in_sequence = stride >= ld * (matmul->n - 1) + matmul->m;
    bool interleaved = stride >= matmul->m && ld >= stride * (op->batch - 1) + matmul->m;

    return op->batch > 1 && !in_sequence && !interleaved;
}

static enum status check_matmul(const struct op *op)
{
    const struct op_matmul *matmul = &op->matmul;

    for (enum matrix matrix = MATRIX_A; matrix < MATRIX_COUNT; matrix++) {
        if (matmul->ld[matrix] < op_matrix_rows(matmul, matrix))
            return FAIL(STATUS_BAD_INPUT, "ld%c is less than the rows of its matrix", 'a' + matrix);
        TRY(check_tensor((double)matmul->ld[matrix] * op_matrix_columns(matmul, matrix) +
                         (double)matmul->batch_stride[matrix] * op->batch));
    }
    if (outputs_overlap(op))
        return FAIL(STATUS_BAD_INPUT, "stride-c makes the outputs overlap");
    return STATUS_OK;
}

static enum status check_attention(const struct op *op)
{
    const struct op_attention *attention = &op->attention;
    const int scores[ATTENTION_RANK] = {op->batch, attention->heads, attention->queries, attention->keys};
    double heads = (double)op->batch * attention->heads;
    double mask_values = 1;

    if (op->type != PRECISION_BF16 && op->type != PRECISION_FP16)
        return FAIL(STATUS_BAD_INPUT, "attention needs type=bf16 or type=fp16");
    if (attention->heads % attention->kv_heads)
        return FAIL(STATUS_BAD_INPUT, "kv-heads must divide heads");
    for (int i = 0; i < ATTENTION_RANK; i++) {
        if (attention->mask[i] > 1 && attention->mask[i] != scores[i])
            return FAIL(STATUS_BAD_INPUT, "each size of the mask must be 1, or that of batch, heads, queries and keys");
        mask_values *= attention->mask[i];
    }

    double positions = (double)attention->queries + attention->keys;
    TRY(check_index(heads * positions, "batch times heads times queries and keys"));
    TRY(check_tensor(mask_values));
    return check_tensor(heads * positions * ((double)attention->head_size + attention->value_size));
}

enum status op_check_limits(const struct op *op)
{
    if (op->is_inference && op->direction != DIRECTION_FORWARD)
        return FAIL(STATUS_BAD_INPUT, "inference is only for direction=forward");

    switch (op->kind) {
    case OP_CONV:
        return check_conv(op);
    case OP_MATMUL:
        return check_matmul(op);
    case OP_BATCHNORM:
        return check_input(op);
    case OP_ATTENTION:
        return check_attention(op);
    case OP_MAXPOOL:
    case OP_AVGPOOL:
    case OP_DENSE:
        break; /* only nets have these, and net.h has their limits */
    }
    return STATUS_OK;
}
