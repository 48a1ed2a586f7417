// What all kernels share. They keep to C++11 and use no headers, so that NVRTC 9.2 compiles them.
// The host puts THREADS, ADAM and the optimizer's constants ahead of this file.
#pragma once

#define DEVICE __device__ __forceinline__

constexpr int WARP = 32;
constexpr unsigned WHOLE_WARP = 0xffffffff;

enum Activation { NONE, RELU, TANH };

// The half types only store values. Both round to nearest.
struct Bfloat16 {
    unsigned short bits;

    Bfloat16() = default;

    DEVICE explicit Bfloat16(float value)
    {
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    }

    DEVICE explicit operator float() const
    {
        return __uint_as_float(unsigned(bits) << 16);
    }
};

struct Half {
    unsigned short bits;

    Half() = default;

    DEVICE explicit Half(float value)
    {
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    }

    DEVICE explicit operator float() const
    {
        float value;

        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
        return value;
    }
};

// A float with TF32's ten bits. Tensor cores take it as it is, whether they round or cut off.
struct Tf32 {
    float value;

    Tf32() = default;

    DEVICE explicit Tf32(float exact)
    {
        value = exact != exact ? exact : __uint_as_float((__float_as_uint(exact) + 0x1000) & ~0x1fffU);
    }

    DEVICE explicit operator float() const
    {
        return value;
    }
};

struct __align__(16) Step
{
    int images;       // fewer than the batch size in a short batch
    float rate;       // for Adam, with the first moment's bias correction in it
    float correction; // for Adam, the inverse square root of the second moment's bias correction
};

// One step's batch.
struct Slot {
    float *images; // [batch][pitch] of the type Image
    int *labels;   // [batch]
    Step *step;
    float *losses; // [batch]
};

DEVICE void release_next_kernel()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// From Hopper on, a kernel starts while the one before it still runs, and waits here for that one's results.
// It lets the next kernel start only after that. So ahead of this call it may touch whatever the one before it
// does not, and everything older is complete.
DEVICE void await_previous_kernel()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
    release_next_kernel();
}

DEVICE float activate(Activation activation, float x)
{
    // Not fmaxf, which would turn NaN into 0 and hide a run that has diverged.
    return activation == RELU ? (x < 0 ? 0 : x) : activation == TANH ? tanhf(x) : x;
}

// The gradient before the activation, from the one after it and the activation's output.
DEVICE float deactivate(Activation activation, float gradient, float output)
{
    return activation == RELU   ? (output > 0 ? gradient : 0)
           : activation == TANH ? gradient * (1 - output * output)
                                : gradient;
}

// Over groups of LANES neighbouring lanes. All of the warp must call it, and every lane gets its group's sum.
template <int LANES>
DEVICE float sum_lanes(float value)
{
#pragma unroll
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(WHOLE_WARP, value, distance);
    return value;
}

template <int LANES>
DEVICE float max_lanes(float value)
{
#pragma unroll
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        value = fmaxf(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    return value;
}

// All of the block must call it, once. Thread 0 gets the sum.
DEVICE float sum_block(float value)
{
    __shared__ float sums[THREADS / WARP];

    value = sum_lanes<WARP>(value);
    if (threadIdx.x % WARP == 0)
        sums[threadIdx.x / WARP] = value;
    __syncthreads();
    return sum_lanes<WARP>(threadIdx.x < THREADS / WARP ? sums[threadIdx.x] : 0);
}

// One parameter's step. Nesterov leaves `second` alone, and with no momentum it is plain SGD.
DEVICE void optimize(const Step &step, bool is_weight, float gradient, float &value, float &first, float &second)
{
    if (is_weight)
        gradient += float(L2) * value;

    if (ADAM) {
        first = float(MOMENTUM) * first + float(1 - MOMENTUM) * gradient;
        second = float(BETA2) * second + float(1 - BETA2) * gradient * gradient;
        value -= step.rate * first / (sqrtf(second) * step.correction + float(EPSILON));
    } else {
        first = float(MOMENTUM) * first + gradient;
        value -= step.rate * (gradient + float(MOMENTUM) * first);
    }
}
