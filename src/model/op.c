#include "model/op.h"

const char *const direction_names[] = {"forward", "data-gradient", "weight-gradient", NULL};
const char *const precision_names[] = {"fp32", "tf32", "bf16", "fp16", NULL};

struct op op_from_layer(const struct layer *layer, enum direction direction, int batch)
{
    struct op op = {
        .direction = direction,
        .batch = batch,
        .channels = layer->in.channels,
        .filters = layer->out.channels,
        .groups = 1,
        .rank = 2,
        .axes = {{layer->in.height, layer->size, layer->stride, layer->pad, .dilation = 1},
                 {layer->in.width, layer->size, layer->stride, layer->pad, .dilation = 1}},
        .split_k = 1,
    };

    switch (layer->kind) {
    case LAYER_CONV:
        op.kind = OP_CONV;
        break;
    case LAYER_MAXPOOL:
    case LAYER_AVGPOOL:
        op.kind = layer->kind == LAYER_MAXPOOL ? OP_MAXPOOL : OP_AVGPOOL;
        break;
    case LAYER_DENSE:
        op.kind = OP_DENSE;
        op.channels = layer->fan_in;
        op.rank = 0;
        break;
    }
    return op;
}

int op_matrix_rows(const struct op_matmul *matmul, enum matrix matrix)
{
    if (matrix == MATRIX_A)
        return matmul->transposed[MATRIX_A] ? matmul->k : matmul->m;
    if (matrix == MATRIX_B)
        return matmul->transposed[MATRIX_B] ? matmul->n : matmul->k;
    return matmul->m;
}

int op_matrix_columns(const struct op_matmul *matmul, enum matrix matrix)
{
    if (matrix == MATRIX_A)
        return matmul->transposed[MATRIX_A] ? matmul->m : matmul->k;
    if (matrix == MATRIX_B)
        return matmul->transposed[MATRIX_B] ? matmul->k : matmul->n;
    return matmul->n;
}
