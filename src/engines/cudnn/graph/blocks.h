/*
 * The graph path's plan of a net, which needs no GPU. A block is one library call, a convolution or a dense product,
 * and the epilogue after it: the bias, the activation and any pooling. Pooling may also be a block by itself.
 *
 *     input --call--> raw --epilogue--> out        raw_gradient <--epilogue, backward-- out_gradient
 *
 * For the tensor cores, channels come last and are padded with zeros to 16 bytes. Training leaves those zero.
 * An image has one channel, which would leave them mostly padding. So it is first unfolded into patches (im2col): the
 * pixels under a small first filter become channels, and that convolution becomes 1 x 1.
 */
#pragma once

#include <stdint.h>

#include "model/op.h"
#include "model/optimizer.h"
#include "model/stage.h"

/* How an epilogue's threads divide `out`. A tile is `columns` vectors of channels wide, and a block of threads. */
struct block_tiling {
    int vector;  /* channels for each thread */
    int columns; /* a power of two, up to a warp */
    int repeats; /* positions for each thread */
    int chunks;  /* tiles that the positions take; each leaves one row of sums for the bias gradient */
    int tiles;
};

struct block {
    struct stage stage;
    struct shape in; /* these three are padded */
    struct shape raw;
    struct shape out;
    bool is_dense;
    bool is_last;
    bool input_requires_grad;
    bool is_unfolded; /* a first convolution whose input has a channel for each tap of its filter */

    /* Dense products write fp32, in so many parts for the epilogue to add up. The logits are fp32 too. */
    int raw_split_k;
    int gradient_split_k;
    bool has_fp32_gradient;

    struct block_tiling tiling;
    size_t weights; /* offsets among the parameters */
    size_t biases;
};

struct blocks {
    struct block items[NET_MAX_LAYERS];
    int count;
    int batch;
    enum precision precision;
    enum layout layout;
    size_t parameter_count; /* with the padding */
};

void blocks_plan(struct blocks *blocks, const struct net *net, int batch, enum precision precision,
                 int multiprocessors);

/* For each of the net's parameters, its index among the padded ones. */
void blocks_place_parameters(const struct blocks *blocks, uint32_t *places);

/* Of a block that has a layer. If `fused`, the forward operation does the epilogue's work too. */
struct op blocks_op(const struct blocks *blocks, const struct block *block, enum direction direction, bool fused);

/* Has the kernels forward_N and backward_N for each block; loss, update and round_parameters; and perhaps unfold. */
char *blocks_write_source(struct arena *arena, const struct blocks *blocks, enum optimizer_kind optimizer);

/* Whether the first block takes patches, or the images as they are. */
static inline bool blocks_need_patches(const struct blocks *blocks)
{
    return blocks->layout == LAYOUT_NHWC;
}

/* The libraries offer no epilogue with pooling, and their tanh is an approximation. */
static inline bool block_can_fuse(const struct block *block)
{
    return !block->stage.pool && !block->is_last && stage_activation(&block->stage) != ACTIVATION_TANH;
}

/* Then the loss kernel does its epilogue, both ways. */
static inline bool block_is_classifier(const struct block *block)
{
    return block->is_last && block->is_dense;
}

/* Of the note of where in its window a maximum lay. */
static inline int block_tap_bytes(const struct block *block)
{
    return block->stage.window * block->stage.window <= UINT8_MAX + 1 ? 1 : 4;
}
