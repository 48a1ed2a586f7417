/* The legacy path's net: a library call for each layer, pooling too, and its device buffers. */
#pragma once

#include "engines/cudnn/engine.h"

struct layer_op {
    const struct layer *layer;
    bool input_requires_grad; /* an earlier layer has weights, and wants the data gradient */

    /*
     * The layer whose bias and activation follow this one's library call, or NULL. A convolution leaves its own to
     * the max pooling after it: they commute, and the pooled tensor is smaller.
     */
    const struct layer *epilogue;

    device_address raw;       /* what the library writes */
    device_address out;       /* after `epilogue`; the same buffer, unless pooling's backward pass needs `raw` */
    device_address gradient;  /* of `out`, and then in place of `raw` */
    device_address bias_sums; /* [bias_chunks][columns], on the way to the bias gradient */
    int bias_chunks;
    int raw_split_k; /* a dense product may come in parts, one after the other, which the epilogue adds up */
    int gradient_split_k;
    size_t weights; /* offsets among the parameters, in floats */
    size_t biases;  /* of `epilogue` */
    struct call calls[DIRECTION_COUNT];
};

enum pointwise_kernel {
    POINTWISE_EPILOGUE,
    POINTWISE_EPILOGUE_BACKWARD,
    POINTWISE_SUM_BIASES,
    POINTWISE_LOSS,
    POINTWISE_UPDATE_FIRST, /* the first layer's weights, whose gradient is the last to be ready */
    POINTWISE_UPDATE_REST,
    POINTWISE_COUNT,
};

struct network {
    struct cudnn_engine engine;
    struct CUfunc_st *pointwise[POINTWISE_COUNT];
    struct layer_op ops[NET_MAX_LAYERS];
    int op_count;
    int batch;
    bool channels_last;
    size_t weight_floats;       /* the weights come first among the parameters, then all the biases */
    size_t first_weight_floats; /* of the first layer that has any */
    device_address gradients;   /* laid out like the parameters */
};

enum status network_build(struct network *network);
void network_destroy(void *state);

/* The source of the pointwise kernels. */
char *network_write_source(struct arena *arena, enum optimizer_kind optimizer);

struct op_buffers network_buffers(const struct network *network, const struct layer_op *op, struct trainer_slot slot);

/* Where, and on what, a part of a step runs. */
struct site {
    struct network *network;
    const struct layer_op *op;
    const struct stream *stream;
    struct trainer_slot slot;
};

enum status pointwise_launch(const struct site *site, enum pointwise_kernel kernel);

/* A tensor is [rows][channels][inner] to the pointwise kernels, whichever way the libraries have it. */
int layer_op_inner(const struct network *network, const struct layer_op *op);

/* Chooses each convolution's algorithms. */
enum status network_autotune(struct network *network);

/* Whether a step computes this direction of the op at all. */
static inline bool layer_op_needs(const struct layer_op *op, enum direction direction)
{
    return direction == DIRECTION_FORWARD ||
           (direction == DIRECTION_DATA_GRADIENT ? op->input_requires_grad : !layer_is_pool(op->layer));
}
