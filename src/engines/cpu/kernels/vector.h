/*
 * A vector of LANES floats. A file for an instruction set defines LANES, REGISTERS and the largest register tile of
 * each kernel, includes this, and defines the functions declared below. This includes the loops, so each instruction
 * set compiles a copy of its own.
 */
#pragma once

#include "engines/cpu/kernels/kernels.h"

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t integers __attribute__((vector_size(LANES * sizeof(float))));

/* For loops whose bounds are constants once inlined, so that their arrays live in registers. */
#define SPECIALISED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 32")

static inline vector multiply_add(vector a, vector b, vector c);
static inline vector square_root(vector x);
static inline vector clamp(vector x, vector low, vector high); /* NaN stays NaN */
static inline vector if_greater(vector a, vector b, vector yes, vector no);
static inline int32_t shuffle_for(int32_t argmax);
static inline vector shuffle_quad(const float quad[QUAD], integers shuffles);

static inline vector splat(float value)
{
    return value - (vector){0};
}

/* These four take any alignment. */
static inline vector load_first(const float *address, int lanes);
static inline void store_first(float *address, vector value, int lanes);

static inline vector load(const float *address)
{
    vector value;

    memcpy(&value, address, sizeof value);
    return value;
}

static inline void store(float *address, vector value)
{
    memcpy(address, &value, sizeof value);
}

SPECIALISED vector load_some(const float *address, int lanes)
{
    return lanes == LANES ? load(address) : load_first(address, lanes);
}

SPECIALISED void store_some(float *address, vector value, int lanes)
{
    if (lanes == LANES)
        store(address, value);
    else
        store_first(address, value, lanes);
}

/* Calls a SPECIALISED function with each vector's place and its number of lanes, which is constant but for the last. */
#define FOR_VECTORS(count, function, ...)          \
    do {                                           \
        int at = 0;                                \
        for (; at + LANES <= (count); at += LANES) \
            function(at, LANES, __VA_ARGS__);      \
        if (at < (count))                          \
            function(at, (count)-at, __VA_ARGS__); \
    } while (0)

#include "engines/cpu/kernels/elementwise.h"
#include "engines/cpu/kernels/gemm.h"
#include "engines/cpu/kernels/pooling.h"
#include "engines/cpu/kernels/sparse.h"

#define KERNEL_TABLE(name)                                                                                         \
    {                                                                                                              \
        name, LANES, gemm, dot, make_quads, make_shuffles, gemm_argmax, add_sparse, pool, unpool, bias_activation, \
            activation_backward, update                                                                            \
    }
