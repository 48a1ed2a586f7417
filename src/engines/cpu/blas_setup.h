/* Opens OpenBLAS at run time, and tells what there is to know about it. */
#pragma once

#include <cblas.h>

#include "base/table.h"

#define OPENBLAS_FUNCTIONS(X)   \
    X(cblas_sgemm)              \
    X(cblas_sgemv)              \
    X(openblas_get_config)      \
    X(openblas_get_corename)    \
    X(openblas_get_num_threads) \
    X(openblas_get_parallel)    \
    X(openblas_set_num_threads)

#define OPENBLAS_POINTER(name) __typeof__(name) *(name);

/* Filled in by blas_setup_load(). */
extern struct openblas_api {
    OPENBLAS_FUNCTIONS(OPENBLAS_POINTER)
} openblas;

enum status blas_setup_load(void);

/* Loads it with one thread, since the engine owns the threads, and adds its version and kernels to `metadata`. */
enum status blas_setup_prepare(struct table *metadata);

/* If OpenBLAS has picked kernels far older than the CPU, or is held to older ones: a warning with the fix, or NULL. */
const char *blas_setup_warning(struct arena *arena, const char *core, const char *cpu_kernels);
