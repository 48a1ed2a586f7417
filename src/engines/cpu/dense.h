/*
 * The dense layers and the loss, in OpenBLAS.
 *
 * They have many weights for their arithmetic, so threads share out the weights and not the images: each owns a tile
 * of them, with their moments, and they never leave its cache. Only activations travel, and fewest if tiles are square.
 * A tile gives partial sums for all images, and each member then adds up those of its own images.
 *
 * The last layers are often so narrow that their weights travel more cheaply. Each thread takes its own images through
 * those, to the loss and back, and meets nobody on the way.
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
    int block_inputs;   /* so many inputs' weights are learnt at once */
    struct tile *tiles; /* by member: [panels][bands], and then empty ones */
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
    float *scratch; /* [members][scratch_floats] */
    size_t scratch_floats;
    float *partial_sums; /* [members][partial_floats]: [images][a tile's units], and on the way back its inputs */
    size_t partial_floats;
    float *zeros; /* for the inputs of any tile */

    /* [chunk][width]: each layer's input, and last the logits. The first are the trunk's features, channels last. */
    float *values[NET_MAX_LAYERS + 1];
    float *deltas[NET_MAX_LAYERS + 1];
    float *losses; /* [chunk] */
};

/* dense_build.c */
void dense_build(struct arena *arena, const struct team *team, int batch, struct dense *dense);
void dense_exchange(struct dense *dense, const struct team *team, const struct exchange *exchange);

/* dense.c. Every member calls these. Each gets the logits, and gives the loss, of its own share of the images. */
void dense_forward(const struct dense *dense, struct member *member);
void dense_loss(const struct dense *dense, const struct member *member, const uint8_t *labels, const uint32_t *order,
                int batch);

/* The members meet between these two. Then each has the features' gradient for its own images. */
void dense_backward(const struct dense *dense, struct member *member);
void dense_finish_backward(const struct dense *dense, const struct member *member);

/*
 * The weights' gradients, and after a batch's last chunk their update. Nobody needs those before the next chunk, so
 * this can fill a wait at any time after dense_backward().
 */
void dense_learn(const struct dense *dense, const struct member *member);
