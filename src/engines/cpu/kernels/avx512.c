/* The kernels in sixteen lanes. */
#include <immintrin.h>

enum { LANES = 16, REGISTERS = 32 };
enum { MAX_TILE_VECTORS = 4, DOT_ROWS = 4, MAX_ARGMAX_ROWS = 12, MAX_SPARSE_VECTORS = 14 };

#include "engines/cpu/kernels/vector.h"

static inline vector multiply_add(vector a, vector b, vector c)
{
    return _mm512_fmadd_ps(a, b, c);
}

static inline vector square_root(vector x)
{
    return _mm512_sqrt_ps(x);
}

static inline vector if_greater(vector a, vector b, vector yes, vector no)
{
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_GT_OQ), no, yes);
}

static inline int32_t shuffle_for(int32_t argmax)
{
    return argmax;
}

static inline vector shuffle_quad(const float quad[QUAD], integers shuffles)
{
    return _mm512_permutevar_ps(_mm512_broadcast_f32x4(_mm_loadu_ps(quad)), (__m512i)shuffles);
}

static inline vector clamp(vector x, vector low, vector high)
{
    return _mm512_min_ps(high, _mm512_max_ps(low, x));
}

static inline vector load_first(const float *address, int lanes)
{
    return _mm512_maskz_loadu_ps((1U << lanes) - 1, address);
}

static inline void store_first(float *address, vector value, int lanes)
{
    _mm512_mask_storeu_ps(address, (1U << lanes) - 1, value);
}

const struct kernels kernels_avx512 = KERNEL_TABLE("avx512");
