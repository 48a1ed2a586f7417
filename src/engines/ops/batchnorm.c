/* Batch norm, through the legacy calls that PyTorch still makes. They have no engines to choose from. */
#include "engines/ops/kind.h"

#include <limits.h>

#include "engines/cudnn/backend.h"

enum { RESERVE_ALIGNMENT_BYTES = 256 };

static const double EPSILON = 1e-5;
static const double MOMENTUM = 0.1;
static const float ONE = 1;
static const float ZERO = 0;

struct descriptors {
    dnn_tensor images;
    dnn_tensor parameters;
    unsigned mode;
    size_t work_bytes; /* the call's workspace has these, and then the reserve space */
    size_t reserve_bytes;
};

static void add_tensors(struct replay *replay, const struct op *op)
{
    int sides[OP_MAX_RANK] = {op->axes[0].input, op->axes[1].input, op->axes[2].input};
    struct view images = view_of_images(op, op->batch, op->channels, sides);
    struct view channels = view_packed(PRECISION_FP32, (int[VIEW_RANK]){1, op->channels}, "01234");
    bool forward = op->direction == DIRECTION_FORWARD;
    enum tensor_role saved = forward ? TENSOR_OUTPUT : TENSOR_DERIVED;
    const struct {
        bool is_used;
        int slot;
        struct replay_tensor tensor;
    } rows[] = {
        {true, NORM_X, {"x", .mean = 0.5F, .deviation = 1.5F}},
        {true, NORM_SCALE, {"the scale", .mean = 1, .deviation = 0.1F}},
        {!op->is_inference, NORM_MEAN, {"the mean", .role = saved}},
        {!op->is_inference, NORM_INVERSE_DEVIATION, {"the inverse deviation", .role = saved}},
        {forward, NORM_Y, {"y", .role = TENSOR_OUTPUT}},
        {forward, NORM_BIAS, {"the bias", .deviation = 1}},
        {forward, NORM_RUNNING_MEAN, {"the running mean", .deviation = 1}},
        {forward, NORM_RUNNING_VARIANCE, {"the running variance", .mean = 1, .deviation = 0.1F}},
        {!forward, NORM_Y, {"dy", .mean = 0.25F, .deviation = 1}},
        {!forward, NORM_DX, {"dx", .role = TENSOR_OUTPUT}},
        {!forward, NORM_DSCALE, {"the scale's gradient", .role = TENSOR_OUTPUT}},
        {!forward, NORM_DBIAS, {"the bias's gradient", .role = TENSOR_OUTPUT}},
    };

    replay->problem.epsilon = EPSILON;
    for (int i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].is_used)
            replay_add_tensor(replay, rows[i].slot, rows[i].slot <= NORM_DX ? images : channels, rows[i].tensor);
    }
}

static enum status create_tensor(const struct view *view, unsigned type, int rank, dnn_tensor *tensor)
{
    int strides[VIEW_RANK];

    for (int i = 0; i < rank; i++) {
        if (view->strides[i] > INT_MAX)
            return FAIL(STATUS_UNAVAILABLE, "cuDNN's batch norm takes no stride over %d", INT_MAX);
        strides[i] = (int)view->strides[i];
    }
    TRY(CUDNN(cudnnCreateTensorDescriptor, tensor));
    return CUDNN(cudnnSetTensorNdDescriptor, *tensor, type, rank, view->dims, strides);
}

static enum status describe(struct replay *replay)
{
    const struct op *op = &replay->call.op;
    const struct view *views = replay->problem.views;
    struct descriptors *d = replay->call.descriptors = ARENA_NEW(&replay->arena, struct descriptors, 1);
    int rank = 2 + MAX(op->rank, 2);

    TRY(cudnn_require_batchnorm());
    d->mode = op->is_persistent ? DNN_BATCHNORM_SPATIAL_PERSISTENT : DNN_BATCHNORM_SPATIAL;
    TRY(create_tensor(&views[NORM_X], backend_data_type(op->type), rank, &d->images));
    return create_tensor(&views[NORM_SCALE], DNN_DATA_FLOAT, rank, &d->parameters);
}

static enum status list(struct arena *arena, struct call *call, const struct stream *stream)
{
    (void)stream;
    call_add_candidate(arena, call, (struct candidate){.name = call->op.is_persistent ? "persistent" : "spatial"});
    return STATUS_OK;
}

static enum status build(struct call *call, struct candidate *candidate, const struct stream *stream)
{
    struct descriptors *d = call->descriptors;

    if (call->op.is_inference)
        return STATUS_OK;
    if (call->op.direction == DIRECTION_FORWARD)
        TRY(CUDNN(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize, stream->dnn, d->mode, DNN_BATCHNORM_OPS_BN,
                  d->images, d->images, d->images, d->parameters, NULL, &d->work_bytes));
    else
        TRY(CUDNN(cudnnGetBatchNormalizationBackwardExWorkspaceSize, stream->dnn, d->mode, DNN_BATCHNORM_OPS_BN,
                  d->images, d->images, d->images, NULL, d->images, d->parameters, NULL, &d->work_bytes));
    TRY(CUDNN(cudnnGetBatchNormalizationTrainingExReserveSpaceSize, stream->dnn, d->mode, DNN_BATCHNORM_OPS_BN, NULL,
              d->images, &d->reserve_bytes));

    d->work_bytes = ROUND_UP(d->work_bytes, RESERVE_ALIGNMENT_BYTES);
    candidate->workspace_bytes = d->work_bytes + d->reserve_bytes;
    return STATUS_OK;
}

static enum status run(const struct replay *replay)
{
    const struct descriptors *d = replay->call.descriptors;
    const struct stream *stream = &replay->device->stream;
    void *work = gpu_pointer(stream->workspace);
    void *reserve = gpu_pointer(stream->workspace + d->work_bytes);
    void *t[PROBLEM_SLOTS];

    for (int slot = 0; slot < PROBLEM_SLOTS; slot++)
        t[slot] = replay_pointer(replay, slot);

    if (replay->call.op.is_inference)
        return CUDNN(cudnnBatchNormalizationForwardInference, stream->dnn, d->mode, &ONE, &ZERO, d->images, t[NORM_X],
                     d->images, t[NORM_Y], d->parameters, t[NORM_SCALE], t[NORM_BIAS], t[NORM_RUNNING_MEAN],
                     t[NORM_RUNNING_VARIANCE], EPSILON);
    if (replay->call.op.direction == DIRECTION_FORWARD)
        return CUDNN(cudnnBatchNormalizationForwardTrainingEx, stream->dnn, d->mode, DNN_BATCHNORM_OPS_BN, &ONE, &ZERO,
                     d->images, t[NORM_X], NULL, NULL, d->images, t[NORM_Y], d->parameters, t[NORM_SCALE], t[NORM_BIAS],
                     MOMENTUM, t[NORM_RUNNING_MEAN], t[NORM_RUNNING_VARIANCE], EPSILON, t[NORM_MEAN],
                     t[NORM_INVERSE_DEVIATION], NULL, work, d->work_bytes, reserve, d->reserve_bytes);
    return CUDNN(cudnnBatchNormalizationBackwardEx, stream->dnn, d->mode, DNN_BATCHNORM_OPS_BN, &ONE, &ZERO, &ONE,
                 &ZERO, d->images, t[NORM_X], NULL, NULL, d->images, t[NORM_Y], NULL, NULL, d->images, t[NORM_DX],
                 d->parameters, t[NORM_SCALE], NULL, t[NORM_DSCALE], t[NORM_DBIAS], EPSILON, t[NORM_MEAN],
                 t[NORM_INVERSE_DEVIATION], NULL, work, d->work_bytes, reserve, d->reserve_bytes);
}

static void destroy(struct call *call)
{
    const struct descriptors *d = call->descriptors;

    if (d->images)
        (void)cudnn.cudnnDestroyTensorDescriptor(d->images);
    if (d->parameters)
        (void)cudnn.cudnnDestroyTensorDescriptor(d->parameters);
}

static struct reference_kernels reference(const struct op *op)
{
    if (op->direction == DIRECTION_FORWARD)
        return (struct reference_kernels){.comparing = {"batchnorm_forward"}};
    return (struct reference_kernels){{"batchnorm_statistics"}, {"batchnorm_backward"}};
}

static const struct call_api API = {.list = list, .build = build, .destroy = destroy};

const struct replay_kind replay_batchnorm = {&API, add_tensors, describe, run, reference};
