// A convolution's weight gradient on tensor cores, for maps so small that several fit in shared memory. There each
// input is loaded once, and not once for every tap. A block takes IMAGES images, one line of the filter and T::COLUMNS
// filters, and leaves partial sums for update().
#pragma once

#include "gemm.cuh"

template <class S, class T, int IMAGES>
class ResidentWeightGradient
{
    typedef Gemm<T, MN_MAJOR, MN_MAJOR> Sums;

    static constexpr int PARTS = ceil_div(S::CHANNELS, T::COLUMNS);
    static constexpr int LINES = S::OUT_HEIGHT * S::WINDOW, SPAN = S::OUT_WIDTH * S::WINDOW;
    static constexpr int MAP_WIDTH = SPAN + S::SIZE - 1;
    static constexpr int RUN = S::SIZE * S::IN_CHANNELS; // rows of the weights; the tile's next is that of the biases

    typedef Panel<MN_MAJOR, T::COLUMNS, T::K> Delta;
    typedef Panel<K_MAJOR, IMAGES * LINES * MAP_WIDTH, S::IN_CHANNELS> Maps;

    // The input pixels that one line of the filter meets.
    struct MapLines {
        static constexpr int WIDTH = VECTOR;
        static constexpr bool REREAD = false;
        const Real *input;
        unsigned filter_line;

        DEVICE Source at(unsigned row, unsigned column) const
        {
            const unsigned image = row / (LINES * MAP_WIDTH);
            const unsigned y = row / MAP_WIDTH % LINES + filter_line - S::PAD, x = row % MAP_WIDTH - S::PAD;

            return {input + column + (image * S::IN_PITCH + (y * S::IN_WIDTH + x) * S::IN_CHANNELS),
                    bool((image < BATCH) & (S::PAD == 0 || (y < S::IN_HEIGHT && x < S::IN_WIDTH)))};
        }
    };

    DEVICE static Real *maps()
    {
        return shared_memory<Real>() + Delta::VALUES;
    }

    DEVICE static const Real *patches(unsigned row, unsigned k)
    {
        const Pixel<S> pixel = Pixel<S>::numbered(smaller(k, IMAGES * LINES * SPAN - 1));
        const unsigned corner = ((pixel.image * LINES + pixel.y) * MAP_WIDTH + pixel.x) * Maps::PITCH;

        return maps() +
               (row < RUN ? corner + (row / S::IN_CHANNELS * Maps::PITCH + row % S::IN_CHANNELS) : Maps::VALUES);
    }

  public:
    DEVICE static void run(const Context &context, unsigned block)
    {
        const unsigned split = block / (S::SIZE * PARTS), filter_line = block / PARTS % S::SIZE;
        const unsigned first_filter = block % PARTS * T::COLUMNS;
        const int first_pixel = split * (IMAGES * LINES * SPAN);

        Maps{maps()}.start_copy(MapLines{output_of<typename S::Previous>(context), filter_line},
                                split * (IMAGES * LINES * MAP_WIDTH), 0);
        if (threadIdx.x == 0)
            *reinterpret_cast<uint4 *>(maps() + Maps::VALUES) = make_uint4(ONE_BITS, 0, 0, 0);
        await_previous_kernel();

        Delta{shared_memory<Real>()}.start_copy(
            FirstRows<S::CHANNELS>{delta_of<S>(context) + first_pixel * S::CHANNELS,
                                   smaller(IMAGES * LINES * SPAN, S::PIXELS - first_pixel)},
            first_filter, 0);
        commit_copies();
        await_copies<0>();
        Sums::multiply([](int row, int k) { return patches(row, k); }, Delta{shared_memory<Real>()});

        // The block with the filter's last line has the biases' row next to its own.
        float *partial =
            context.memory + S::PARTIALS + (split * S::ROWS + filter_line * RUN) * S::CHANNELS + first_filter;
        for_each_quad<RUN + 1, T::COLUMNS>(
            RUN + (filter_line == S::SIZE - 1), S::CHANNELS - first_filter,
            [&](int row, int column) { store_quad(partial + row * S::CHANNELS + column, Sums::at(row, column)); });
    }
};
