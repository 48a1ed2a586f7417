#include "engines/cudnn/backend.h"

enum { ALIGNMENT_BYTES = 16, MAX_NOTES = 32, MAX_KNOBS = 16, KNOB_TYPES = 128 };

/* What a candidate's `plan` points to. */
struct engine_plan {
    dnn_descriptor configuration;
    dnn_descriptor built;
};

unsigned backend_data_type(enum precision precision)
{
    return precision == PRECISION_BF16   ? DNN_DATA_BFLOAT16
           : precision == PRECISION_FP16 ? DNN_DATA_HALF
                                         : DNN_DATA_FLOAT;
}

struct backend *backend_new(struct arena *arena, struct call *call)
{
    struct backend *backend = call->descriptors = ARENA_NEW(arena, struct backend, 1);

    backend->arena = arena;
    return backend;
}

/* cuDNN gives descriptors back by filling in empty ones. */
static enum status create_empty(struct backend *backend, unsigned kind, int count, dnn_descriptor *descriptors)
{
    for (int i = 0; i < count; i++) {
        TRY(CUDNN(cudnnBackendCreateDescriptor, kind, &descriptors[i]));
        *ARENA_PUSH(backend->arena, backend->descriptors, backend->descriptor_count) = descriptors[i];
    }
    return STATUS_OK;
}

static enum status finalize(dnn_descriptor descriptor, const struct attribute *attributes)
{
    for (const struct attribute *next = attributes; next->values; next++)
        TRY(CUDNN(cudnnBackendSetAttribute, descriptor, next->name, next->type, next->count, next->values));
    return CUDNN(cudnnBackendFinalize, descriptor);
}

static enum status get_one(dnn_descriptor descriptor, unsigned name, unsigned type, void *value)
{
    return CUDNN(cudnnBackendGetAttribute, descriptor, name, type, 1, &(int64_t){0}, value);
}

enum status backend_create(struct backend *backend, unsigned kind, const struct attribute *attributes,
                           dnn_descriptor *descriptor)
{
    TRY(create_empty(backend, kind, 1, descriptor));
    return finalize(*descriptor, attributes);
}

enum status backend_create_tensor(struct backend *backend, const struct backend_tensor *tensor,
                                  dnn_descriptor *descriptor)
{
    return backend_create(backend, DNN_BACKEND_TENSOR_DESCRIPTOR,
                          ATTRIBUTES(INTEGER(DNN_ATTR_TENSOR_UNIQUE_ID, tensor->uid),
                                     ENUMERATOR(DNN_ATTR_TENSOR_DATA_TYPE, DNN_TYPE_DATA_TYPE, tensor->type),
                                     INTEGERS(DNN_ATTR_TENSOR_DIMENSIONS, tensor->dimensions, tensor->rank),
                                     INTEGERS(DNN_ATTR_TENSOR_STRIDES, tensor->strides, tensor->rank),
                                     INTEGER(DNN_ATTR_TENSOR_BYTE_ALIGNMENT, ALIGNMENT_BYTES),
                                     BOOLEAN(DNN_ATTR_TENSOR_IS_VIRTUAL, tensor->is_virtual),
                                     BOOLEAN(DNN_ATTR_TENSOR_IS_BY_VALUE, tensor->is_by_value)),
                          descriptor);
}

enum status backend_add_operation(struct backend *backend, unsigned kind, const struct attribute *attributes)
{
    return backend_create(backend, kind, attributes,
                          ARENA_PUSH(backend->arena, backend->operations, backend->operation_count));
}

/* As a set of bits. */
static enum status read_notes(dnn_descriptor engine, unsigned name, unsigned type, unsigned *set)
{
    unsigned notes[MAX_NOTES];
    int64_t count;

    TRY(CUDNN(cudnnBackendGetAttribute, engine, name, type, MAX_NOTES, &count, notes));
    *set = 0;
    for (int i = 0; i < count; i++)
        *set |= 1U << notes[i];
    return STATUS_OK;
}

/* The knobs go in the order of their numbers, since cuDNN keeps none. */
static enum status add_knobs(struct backend *scratch, dnn_descriptor configuration, struct text *name)
{
    dnn_descriptor knobs[MAX_KNOBS];
    const char *settings[KNOB_TYPES] = {0};
    int64_t count;

    TRY(create_empty(scratch, DNN_BACKEND_KNOB_CHOICE_DESCRIPTOR, MAX_KNOBS, knobs));
    TRY(CUDNN(cudnnBackendGetAttribute, configuration, DNN_ATTR_ENGINECFG_KNOB_CHOICES, DNN_TYPE_BACKEND_DESCRIPTOR,
              MAX_KNOBS, &count, knobs));
    for (int i = 0; i < MIN(count, MAX_KNOBS); i++) {
        unsigned type;
        int64_t value;

        TRY(get_one(knobs[i], DNN_ATTR_KNOB_CHOICE_KNOB_TYPE, DNN_TYPE_KNOB_TYPE, &type));
        TRY(get_one(knobs[i], DNN_ATTR_KNOB_CHOICE_KNOB_VALUE, DNN_TYPE_INT64, &value));
        settings[type % KNOB_TYPES] = text_format(scratch->arena, "_k%u=%lld", type, (long long)value);
    }
    for (int type = 0; type < KNOB_TYPES; type++)
        text_add(name, "%s", settings[type] ? settings[type] : "");
    return STATUS_OK;
}

static bool is_too_inexact(const struct op *op, unsigned notes)
{
    return notes & 1U << DNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           (op->type == PRECISION_FP32 && notes & 1U << DNN_NUMERICAL_NOTE_TENSOR_CORE);
}

/* The unfused Winograd transform loses a digit, and three beyond 3 x 3. */
static bool is_coarse(unsigned notes)
{
    bool is_unfused_winograd =
        notes & 1U << DNN_NUMERICAL_NOTE_WINOGRAD && !(notes & 1U << DNN_NUMERICAL_NOTE_WINOGRAD_TILE_4x4);

    return notes & 1U << DNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION || is_unfused_winograd;
}

static enum status add_candidate(struct arena *arena, struct backend *scratch, struct call *call,
                                 dnn_descriptor configuration)
{
    struct text name = text_new(arena);
    dnn_descriptor engine;
    int64_t number;
    unsigned numerics;
    unsigned behaviour;

    TRY(create_empty(scratch, DNN_BACKEND_ENGINE_DESCRIPTOR, 1, &engine));
    TRY(get_one(configuration, DNN_ATTR_ENGINECFG_ENGINE, DNN_TYPE_BACKEND_DESCRIPTOR, &engine));
    TRY(read_notes(engine, DNN_ATTR_ENGINE_NUMERICAL_NOTE, DNN_TYPE_NUMERICAL_NOTE, &numerics));
    TRY(read_notes(engine, DNN_ATTR_ENGINE_BEHAVIOR_NOTE, DNN_TYPE_BEHAVIOR_NOTE, &behaviour));
    if (is_too_inexact(&call->op, numerics))
        return STATUS_OK;

    struct engine_plan *plan = ARENA_NEW(arena, struct engine_plan, 1);
    plan->configuration = configuration;
    TRY(get_one(engine, DNN_ATTR_ENGINE_GLOBAL_INDEX, DNN_TYPE_INT64, &number));
    text_add(&name, "eng%d", (int)number);
    TRY(add_knobs(scratch, configuration, &name));
    call_add_candidate(arena, call,
                       (struct candidate){
                           .name = name.bytes,
                           .id = (unsigned)number,
                           .plan = plan,
                           .is_coarse = is_coarse(numerics),
                           .is_compiled = behaviour & 1U << DNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION,
                       });
    return STATUS_OK;
}

static void destroy_descriptors(struct backend *backend)
{
    while (backend->descriptor_count)
        (void)cudnn.cudnnBackendDestroyDescriptor(backend->descriptors[--backend->descriptor_count]);
}

static enum status ask_heuristic(struct arena *arena, struct call *call, const struct stream *stream,
                                 dnn_descriptor graph, unsigned mode)
{
    struct attribute device = {DNN_ATTR_ENGINEHEUR_DEVICEPROP, DNN_TYPE_BACKEND_DESCRIPTOR, 1,
                               stream->absent_device ? &stream->absent_device : NULL};
    dnn_descriptor heuristic;
    int64_t count;

    TRY(backend_create(call->descriptors, DNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
                       ATTRIBUTES(DESCRIPTOR(DNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph),
                                  ENUMERATOR(DNN_ATTR_ENGINEHEUR_MODE, DNN_TYPE_HEUR_MODE, mode), device),
                       &heuristic));
    TRY(CUDNN(cudnnBackendGetAttribute, heuristic, DNN_ATTR_ENGINEHEUR_RESULTS, DNN_TYPE_BACKEND_DESCRIPTOR, 0, &count,
              NULL));
    if (!count)
        return STATUS_OK;

    dnn_descriptor *configurations = ARENA_NEW(arena, dnn_descriptor, count);
    TRY(create_empty(call->descriptors, DNN_BACKEND_ENGINECFG_DESCRIPTOR, (int)count, configurations));
    TRY(CUDNN(cudnnBackendGetAttribute, heuristic, DNN_ATTR_ENGINEHEUR_RESULTS, DNN_TYPE_BACKEND_DESCRIPTOR, count,
              &count, configurations));

    struct backend scratch = {.arena = arena};
    enum status status = STATUS_OK;
    for (int i = 0; i < count && status == STATUS_OK; i++)
        status = add_candidate(arena, &scratch, call, configurations[i]);
    destroy_descriptors(&scratch);
    return status;
}

/* With its knobs at their defaults. */
static enum status add_engine(struct arena *arena, struct call *call, const struct stream *stream, dnn_descriptor graph,
                              int64_t number)
{
    struct attribute device = {DNN_ATTR_ENGINE_DEVICEPROP, DNN_TYPE_BACKEND_DESCRIPTOR, 1,
                               stream->absent_device ? &stream->absent_device : NULL};
    dnn_descriptor engine;
    dnn_descriptor configuration;

    TRY(backend_create(call->descriptors, DNN_BACKEND_ENGINE_DESCRIPTOR,
                       ATTRIBUTES(DESCRIPTOR(DNN_ATTR_ENGINE_OPERATION_GRAPH, graph),
                                  INTEGER(DNN_ATTR_ENGINE_GLOBAL_INDEX, number), device),
                       &engine));
    TRY(backend_create(call->descriptors, DNN_BACKEND_ENGINECFG_DESCRIPTOR,
                       ATTRIBUTES(DESCRIPTOR(DNN_ATTR_ENGINECFG_ENGINE, engine)), &configuration));
    return add_candidate(arena, call->descriptors, call, configuration);
}

static bool has_engine(const struct call *call, int64_t number)
{
    FOR_EACH_OF (candidate, call->candidates, call->candidate_count) {
        if (candidate->id == number)
            return true;
    }
    return false;
}

/* The heuristics leave out most FFT and Winograd engines, which are often the fastest without tensor cores. */
static enum status add_other_engines(struct arena *arena, struct call *call, const struct stream *stream,
                                     dnn_descriptor graph)
{
    int offered = call->candidate_count;
    int64_t engines;

    TRY(get_one(graph, DNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT, DNN_TYPE_INT64, &engines));
    for (int64_t number = 0; number < engines; number++) {
        if (!has_engine(call, number))
            (void)add_engine(arena, call, stream, graph, number); /* most do not take this graph */
    }
    for (int i = offered; i < call->candidate_count; i++)
        call->candidates[i].preference = 0;
    return STATUS_OK;
}

enum status backend_list(struct arena *arena, struct call *call, const struct stream *stream)
{
    struct backend *backend = call->descriptors;
    struct attribute operations = {DNN_ATTR_OPERATIONGRAPH_OPS, DNN_TYPE_BACKEND_DESCRIPTOR, backend->operation_count,
                                   backend->operations};
    struct attribute handle = {DNN_ATTR_OPERATIONGRAPH_HANDLE, DNN_TYPE_HANDLE, 1, stream->dnn ? &stream->dnn : NULL};
    dnn_descriptor graph;

    TRY(backend_create(backend, DNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, ATTRIBUTES(operations, handle), &graph));

    /* Either list may decline a graph that the other takes. */
    enum status status = ask_heuristic(arena, call, stream, graph, DNN_HEUR_MODE_INSTANT);
    status = status_worst(status, ask_heuristic(arena, call, stream, graph, DNN_HEUR_MODE_FALLBACK));
    if (!call->candidate_count)
        return status;
    return call->op.type == PRECISION_FP32 ? add_other_engines(arena, call, stream, graph) : STATUS_OK;
}

enum status backend_build(struct call *call, struct candidate *candidate, const struct stream *stream)
{
    struct engine_plan *plan = candidate->plan;
    struct attribute handle = {DNN_ATTR_EXECUTION_PLAN_HANDLE, DNN_TYPE_HANDLE, 1, &stream->dnn};
    struct attribute device = DESCRIPTOR(DNN_ATTR_EXECUTION_PLAN_DEVICEPROP, stream->absent_device);
    int64_t workspace_bytes;

    TRY(backend_create(call->descriptors, DNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
                       ATTRIBUTES(stream->dnn ? handle : device,
                                  DESCRIPTOR(DNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, plan->configuration)),
                       &plan->built));
    TRY(get_one(plan->built, DNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, DNN_TYPE_INT64, &workspace_bytes));
    candidate->workspace_bytes = (size_t)workspace_bytes;
    return STATUS_OK;
}

enum status backend_execute(const struct call *call, const struct stream *stream, const int64_t *uids,
                            void *const *pointers, int count)
{
    const struct engine_plan *plan = call->chosen->plan;
    void *workspace = gpu_pointer(stream->workspace);
    dnn_descriptor pack;

    TRY(CUDNN(cudnnBackendCreateDescriptor, DNN_BACKEND_VARIANT_PACK_DESCRIPTOR, &pack));
    enum status status =
        finalize(pack, ATTRIBUTES(INTEGERS(DNN_ATTR_VARIANT_PACK_UNIQUE_IDS, uids, count),
                                  {DNN_ATTR_VARIANT_PACK_DATA_POINTERS, DNN_TYPE_VOID_PTR, count, pointers},
                                  {DNN_ATTR_VARIANT_PACK_WORKSPACE, DNN_TYPE_VOID_PTR, 1, &workspace}));
    if (status == STATUS_OK)
        status = CUDNN(cudnnBackendExecute, stream->dnn, plan->built, pack);
    (void)cudnn.cudnnBackendDestroyDescriptor(pack);
    return status;
}

void backend_destroy(struct call *call)
{
    destroy_descriptors(call->descriptors);
}
