// Wrappers of the half types and of the tensor cores (ldmatrix and mma.sync), for Turing and later.
//
// A warp holds an 8 x 8 matrix of Reals in one register: lane 4 * row + column / 2 has two neighbours of a row.
#pragma once

#include "intrinsics.cuh"

// Two Reals, the first in the low half.
typedef unsigned Pair;

DEVICE Pair make_pair(float first, float second)
{
    Pair pair;

#if __CUDA_ARCH__ < 800
    pair = Real(first).bits | Pair(Real(second).bits) << 16;
#elif IS_BFLOAT16
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
#else
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
#endif
    return pair;
}

DEVICE float element(Pair pair, int i)
{
    Real value;

    value.bits = pair >> 16 * i;
    return IS_BFLOAT16 ? __uint_as_float(i ? pair & 0xffff0000 : pair << 16) : float(value);
}

// Converting a pair is several times as fast as converting one value.
DEVICE float rounded(float value)
{
    return IS_BFLOAT16 ? __uint_as_float(make_pair(0, value)) : element(make_pair(value, 0), 0);
}

DEVICE Pair &pair_at(Real *address)
{
    return *reinterpret_cast<Pair *>(address);
}

DEVICE Quad load_quad(const Real *address)
{
    const uint2 pairs = *reinterpret_cast<const uint2 *>(address);
    return Quad{{element(pairs.x, 0), element(pairs.x, 1), element(pairs.y, 0), element(pairs.y, 1)}};
}

DEVICE void store_quad(Real *address, const Quad &quad)
{
    *reinterpret_cast<uint2 *>(address) = make_uint2(make_pair(quad[0], quad[1]), make_pair(quad[2], quad[3]));
}

DEVICE Real *shared(int offset)
{
    return shared_memory<Real>() + offset;
}

DEVICE unsigned lane_number()
{
    return threadIdx.x % WARP;
}

DEVICE unsigned warp_number()
{
    return threadIdx.x / WARP;
}

// Loads 2 or 4 matrices from shared memory. Lane 8 * matrix + row says where that row is.
template <int COUNT, bool TRANSPOSE>
DEVICE void load_matrices(Pair *to, unsigned from)
{
    if (COUNT == 4 && TRANSPOSE)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(from));
    else if (COUNT == 4)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(from));
    else if (TRANSPOSE)
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                     : "=r"(to[0]), "=r"(to[1])
                     : "r"(from));
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" : "=r"(to[0]), "=r"(to[1]) : "r"(from));
}

// sums (16 x 8) += a (16 x 16) x b (16 x 8), by a whole warp. The matrices of `a` go down and then across, and those of
// `b` go down and are transposed. A lane has the sums of its pair in the upper matrix, and then those in the lower.
DEVICE void multiply_matrices(Quad &sums, const Pair *a, const Pair *b)
{
#if __CUDA_ARCH__ < 800
#pragma unroll
    for (int half = 0; half < 2; half++)
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
            : "r"(a[2 * half]), "r"(a[2 * half + 1]), "r"(b[half]));
#else
#if IS_BFLOAT16
#define OPERAND_TYPES "bf16.bf16"
#else
#define OPERAND_TYPES "f16.f16"
#endif
    asm("mma.sync.aligned.m16n8k16.row.col.f32." OPERAND_TYPES
        ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#endif
}
