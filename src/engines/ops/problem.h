/* An operation and its tensors, as the kernels of reference.cu take them. Both C and CUDA read this file. */
#pragma once

enum { VIEW_RANK = 5, VIEW_AXES = VIEW_RANK - 2 };

enum view_type { VIEW_FP32, VIEW_BF16, VIEW_FP16 };

/* Slots of a problem's tensors, for each kind. A gradient has the slot of what it is the gradient of. */
enum { CONV_X, CONV_W, CONV_Y, CONV_BIAS, CONV_RESIDUAL };
enum { MATMUL_A, MATMUL_B, MATMUL_C, MATMUL_BIAS, MATMUL_OLD_C };
enum {
    NORM_X,
    NORM_Y, /* or its gradient */
    NORM_DX,
    NORM_SCALE,
    NORM_BIAS,
    NORM_DSCALE,
    NORM_DBIAS,
    NORM_MEAN,
    NORM_INVERSE_DEVIATION,
    NORM_RUNNING_MEAN,
    NORM_RUNNING_VARIANCE,
};
enum {
    HEAD_Q,
    HEAD_K,
    HEAD_V,
    HEAD_O,
    HEAD_STATS, /* the logarithm of each row's sum of exponentials */
    HEAD_MASK,
    HEAD_DO,
    HEAD_DQ,
    HEAD_DK,
    HEAD_DV,
    HEAD_OWN_ROWS, /* the reference's own: a row's statistic, and the sum of its dO times O */
    HEAD_ROW_SUMS, /* cuDNN's own, as are the next two */
    HEAD_DQ_SUMS,
    HEAD_SEED,
    PROBLEM_SLOTS,
};

/* Unused dimensions are 1, and come last. */
struct view {
    unsigned long long address; /* 0 if the problem has no such tensor */
    long long strides[VIEW_RANK];
    int dims[VIEW_RANK];
    int type;
    int is_output; /* the library's, which the reference compares; any other tensor that it computes, it writes */
};

/*
 * The worst element so far, in one word that atomicMax can keep: the leading bits of its error as a float, its slot,
 * and its offset in the tensor.
 */
enum { WORST_OFFSET_BITS = 40, WORST_SLOT_BITS = 4, WORST_DROPPED_ERROR_BITS = 11 };

struct problem {
    struct view views[PROBLEM_SLOTS];
    unsigned long long worst_address;
    int stride[VIEW_AXES];
    int pad[VIEW_AXES];
    int dilation[VIEW_AXES];
    int has_relu;
    int has_gelu;
    int is_causal;
    int has_dropout; /* whose pattern is cuDNN's secret, so what depends on it can only be required to be finite */
    double epsilon;
};
