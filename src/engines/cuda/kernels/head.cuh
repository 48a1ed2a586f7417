// The turning point of a step, with a block for each image: the last dense layers, as many as fit in shared memory,
// then softmax and loss, then back through those layers. As separate kernels they would be all waiting and no work.
#pragma once

#include "gemm.cuh"
#include "softmax.cuh"

// The dense stage S and the LAYERS - 1 before it. Each has its output, its gradient and its weights in shared memory.
template <class S, int LAYERS>
struct Head {
    typedef Head<typename S::Previous, LAYERS - 1> Before;
    typedef typename Before::Input Input;

    static constexpr int PITCH = odd_pitch(S::CHANNELS);
    static constexpr int VALUES = Before::END;
    static constexpr int GRADIENT = VALUES + S::CHANNELS;
    static constexpr int WEIGHTS = GRADIENT + S::CHANNELS;
    static constexpr int END = WEIGHTS + (S::FAN_IN + 1) * PITCH;

    // This many lanes share the inputs of a quad of units.
    static constexpr int QUADS = S::CHANNELS / 4;
    static constexpr int LANES = QUADS * 32 <= THREADS ? 32 : QUADS * 16 <= THREADS ? 16 : QUADS * 8 <= THREADS ? 8 : 4;

    DEVICE static void start_weights(const Context &context)
    {
        Before::start_weights(context);
        start_tile_copy<S::FAN_IN + 1, S::CHANNELS, PITCH>(
            shared_memory() + WEIGHTS, Matrix<S::CHANNELS, float>{context.memory + S::WEIGHTS, S::ROWS}, 0, 0);
    }

    DEVICE static void forward(const Context &context, unsigned image)
    {
        float *shared = shared_memory();
        const int lane = threadIdx.x % LANES;

        Before::forward(context, image);
        for (int first = 0; first < QUADS; first += THREADS / LANES) {
            const int quad = first + threadIdx.x / LANES;
            const float *weights = shared + WEIGHTS + 4 * quad;
            Quad sum = quad < QUADS && lane == 0 ? load_quad(weights + S::FAN_IN * PITCH) : Quad();

            if (quad < QUADS) {
#pragma unroll 16
                for (int first_k = 0; first_k < S::FAN_IN; first_k += LANES) {
                    const int k = first_k + lane;

                    if (first_k + LANES <= S::FAN_IN || k < S::FAN_IN)
                        sum.multiply_add(shared[Before::VALUES + k], rounded(load_quad(weights + k * PITCH)));
                }
            }
#pragma unroll
            for (int i = 0; i < 4; i++)
                sum[i] = activate(S::ACTIVATION, sum_lanes<LANES>(sum[i]));
            sum = sizeof(typename S::Output) < sizeof(float) ? rounded(sum) : sum;

            if (quad < QUADS && lane == 0) {
                store_quad(shared + VALUES + 4 * quad, sum);
                store_quad(output_of<S>(context) + image * S::CHANNELS + 4 * quad, sum);
            }
        }
        __syncthreads();
    }

    // The backward epilogue of output number `unit`.
    DEVICE static void store_delta(const Context &context, unsigned image, int unit, float gradient)
    {
        const Real delta(deactivate(S::ACTIVATION, gradient, shared_memory()[VALUES + unit]));

        shared_memory()[GRADIENT + unit] = float(delta);
        delta_of<S>(context)[image * S::CHANNELS + unit] = delta;
    }

    // Once every output has its delta.
    DEVICE static void backward(const Context &context, unsigned image)
    {
        const float *shared = shared_memory();

        if (!S::Previous::REQUIRES_GRAD)
            return;
        __syncthreads();

#pragma unroll 2
        for (int first = 0; first < S::FAN_IN; first += THREADS) {
            const int k = clamp<S::FAN_IN, round_up(S::FAN_IN, THREADS)>(first + threadIdx.x);
            Quad sums = Quad();
#pragma unroll 8
            for (int unit = 0; unit < S::CHANNELS; unit += 4) {
                const Quad weight = rounded(load_quad(shared + WEIGHTS + k * PITCH + unit));
                const Quad delta = load_quad(shared + GRADIENT + unit);
#pragma unroll
                for (int i = 0; i < 4; i++)
                    sums[i] = fmaf(weight[i], delta[i], sums[i]);
            }
            if (first + threadIdx.x < S::FAN_IN)
                Before::store_delta(context, image, k, (sums[0] + sums[1]) + (sums[2] + sums[3]));
        }
        Before::backward(context, image);
    }
};

// The stage ahead of the head, which other kernels compute.
template <class S>
struct Head<S, 0> {
    typedef S Input;

    static constexpr int VALUES = 0;
    static constexpr int GRADIENT = S::OUT_VALUES;
    static constexpr int END = 2 * S::OUT_VALUES;

    DEVICE static void start_weights(const Context &) {}

    DEVICE static void forward(const Context &context, unsigned image)
    {
        for_each_quad<1, S::OUT_VALUES>(1, S::OUT_VALUES, [&](int, int at) {
            store_quad(shared_memory() + VALUES + at, load_quad(output_of<S>(context) + image * S::OUT_VALUES + at));
        });
        commit_copies();
        await_copies<0>();
    }

    DEVICE static void store_delta(const Context &, unsigned, int unit, float gradient)
    {
        shared_memory()[GRADIENT + unit] = gradient;
    }

    DEVICE static void backward(const Context &, unsigned)
    {
        __syncthreads();
    }
};

template <class Last, int LAYERS, class Loss>
DEVICE void turn_back(const Context &context, unsigned image, Loss &loss)
{
    typedef Head<Last, LAYERS> Layers;

    Layers::forward(context, image);
    if (threadIdx.x < WARP) {
#pragma unroll
        for (int i = 0; i < Loss::OWN; i++)
            loss.logits[i] = loss.class_of(i) < CLASSES ? shared_memory()[Layers::VALUES + loss.class_of(i)] : 0;
        loss.run();
#pragma unroll
        for (int i = 0; i < Loss::OWN; i++) {
            if (i * WARP + threadIdx.x < Last::CHANNELS)
                Layers::store_delta(context, image, loss.class_of(i), loss.gradients[i]);
        }
    }
    Layers::backward(context, image);
}

template <class Last, int LAYERS, bool PREFETCH_WEIGHTS>
DEVICE void head(const Context &context, unsigned image)
{
    typedef typename Head<Last, LAYERS>::Input Input;
    typedef BackwardEpilogue<Input> Epilogue;
    constexpr int LANES = Last::CHANNELS <= WARP / 2 ? WARP / 2 : WARP;
    Softmax<Last::CHANNELS, LANES> loss(context.slot, image);

    if (!PREFETCH_WEIGHTS)
        await_previous_kernel();
    Head<Last, LAYERS>::start_weights(context);
    if (PREFETCH_WEIGHTS)
        await_previous_kernel();

    run_epilogue<1, Input::OUT_VALUES, Epilogue, Epilogue::REGISTERS>(
        Input::REQUIRES_GRAD, Input::OUT_VALUES, [&] { turn_back<Last, LAYERS>(context, image, loss); },
        [&](int, int at) { return Epilogue(context, image * Input::OUT_VALUES + at); },
        [](const Epilogue &epilogue, int, int at) {
            epilogue(load_quad(shared_memory() + Head<Input, 0>::GRADIENT + at));
        });
    if (threadIdx.x < LANES)
        loss.save_loss(context.slot.losses + image);
}
