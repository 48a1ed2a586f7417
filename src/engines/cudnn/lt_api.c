#include "engines/cudnn/lt_api.h"

enum { MAX_RANKED = 8 };

struct descriptors {
    struct gemm gemm;
    lt_matmul matmul;
    lt_layout a, b, c;
    lt_preference preference;
};

static unsigned data_type(enum precision precision)
{
    return precision == PRECISION_BF16 ? LT_BFLOAT16 : precision == PRECISION_FP16 ? LT_HALF : LT_FLOAT;
}

static enum status set_matmul(lt_matmul matmul, unsigned name, uint32_t value)
{
    return CUBLAS_LT(cublasLtMatmulDescSetAttribute, matmul, name, &value, sizeof value);
}

static enum status create_layout(struct gemm_matrix matrix, enum precision type, int64_t rows, int64_t columns,
                                 int32_t batch, lt_layout *layout)
{
    TRY(CUBLAS_LT(cublasLtMatrixLayoutCreate, layout, data_type(type), matrix.is_transposed ? columns : rows,
                  matrix.is_transposed ? rows : columns, matrix.pitch));
    if (batch == 1)
        return STATUS_OK;
    TRY(CUBLAS_LT(cublasLtMatrixLayoutSetAttribute, *layout, LT_LAYOUT_BATCH_COUNT, &batch, sizeof batch));
    return CUBLAS_LT(cublasLtMatrixLayoutSetAttribute, *layout, LT_LAYOUT_BATCH_STRIDE, &matrix.batch_stride,
                     sizeof matrix.batch_stride);
}

enum status lt_describe(struct arena *arena, struct call *call, const struct gemm *gemm)
{
    struct descriptors *d = call->descriptors = ARENA_NEW(arena, struct descriptors, 1);

    d->gemm = *gemm;
    TRY(CUBLAS_LT(cublasLtMatmulDescCreate, &d->matmul,
                  gemm->type == PRECISION_TF32 ? LT_COMPUTE_TF32 : LT_COMPUTE_FLOAT, LT_FLOAT));
    TRY(set_matmul(d->matmul, LT_MATMUL_TRANSPOSE_A, gemm->a.is_transposed ? BLAS_TRANSPOSED : BLAS_PLAIN));
    TRY(set_matmul(d->matmul, LT_MATMUL_TRANSPOSE_B, gemm->b.is_transposed ? BLAS_TRANSPOSED : BLAS_PLAIN));
    if (gemm->epilogue)
        TRY(set_matmul(d->matmul, LT_MATMUL_EPILOGUE, gemm->epilogue));
    if (gemm->epilogue & LT_EPILOGUE_BIAS && data_type(gemm->bias_type) != data_type(gemm->c_type))
        TRY(set_matmul(d->matmul, LT_MATMUL_BIAS_TYPE, data_type(gemm->bias_type)));

    TRY(create_layout(gemm->a, gemm->type, gemm->m, gemm->k, gemm->batch, &d->a));
    TRY(create_layout(gemm->b, gemm->type, gemm->k, gemm->n, gemm->batch, &d->b));
    TRY(create_layout(gemm->c, gemm->c_type, gemm->m, gemm->n, gemm->batch, &d->c));

    TRY(CUBLAS_LT(cublasLtMatmulPreferenceCreate, &d->preference));
    TRY(CUBLAS_LT(cublasLtMatmulPreferenceSetAttribute, d->preference, LT_PREFERENCE_REDUCTIONS,
                  &(uint32_t){gemm->any_reduction ? LT_REDUCTION_ANY : LT_REDUCTION_IN_COMPUTE_TYPE},
                  sizeof(uint32_t)));
    return CUBLAS_LT(cublasLtMatmulPreferenceSetAttribute, d->preference, LT_PREFERENCE_WORKSPACE_BYTES,
                     &(uint64_t){(uint64_t)gemm->workspace_mib << 20}, sizeof(uint64_t));
}

/* As algo66_tile13_stages35_custom1_split1. */
static enum status read_name(const lt_algorithm *algorithm, struct text *name)
{
    static const struct {
        const char *word;
        unsigned attribute;
    } parts[] = {{"algo", LT_CONFIG_ID},
                 {"tile", LT_CONFIG_TILE},
                 {"stages", LT_CONFIG_STAGES},
                 {"custom", LT_CONFIG_CUSTOM},
                 {"split", LT_CONFIG_SPLIT_K}};

    for (int i = 0; i < COUNT_OF(parts); i++) {
        int32_t value;

        TRY(CUBLAS_LT(cublasLtMatmulAlgoConfigGetAttribute, algorithm, parts[i].attribute, &value, sizeof value,
                      &(size_t){0}));
        text_add_item(name, "_", "%s%d", parts[i].word, value);
    }
    return STATUS_OK;
}

enum status lt_list(struct arena *arena, struct call *call, const struct stream *stream)
{
    const struct descriptors *d = call->descriptors;
    lt_ranked *ranked = ARENA_NEW(arena, lt_ranked, MAX_RANKED);
    int count;

    TRY(CUBLAS_LT(cublasLtMatmulAlgoGetHeuristic, (struct cublasLtContext *)stream->blas, d->matmul, d->a, d->b, d->c,
                  d->c, d->preference, MAX_RANKED, ranked, &count));
    for (lt_ranked *next = ranked; next < ranked + count; next++) {
        struct text name = text_new(arena);

        TRY(read_name(&next->algorithm, &name));
        call_add_candidate(
            arena, call,
            (struct candidate){name.bytes, .plan = &next->algorithm, .workspace_bytes = next->workspace_bytes});
    }
    return STATUS_OK;
}

enum status lt_execute(const struct call *call, const struct stream *stream, const void *a, const void *b, void *c,
                       const void *bias)
{
    static const float one = 1;
    const struct descriptors *d = call->descriptors;

    if (d->gemm.epilogue & LT_EPILOGUE_BIAS)
        TRY(CUBLAS_LT(cublasLtMatmulDescSetAttribute, d->matmul, LT_MATMUL_BIAS_POINTER, &bias, sizeof bias));
    return CUBLAS_LT(cublasLtMatmul, (struct cublasLtContext *)stream->blas, d->matmul, &one, a, d->a, b, d->b,
                     &d->gemm.beta, c, d->c, c, d->c, call->chosen->plan, gpu_pointer(stream->workspace),
                     call->chosen->workspace_bytes, stream->handle);
}

void lt_destroy(struct call *call)
{
    const struct descriptors *d = call->descriptors;
    lt_layout layouts[] = {d->a, d->b, d->c};

    for (int i = 0; i < COUNT_OF(layouts) && layouts[i]; i++)
        (void)cublas_lt.cublasLtMatrixLayoutDestroy(layouts[i]);
    if (d->matmul)
        (void)cublas_lt.cublasLtMatmulDescDestroy(d->matmul);
    if (d->preference)
        (void)cublas_lt.cublasLtMatmulPreferenceDestroy(d->preference);
}

/* To cuBLASLt, x is channels x batch, w is channels x filters, and y is filters x batch. Split-K is a batch. */
static enum status describe_dense(struct arena *arena, struct call *call)
{
    const struct op *op = &call->op;
    bool forward = op->direction == DIRECTION_FORWARD;
    bool for_weights = op->direction == DIRECTION_WEIGHT_GRADIENT;
    struct gemm gemm = {
        .type = op->type,
        .c_type = op->writes_fp32 ? PRECISION_FP32 : op->type,
        .bias_type = op->type,
        .m = forward ? op->filters : op->channels,
        .n = for_weights ? op->filters : op->batch,
        .k = (forward       ? op->channels
              : for_weights ? op->batch
                            : op->filters) /
             op->split_k,
        .batch = op->split_k,
        .a = {.is_transposed = forward, .pitch = op->channels},
        .b = {.is_transposed = for_weights, .pitch = forward ? op->channels : op->filters},
        .epilogue = (op->has_bias ? LT_EPILOGUE_BIAS : 0) | (op->activation ? LT_EPILOGUE_RELU : 0),
        .workspace_mib = OP_USUAL_WORKSPACE_MIB,
    };

    gemm.a.batch_stride = gemm.k * (gemm.a.is_transposed ? 1 : gemm.a.pitch);
    gemm.b.batch_stride = gemm.k * (gemm.b.is_transposed ? gemm.b.pitch : 1);
    gemm.c = (struct gemm_matrix){.pitch = gemm.m, .batch_stride = gemm.m * gemm.n};
    TRY(lt_describe(arena, call, &gemm));
    return op->activation == ACTIVATION_TANH ? FAIL(STATUS_UNAVAILABLE, "cuBLASLt has no epilogue for tanh")
                                             : STATUS_OK;
}

static enum status run_dense(const struct call *call, const struct stream *stream, struct op_buffers t)
{
    if (call->op.direction == DIRECTION_FORWARD)
        return lt_execute(call, stream, t.w, t.x, t.y, t.bias);
    if (call->op.direction == DIRECTION_DATA_GRADIENT)
        return lt_execute(call, stream, t.w, t.dy, t.dx, NULL);
    return lt_execute(call, stream, t.x, t.dy, t.dw, NULL);
}

const struct call_api lt_api = {describe_dense, lt_list, NULL, run_dense, lt_destroy};
