// Wrappers of the intrinsics: quads of floats (float4), and asynchronous copies into shared memory (cp.async).
#pragma once

#include "common.cuh"

extern __shared__ float4 shared_quads[];

DEVICE float *shared_memory()
{
    return reinterpret_cast<float *>(shared_quads);
}

__host__ __device__ constexpr int ceil_div(int value, int step)
{
    return (value + step - 1) / step;
}

__host__ __device__ constexpr int round_up(int value, int step)
{
    return ceil_div(value, step) * step;
}

__host__ __device__ constexpr int smaller(int one, int other)
{
    return one < other ? one : other;
}

// A row pitch of an odd number of quads puts one quad from each of eight neighbouring rows into banks of its own.
__host__ __device__ constexpr int odd_pitch(int floats)
{
    return floats | 4;
}

// Four neighbouring channels. Channel counts are padded to whole quads with zero weights, which stay zero.
struct __align__(16) Quad
{
    float values[4];

    DEVICE float &operator[](int i)
    {
        return values[i];
    }

    DEVICE float operator[](int i) const
    {
        return values[i];
    }

    DEVICE void operator+=(const Quad &other)
    {
#pragma unroll
        for (int i = 0; i < 4; i++)
            values[i] += other[i];
    }

    DEVICE void multiply_add(float factor, const Quad &other)
    {
#pragma unroll
        for (int i = 0; i < 4; i++)
            values[i] = fmaf(factor, other[i], values[i]);
    }
};

DEVICE Quad load_quad(const float *address)
{
    const float4 loaded = *reinterpret_cast<const float4 *>(address);
    return Quad{{loaded.x, loaded.y, loaded.z, loaded.w}};
}

DEVICE void store_quad(float *address, const Quad &quad)
{
    *reinterpret_cast<float4 *>(address) = make_float4(quad[0], quad[1], quad[2], quad[3]);
}

// The sum of COUNT quads, `pitch` floats apart.
template <int COUNT>
DEVICE Quad sum_quads(const float *first, int pitch)
{
    Quad sum = load_quad(first);

#pragma unroll
    for (int i = 1; i < COUNT; i++)
        sum += load_quad(first + i * pitch);
    return sum;
}

// Where a copy comes from. If it is not `present` the copy is zeros, and the address is never read.
struct Source {
    const float *address;
    bool present;
};

// In bytes, as copies take it.
DEVICE unsigned shared_address(const float *pointer)
{
#if __CUDA_ARCH__ >= 800
    return __cvta_generic_to_shared(pointer);
#else
    return 4 * (pointer - shared_memory());
#endif
}

// Starts copying 1 or 4 floats into shared memory. REREAD keeps the source in L1.
// Before Ampere there are no asynchronous copies, and the thread does the work at once.
template <int FLOATS, bool REREAD>
DEVICE void start_copy(unsigned to, Source from)
{
#if __CUDA_ARCH__ >= 800
    const int bytes = from.present ? 4 * FLOATS : 0;

    if (FLOATS == 1)
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(to), "l"(from.address), "r"(bytes));
    else if (REREAD)
        asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from.address), "r"(bytes));
    else
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from.address), "r"(bytes));
#else
    if (FLOATS == 1)
        shared_memory()[to / 4] = from.present ? *from.address : 0;
    else
        store_quad(shared_memory() + to / 4, from.present ? load_quad(from.address) : Quad());
#endif
}

// Closes a group of this thread's copies.
DEVICE void commit_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Returns when all but the newest PENDING groups have arrived, from every thread of the block.
template <int PENDING>
DEVICE void await_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
    __syncthreads();
}

// For a block with no sub-kernel: it holds its multiprocessor until the next kernel's first blocks have found theirs.
DEVICE void hold_multiprocessor()
{
    constexpr int CYCLES = 2000;

    await_previous_kernel();
    for (const long long start = clock64(); clock64() - start < CYCLES;) {
    }
}
