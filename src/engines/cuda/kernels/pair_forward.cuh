// The first two convolutions in one kernel, on tensor cores, with the map between them in shared memory.
// A block takes one image, and of the second, S, LINES lines and T::COLUMNS filters. It computes what it needs of the
// first. Where blocks overlap, they store the same values.
#pragma once

#include "forward.cuh"
#include "unfolded_image.cuh"

template <class S, class T, int LINES>
class PairForward
{
    typedef typename S::Previous First;
    typedef UnfoldedImage<First> Input;
    typedef WeightPanel<MN_MAJOR, First::CHANNELS, Input::TAPS> FirstWeights;
    typedef WeightPanel<MN_MAJOR, T::COLUMNS, T::K> WeightLine; // a round is a line of the filters
    typedef Gemm<T, K_MAJOR, MN_MAJOR> Sums;

    static constexpr int PARTS = ceil_div(S::CHANNELS, T::COLUMNS), BANDS = S::OUT_HEIGHT * S::WINDOW / LINES;
    static constexpr int FIRST_WINDOWS = smaller(filter_reach<S>(LINES), S::IN_HEIGHT) * S::IN_WIDTH;
    static constexpr int SPAN = S::OUT_WIDTH * S::WINDOW, PIXELS = LINES * SPAN;
    static constexpr int PADDED_WINDOWS = Input::WINDOWS - FIRST_WINDOWS + round_up(FIRST_WINDOWS, 8);
    static constexpr int RUN = S::SIZE * S::IN_CHANNELS;
    static constexpr int MAP_WIDTH = S::IN_WIDTH + 2 * S::PAD, MAP_PITCH = odd_pitch(S::IN_CHANNELS, VECTOR);

    // Offsets in shared memory, after the weights.
    static constexpr int MAP = S::SIZE * WeightLine::VALUES;
    static constexpr int INPUT = MAP + (S::IN_HEIGHT + 2 * S::PAD) * MAP_WIDTH * MAP_PITCH;
    static constexpr int FIRST_WEIGHTS = INPUT + Input::VALUES;
    static constexpr int ARGMAX = FIRST_WEIGHTS + FirstWeights::VALUES;

    DEVICE static Real *output_at(unsigned window)
    {
        return shared(MAP + (window + window / S::IN_WIDTH * (2 * S::PAD) + (MAP_WIDTH + 1) * S::PAD) * MAP_PITCH);
    }

    // The first convolution's epilogue for one window. Of every eight channels, a lane has two.
    struct Window {
        Real *output, *argmax, *activations;

        DEVICE Window(const Context &context, unsigned image, unsigned window)
        {
            const unsigned channel = lane_number() % 4 * 2;

            output = output_at(window) + channel;
            argmax = shared(ARGMAX + (window * First::CHANNELS + channel) / 2);
            activations = delta_of<First>(context) +
                          ((image * Input::WINDOWS + window) * Input::AREA * First::CHANNELS + channel);
        }

        DEVICE void finish(int eight, const Quad &upper, const Quad &lower, float2 bias) const
        {
            // The bias does not move a maximum, so it is added afterwards, once.
            const bool is_max = First::POOLING == MAX_POOL;
            Pooled<First> one = {}, other = {};

#pragma unroll
            for (int position = 0; position < Input::AREA; position++) {
                const Quad &sums = position < 2 ? upper : lower;
                const float left = rounded(sums[position % 2 * 2]), right = rounded(sums[position % 2 * 2 + 1]);
                const Pair pair = make_pair(one.take(position, is_max ? left : left + bias.x),
                                            other.take(position, is_max ? right : right + bias.y));

                if (BackwardEpilogue<First>::PER_POSITION)
                    pair_at(activations + position * First::CHANNELS + eight) = pair;
            }
            if (is_max) {
                one.value += bias.x;
                other.value += bias.y;
            }

            pair_at(output + eight) = make_pair(one.output(), other.output());
            if (is_max)
                argmax[eight / 2].bits = one.argmax + 256 * other.argmax;
        }
    };

    // A warp takes eight windows. Its rows go position by position, so each lane ends with one whole window.
    DEVICE static void convolve_first(const Context &context, unsigned image, unsigned first_window,
                                      const float2 *biases)
    {
        const auto patches = [&](unsigned row, int tap, int) {
            const unsigned window = clamp<Input::WINDOWS, PADDED_WINDOWS>(first_window + row % 8);
            return Input{shared(INPUT)}(window, row / 8, tap);
        };
        WarpTile<8 * Input::AREA, First::CHANNELS> tile = {};

#pragma unroll
        for (int tap = 0; tap < Input::TAPS; tap += 16)
            tile.template add_product<K_MAJOR, MN_MAJOR>(patches, FirstWeights{shared(FIRST_WEIGHTS)}, tap);

        const Window window(context, image, first_window + lane_number() / 4);
        if (PADDED_WINDOWS > Input::WINDOWS && first_window + lane_number() / 4 >= Input::WINDOWS)
            return;
#pragma unroll
        for (int j = 0; j < First::CHANNELS / 8; j++)
            window.finish(8 * j, tile.sums[0][j], tile.sums[1][j], biases[j]);
    }

    // For the way back. A lane's own pairs would fill no sector, and hold up the loads behind them.
    DEVICE static void save_first(const Context &context, unsigned image, unsigned first_window)
    {
        for_each_quad<FIRST_WINDOWS, First::CHANNELS / 2>(
            FIRST_WINDOWS, First::CHANNELS, [&](int own, int half_channel) {
                const unsigned window = first_window + own, at = window * First::CHANNELS + 2 * half_channel;

                *reinterpret_cast<uint4 *>(output_of<First>(context) + (image * First::OUT_VALUES + at)) =
                    *reinterpret_cast<const uint4 *>(output_at(window) + 2 * half_channel);
                if (First::POOLING == MAX_POOL)
                    *reinterpret_cast<uint2 *>(context.memory + First::ARGMAX + (image * First::OUT_VALUES + at) / 4) =
                        *reinterpret_cast<const uint2 *>(shared(ARGMAX + at / 2));
            });
    }

    DEVICE static const Real *patches(unsigned row, unsigned k, int line)
    {
        const unsigned pixel = clamp<PIXELS, T::ROWS>(row), value = clamp<RUN, T::K>(k);

        return shared(MAP) + (pixel + pixel / SPAN * (MAP_WIDTH - SPAN)) * MAP_PITCH +
               (value + value / S::IN_CHANNELS * (MAP_PITCH - S::IN_CHANNELS)) + line * (MAP_WIDTH * MAP_PITCH);
    }

  public:
    DEVICE static void run(const Context &context, unsigned block)
    {
        const unsigned image = block / (BANDS * PARTS), band = block / PARTS % BANDS, part = block % PARTS;
        const int top = int(band * LINES) - S::PAD;
        const unsigned first_window = smaller(larger(top, 0) * S::IN_WIDTH, Input::WINDOWS - FIRST_WINDOWS);
        const typename Input::Loader load_image(context, image);
        ForwardTile<S, T::COLUMNS> tile(part * T::COLUMNS);

        for (int at = MAP + 4 * threadIdx.x; at < INPUT && S::PAD; at += 4 * THREADS)
            store_quad(shared(at), Quad());
        await_previous_kernel();

        FirstWeights{shared(FIRST_WEIGHTS)}.start_copy(UnfoldedWeights<First>{rounded_weights_of<First>(context)}, 0,
                                                       0);
        commit_copies();

        float2 biases[First::CHANNELS / 8];
#pragma unroll
        for (int j = 0; j < First::CHANNELS / 8; j++)
            biases[j] = reinterpret_cast<const float2 *>(biases_of<First>(context))[4 * j + lane_number() % 4];
#pragma unroll
        for (int line = 0; line < S::SIZE; line++)
            WeightLine{shared(0)}[line].start_copy(
                Weights<S>{rounded_weights_of<S>(context) + line * RUN * S::CHANNELS, RUN}, part * T::COLUMNS, 0);
        commit_copies();
        tile.load_biases(context);
        load_image(Input{shared(INPUT)});

        await_copies<1>();
#pragma unroll
        for (int first = 0; first < FIRST_WINDOWS; first += 8 * THREADS / WARP) {
            if (first + 8 * warp_number() < FIRST_WINDOWS)
                convolve_first(context, image, first_window + first + 8 * warp_number(), biases);
        }

        await_copies<0>();
        if (part == PARTS - 1)
            save_first(context, image, first_window);
        Sums::multiply(
            [&](int row, int k, int line) { return patches(row, k, line) + band * (LINES * MAP_WIDTH * MAP_PITCH); },
            WeightLine{shared(0)});

        constexpr int WINDOWS = LINES / S::WINDOW * S::OUT_WIDTH;
        tile.template finish<Sums>(context, (image * BANDS + band) * WINDOWS, WINDOWS,
                                   [](unsigned window, int position) {
                                       return (window / S::OUT_WIDTH * S::WINDOW + position / S::WINDOW) * SPAN +
                                              window % S::OUT_WIDTH * S::WINDOW + position % S::WINDOW;
                                   });
    }
};
