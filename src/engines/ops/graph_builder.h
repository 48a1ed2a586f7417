/*
 * Builds a cuDNN graph of four-dimensional tensors from expressions. After a failure every function does nothing, so
 * `status` needs one look, at the end.
 */
#pragma once

#include "engines/cudnn/backend.h"
#include "engines/ops/replay.h"

enum { GRAPH_MOST_ARGUMENTS = 24 };

/* A tensor of the graph. */
struct node {
    struct backend_tensor tensor;
    dnn_descriptor descriptor;
};

#define NO_NODE ((struct node){0})

/* A tensor that is not virtual: one of the replay's, or a scalar. */
struct graph_argument {
    int64_t uid;
    int slot; /* -1 for a scalar */
    float value;
};

struct graph_builder {
    const struct replay *replay;
    struct backend *backend;
    enum status status;
    int64_t tensor_count;
    struct graph_argument arguments[GRAPH_MOST_ARGUMENTS];
    int argument_count;
};

/* Becomes the replay's `graph`, and its call's descriptors. */
struct graph_builder *graph_builder_new(struct replay *replay);
enum status graph_execute(struct graph_builder *graph);

/* Tensors. Transposing swaps the last two dimensions. */
struct node graph_slot(struct graph_builder *graph, int slot);
struct node graph_slot_transposed(struct graph_builder *graph, int slot);
struct node graph_scalar(struct graph_builder *graph, float value);
struct node graph_virtual(struct graph_builder *graph, struct node like, unsigned type);

/* Only good as a shape, for graph_virtual(). */
struct node node_with_columns(struct node like, int64_t columns);

/* Operations. Each gives its result. `other` may be NO_NODE. */
struct node graph_pointwise(struct graph_builder *graph, unsigned mode, struct node x, struct node other,
                            struct node result);
struct node graph_matmul(struct graph_builder *graph, struct node a, struct node b, struct node result);
struct node graph_reduce(struct graph_builder *graph, unsigned operation, struct node x, struct node result);
struct node graph_transpose(struct graph_builder *graph, struct node x, unsigned type);
struct node graph_index(struct graph_builder *graph, struct node like, int axis);
struct node graph_select(struct graph_builder *graph, struct node condition, struct node if_true, struct node if_false);
struct node graph_bernoulli(struct graph_builder *graph, struct node like, double probability, int seed_slot);

/* Any other. node_if_any() can only be the last of the attributes, since for NO_NODE it ends them. */
void graph_add(struct graph_builder *graph, unsigned kind, const struct attribute *attributes);
struct attribute node_if_any(unsigned name, const struct node *node);
