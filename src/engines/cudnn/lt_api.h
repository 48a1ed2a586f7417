/* Any matrix product through cuBLASLt. `lt_api`, in call.h, is these functions for a dense layer's operations. */
#pragma once

#include "engines/cudnn/call.h"
#include "stack/api/cublas_lt.h"

/* Column-major, and aligned to 256 bytes. */
struct gemm_matrix {
    bool is_transposed;
    int64_t pitch;
    int64_t batch_stride;
};

/* C, of m x n, becomes epilogue(A B + beta C). The sums are fp32. */
struct gemm {
    enum precision type;
    enum precision c_type;
    enum precision bias_type;
    int64_t m, n, k;
    int batch;
    struct gemm_matrix a, b, c;
    float beta;
    unsigned epilogue; /* LT_EPILOGUE_ bits */
    int workspace_mib;
    bool any_reduction; /* of split-K, also one that adds in the order in which its blocks finish */
};

enum status lt_describe(struct arena *arena, struct call *call, const struct gemm *gemm);

/* The heuristic's best few, in its order. */
enum status lt_list(struct arena *arena, struct call *call, const struct stream *stream);
enum status lt_execute(const struct call *call, const struct stream *stream, const void *a, const void *b, void *c,
                       const void *bias);
void lt_destroy(struct call *call);
