/* Attention, as the graphs that cudnn-frontend builds for PyTorch and JAX. cuDNN's engines match them node for node. */
#include "engines/ops/kind.h"

#include "engines/ops/graph_builder.h"

/* From these on, plain attention goes forward as a single node, and cuDNN zeroes the sums for dQ by itself. */
static const struct api_version SINGLE_NODE = {9, 14, 0};
static const struct api_version ZEROES_SUMS = {9, 6, 0};

static struct view heads_view(const struct op *op, int heads, int positions, int size)
{
    static const char *const orders[] = {
        [ATTENTION_BHSD] = "01234", [ATTENTION_BSHD] = "02134", [ATTENTION_SBHD] = "20134"};

    return view_packed(op->type, (int[VIEW_RANK]){op->batch, heads, positions, size}, orders[op->attention.layout]);
}

static struct view rows_view(const struct op *op, int size)
{
    return view_packed(PRECISION_FP32, (int[VIEW_RANK]){op->batch, op->attention.heads, op->attention.queries, size},
                       "01234");
}

static void add_tensors(struct replay *replay, const struct op *op)
{
    const struct op_attention *a = &op->attention;
    bool backward = op->direction != DIRECTION_FORWARD;
    enum tensor_role passed_on = backward ? TENSOR_DERIVED : TENSOR_OUTPUT;
    struct view q = heads_view(op, a->heads, a->queries, a->head_size);
    struct view k = heads_view(op, a->kv_heads, a->keys, a->head_size);
    struct view v = heads_view(op, a->kv_heads, a->keys, a->value_size);
    struct view o = heads_view(op, a->heads, a->queries, a->value_size);
    struct view mask = view_packed(op->type, (int[VIEW_RANK]){a->mask[0], a->mask[1], a->mask[2], a->mask[3]}, "01234");
    const struct {
        bool is_used;
        int slot;
        struct view view;
        struct replay_tensor tensor;
    } rows[] = {
        {true, HEAD_Q, q, {"Q", .deviation = 1}},
        {true, HEAD_K, k, {"K", .deviation = 1}},
        {true, HEAD_V, v, {"V", .deviation = 1}},
        {true, HEAD_O, o, {"O", .role = passed_on}},
        {true, HEAD_OWN_ROWS, rows_view(op, 2), {"the reference's rows", .role = TENSOR_DERIVED}},
        {!op->is_inference, HEAD_STATS, rows_view(op, 1), {"the statistics", .role = passed_on}},
        {a->mask[0] != 0, HEAD_MASK, mask, {"the mask", .deviation = 1}},
        {a->dropout > 0, HEAD_SEED, view_packed(PRECISION_FP32, (int[VIEW_RANK]){2}, "01234"), {.name = "the seed"}},
        {backward, HEAD_DO, o, {"dO", .deviation = 1}},
        {backward, HEAD_DQ, q, {"dQ", .role = TENSOR_OUTPUT}},
        {backward, HEAD_DK, k, {"dK", .role = TENSOR_OUTPUT}},
        {backward, HEAD_DV, v, {"dV", .role = TENSOR_OUTPUT}},
        {backward, HEAD_ROW_SUMS, rows_view(op, 1), {"the rows' sums", .role = TENSOR_DERIVED}},
        {backward, HEAD_DQ_SUMS, rows_view(op, a->head_size), {"the sums for dQ", .role = TENSOR_DERIVED}},
    };

    replay->problem.is_causal = a->causal;
    replay->problem.has_dropout = a->dropout > 0;
    for (int i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].is_used)
            replay_add_tensor(replay, rows[i].slot, rows[i].view, rows[i].tensor);
    }
}

static struct node scale_of(struct graph_builder *graph, const struct op *op)
{
    return graph_scalar(graph, 1 / sqrtf((float)op->attention.head_size));
}

/* A step that stays on the chip, with the shape of `x`. */
static struct node step(struct graph_builder *graph, unsigned mode, struct node x, struct node other)
{
    return graph_pointwise(graph, mode, x, other, graph_virtual(graph, x, DNN_DATA_FLOAT));
}

static struct node product(struct graph_builder *graph, struct node a, struct node b, unsigned type)
{
    return graph_matmul(graph, a, b, graph_virtual(graph, node_with_columns(a, b.tensor.dimensions[3]), type));
}

static struct node reduce_rows(struct graph_builder *graph, unsigned operation, struct node x)
{
    return graph_reduce(graph, operation, x, graph_virtual(graph, node_with_columns(x, 1), DNN_DATA_FLOAT));
}

static struct node scaled_scores(struct graph_builder *graph, const struct op *op, struct node q, struct node k,
                                 struct node scale)
{
    struct node scores = step(graph, DNN_POINTWISE_MUL, product(graph, q, k, DNN_DATA_FLOAT), scale);

    return op->attention.mask[0] ? step(graph, DNN_POINTWISE_ADD, scores, graph_slot(graph, HEAD_MASK)) : scores;
}

static struct node mask_future(struct graph_builder *graph, const struct op *op, struct node scores)
{
    if (!op->attention.causal)
        return scores;

    struct node rows = graph_index(graph, scores, 2);
    struct node columns = graph_index(graph, scores, 3);
    struct node is_seen =
        graph_pointwise(graph, DNN_POINTWISE_CMP_GE, rows, columns, graph_virtual(graph, scores, DNN_DATA_BOOLEAN));
    return graph_select(graph, is_seen, scores, graph_scalar(graph, -INFINITY));
}

static void add_forward_node(struct graph_builder *graph, const struct op *op)
{
    struct node statistics = op->is_inference ? NO_NODE : graph_slot(graph, HEAD_STATS);

    graph_add(graph, DNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR,
              ATTRIBUTES(DESCRIPTOR(DNN_ATTR_OPERATION_SDPA_FWD_QDESC, graph_slot(graph, HEAD_Q).descriptor),
                         DESCRIPTOR(DNN_ATTR_OPERATION_SDPA_FWD_KDESC, graph_slot(graph, HEAD_K).descriptor),
                         DESCRIPTOR(DNN_ATTR_OPERATION_SDPA_FWD_VDESC, graph_slot(graph, HEAD_V).descriptor),
                         DESCRIPTOR(DNN_ATTR_OPERATION_SDPA_FWD_ODESC, graph_slot(graph, HEAD_O).descriptor),
                         DESCRIPTOR(DNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC, scale_of(graph, op).descriptor),
                         node_if_any(DNN_ATTR_OPERATION_SDPA_FWD_STATSDESC, &statistics)));
}

static void add_forward(struct graph_builder *graph, const struct op *op)
{
    unsigned type = backend_data_type(op->type);
    float kept = 1 - (float)op->attention.dropout;
    struct node q = graph_slot(graph, HEAD_Q);
    struct node k = graph_slot_transposed(graph, HEAD_K);
    struct node scores = mask_future(graph, op, scaled_scores(graph, op, q, k, scale_of(graph, op)));
    struct node largest = reduce_rows(graph, DNN_REDUCE_TENSOR_MAX, scores);
    struct node powers = step(graph, DNN_POINTWISE_EXP, step(graph, DNN_POINTWISE_SUB, scores, largest), NO_NODE);
    struct node sums = reduce_rows(graph, DNN_REDUCE_TENSOR_ADD, powers);

    if (!op->is_inference) {
        struct node logarithms = step(graph, DNN_POINTWISE_LOG, sums, NO_NODE);

        graph_pointwise(graph, DNN_POINTWISE_ADD, largest, logarithms, graph_slot(graph, HEAD_STATS));
    }

    bool drops = op->attention.dropout > 0;
    struct node p = graph_pointwise(graph, DNN_POINTWISE_DIV, powers, sums,
                                    graph_virtual(graph, powers, drops ? DNN_DATA_FLOAT : type));
    if (drops) {
        p = step(graph, DNN_POINTWISE_MUL, p, graph_bernoulli(graph, p, kept, HEAD_SEED));
        struct node gain = graph_scalar(graph, 1 / kept);
        p = graph_pointwise(graph, DNN_POINTWISE_MUL, p, gain, graph_virtual(graph, p, type));
    }
    struct node v = graph_slot(graph, HEAD_V);
    graph_matmul(graph, p, v, graph_slot(graph, HEAD_O));
}

/* dK or dV is a' b, summed over the heads of a group. */
static void add_key_gradient(struct graph_builder *graph, const struct op *op, struct node a, struct node b, int slot)
{
    unsigned type = backend_data_type(op->type);
    struct node transposed = graph_transpose(graph, a, type);
    struct node result = graph_slot(graph, slot);

    if (op->attention.kv_heads == op->attention.heads)
        graph_matmul(graph, transposed, b, result);
    else
        graph_reduce(graph, DNN_REDUCE_TENSOR_ADD, product(graph, transposed, b, type), result);
}

static void add_backward(struct graph_builder *graph, const struct op *op)
{
    bool drops = op->attention.dropout > 0;
    float kept = 1 - (float)op->attention.dropout;
    struct node q = graph_slot(graph, HEAD_Q);
    struct node k = graph_slot_transposed(graph, HEAD_K);
    struct node d_o = graph_slot(graph, HEAD_DO);
    struct node scale = scale_of(graph, op);

    struct node sums =
        reduce_rows(graph, DNN_REDUCE_TENSOR_ADD, step(graph, DNN_POINTWISE_MUL, d_o, graph_slot(graph, HEAD_O)));
    struct node share = graph_scalar(graph, kept);
    sums = graph_pointwise(graph, DNN_POINTWISE_MUL, sums, share, graph_slot(graph, HEAD_ROW_SUMS));

    struct node scores = scaled_scores(graph, op, q, k, scale);
    scores = step(graph, DNN_POINTWISE_SUB, scores, graph_slot(graph, HEAD_STATS));
    struct node p = step(graph, DNN_POINTWISE_EXP, mask_future(graph, op, scores), NO_NODE);
    struct node d_p = product(graph, d_o, graph_slot_transposed(graph, HEAD_V), DNN_DATA_FLOAT);
    struct node gain = drops ? graph_scalar(graph, 1 / kept) : NO_NODE;
    struct node dropped = p;

    if (drops) {
        struct node pattern = graph_bernoulli(graph, p, kept, HEAD_SEED);

        dropped = step(graph, DNN_POINTWISE_MUL, step(graph, DNN_POINTWISE_MUL, p, pattern), gain);
        d_p = step(graph, DNN_POINTWISE_MUL, d_p, pattern);
    }
    add_key_gradient(graph, op, dropped, d_o, HEAD_DV);

    struct node d_s = step(graph, DNN_POINTWISE_MUL, step(graph, DNN_POINTWISE_SUB, d_p, sums), p);
    d_s = step(graph, DNN_POINTWISE_MUL, drops ? step(graph, DNN_POINTWISE_MUL, d_s, gain) : d_s, scale);
    add_key_gradient(graph, op, d_s, q, HEAD_DK);

    struct node keys = graph_transpose(graph, k, DNN_DATA_FLOAT);
    struct node d_q = graph_matmul(graph, d_s, keys, graph_slot(graph, HEAD_DQ_SUMS));
    graph_pointwise(graph, DNN_POINTWISE_IDENTITY, d_q, NO_NODE, graph_slot(graph, HEAD_DQ));
}

static enum status describe(struct replay *replay)
{
    const struct op *op = &replay->call.op;
    struct graph_builder *graph = graph_builder_new(replay);
    bool is_plain = !op->attention.causal && !op->attention.mask[0] && op->attention.dropout == 0;

    if (op->direction != DIRECTION_FORWARD)
        add_backward(graph, op);
    else if (is_plain && !api_is_older(cudnn.version, SINGLE_NODE))
        add_forward_node(graph, op);
    else
        add_forward(graph, op);
    return graph->status;
}

static enum status run(const struct replay *replay)
{
    if (replay->tensors[HEAD_DQ_SUMS].name && api_is_older(cudnn.version, ZEROES_SUMS))
        TRY(DRIVER(cuMemsetD8Async, replay->problem.views[HEAD_DQ_SUMS].address, 0, replay->tensors[HEAD_DQ_SUMS].bytes,
                   replay->device->gpu.stream));
    return graph_execute(replay->graph);
}

static struct reference_kernels reference(const struct op *op)
{
    if (op->direction == DIRECTION_FORWARD)
        return (struct reference_kernels){.comparing = {"attention_statistics", "attention_output"}};
    return (struct reference_kernels){
        {"attention_statistics", "attention_output", "attention_row_sums"},
        {"attention_query_gradient", "attention_key_gradient", "attention_value_gradient"},
    };
}

const struct replay_kind replay_attention = {&graph_api, add_tensors, describe, run, reference};
