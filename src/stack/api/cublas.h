/* cuBLAS, in the calls that mean the same from 9.2 to 13. */
#pragma once

#include "stack/api/driver.h"

struct cublasContext;

enum { BLAS_PLAIN = 0, BLAS_TRANSPOSED = 1, BLAS_MATH_DEFAULT = 0, BLAS_MATH_TF32 = 3 };

/* clang-format off */
#define CUBLAS_FUNCTIONS(X) \
    X(REQUIRED, unsigned, cublasGetProperty, unsigned, int *) \
    X(OPTIONAL, const char *, cublasGetStatusName, unsigned) \
    X(REQUIRED, unsigned, cublasCreate_v2, struct cublasContext **) \
    X(REQUIRED, unsigned, cublasDestroy_v2, struct cublasContext *) \
    X(REQUIRED, unsigned, cublasSetStream_v2, struct cublasContext *, struct CUstream_st *) \
    X(REQUIRED, unsigned, cublasSetMathMode, struct cublasContext *, unsigned) \
    X(OPTIONAL, unsigned, cublasSetWorkspace_v2, struct cublasContext *, void *, size_t) \
    X(REQUIRED, unsigned, cublasSgemm_v2, struct cublasContext *, unsigned, unsigned, int, int, int, const float *, \
      const float *, int, const float *, int, const float *, float *, int) \
    X(REQUIRED, unsigned, cublasSgemmStridedBatched, struct cublasContext *, unsigned, unsigned, int, int, int, \
      const float *, const float *, int, long long, const float *, int, long long, const float *, float *, int, \
      long long, int)
/* clang-format on */

struct cublas_api {
    CUBLAS_FUNCTIONS(API_POINTER)
    struct api_version version;
};

extern struct cublas_api cublas;

enum status cublas_load(void);
enum status cublas_check(unsigned result, const char *call);

#define CUBLAS(call, ...) cublas_check(cublas.call(__VA_ARGS__), #call)
