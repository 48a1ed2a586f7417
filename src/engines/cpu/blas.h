/*
 * GEMM in OpenBLAS, called by many threads at once, and a matrix transposition of our own.
 *
 * OpenBLAS's general sgemm takes a buffer from a pool, under one mutex. Threads that leave a barrier together contend
 * for it and sleep, which costs more than a small GEMM does. So small GEMMs are put in a form that needs no buffer.
 */
#pragma once

#include <stddef.h>

#include "base/table.h"

enum { TRANSPOSE_BLOCK = 4 };

struct blas_plan {
    bool has_small_kernels; /* this OpenBLAS multiplies small matrices without packing them */
    bool has_many_threads;  /* enough to contend for the mutex */
    bool needs_lock;        /* the serial build has no mutex, and gives two threads the same buffer */
};

struct operand {
    const float *values;
    int pitch;
    bool transposed;
};

/* out [rows][columns] = a [rows][k] x b [k][columns]. At most one operand is transposed. */
struct gemm {
    struct operand a;
    struct operand b;
    float *out;
    int out_pitch;
    int rows;
    int columns;
    int k;
    bool accumulate;
    float *scratch; /* as large as `a`, if `b` is transposed */
};

/* Call it first. It opens OpenBLAS with one thread, since the engine owns the threads, and adds to `metadata`. */
enum status blas_prepare(struct table *metadata);

/* From the engine's metadata: a warning with the fix, if this OpenBLAS is slower than it need be; or NULL. */
const char *blas_warning(struct arena *arena, const struct table *metadata);

/* The part of that about its kernels. `setting` is the value of OPENBLAS_CORETYPE, or NULL. */
const char *blas_core_warning(struct arena *arena, const char *core, const char *cpu_kernels, const char *setting);

struct blas_plan blas_plan_for(int threads);
void blas_gemm(struct blas_plan plan, struct gemm gemm);

/* `from` is [rows][columns], and `to` is [columns][rows]. It is fastest if both are at least TRANSPOSE_BLOCK. */
void blas_transpose(const float *from, ptrdiff_t from_pitch, float *to, ptrdiff_t to_pitch, int rows, int columns);
