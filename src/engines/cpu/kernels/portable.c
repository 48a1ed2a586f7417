/* The kernels in four lanes, for any CPU. On x86-64 they compile to SSE2. */

enum { LANES = 4, REGISTERS = 16 };
enum { MAX_TILE_VECTORS = 3, DOT_ROWS = 4, MAX_ARGMAX_ROWS = 12, MAX_SPARSE_VECTORS = 14 };

#include "engines/cpu/kernels/vector.h"

static inline vector multiply_add(vector a, vector b, vector c)
{
#ifdef FP_FAST_FMAF
    return (vector){fmaf(a[0], b[0], c[0]), fmaf(a[1], b[1], c[1]), fmaf(a[2], b[2], c[2]), fmaf(a[3], b[3], c[3])};
#else
    return a * b + c;
#endif
}

static inline vector square_root(vector x)
{
    return (vector){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
}

static inline vector if_greater(vector a, vector b, vector yes, vector no)
{
    return (vector)(((integers)yes & (a > b)) | ((integers)no & ~(a > b)));
}

static inline int32_t shuffle_for(int32_t argmax)
{
    return argmax;
}

static inline vector shuffle_quad(const float quad[QUAD], integers shuffles)
{
#ifdef __clang__
    return (vector){quad[shuffles[0]], quad[shuffles[1]], quad[shuffles[2]], quad[shuffles[3]]};
#else
    return __builtin_shuffle(load(quad), shuffles);
#endif
}

static inline vector clamp(vector x, vector low, vector high)
{
    return if_greater(low, x, low, if_greater(x, high, high, x));
}

static inline vector load_first(const float *address, int lanes)
{
    vector value = {0};

    memcpy(&value, address, lanes * sizeof(float));
    return value;
}

static inline void store_first(float *address, vector value, int lanes)
{
    memcpy(address, &value, lanes * sizeof(float));
}

const struct kernels kernels_portable = KERNEL_TABLE("portable");
