// Wrappers of the intrinsics: quads of floats (float4), and asynchronous copies into shared memory (cp.async).
#pragma once

#include "common.cuh"

extern __shared__ __align__(128) float4 shared_quads[];

template <class Value = float>
DEVICE Value *shared_memory()
{
    return reinterpret_cast<Value *>(shared_quads);
}

// Real is the type of activations and gradients, and a vector is 16 bytes of them.
constexpr int VECTOR = 16 / sizeof(Real);
constexpr bool TENSOR_CORES = sizeof(Real) == 2;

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

__host__ __device__ constexpr int larger(int one, int other)
{
    return one > other ? one : other;
}

// Keeps an index into padding within its array. There is no work for a COUNT that has no padding.
template <int COUNT, int PADDED>
DEVICE unsigned clamp(unsigned index)
{
    return PADDED > COUNT && index >= COUNT ? 0 : index;
}

// A row pitch of an odd number of vectors puts one vector from each of eight neighbouring rows into banks of its own.
__host__ __device__ constexpr int odd_pitch(int values, int vector = 4)
{
    return values | vector;
}

// An optimization barrier: the compiler must have the value by now, and forgets how it was made.
template <class Integer>
DEVICE void make_opaque(Integer &value)
{
    asm volatile("" : "+r"(value));
}

// Four neighbouring channels. Channel counts are padded to whole vectors with zero weights, which stay zero.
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

    DEVICE Quad operator+(Quad other) const
    {
        other += *this;
        return other;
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

// To the nearest Real. tensor_cores.cuh has it for the half types.
#if !IS_HALF
DEVICE float rounded(float value)
{
    return value;
}
#endif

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
    const void *address;
    bool present;
};

// In bytes, as copies take it.
DEVICE unsigned shared_address(const void *pointer)
{
#if __CUDA_ARCH__ >= 800
    return __cvta_generic_to_shared(pointer);
#else
    return static_cast<const char *>(pointer) - shared_memory<char>();
#endif
}

template <class Unit>
DEVICE void copy_now(unsigned to, Source from)
{
    *reinterpret_cast<Unit *>(shared_memory<char>() + (to - shared_address(shared_memory()))) =
        from.present ? *static_cast<const Unit *>(from.address) : Unit();
}

// Starts copying 2, 4 or 16 bytes into shared memory.
// There are no asynchronous copies of 2 bytes, and none before Ampere. The thread then does the work at once.
template <int BYTES, bool PAST_L1 = false>
DEVICE void start_copy(unsigned to, Source from)
{
    if (BYTES == 2)
        return copy_now<unsigned short>(to, from);
#if __CUDA_ARCH__ >= 800
    if (PAST_L1)
        asm volatile("cp.async.cg.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(from.address), "n"(16),
                     "r"(from.present ? 16 : 0));
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(from.address),
                     "n"(larger(BYTES, 4)), "r"(from.present ? BYTES : 0));
#else
    BYTES == 4 ? copy_now<float>(to, from) : copy_now<float4>(to, from);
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

// Only where kernels overlap.
DEVICE void pause_for(int cycles)
{
#if __CUDA_ARCH__ >= 900
    for (const long long start = clock64(); clock64() - start < cycles;) {
    }
#endif
}

// For a block with no sub-kernel: it holds its multiprocessor until the next blocks have found theirs.
DEVICE void hold_multiprocessor()
{
    constexpr int CYCLES = 2000;

    await_previous_kernel();
    pause_for(CYCLES);
}
