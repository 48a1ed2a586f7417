/* The kernels in eight lanes. */
#include <immintrin.h>

enum { LANES = 8, REGISTERS = 16 };
enum { MAX_TILE_VECTORS = 3, DOT_ROWS = 4, MAX_ARGMAX_ROWS = 12, MAX_SPARSE_VECTORS = 14 };

#include "engines/cpu/kernels/vector.h"

static inline vector multiply_add(vector a, vector b, vector c)
{
    return _mm256_fmadd_ps(a, b, c);
}

static inline vector square_root(vector x)
{
    return _mm256_sqrt_ps(x);
}

static inline vector if_greater(vector a, vector b, vector yes, vector no)
{
    return _mm256_blendv_ps(no, yes, _mm256_cmp_ps(a, b, _CMP_GT_OQ));
}

/* The indices of that float's four bytes. On Zen a byte shuffle, unlike a float shuffle, leaves the FMA ports free. */
static inline int32_t shuffle_for(int32_t argmax)
{
    return argmax * 0x04040404 + 0x03020100;
}

static inline vector shuffle_quad(const float quad[QUAD], integers shuffles)
{
    return (vector)_mm256_shuffle_epi8((__m256i)_mm256_broadcast_ps((const __m128 *)quad), (__m256i)shuffles);
}

static inline vector clamp(vector x, vector low, vector high)
{
    return _mm256_min_ps(high, _mm256_max_ps(low, x));
}

static inline __m256i first_lanes(int count)
{
    return (__m256i)((integers){0, 1, 2, 3, 4, 5, 6, 7} < count);
}

static inline vector load_first(const float *address, int lanes)
{
    return _mm256_maskload_ps(address, first_lanes(lanes));
}

static inline void store_first(float *address, vector value, int lanes)
{
    _mm256_maskstore_ps(address, first_lanes(lanes), value);
}

const struct kernels kernels_avx2 = KERNEL_TABLE("avx2");
