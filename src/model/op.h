/* A free-standing operation: one direction of a net's layer, or one library call of any program. It knows no net. */
#pragma once

#include "model/net.h"

enum { OP_MAX_RANK = 3 };

enum direction { DIRECTION_FORWARD, DIRECTION_DATA_GRADIENT, DIRECTION_WEIGHT_GRADIENT, DIRECTION_COUNT };
enum precision { PRECISION_FP32, PRECISION_TF32, PRECISION_BF16, PRECISION_FP16 }; /* sums are always fp32 */
enum layout { LAYOUT_NCHW, LAYOUT_NHWC }; /* channels first or last, at any rank; of the weights too */
enum op_kind { OP_CONV, OP_MAXPOOL, OP_AVGPOOL, OP_DENSE, OP_MATMUL, OP_BATCHNORM, OP_ATTENTION };

extern const char *const direction_names[];
extern const char *const precision_names[];

/* One spatial dimension. */
struct op_axis {
    int input;
    int size; /* of the filter or the pooling window */
    int stride;
    int pad; /* on each side */
    int dilation;
};

enum matrix { MATRIX_A, MATRIX_B, MATRIX_C, MATRIX_COUNT };
enum epilogue { EPILOGUE_NONE, EPILOGUE_RELU, EPILOGUE_GELU };

/* What cuBLAS allows itself on Hopper. */
enum { OP_USUAL_WORKSPACE_MIB = 32 };

/* C = A B, as cuBLAS has it: column-major, with A m by k and B k by n after any transposing. */
struct op_matmul {
    int m, n, k;
    bool transposed[MATRIX_C];
    int ld[MATRIX_COUNT];           /* from one column to the next */
    int batch_stride[MATRIX_COUNT]; /* 0 where all products share the matrix */
    enum epilogue activation;
    int workspace_mib; /* the heuristic offers no algorithm that needs more */
};

/* The order in memory of batch, head and position in the sequence. A head's values lie together. */
enum attention_layout { ATTENTION_BHSD, ATTENTION_BSHD, ATTENTION_SBHD };

enum { ATTENTION_RANK = 4 };

/* softmax(Q K' / sqrt(head_size) + mask) V */
struct op_attention {
    int heads;
    int kv_heads; /* fewer than `heads` where queries are grouped */
    int queries;
    int keys;
    int head_size;
    int value_size;
    enum attention_layout layout;
    int mask[ATTENTION_RANK]; /* batch, heads, queries and keys, with 1 where it is shared; or all 0 */
    bool causal;
    double dropout;
};

/* x is [batch][channels][input...], w [filters][channels / groups][size...], and y [batch][filters][output...]. */
struct op {
    enum op_kind kind;
    enum direction direction;
    enum precision type;
    enum layout layout;
    int batch;
    int channels;
    int filters; /* or units; for pooling, the same as `channels` */
    int groups;
    int rank; /* how many axes; 0 for a dense product */
    struct op_axis axes[OP_MAX_RANK];
    int split_k; /* a dense product writes so many partial results, one after the other, for the caller to add up */
    bool writes_fp32; /* a dense product does, whatever its type */
    bool has_bias;    /* of the type, one for each filter. It and then the activation follow a forward pass. */
    enum activation activation;

    /* No net has the rest. The one backward pass of batch norm and attention counts as the data gradient. */
    bool has_residual;  /* a convolution adds a tensor of its output's shape, and a product adds to C */
    bool is_inference;  /* batch norm takes saved statistics, and attention saves none */
    bool is_persistent; /* cuDNN's faster mode of batch norm */
    bool is_autotuned;  /* the program times several engines of a convolution or a product, and runs the fastest */
    struct op_matmul matmul;
    struct op_attention attention;
};

/* In the memory of whatever runs the operation. A direction writes y, dx or dw, and ignores what it does not need. */
struct op_buffers {
    void *x, *w, *y;
    void *dx, *dw, *dy;
    void *bias, *residual;
};

/* In fp32, with the channels first. */
struct op op_from_layer(const struct layer *layer, enum direction direction, int batch);

static inline bool precision_is_half(enum precision precision)
{
    return precision == PRECISION_BF16 || precision == PRECISION_FP16;
}

/* Of a stored value. TF32 is stored as fp32. */
static inline int precision_bytes(enum precision precision)
{
    return precision_is_half(precision) ? 2 : 4;
}

static inline int op_axis_output(struct op_axis axis)
{
    return (axis.input + 2 * axis.pad - axis.dilation * (axis.size - 1) - 1) / axis.stride + 1;
}

/* The size of a matrix as it is stored, before any transposing. */
int op_matrix_rows(const struct op_matmul *matmul, enum matrix matrix);
int op_matrix_columns(const struct op_matmul *matmul, enum matrix matrix);
