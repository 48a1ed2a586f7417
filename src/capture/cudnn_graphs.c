/* Recognises the graphs that frameworks build: a convolution with what is fused to it, and attention. */
#include "capture/cudnn_ops.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

enum { MOST_NODES = 64, KIND_BYTES = 64, LISTING_BYTES = 160 };

struct graph {
    const struct log_field *nodes[MOST_NODES];
    char kinds[MOST_NODES][KIND_BYTES]; /* "MATMUL", or a pointwise node's mode, such as "EXP" */
    int count;
};

static const char *skip_prefix(const char *text, const char *prefix)
{
    return text_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

/* The nodes' field names differ between versions, and their types do not. */
static enum status list_nodes(const struct log_field *parent, struct graph *graph)
{
    graph->count = 0;
    for (const struct log_field *node = parent + 1; field_is_under(node, parent); node++) {
        const char *kind = skip_prefix(node->type, "CUDNN_BACKEND_OPERATION_");
        const char *mode = kind ? skip_prefix(field_find(node, "mode")->value, "CUDNN_POINTWISE_") : NULL;

        if (!kind)
            continue;
        if (graph->count == MOST_NODES)
            return FAIL(STATUS_BAD_INPUT, "graph of over %d nodes", MOST_NODES);

        int length = (int)(strlen(kind) - (text_ends_with(kind, "_DESCRIPTOR") ? strlen("_DESCRIPTOR") : 0));
        snprintf(graph->kinds[graph->count], KIND_BYTES, "%.*s", mode ? KIND_BYTES - 1 : length, mode ? mode : kind);
        graph->nodes[graph->count++] = node;
    }
    return graph->count ? STATUS_OK : FAIL(STATUS_BAD_INPUT, "graph that the log does not describe");
}

static int count_kind(const struct graph *graph, const char *kind)
{
    int count = 0;

    for (int i = 0; i < graph->count; i++)
        count += text_equal(graph->kinds[i], kind);
    return count;
}

static enum status refuse(const struct graph *graph)
{
    SCOPED_ARENA(arena);
    struct strings kinds = {0};

    for (int i = 0; i < graph->count; i++) {
        if (!strings_contain(kinds, graph->kinds[i]))
            strings_add(&arena, &kinds, graph->kinds[i]);
    }
    return FAIL(STATUS_BAD_INPUT, "graph of %.*s", LISTING_BYTES, strings_enumerate(&arena, kinds));
}

/* Whether a node's tensor is one of the caller's, and neither a scalar nor a result on the way. */
static bool is_in_memory(const struct log_field *node, const char *name)
{
    const struct log_field *tensor = field_child(node, name);
    return field_is(field_child(tensor, "isVirtual"), "false") && !field_is(field_child(tensor, "isByVal"), "true");
}

/* One node after a convolution. PyTorch always has the residual's, with a factor of 0 where there is none. */
static bool fuse(const struct log_field *node, const char *kind, struct op *op)
{
    struct logged_tensor added;

    if (op->activation != ACTIVATION_NONE)
        return false;
    if (text_equal(kind, "RELU_FWD")) {
        op->activation = ACTIVATION_RELU;
        return true;
    }
    if (!text_equal(kind, "ADD") || cudnn_read_tensor(field_child(node, "bDesc"), "", &added) != STATUS_OK)
        return false;

    bool is_bias = added.dims[0] == 1;
    for (int i = 2; i < added.rank; i++)
        is_bias &= added.dims[i] == 1;
    if (strtod(field_child(node, "alpha2")->value, NULL) != 0)
        *(is_bias ? &op->has_bias : &op->has_residual) = true;
    return true;
}

static enum status read_conv(const struct graph *graph, const struct log_field *plan, enum direction direction,
                             struct op *op)
{
    TRY(cudnn_read_conv(graph->nodes[0], direction, op));
    for (int i = 1; i < graph->count; i++) {
        if (direction != DIRECTION_FORWARD || !fuse(graph->nodes[i], graph->kinds[i], op))
            return refuse(graph);
    }
    if (op->type == PRECISION_FP32 && field_is(field_find(plan, "CUDNN_NUMERICAL_NOTE_TENSOR_CORE"), "true"))
        op->type = PRECISION_TF32;
    return STATUS_OK;
}

static enum status read_heads(const struct log_field *node, const char *name, struct logged_tensor *tensor)
{
    TRY(cudnn_read_tensor(field_child(node, name), "attention", tensor));
    return tensor->rank == ATTENTION_RANK ? STATUS_OK : FAIL(STATUS_BAD_INPUT, "attention without four dimensions");
}

static void set_queries(const struct logged_tensor *q, struct op *op)
{
    bool heads_are_inner = q->dims[1] > 1 && q->dims[2] > 1 && q->strides[1] < q->strides[2];
    bool batch_is_inner = q->dims[0] > 1 && q->dims[2] > 1 && q->strides[0] < q->strides[2];

    op->kind = OP_ATTENTION;
    op->type = q->type;
    op->batch = q->dims[0];
    op->attention.heads = q->dims[1];
    op->attention.queries = q->dims[2];
    op->attention.head_size = q->dims[3];
    op->attention.layout = batch_is_inner ? ATTENTION_SBHD : (heads_are_inner ? ATTENTION_BSHD : ATTENTION_BHSD);
}

static enum status read_attention_node(const struct log_field *node, struct op *op)
{
    static const char *const plain[] = {"qDesc", "kDesc", "vDesc", "oDesc", "statsDesc", "scaleDesc", NULL};
    struct logged_tensor q;
    struct logged_tensor v;

    for (const struct log_field *field = node + 1; field_is_under(field, node); field++) {
        if (field_number(field, "nbDims") > 0 && text_choice(field->name, plain) < 0)
            return FAIL(STATUS_BAD_INPUT, "attention with %s", field->name);
    }
    TRY(read_heads(node, "qDesc", &q));
    TRY(read_heads(node, "vDesc", &v));

    *op = (struct op){
        .is_inference = field_number(field_child(node, "statsDesc"), "nbDims") <= 0,
        .attention = {.kv_heads = v.dims[1], .keys = v.dims[2], .value_size = v.dims[3]},
    };
    set_queries(&q, op);
    return STATUS_OK;
}

/* Backward, dO and O are multiplied element by element. That tells the product dO V' from Q K'. */
static bool is_output_gradient(const struct graph *graph, const struct log_field *tensor)
{
    const char *uid = field_child(tensor, "uid")->value;

    for (int i = 0; i < graph->count; i++) {
        if (text_equal(graph->kinds[i], "MUL") &&
            (field_is(field_child(field_child(graph->nodes[i], "xDesc"), "uid"), uid) ||
             field_is(field_child(field_child(graph->nodes[i], "bDesc"), "uid"), uid)))
            return true;
    }
    return false;
}

static enum status read_attention_products(const struct graph *graph, struct op *op)
{
    struct logged_tensor a;
    struct logged_tensor b;

    for (int i = 0; i < graph->count; i++) {
        const struct log_field *node = graph->nodes[i];
        bool takes_input = is_in_memory(node, "aDesc");

        if (!text_equal(graph->kinds[i], "MATMUL") || (!takes_input && op->direction != DIRECTION_FORWARD))
            continue;
        TRY(read_heads(node, "bDesc", &b));
        if (!takes_input) {
            op->attention.value_size = b.dims[3];
        } else if (is_output_gradient(graph, field_child(node, "aDesc"))) {
            op->attention.value_size = b.dims[2];
        } else {
            TRY(read_heads(node, "aDesc", &a));
            set_queries(&a, op);
            op->attention.kv_heads = b.dims[1];
            op->attention.keys = b.dims[3];
        }
    }
    return op->kind == OP_ATTENTION ? STATUS_OK : refuse(graph);
}

static enum status read_attention_extra(const struct log_field *node, const char *kind, struct op *op)
{
    struct logged_tensor mask;

    if (text_equal(kind, "RNG")) {
        double kept = strtod(field_find(node, "bernoulliProbability")->value, NULL);

        op->attention.dropout = round((1 - kept) * 1e6) / 1e6;
    } else if (text_equal(kind, "ADD") && is_in_memory(node, "bDesc")) {
        TRY(read_heads(node, "bDesc", &mask));
        for (int i = 0; i < ATTENTION_RANK; i++)
            op->attention.mask[i] = mask.strides[i] ? mask.dims[i] : 1;
    }
    return STATUS_OK;
}

/* Holds the graph to the nodes that this much attention needs, so that no window, padding or bias goes unseen. */
static bool has_nothing_else(const struct graph *graph, const struct op *op)
{
    static const char *const free_kinds[] = {"MATMUL", "MUL", "DIV", "EXP", "LOG", "RESHAPE", "IDENTITY", "RNG", NULL};
    const struct op_attention *attention = &op->attention;
    bool forward = op->direction == DIRECTION_FORWARD;
    const struct {
        const char *kind;
        int count;
    } counted[] = {
        {"GEN_INDEX", 2 * attention->causal},
        {"CMP_GE", attention->causal},
        {"BINARY_SELECT", attention->causal},
        {"ADD", (forward && !op->is_inference) + (attention->mask[0] != 0)},
        {"SUB", forward ? 1 : 2},
        {"REDUCTION", forward ? 2 : 1 + 2 * (attention->kv_heads != attention->heads)},
    };
    int known = 0;

    for (int i = 0; i < graph->count; i++)
        known += text_choice(graph->kinds[i], free_kinds) >= 0;
    for (int i = 0; i < COUNT_OF(counted); i++) {
        if (count_kind(graph, counted[i].kind) != counted[i].count)
            return false;
        known += counted[i].count;
    }
    return known == graph->count;
}

static enum status read_attention_graph(const struct graph *graph, struct op *op)
{
    bool forward = count_kind(graph, "MATMUL") == 2;

    *op = (struct op){
        .direction = forward ? DIRECTION_FORWARD : DIRECTION_DATA_GRADIENT,
        .is_inference = forward && !count_kind(graph, "LOG"),
        .attention.causal = count_kind(graph, "GEN_INDEX") > 0,
    };
    TRY(read_attention_products(graph, op));
    for (int i = 0; i < graph->count; i++)
        TRY(read_attention_extra(graph->nodes[i], graph->kinds[i], op));
    if (!has_nothing_else(graph, op))
        return FAIL(STATUS_BAD_INPUT, "attention with more than a causal mask, an added mask and dropout");
    return STATUS_OK;
}

enum status cudnn_read_graph(const struct log_field *plan, struct op *op)
{
    static const char *const convs[] = {"CONVOLUTION_FORWARD", "CONVOLUTION_BACKWARD_DATA",
                                        "CONVOLUTION_BACKWARD_FILTER", NULL};
    struct graph graph;

    TRY(list_nodes(field_find(plan, "opGraph"), &graph));
    int direction = text_choice(graph.kinds[0], convs);
    int products = count_kind(&graph, "MATMUL");

    if (direction >= 0)
        return read_conv(&graph, plan, direction, op);
    if (graph.count == 1 && count_kind(&graph, "SDPA_FWD"))
        return read_attention_node(graph.nodes[0], op);
    if (count_kind(&graph, "EXP") == 1 && (products == 2 || products == 5))
        return read_attention_graph(&graph, op);
    return refuse(&graph);
}
