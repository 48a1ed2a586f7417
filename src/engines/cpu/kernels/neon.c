/* The kernels in four lanes, for 64-bit Arm. Every such CPU has NEON. */
#include <arm_neon.h>

enum { LANES = 4, REGISTERS = 32 };

/* Four FMA pipes with a latency of four cycles need 16 accumulators, and narrow vectors need wide tiles. */
enum { MAX_TILE_VECTORS = 5, DOT_ROWS = 8, MAX_ARGMAX_ROWS = 20, MAX_SPARSE_VECTORS = 26 };

#include "engines/cpu/kernels/vector.h"

static inline vector multiply_add(vector a, vector b, vector c)
{
    return vfmaq_f32(c, a, b);
}

static inline vector square_root(vector x)
{
    return vsqrtq_f32(x);
}

static inline vector if_greater(vector a, vector b, vector yes, vector no)
{
    return vbslq_f32(vcgtq_f32(a, b), yes, no);
}

/* The indices of that float's four bytes, for a table lookup. */
static inline int32_t shuffle_for(int32_t argmax)
{
    return argmax * 0x04040404 + 0x03020100;
}

static inline vector shuffle_quad(const float quad[QUAD], integers shuffles)
{
    return (vector)vqtbl1q_u8((uint8x16_t)load(quad), (uint8x16_t)shuffles);
}

static inline vector clamp(vector x, vector low, vector high)
{
    return vminq_f32(high, vmaxq_f32(low, x));
}

/* NEON has no masks, and a call to memcpy() would spill every accumulator. */
static inline vector load_first(const float *address, int lanes)
{
    vector value = {0};

    UNROLLED for (int lane = 0; lane < LANES; lane++)
    {
        if (lane < lanes)
            value[lane] = address[lane];
    }
    return value;
}

static inline void store_first(float *address, vector value, int lanes)
{
    UNROLLED for (int lane = 0; lane < LANES; lane++)
    {
        if (lane < lanes)
            address[lane] = value[lane];
    }
}

const struct kernels kernels_neon = KERNEL_TABLE("neon");
