/*
 * The CPU engine's inner loops, in one table for each instruction set.
 *
 * They know nothing of convolutions. They take tables of offsets, so that the same loops serve every shape,
 * stride and direction, and no patch is unfolded in memory.
 */
#pragma once

#include <stdint.h>

#include "model/net.h"
#include "model/optimizer.h"

enum { KERNELS_MAX_LANES = 16, QUAD = 4, CACHE_LINE_BYTES = 64, CACHE_LINE_FLOATS = 16, SPARSE_LISTS_AHEAD = 2 };

/* Indirect GEMM: out[out_rows[r] + j] = sum over i < k of a[a_rows[r] + a_columns[i]] * b[i * b_pitch + j] */
struct indirect_gemm {
    const float *a;
    const int *a_rows;
    const int *a_columns;
    const float *b;
    int b_pitch;
    float *out;
    const int *out_rows;
    int rows;
    int k;
    int vectors;     /* j runs over this many */
    bool accumulate; /* to `out`, whose rows may then overlap */
};

/* out[r * out_pitch + c] = the dot product of the patch at a[a_rows[r]] with row c of b, [runs][run_pitch] */
struct patch_dots {
    const float *a;
    const int *a_rows;
    int a_run_pitch;
    const float *b;
    int b_pitch;
    int run_pitch;
    float *out;
    int out_pitch;
    int rows;
    int columns; /* even, and at most a vector, whose other lanes are cleared */
    int runs;
    int run_floats;
};

/*
 * A GEMM in which each element of A is a quad, four floats from which each lane selects one by its argmax:
 * out[r * pitch + j] = sum over i < k of quads[quad_columns[i] + r][argmax[i * pitch + j]] * b[i * pitch + j]
 */
struct argmax_gemm {
    const float *quads;
    const int *quad_columns;
    const int32_t *shuffles; /* the argmax, from make_shuffles() */
    const float *b;
    float *out;
    int pitch;
    int rows;
    int k;
    int vectors;     /* j runs over this many */
    bool accumulate; /* to `out` */
};

struct sparse_entry {
    float value;
    int offset;
};

struct sparse_list {
    int first; /* among the entries */
    int count;
    int out_at;
};

/* For each list: out[out_at + j] += sum over its entries of value * source[offset + j] */
struct sparse_sum {
    const struct sparse_entry *entries;
    const struct sparse_list *lists; /* followed by SPARSE_LISTS_AHEAD more, which are only prefetched */
    int list_count;
    const float *source;
    float *out;
    int vectors; /* j runs over this many */
};

/*
 * A convolution's epilogue, both ways: bias, activation and pooling. Pixels are numbered window by window.
 *
 * Outputs are stored in whole vectors and in rising order, so the lanes beyond the last channel, which are zero, land
 * on a border or on a pixel still to come.
 */
struct pooling {
    float *sums;     /* [pixels][pitch]; average pooling leaves the activations here */
    int32_t *argmax; /* [windows][pitch]: the maximum's position in its window. NULL without max pooling */
    float *out;
    const int *out_at; /* by window, in `out` and in its gradient */
    const float *biases;
    int first_window; /* the one that `sums` begins with; the other arrays begin with window 0 */
    int windows;
    int area; /* pixels in a window */
    int channels;
    int pitch;
    enum activation activation;
};

struct update_step {
    enum optimizer_kind kind;
    float rate;       /* for Adam, with the first moment's bias correction in it */
    float correction; /* for Adam, the inverse square root of the second moment's bias correction */
};

/* Parameters, with their moments `moment_pitch` and twice that further on. */
struct update {
    float *values;
    size_t moment_pitch;
    const float *gradient; /* the sum of `partials` arrays, `partial_pitch` apart */
    size_t partial_pitch;
    int partials;
    int count;
    float l2;
};

struct kernels {
    const char *name;
    int lanes;
    void (*gemm)(const struct indirect_gemm *gemm);
    void (*dot)(const struct patch_dots *dots);

    /* quads[i][m] = from[i + offsets[m]] */
    void (*make_quads)(const float *from, const int offsets[QUAD], int count, float *quads);

    /* Converts each argmax, modulo four, to the control word of this instruction set's shuffle. */
    void (*make_shuffles)(const int32_t *argmax, int count, int32_t *shuffles);
    void (*gemm_argmax)(const struct argmax_gemm *gemm);
    void (*add_sparse)(const struct sparse_sum *sum);
    void (*pool)(const struct pooling *pooling);

    /*
     * Takes the gradient of `out` back through pooling and activation, and adds to the biases' gradient.
     * It leaves in `sums` each pixel's share, or with max pooling each window's: [windows][pitch].
     */
    void (*unpool)(const struct pooling *pooling, const float *gradient, float *bias_gradient);

    /* out = activation(biases + the sum of `partials` arrays), for any `count`. */
    void (*bias_activation)(enum activation activation, const float *biases, const float *first_partial,
                            size_t partial_pitch, int partials, int count, float *out);
    void (*activation_backward)(enum activation activation, const float *out, int count, float *gradient);
    void (*update)(const struct update_step *step, const struct update *update);
};

extern const struct kernels kernels_portable;
extern const struct kernels kernels_avx2;
extern const struct kernels kernels_avx512;
extern const struct kernels kernels_neon;

/* The widest that this CPU has, or the one that BENCH_CPU_KERNELS names. */
enum status kernels_choose(const struct kernels **kernels);

/* For rows of only `floats`: `widest`, or a narrower table that covers them as well and wastes less. */
const struct kernels *kernels_fitting(const struct kernels *widest, int floats);

/* One iteration of a spin wait. */
void kernels_relax(void);

/* Makes this thread flush denormals, which a dead unit's momentum decays into. Returns the mode to restore. */
unsigned kernels_flush_denormals(void);
void kernels_restore_denormals(unsigned mode);
