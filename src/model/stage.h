/* A net regrouped for engines that fuse: a stage is a layer with weights, a pooling layer, or the two together. */
#pragma once

#include "model/net.h"

struct stage {
    const struct layer *layer; /* the convolution or dense layer, or NULL */
    const struct layer *pool;  /* or NULL */
    struct shape in;
    struct shape out;
    int window; /* the side of a pooling window; 1 with no pooling */
};

/* Pooling joins the convolution before it if its window is at most `largest_window`. Returns the number of stages. */
int stage_group(const struct net *net, int largest_window, struct stage stages[NET_MAX_LAYERS]);

static inline bool stage_has_max_pool(const struct stage *stage)
{
    return stage->pool && stage->pool->kind == LAYER_MAXPOOL;
}

static inline enum activation stage_activation(const struct stage *stage)
{
    return stage->layer ? stage->layer->activation : ACTIVATION_NONE;
}
