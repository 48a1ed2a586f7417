// A convolution's weight gradient on tensor cores, for maps so small that several fit in shared memory. There each
// input is loaded once, and not once for every tap. A block takes an image a round, one line of the filter and
// T::COLUMNS filters, and leaves partial sums for update().
#pragma once

#include "gemm.cuh"

template <class S, class T>
class ResidentWeightGradient
{
    typedef Gemm<T, MN_MAJOR, MN_MAJOR> Sums;

    static constexpr int PARTS = ceil_div(S::CHANNELS, T::COLUMNS);
    static constexpr int LINES = S::OUT_HEIGHT * S::WINDOW, SPAN = S::OUT_WIDTH * S::WINDOW;
    static constexpr int MAP_WIDTH = SPAN + S::SIZE - 1;
    static constexpr int RUN = S::SIZE * S::IN_CHANNELS; // rows of the weights; the tile's next is that of the biases

    static constexpr int PIXELS = LINES * SPAN, MAP_PIXELS = LINES * MAP_WIDTH;

    typedef Panel<MN_MAJOR, T::COLUMNS, T::K> Delta;
    typedef Panel<K_MAJOR, MAP_PIXELS + 1, S::IN_CHANNELS> Map;

    // The input pixels that one line of the filter meets, and then the 1 for the biases.
    struct MapLines {
        static constexpr int WIDTH = VECTOR, ROW_PITCH = 0;
        const Real *input;
        unsigned filter_line;
        bool is_live;

        DEVICE Source at(unsigned row, unsigned column) const
        {
            const unsigned y = row / MAP_WIDTH + filter_line - S::PAD, x = row % MAP_WIDTH - S::PAD;

            if (row == MAP_PIXELS)
                return {&ONE_THEN_ZEROS, true};
            return {input + int((y * S::IN_WIDTH + x) * S::IN_CHANNELS + column),
                    bool(is_live & (S::PAD == 0 || (y < S::IN_HEIGHT && x < S::IN_WIDTH)))};
        }
    };

    DEVICE static Map maps()
    {
        return {shared_memory<Real>() + T::ROUNDS * Delta::VALUES};
    }

    DEVICE static const Real *patches(unsigned row, unsigned k, int image)
    {
        const Pixel<S> pixel = Pixel<S>::numbered(clamp<PIXELS, T::K>(k));
        const unsigned corner = (pixel.y * MAP_WIDTH + pixel.x) * Map::PITCH;
        const unsigned within = row + row / S::IN_CHANNELS * (Map::PITCH - S::IN_CHANNELS);

        return maps()[image].values + (row < RUN ? corner + within : MAP_PIXELS * Map::PITCH);
    }

  public:
    DEVICE static void run(const Context &context, unsigned block)
    {
        const unsigned split = block / (S::SIZE * PARTS), filter_line = block / PARTS % S::SIZE;
        const unsigned first_filter = block % PARTS * T::COLUMNS, first_image = split * T::ROUNDS;
        const Real *inputs = output_of<typename S::Previous>(context) + first_image * S::IN_PITCH;
        const Real *deltas = delta_of<S>(context) + first_image * (PIXELS * S::CHANNELS);
        const Delta delta = {shared_memory<Real>()};

#pragma unroll
        for (int i = 0; i < T::ROUNDS; i++)
            maps()[i].start_copy(MapLines{inputs + i * S::IN_PITCH, filter_line, first_image + i < BATCH}, 0, 0);
        await_previous_kernel();
#pragma unroll
        for (int i = 0; i < T::ROUNDS; i++)
            delta[i].start_copy(
                Matrix<S::CHANNELS>{deltas + i * (PIXELS * S::CHANNELS), first_image + i < BATCH ? PIXELS : 0},
                first_filter, 0);
        commit_copies();
        await_copies<0>();
        Sums::multiply([](int row, int k, int image) { return patches(row, k, image); }, delta);

        // The block with the filter's last line has the biases' row next to its own.
        float *partial =
            context.memory + S::PARTIALS + (split * S::ROWS + filter_line * RUN) * S::CHANNELS + first_filter;
        for_each_quad<RUN + 1, T::COLUMNS>(
            RUN + (filter_line == S::SIZE - 1), S::CHANNELS - first_filter,
            [&](int row, int column) { store_quad(partial + row * S::CHANNELS + column, Sums::at(row, column)); });
    }
};
