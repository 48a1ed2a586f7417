/* Operations in fp32 and tf32, in two dimensions, through cuDNN's legacy API and cuBLAS's Sgemm. */
#include "engines/cudnn/call.h"

enum { MAX_RANKED = 16, FMA_MATH_SINCE_MAJOR = 8 };

static const float ONE = 1;
static const float ZERO = 0;

const char *const *const legacy_algorithm_names[DIRECTION_COUNT] = {
    [DIRECTION_FORWARD] = (const char *const[]){"implicit-gemm", "implicit-precomp-gemm", "gemm", "direct", "fft",
                                                "fft-tiling", "winograd", "winograd-nonfused", NULL},
    [DIRECTION_DATA_GRADIENT] =
        (const char *const[]){"algo0", "algo1", "fft", "fft-tiling", "winograd", "winograd-nonfused", NULL},
    [DIRECTION_WEIGHT_GRADIENT] =
        (const char *const[]){"algo0", "algo1", "fft", "algo3", "winograd", "winograd-nonfused", "fft-tiling", NULL},
};

struct descriptors {
    dnn_tensor x, y;
    dnn_filter w;
    dnn_convolution conv;
    dnn_pooling pool;
};

static enum status describe(struct arena *arena, struct call *call)
{
    struct descriptors *d = call->descriptors = ARENA_NEW(arena, struct descriptors, 1);
    const struct op *op = &call->op;
    struct op_axis h = op->axes[0];
    struct op_axis w = op->axes[1];
    unsigned layout = op->layout == LAYOUT_NHWC ? DNN_NHWC : DNN_NCHW;

    if (op->kind == OP_DENSE)
        return STATUS_OK;
    TRY(CUDNN(cudnnCreateTensorDescriptor, &d->x));
    TRY(CUDNN(cudnnSetTensor4dDescriptor, d->x, layout, DNN_FLOAT, op->batch, op->channels, h.input, w.input));
    TRY(CUDNN(cudnnCreateTensorDescriptor, &d->y));
    TRY(CUDNN(cudnnSetTensor4dDescriptor, d->y, layout, DNN_FLOAT, op->batch, op->filters, op_axis_output(h),
              op_axis_output(w)));

    if (op->kind != OP_CONV) {
        TRY(CUDNN(cudnnCreatePoolingDescriptor, &d->pool));
        return CUDNN(cudnnSetPooling2dDescriptor, d->pool, op->kind == OP_MAXPOOL ? DNN_POOL_MAX : DNN_POOL_AVERAGE,
                     DNN_PROPAGATE_NAN, h.size, w.size, h.pad, w.pad, h.stride, w.stride);
    }

    TRY(CUDNN(cudnnCreateFilterDescriptor, &d->w));
    TRY(CUDNN(cudnnSetFilter4dDescriptor, d->w, DNN_FLOAT, layout, op->filters, op->channels, h.size, w.size));
    TRY(CUDNN(cudnnCreateConvolutionDescriptor, &d->conv));
    TRY(CUDNN(cudnnSetConvolution2dDescriptor, d->conv, h.pad, w.pad, h.stride, w.stride, h.dilation, w.dilation,
              DNN_CROSS_CORRELATION, DNN_FLOAT));

    /* From 8 on, the default allows TF32. Before, the default is strict and the other name unknown. */
    unsigned strict = cudnn.version.major >= FMA_MATH_SINCE_MAJOR ? DNN_MATH_FMA : DNN_MATH_DEFAULT;
    return CUDNN(cudnnSetConvolutionMathType, d->conv, op->type == PRECISION_TF32 ? DNN_MATH_TENSOR_CORES : strict);
}

/* Fails if cuDNN does not have the algorithm for this shape. */
static unsigned ask_workspace(const struct call *call, dnn_handle dnn, unsigned algorithm, size_t *bytes)
{
    const struct descriptors *d = call->descriptors;

    if (call->op.direction == DIRECTION_FORWARD)
        return cudnn.cudnnGetConvolutionForwardWorkspaceSize(dnn, d->x, d->w, d->conv, d->y, algorithm, bytes);
    if (call->op.direction == DIRECTION_DATA_GRADIENT)
        return cudnn.cudnnGetConvolutionBackwardDataWorkspaceSize(dnn, d->w, d->y, d->conv, d->x, algorithm, bytes);
    return cudnn.cudnnGetConvolutionBackwardFilterWorkspaceSize(dnn, d->x, d->y, d->conv, d->w, algorithm, bytes);
}

static enum status ask_heuristic(const struct call *call, dnn_handle dnn, struct dnn_ranked *ranked, int *count)
{
    const struct descriptors *d = call->descriptors;

    if (call->op.direction == DIRECTION_FORWARD)
        return CUDNN(cudnnGetConvolutionForwardAlgorithm_v7, dnn, d->x, d->w, d->conv, d->y, MAX_RANKED, count, ranked);
    if (call->op.direction == DIRECTION_DATA_GRADIENT)
        return CUDNN(cudnnGetConvolutionBackwardDataAlgorithm_v7, dnn, d->w, d->y, d->conv, d->x, MAX_RANKED, count,
                     ranked);
    return CUDNN(cudnnGetConvolutionBackwardFilterAlgorithm_v7, dnn, d->x, d->y, d->conv, d->w, MAX_RANKED, count,
                 ranked);
}

static enum status list(struct arena *arena, struct call *call, const struct stream *stream)
{
    const char *const *names = legacy_algorithm_names[call->op.direction];
    struct dnn_ranked ranked[MAX_RANKED];
    int count;

    TRY(ask_heuristic(call, stream->dnn, ranked, &count));
    for (unsigned id = 0; names[id]; id++) {
        struct candidate candidate = {.name = names[id], .id = id};

        /* The unfused Winograd transform loses a digit or more, and three beyond 3 x 3. TF32 loses one anyway. */
        candidate.is_coarse = text_equal(names[id], "winograd-nonfused") &&
                              (call->op.type == PRECISION_FP32 || call->op.axes[0].size > 3);
        for (int i = 0; i < count && !candidate.preference; i++)
            candidate.preference = ranked[i].algorithm == id && !ranked[i].status ? count - i : 0;
        if (ask_workspace(call, stream->dnn, id, &candidate.workspace_bytes) == 0)
            *ARENA_PUSH(arena, call->candidates, call->candidate_count) = candidate;
    }
    return STATUS_OK;
}

static enum status run_conv(const struct call *call, const struct stream *stream, struct op_buffers t)
{
    const struct descriptors *d = call->descriptors;
    void *workspace = gpu_pointer(stream->workspace);
    size_t bytes = call->chosen->workspace_bytes;

    if (call->op.direction == DIRECTION_FORWARD)
        return CUDNN(cudnnConvolutionForward, stream->dnn, &ONE, d->x, t.x, d->w, t.w, d->conv, call->chosen->id,
                     workspace, bytes, &ZERO, d->y, t.y);
    if (call->op.direction == DIRECTION_DATA_GRADIENT)
        return CUDNN(cudnnConvolutionBackwardData, stream->dnn, &ONE, d->w, t.w, d->y, t.dy, d->conv, call->chosen->id,
                     workspace, bytes, &ZERO, d->x, t.dx);
    return CUDNN(cudnnConvolutionBackwardFilter, stream->dnn, &ONE, d->x, t.x, d->y, t.dy, d->conv, call->chosen->id,
                 workspace, bytes, &ZERO, d->w, t.dw);
}

static enum status run_pool(const struct call *call, const struct stream *stream, struct op_buffers t)
{
    const struct descriptors *d = call->descriptors;

    if (call->op.direction == DIRECTION_FORWARD)
        return CUDNN(cudnnPoolingForward, stream->dnn, d->pool, &ONE, d->x, t.x, &ZERO, d->y, t.y);
    return CUDNN(cudnnPoolingBackward, stream->dnn, d->pool, &ONE, d->y, t.y, d->y, t.dy, d->x, t.x, &ZERO, d->x, t.dx);
}

/* C, of m x n, is A times B, in cuBLAS's column-major terms. */
static enum status gemm(const struct stream *stream, unsigned a_form, unsigned b_form, int m, int n, int k, int split_k,
                        const float *a, const float *b, float *c)
{
    int lda = a_form == BLAS_PLAIN ? m : k;
    int ldb = b_form == BLAS_PLAIN ? k : n;
    long long share = k / split_k;

    if (split_k == 1)
        return CUBLAS(cublasSgemm_v2, stream->blas, a_form, b_form, m, n, k, &ONE, a, lda, b, ldb, &ZERO, c, m);
    return CUBLAS(cublasSgemmStridedBatched, stream->blas, a_form, b_form, m, n, (int)share, &ONE, a, lda,
                  a_form == BLAS_PLAIN ? share * lda : share, b, ldb, b_form == BLAS_PLAIN ? share : share * ldb, &ZERO,
                  c, m, (long long)m * n, split_k);
}

/* To cuBLAS, x is channels x batch, w is channels x filters, and y is filters x batch. */
static enum status run_dense(const struct op *op, const struct stream *stream, struct op_buffers t)
{
    if (op->direction == DIRECTION_FORWARD)
        return gemm(stream, BLAS_TRANSPOSED, BLAS_PLAIN, op->filters, op->batch, op->channels, op->split_k, t.w, t.x,
                    t.y);
    if (op->direction == DIRECTION_DATA_GRADIENT)
        return gemm(stream, BLAS_PLAIN, BLAS_PLAIN, op->channels, op->batch, op->filters, op->split_k, t.w, t.dy, t.dx);
    return gemm(stream, BLAS_PLAIN, BLAS_TRANSPOSED, op->channels, op->filters, op->batch, op->split_k, t.x, t.dy,
                t.dw);
}

static enum status run(const struct call *call, const struct stream *stream, struct op_buffers buffers)
{
    if (call->op.kind == OP_DENSE)
        return run_dense(&call->op, stream, buffers);
    return call->op.kind == OP_CONV ? run_conv(call, stream, buffers) : run_pool(call, stream, buffers);
}

static void destroy(struct call *call)
{
    const struct descriptors *d = call->descriptors;

    if (d->x)
        (void)cudnn.cudnnDestroyTensorDescriptor(d->x);
    if (d->y)
        (void)cudnn.cudnnDestroyTensorDescriptor(d->y);
    if (d->w)
        (void)cudnn.cudnnDestroyFilterDescriptor(d->w);
    if (d->conv)
        (void)cudnn.cudnnDestroyConvolutionDescriptor(d->conv);
    if (d->pool)
        (void)cudnn.cudnnDestroyPoolingDescriptor(d->pool);
}

const struct call_api legacy_api = {describe, list, NULL, run, destroy};

/* The graph API has no numerical note on its Winograd weight gradient. The size of its workspace gives it away. */
void legacy_mark_coarse(struct arena *arena, struct call *call, const struct stream *stream)
{
    struct call twin = {&legacy_api, .op = call->op};

    if (precision_is_half(call->op.type) || cudnn_require_legacy_api() != STATUS_OK)
        return;
    if (describe(arena, &twin) == STATUS_OK)
        (void)list(arena, &twin, stream);
    FOR_EACH_OF (algorithm, twin.candidates, twin.candidate_count) {
        FOR_EACH_OF (candidate, call->candidates, call->candidate_count)
            candidate->is_coarse |= algorithm->is_coarse && algorithm->workspace_bytes &&
                                    candidate->workspace_bytes == algorithm->workspace_bytes;
    }
    destroy(&twin);
}
