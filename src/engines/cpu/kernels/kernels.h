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

enum { KERNELS_MOST_LANES = 16, QUAD = 4, LINE_BYTES = 64, LINE_FLOATS = 16, SPARSE_LISTS_AHEAD = 2 };

/* out[out_rows[r] + j] = sum over k of left[left_rows[r] + left_depths[k]] * right[k * right_pitch + j] */
struct indirect_product {
    const float *left;
    const int *left_rows;
    const int *left_depths;
    const float *right;
    int right_pitch;
    float *out;
    const int *out_rows;
    int rows;
    int depth;
    int vectors; /* j runs over this many */
    bool adds;   /* to `out`, whose rows may then overlap */
};

/* out[r * out_pitch + c] = the dot product of the patch at left[left_rows[r]] with right[c], [runs][run_pitch] */
struct patch_dots {
    const float *left;
    const int *left_rows;
    int left_run_pitch;
    const float *right;
    int right_pitch;
    int run_pitch;
    float *out;
    int out_pitch;
    int rows;
    int columns; /* an even number, up to a vector; the rest of which is cleared */
    int runs;
    int run_floats;
};

/*
 * A product whose left operand is a quad, four floats of which each lane takes its own choice:
 * out[r * pitch + j] = sum over k of quads[quad_depths[k] + r][choices[k * pitch + j]] * right[k * pitch + j]
 */
struct choosing_product {
    const float *quads;
    const int *quad_depths;
    const int32_t *choices; /* as encode_choices() left them */
    const float *right;
    float *out;
    int pitch;
    int rows;
    int depth;
    int vectors; /* j runs over this many */
    bool adds;   /* to `out` */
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
 * Bias, activation and pooling of a stage, and the way back. Pixels are numbered window by window.
 *
 * Outputs are stored in whole vectors and in rising order, so the lanes beyond the last channel, which are zero, land
 * on a border or on a pixel still to come.
 */
struct pooling {
    float *sums;      /* [pixels][pitch]; average pooling leaves the activations here */
    int32_t *choices; /* [windows][pitch]: the place in the window that max pooling took. Otherwise NULL */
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
    const float *gradient; /* the sum of `parts` arrays, `part_pitch` apart */
    size_t part_pitch;
    int parts;
    int count;
    float l2;
};

struct kernels {
    const char *name;
    int lanes;
    void (*multiply)(const struct indirect_product *product);
    void (*dot)(const struct patch_dots *dots);

    /* quads[i][m] = from[i + offsets[m]] */
    void (*make_quads)(const float *from, const int offsets[QUAD], int count, float *quads);

    /* Takes each choice modulo four, and gives it the form that this instruction set's shuffle wants. */
    void (*encode_choices)(const int32_t *choices, int count, int32_t *codes);
    void (*multiply_chosen)(const struct choosing_product *product);
    void (*add_sparse)(const struct sparse_sum *sum);
    void (*pool)(const struct pooling *pooling);

    /*
     * Takes the gradient of `out` back through pooling and activation, and adds to the biases' gradient.
     * It leaves in `sums` each pixel's share, or with max pooling each window's: [windows][pitch].
     */
    void (*unpool)(const struct pooling *pooling, const float *gradient, float *bias_gradient);

    /* out = activation(biases + the sum of `parts` arrays), for any `count`. */
    void (*activate_sum)(enum activation activation, const float *biases, const float *first_part, size_t part_pitch,
                         int parts, int count, float *out);
    void (*deactivate)(enum activation activation, const float *out, int count, float *gradient);
    void (*update)(const struct update_step *step, const struct update *update);
};

extern const struct kernels kernels_portable;
extern const struct kernels kernels_avx2;
extern const struct kernels kernels_avx512;

/* The widest that this CPU has, or the one that BENCH_CPU_KERNELS names. */
enum status kernels_choose(const struct kernels **kernels);

/* For rows of only `floats`: `widest`, or a narrower table that covers them as well and wastes less. */
const struct kernels *kernels_fitting(const struct kernels *widest, int floats);

/* One turn of a busy wait. */
void kernels_relax(void);

/* Makes this thread flush denormals, which a dead unit's momentum decays into. Returns the mode to restore. */
unsigned kernels_flush_denormals(void);
void kernels_restore_denormals(unsigned mode);
