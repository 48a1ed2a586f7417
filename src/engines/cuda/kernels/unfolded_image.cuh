// An image in shared memory, as an operand of the first convolution on tensor cores. Those want vectors, and an image
// has one channel. So each line is unfolded: every pixel of the convolution has a vector with the inputs under one line
// of its filter, and a last 1 that sums the bias's gradient. The stage pools 2 x 2, and its filter is at most 7 wide.
#pragma once

#include "views.cuh"

template <class S>
struct UnfoldedImage {
    static constexpr int AREA = 4, WINDOWS = S::OUT_HEIGHT * S::OUT_WIDTH;
    static constexpr int LINES = filter_reach<S>(2 * S::OUT_HEIGHT);
    static constexpr int VECTORS = 2 * LINES * S::OUT_WIDTH; // the windows' left columns, and then their right ones
    static constexpr int VALUES = VECTORS * VECTOR;
    static constexpr int TAPS = round_up(S::SIZE * VECTOR, 16); // SIZE of each vector are real
    static constexpr int ONE = VECTOR - 1;

    Real *values;

    DEVICE const Real *operator()(unsigned window, unsigned position, unsigned tap) const
    {
        const unsigned line =
            (window / S::OUT_WIDTH * 2 + position / 2) * S::STRIDE + smaller(tap / VECTOR, S::SIZE - 1);
        return values + ((position % 2 * LINES + line) * S::OUT_WIDTH + window % S::OUT_WIDTH) * VECTOR;
    }

    DEVICE void load(const Context &context, unsigned image) const
    {
        const Real *__restrict__ pixels = output_of<typename S::Previous>(context) + image * S::IN_PITCH;

#pragma unroll 4
        for (unsigned first = 0; first < VECTORS; first += THREADS) {
            const unsigned vector = smaller(first + threadIdx.x, VECTORS - 1);
            const int y = int(vector / S::OUT_WIDTH % LINES) - S::PAD;
            const int x = int(vector % S::OUT_WIDTH * 2 + vector / (VECTORS / 2)) * S::STRIDE - S::PAD;
            Pair pairs[VECTOR / 2] = {0, 0, 0, ONE_BITS << 16};

#pragma unroll
            for (int i = 0; i < S::SIZE; i++) {
                if (S::PAD == 0 || (unsigned(y) < S::IN_HEIGHT && unsigned(x + i) < S::IN_WIDTH))
                    pairs[i / 2] |= Pair(pixels[y * S::IN_WIDTH + x + i].bits) << i % 2 * 16;
            }
            if (first + threadIdx.x < VECTORS)
                reinterpret_cast<uint4 *>(values)[vector] = make_uint4(pairs[0], pairs[1], pairs[2], pairs[3]);
        }
    }
};

// The weights to match: a row for each of the TAPS.
template <class S>
struct UnfoldedWeights {
    static constexpr int WIDTH = VECTOR;
    static constexpr bool REREAD = false;
    const Real *weights;

    DEVICE Source at(unsigned row, unsigned column) const
    {
        return {weights + (row / VECTOR * S::SIZE + row % VECTOR) * S::CHANNELS + column,
                row / VECTOR < S::SIZE && row % VECTOR < S::SIZE};
    }
};
