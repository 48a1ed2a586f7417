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
        const unsigned corner = window + window / S::OUT_WIDTH * ((2 * S::STRIDE - 1) * S::OUT_WIDTH);
        const unsigned line = position % 2 * LINES + position / 2 * S::STRIDE;

        return values + corner * VECTOR + clamp<S::SIZE, TAPS / VECTOR>(tap / VECTOR) * (S::OUT_WIDTH * VECTOR) +
               line * (S::OUT_WIDTH * VECTOR);
    }

    // A thread takes both columns of a line of a window. It loads when it is made, and stores when it is called.
    struct Loader {
        static constexpr int PASSES = ceil_div(VECTORS / 2, THREADS), REACH = S::SIZE + S::STRIDE;

        // Where no pair straddles an edge, pixels are loaded two at a time.
        static constexpr int WIDTH = (S::IN_WIDTH | S::PAD) % 2 ? 1 : 2;

        Pair pixels[PASSES][ceil_div(REACH, WIDTH)];

        DEVICE Loader(const Context &context, unsigned image)
        {
#pragma unroll
            for (int pass = 0; pass < PASSES; pass++) {
                const unsigned item = clamp<VECTORS / 2, PASSES * THREADS>(pass * THREADS + threadIdx.x);
                const int y = int(item / S::OUT_WIDTH) - S::PAD,
                          left = int(item % S::OUT_WIDTH) * 2 * S::STRIDE - S::PAD;
                const Real *line =
                    output_of<typename S::Previous>(context) + image * S::IN_PITCH + (y * S::IN_WIDTH + left);

#pragma unroll
                for (int x = 0; x < REACH; x += WIDTH) {
                    const bool inside = S::PAD == 0 || (unsigned(y) < S::IN_HEIGHT && unsigned(left + x) < S::IN_WIDTH);
                    pixels[pass][x / WIDTH] = !inside      ? 0
                                              : WIDTH == 2 ? *reinterpret_cast<const Pair *>(line + x)
                                                           : line[x].bits;
                }
            }
        }

        DEVICE void operator()(const UnfoldedImage &image) const
        {
#pragma unroll
            for (int n = 0; n < 2 * PASSES; n++) {
                const unsigned pass = n / 2, item = pass * THREADS + threadIdx.x;
                Pair pairs[VECTOR / 2] = {0, 0, 0, ONE_BITS << 16};

#pragma unroll
                for (int i = 0; i < S::SIZE; i++) {
                    const int x = n % 2 * S::STRIDE + i;
                    pairs[i / 2] |= (pixels[pass][x / WIDTH] >> x % WIDTH * 16 & 0xffff) << i % 2 * 16;
                }
                if (item < VECTORS / 2)
                    reinterpret_cast<uint4 *>(image.values)[n % 2 * (VECTORS / 2) + item] =
                        make_uint4(pairs[0], pairs[1], pairs[2], pairs[3]);
            }
        }
    };
};

// The weights to match: a row for each of the TAPS.
template <class S>
struct UnfoldedWeights {
    static constexpr int WIDTH = VECTOR, ROW_PITCH = 0;
    const Real *weights;

    DEVICE Source at(unsigned row, unsigned column) const
    {
        return {weights + weight_offset<S>(row / VECTOR * S::SIZE + row % VECTOR, column),
                row / VECTOR < S::SIZE && row % VECTOR < S::SIZE};
    }
};
