/*
 * The dense layers and the loss, in OpenBLAS.
 *
 * Wide layers have many weights for their arithmetic, so they are model parallel: each thread owns a tile of the
 * weights, with their moments, which never leave its cache. Only activations travel, and fewest if tiles are square.
 * The GEMM is split-K: a tile gives partial sums for all images, and each thread then reduces those of its own images.
 *
 * The last layers are often so narrow that their weights travel more cheaply, so they are data parallel: each thread
 * takes its own images through them, to the loss and back, with no barrier.
 */
#pragma once

#include "engines/cpu/blas.h"
#include "engines/cpu/team.h"

/* A band of a layer's inputs, by a panel of its units. */
struct tile {
    struct range inputs;
    struct range units;
    size_t at; /* where its weights lie, as [inputs][units] */
};

struct dense_layer {
    const struct layer *layer;
    int units;
    int bands;
    int panels;
    int block_inputs;   /* so many inputs' weights are updated at once */
    struct tile *tiles; /* by thread: [panels][bands], and then empty ones */
    size_t weight_floats;
    float *weights;  /* tile by tile, then the moments */
    float *gradient; /* the same, if a batch takes several chunks. Otherwise NULL */
    float *biases;   /* [units], then the moments */
    float *bias_gradient;
};

struct dense {
    struct dense_layer layers[NET_MAX_LAYERS];
    int count;
    int first_narrow; /* narrow layers have one panel */
    struct blas_plan blas;
    float *scratch; /* [threads][scratch_floats] */
    size_t scratch_floats;
    float *partial_sums; /* [threads][partial_floats]: [images][a tile's units], or backward its inputs */
    size_t partial_floats;
    float *zeros; /* for the inputs of any tile */

    /* [chunk][width]: each layer's input, and last the logits. The first is the conv stack's, channels last. */
    float *values[NET_MAX_LAYERS + 1];
    float *deltas[NET_MAX_LAYERS + 1];
    float *losses; /* [chunk] */
};

void dense_build(struct arena *arena, const struct team *team, int batch, struct dense *dense);
void dense_copy_parameters(struct dense *dense, const struct team *team, const struct parameter_copy *copy);

/* Every thread calls these. Each gets the logits, and gives the loss, of its own share of the images. */
void dense_forward(const struct dense *dense, struct thread *thread);
void dense_loss(const struct dense *dense, const struct thread *thread, const uint8_t *labels, const uint32_t *order,
                int batch);

/* A barrier must separate these two. Then each thread has the features' gradient for its own images. */
void dense_backward(const struct dense *dense, struct thread *thread);
void dense_backward_epilogue(const struct dense *dense, const struct thread *thread);

/*
 * The weights' gradients, and after a batch's last chunk their update. Nobody needs those before the next chunk, so
 * this can fill a wait at any time after dense_backward().
 */
void dense_update(const struct dense *dense, const struct thread *thread);
