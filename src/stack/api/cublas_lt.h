/* cuBLASLt, as it has been since CUDA 11. A cuBLAS handle serves as one of its own. */
#pragma once

#include <stdint.h>

#include "stack/api/cublas.h"

struct cublasLtContext;

/* cuBLASLt has a type for each of these. */
typedef void *lt_matmul, *lt_layout, *lt_preference;

typedef struct {
    uint64_t data[8];
} lt_algorithm;

typedef struct {
    lt_algorithm algorithm;
    size_t workspace_bytes;
    unsigned status;
    float waves;
    int reserved[4];
} lt_ranked;

enum {
    LT_FLOAT = 0,
    LT_HALF = 2,
    LT_BFLOAT16 = 14,
    LT_COMPUTE_FLOAT = 68,
    LT_COMPUTE_TF32 = 77,

    LT_LAYOUT_BATCH_COUNT = 5,
    LT_LAYOUT_BATCH_STRIDE = 6,
    LT_MATMUL_TRANSPOSE_A = 3,
    LT_MATMUL_TRANSPOSE_B = 4,
    LT_MATMUL_EPILOGUE = 7,
    LT_MATMUL_BIAS_POINTER = 8,
    LT_MATMUL_BIAS_TYPE = 26,
    LT_PREFERENCE_WORKSPACE_BYTES = 1,
    LT_PREFERENCE_REDUCTIONS = 3,
    LT_REDUCTION_IN_COMPUTE_TYPE = 2,
    LT_REDUCTION_ANY = 7,

    LT_EPILOGUE_RELU = 2, /* these three are bits */
    LT_EPILOGUE_BIAS = 4,
    LT_EPILOGUE_GELU = 32,

    LT_CONFIG_ID = 0,
    LT_CONFIG_TILE = 1,
    LT_CONFIG_SPLIT_K = 2,
    LT_CONFIG_CUSTOM = 5,
    LT_CONFIG_STAGES = 6,
};

/* clang-format off */
#define CUBLAS_LT_FUNCTIONS(X) \
    X(REQUIRED, unsigned, cublasLtMatmulDescCreate, lt_matmul *, unsigned, unsigned) \
    X(REQUIRED, unsigned, cublasLtMatmulDescSetAttribute, lt_matmul, unsigned, const void *, size_t) \
    X(REQUIRED, unsigned, cublasLtMatmulDescDestroy, lt_matmul) \
    X(REQUIRED, unsigned, cublasLtMatrixLayoutCreate, lt_layout *, unsigned, uint64_t, uint64_t, int64_t) \
    X(REQUIRED, unsigned, cublasLtMatrixLayoutSetAttribute, lt_layout, unsigned, const void *, size_t) \
    X(REQUIRED, unsigned, cublasLtMatrixLayoutDestroy, lt_layout) \
    X(REQUIRED, unsigned, cublasLtMatmulPreferenceCreate, lt_preference *) \
    X(REQUIRED, unsigned, cublasLtMatmulPreferenceSetAttribute, lt_preference, unsigned, const void *, size_t) \
    X(REQUIRED, unsigned, cublasLtMatmulPreferenceDestroy, lt_preference) \
    X(REQUIRED, unsigned, cublasLtMatmulAlgoGetHeuristic, struct cublasLtContext *, lt_matmul, lt_layout, lt_layout, \
      lt_layout, lt_layout, lt_preference, int, lt_ranked *, int *) \
    X(REQUIRED, unsigned, cublasLtMatmulAlgoConfigGetAttribute, const lt_algorithm *, unsigned, void *, size_t, \
      size_t *) \
    X(REQUIRED, unsigned, cublasLtMatmul, struct cublasLtContext *, lt_matmul, const void *, const void *, lt_layout, \
      const void *, lt_layout, const void *, const void *, lt_layout, void *, lt_layout, const lt_algorithm *, \
      void *, size_t, struct CUstream_st *)
/* clang-format on */

struct cublas_lt_api {
    CUBLAS_LT_FUNCTIONS(API_POINTER)
};

extern struct cublas_lt_api cublas_lt;

/* After cublas_load(). */
enum status cublas_lt_load(void);

#define CUBLAS_LT(call, ...) cublas_check(cublas_lt.call(__VA_ARGS__), #call)
