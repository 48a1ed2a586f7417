#include "engines/ops/graph_builder.h"

#include "engines/ops/kind.h"

enum { RANK = 4, ROWS = 2, COLUMNS = 3 };

struct graph_builder *graph_builder_new(struct replay *replay)
{
    replay->graph = ARENA_NEW(&replay->arena, struct graph_builder, 1);
    *replay->graph = (struct graph_builder){replay, .backend = backend_new(&replay->arena, &replay->call)};
    return replay->graph;
}

enum status graph_execute(struct graph_builder *graph)
{
    const struct replay *replay = graph->replay;
    int64_t uids[GRAPH_MOST_ARGUMENTS];
    void *pointers[GRAPH_MOST_ARGUMENTS];

    for (int i = 0; i < graph->argument_count; i++) {
        struct graph_argument *argument = &graph->arguments[i];

        uids[i] = argument->uid;
        pointers[i] = argument->slot < 0 ? &argument->value : replay_pointer(replay, argument->slot);
    }
    return backend_execute(&replay->call, &replay->device->stream, uids, pointers, graph->argument_count);
}

static dnn_descriptor create(struct graph_builder *graph, unsigned kind, const struct attribute *attributes)
{
    dnn_descriptor descriptor = NULL;

    if (graph->status == STATUS_OK)
        graph->status = backend_create(graph->backend, kind, attributes, &descriptor);
    return descriptor;
}

void graph_add(struct graph_builder *graph, unsigned kind, const struct attribute *attributes)
{
    if (graph->status == STATUS_OK)
        graph->status = backend_add_operation(graph->backend, kind, attributes);
}

struct attribute node_if_any(unsigned name, const struct node *node)
{
    return (struct attribute){name, DNN_TYPE_BACKEND_DESCRIPTOR, 1, node->descriptor ? &node->descriptor : NULL};
}

static struct node add_tensor(struct graph_builder *graph, struct backend_tensor tensor, int slot, float value)
{
    struct node node = {.tensor = tensor};

    node.tensor.rank = RANK;
    node.tensor.uid = ++graph->tensor_count;
    if (!tensor.is_virtual)
        graph->arguments[graph->argument_count++] = (struct graph_argument){node.tensor.uid, slot, value};
    if (graph->status == STATUS_OK)
        graph->status = backend_create_tensor(graph->backend, &node.tensor, &node.descriptor);
    return node;
}

static struct backend_tensor tensor_of_slot(const struct graph_builder *graph, int slot)
{
    static const unsigned types[] = {
        [VIEW_FP32] = DNN_DATA_FLOAT, [VIEW_BF16] = DNN_DATA_BFLOAT16, [VIEW_FP16] = DNN_DATA_HALF};
    const struct view *view = &graph->replay->problem.views[slot];
    struct backend_tensor tensor = {.type = types[view->type]};

    for (int i = 0; i < RANK; i++) {
        tensor.dimensions[i] = view->dims[i];
        tensor.strides[i] = view->strides[i];
    }
    return tensor;
}

static struct backend_tensor transposed(struct backend_tensor tensor)
{
    struct backend_tensor result = tensor;

    result.dimensions[ROWS] = tensor.dimensions[COLUMNS];
    result.dimensions[COLUMNS] = tensor.dimensions[ROWS];
    result.strides[ROWS] = tensor.strides[COLUMNS];
    result.strides[COLUMNS] = tensor.strides[ROWS];
    return result;
}

static struct backend_tensor single_value(unsigned type, bool is_by_value)
{
    return (struct backend_tensor){
        .type = type, .dimensions = {1, 1, 1, 1}, .strides = {1, 1, 1, 1}, .is_by_value = is_by_value};
}

struct node graph_slot(struct graph_builder *graph, int slot)
{
    return add_tensor(graph, tensor_of_slot(graph, slot), slot, 0);
}

struct node graph_slot_transposed(struct graph_builder *graph, int slot)
{
    return add_tensor(graph, transposed(tensor_of_slot(graph, slot)), slot, 0);
}

struct node graph_scalar(struct graph_builder *graph, float value)
{
    return add_tensor(graph, single_value(DNN_DATA_FLOAT, true), -1, value);
}

struct node graph_virtual(struct graph_builder *graph, struct node like, unsigned type)
{
    struct backend_tensor tensor = {.type = type, .is_virtual = true, .strides[COLUMNS] = 1};

    memcpy(tensor.dimensions, like.tensor.dimensions, sizeof tensor.dimensions);
    for (int i = COLUMNS; i > 0; i--)
        tensor.strides[i - 1] = tensor.strides[i] * tensor.dimensions[i];
    return add_tensor(graph, tensor, -1, 0);
}

struct node node_with_columns(struct node like, int64_t columns)
{
    like.tensor.dimensions[COLUMNS] = columns;
    return like;
}

/* The operands end at the first that is NO_NODE. */
static struct node add_pointwise(struct graph_builder *graph, unsigned mode, struct attribute setting,
                                 const struct node operands[3], struct node result)
{
    unsigned precision = mode == DNN_POINTWISE_CMP_GE ? DNN_DATA_BOOLEAN : DNN_DATA_FLOAT;
    dnn_descriptor function =
        create(graph, DNN_BACKEND_POINTWISE_DESCRIPTOR,
               ATTRIBUTES(ENUMERATOR(DNN_ATTR_POINTWISE_MODE, DNN_TYPE_POINTWISE_MODE, mode),
                          ENUMERATOR(DNN_ATTR_POINTWISE_MATH_PREC, DNN_TYPE_DATA_TYPE, precision), setting));

    graph_add(graph, DNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR,
              ATTRIBUTES(DESCRIPTOR(DNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function),
                         DESCRIPTOR(DNN_ATTR_OPERATION_POINTWISE_YDESC, result.descriptor),
                         node_if_any(DNN_ATTR_OPERATION_POINTWISE_XDESC, &operands[0]),
                         node_if_any(DNN_ATTR_OPERATION_POINTWISE_BDESC, &operands[1]),
                         node_if_any(DNN_ATTR_OPERATION_POINTWISE_TDESC, &operands[2])));
    return result;
}

struct node graph_pointwise(struct graph_builder *graph, unsigned mode, struct node x, struct node other,
                            struct node result)
{
    return add_pointwise(graph, mode, (struct attribute){0}, (struct node[3]){x, other}, result);
}

struct node graph_index(struct graph_builder *graph, struct node like, int axis)
{
    return add_pointwise(graph, DNN_POINTWISE_GEN_INDEX, (struct attribute)INTEGER(DNN_ATTR_POINTWISE_AXIS, axis),
                         (struct node[3]){like}, graph_virtual(graph, like, DNN_DATA_INT32));
}

struct node graph_select(struct graph_builder *graph, struct node condition, struct node if_true, struct node if_false)
{
    return add_pointwise(graph, DNN_POINTWISE_BINARY_SELECT, (struct attribute){0},
                         (struct node[3]){if_true, if_false, condition}, graph_virtual(graph, if_true, DNN_DATA_FLOAT));
}

struct node graph_matmul(struct graph_builder *graph, struct node a, struct node b, struct node result)
{
    dnn_descriptor matmul =
        create(graph, DNN_BACKEND_MATMUL_DESCRIPTOR,
               ATTRIBUTES(ENUMERATOR(DNN_ATTR_MATMUL_COMP_TYPE, DNN_TYPE_DATA_TYPE, DNN_DATA_FLOAT)));

    graph_add(graph, DNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR,
              ATTRIBUTES(DESCRIPTOR(DNN_ATTR_OPERATION_MATMUL_DESC, matmul),
                         DESCRIPTOR(DNN_ATTR_OPERATION_MATMUL_ADESC, a.descriptor),
                         DESCRIPTOR(DNN_ATTR_OPERATION_MATMUL_BDESC, b.descriptor),
                         DESCRIPTOR(DNN_ATTR_OPERATION_MATMUL_CDESC, result.descriptor)));
    return result;
}

struct node graph_reduce(struct graph_builder *graph, unsigned operation, struct node x, struct node result)
{
    dnn_descriptor reduction =
        create(graph, DNN_BACKEND_REDUCTION_DESCRIPTOR,
               ATTRIBUTES(ENUMERATOR(DNN_ATTR_REDUCTION_OPERATOR, DNN_TYPE_REDUCTION_OPERATOR_TYPE, operation),
                          ENUMERATOR(DNN_ATTR_REDUCTION_COMP_TYPE, DNN_TYPE_DATA_TYPE, DNN_DATA_FLOAT)));

    graph_add(graph, DNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR,
              ATTRIBUTES(DESCRIPTOR(DNN_ATTR_OPERATION_REDUCTION_DESC, reduction),
                         DESCRIPTOR(DNN_ATTR_OPERATION_REDUCTION_XDESC, x.descriptor),
                         DESCRIPTOR(DNN_ATTR_OPERATION_REDUCTION_YDESC, result.descriptor)));
    return result;
}

struct node graph_transpose(struct graph_builder *graph, struct node x, unsigned type)
{
    struct backend_tensor tensor = transposed(x.tensor);

    tensor.type = type;
    tensor.is_virtual = true;
    struct node result = add_tensor(graph, tensor, -1, 0);
    graph_add(graph, DNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR,
              ATTRIBUTES(DESCRIPTOR(DNN_ATTR_OPERATION_RESHAPE_XDESC, x.descriptor),
                         DESCRIPTOR(DNN_ATTR_OPERATION_RESHAPE_YDESC, result.descriptor)));
    return result;
}

/* One word of memory serves as both the seed and the offset. */
struct node graph_bernoulli(struct graph_builder *graph, struct node like, double probability, int seed_slot)
{
    struct node seed = add_tensor(graph, single_value(DNN_DATA_INT64, false), seed_slot, 0);
    struct node offset = add_tensor(graph, single_value(DNN_DATA_INT64, false), seed_slot, 0);
    struct node result = graph_virtual(graph, like, DNN_DATA_FLOAT);
    dnn_descriptor generator = create(
        graph, DNN_BACKEND_RNG_DESCRIPTOR,
        ATTRIBUTES(ENUMERATOR(DNN_ATTR_RNG_DISTRIBUTION, DNN_TYPE_RNG_DISTRIBUTION, DNN_RNG_DISTRIBUTION_BERNOULLI),
                   {DNN_ATTR_RNG_BERNOULLI_DIST_PROBABILITY, DNN_TYPE_DOUBLE, 1, &probability}));

    graph_add(graph, DNN_BACKEND_OPERATION_RNG_DESCRIPTOR,
              ATTRIBUTES(DESCRIPTOR(DNN_ATTR_OPERATION_RNG_DESC, generator),
                         DESCRIPTOR(DNN_ATTR_OPERATION_RNG_SEED, seed.descriptor),
                         DESCRIPTOR(DNN_ATTR_OPERATION_RNG_OFFSET_DESC, offset.descriptor),
                         DESCRIPTOR(DNN_ATTR_OPERATION_RNG_YDESC, result.descriptor)));
    return result;
}
