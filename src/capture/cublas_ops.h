/* The matrix product that cuBLASLt or cuBLAS has logged. A failure's message names what was not understood. */
#pragma once

#include <stdint.h>

#include "base/status.h"
#include "capture/record.h"
#include "model/op.h"

struct traced_product {
    struct op op;
    uint32_t algorithm; /* a hash */
    uint64_t operands[MATRIX_COUNT];
};

/* Of a line of cuBLASLt's: "...[Trace][cublasLtMatmul] A=0X7F46A28 Adesc=[type=R_16F rows=32 ...] B=..." */
enum status cublas_read_trace(const char *line, struct traced_product *product);

/* Of cublasSgemm, cublasGemmEx and their like. */
enum status cublas_read_gemm(const struct log_record *record, struct op *op);
