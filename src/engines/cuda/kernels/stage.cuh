// A stage's buffers, and its backward epilogue: how a gradient passes back through its pooling and activation.
//
// The host describes each stage as a struct of constants (source.c). A dense layer is a 1 x 1 convolution on a map
// of one pixel. Tensors are channels last, and all lie in one allocation, at these offsets:
//
//   WEIGHTS     [FAN_IN + 1, padded to ROWS][CHANNELS], where row FAN_IN holds the biases
//   ROUNDED     the same as Reals for the tensor cores, in blocks of 8 x 8; in fp32 it is WEIGHTS
//   TRANSPOSED  if not 0: the same as [CHANNELS][IN_CHANNELS][taps, padded], for sparse_pair_backward.cuh
//   OUTPUT      [batch][OUT_HEIGHT][OUT_WIDTH][CHANNELS]
//   ARGMAX      a byte for each output: the maximum's position in its window
//   DELTA       [batch][OUT_HEIGHT][OUT_WIDTH][WINDOW * WINDOW][CHANNELS]: the gradient at the convolution's sums
//   PARTIALS    [splits] of the shape of WEIGHTS: the parts of a split gradient
//
// So a convolution's pixels are numbered window by window, and those that pooling drops have no number.
// Where nobody needs the gradient spread over the windows (UNPOOLS is false), DELTA has the shape of OUTPUT.
// DELTA holds Reals. So does OUTPUT, but for the logits and for what goes on to pooling, which stay floats.
#pragma once

#if IS_HALF
#include "tensor_cores.cuh"
#else
#include "intrinsics.cuh"
#endif

DEVICE Quad rounded(const Quad &quad)
{
    return Quad{{rounded(quad[0]), rounded(quad[1]), rounded(quad[2]), rounded(quad[3])}};
}

enum Pooling { NO_POOL, MAX_POOL, AVERAGE_POOL };

// What every kernel is given.
struct Context {
    float *memory;
    Slot slot;
};

template <class S>
DEVICE typename S::Output *output_of(const Context &context)
{
    return reinterpret_cast<typename S::Output *>(S::IS_INPUT ? context.slot.images : context.memory + S::OUTPUT);
}

template <class S>
DEVICE Real *delta_of(const Context &context)
{
    return reinterpret_cast<Real *>(context.memory + S::DELTA);
}

template <class S>
DEVICE Real *rounded_weights_of(const Context &context)
{
    return reinterpret_cast<Real *>(context.memory + S::ROUNDED);
}

// An offset in ROUNDED. A block is a cache line, so a tile of any shape is whole lines, to be read in either direction.
template <class S>
DEVICE unsigned weight_offset(unsigned row, unsigned filter)
{
    return TENSOR_CORES ? row / 8 * 8 * S::CHANNELS + filter / 8 * 64 + row % 8 * 8 + filter % 8
                        : row * S::CHANNELS + filter;
}

template <class S>
DEVICE const float *biases_of(const Context &context)
{
    return context.memory + S::WEIGHTS + S::FAN_IN * S::CHANNELS;
}

template <class S>
__host__ __device__ constexpr int transposed_pitch()
{
    return odd_pitch(round_up(S::SIZE * S::SIZE, 4));
}

// Input pixels under `pixels` filters in a row.
template <class S>
__host__ __device__ constexpr int filter_reach(int pixels)
{
    return (pixels - 1) * S::STRIDE + S::SIZE;
}

template <class S>
struct Pixel {
    unsigned image, y, x;

    DEVICE static Pixel numbered(unsigned number)
    {
        const unsigned position = number % (S::WINDOW * S::WINDOW);
        const unsigned window = number / (S::WINDOW * S::WINDOW);
        const unsigned row = window / S::OUT_WIDTH;

        return {row / S::OUT_HEIGHT, row % S::OUT_HEIGHT * S::WINDOW + position / S::WINDOW,
                window % S::OUT_WIDTH * S::WINDOW + position % S::WINDOW};
    }

    // The pixel whose filter meets the input at (y, x) with tap number `tap`. It may not be live.
    DEVICE static Pixel through_tap(unsigned image, int y, int x, unsigned tap)
    {
        const unsigned top = y + S::PAD - tap / S::SIZE;
        const unsigned left = x + S::PAD - tap % S::SIZE;
        const bool on_grid = top % S::STRIDE == 0 && left % S::STRIDE == 0;

        return {image, on_grid ? top / S::STRIDE : ~0u, left / S::STRIDE};
    }

    DEVICE bool is_live() const
    {
        return (y < S::OUT_HEIGHT * S::WINDOW) & (x < S::OUT_WIDTH * S::WINDOW);
    }

    DEVICE unsigned number() const
    {
        const unsigned window = (image * S::OUT_HEIGHT + y / S::WINDOW) * S::OUT_WIDTH + x / S::WINDOW;
        return (window * S::WINDOW + y % S::WINDOW) * S::WINDOW + x % S::WINDOW;
    }
};

// Takes the gradient of one quad of a stage's output to the stage's DELTA. It loads when it is made and stores when
// it is called, so that the caller can have several loads in flight.
template <class S>
struct BackwardEpilogue {
    // An average does not give the activation's derivative, so the forward pass leaves the activations in DELTA.
    static constexpr int AREA = S::UNPOOLS ? S::WINDOW * S::WINDOW : 1;
    static constexpr bool PER_POSITION = S::POOLING == AVERAGE_POOL && S::ACTIVATION != NONE;
    static constexpr bool USES_ARGMAX = S::UNPOOLS && S::POOLING == MAX_POOL;
    static constexpr int REGISTERS = 4 + (PER_POSITION ? 4 * AREA : S::ACTIVATION != NONE ? 4 : 0);

    Real *delta;
    Quad outputs[PER_POSITION ? AREA : 1];
    unsigned argmax;

    DEVICE BackwardEpilogue() {}

    // `at` is the quad's offset in OUTPUT.
    DEVICE BackwardEpilogue(const Context &context, unsigned at)
        : delta(delta_of<S>(context) + at / S::CHANNELS * (AREA * S::CHANNELS) + at % S::CHANNELS), outputs(),
          argmax(USES_ARGMAX ? __float_as_uint(context.memory[S::ARGMAX + at / 4]) : 0)
    {
#pragma unroll
        for (int position = 0; position < (PER_POSITION ? AREA : S::ACTIVATION != NONE); position++)
            outputs[position] =
                PER_POSITION ? load_quad(delta + position * S::CHANNELS) : load_quad(output_of<S>(context) + at);
    }

    // Of the maximum of channel `i`.
    DEVICE unsigned position_of(int i) const
    {
        return argmax >> 8 * i & 0xff;
    }

    // What a position of the window gets.
    DEVICE Quad share(const Quad &gradient, int position) const
    {
        Quad result;

#pragma unroll
        for (int i = 0; i < 4; i++) {
            const bool chosen = position_of(i) == position;
            const float passed = USES_ARGMAX ? (chosen ? gradient[i] : 0) : gradient[i] / AREA;

            result[i] = deactivate(S::ACTIVATION, passed, outputs[PER_POSITION ? position : 0][i]);
        }
        return result;
    }

    DEVICE void operator()(const Quad &gradient) const
    {
#pragma unroll
        for (int position = 0; position < AREA; position++)
            store_quad(delta + position * S::CHANNELS, share(gradient, position));
    }
};
