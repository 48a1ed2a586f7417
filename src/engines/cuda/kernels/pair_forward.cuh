// The first two convolutions in one kernel, on tensor cores, with the map between them in shared memory.
// A block takes one image and T::COLUMNS filters of the second, S. All of an image's blocks compute the first.
#pragma once

#include "forward.cuh"
#include "unfolded_image.cuh"

template <class S, class T>
class PairForward
{
    typedef typename S::Previous First;
    typedef UnfoldedImage<First> Input;
    typedef Panel<MN_MAJOR, First::CHANNELS, Input::TAPS> FirstWeights;
    typedef Panel<MN_MAJOR, T::COLUMNS, T::K> Weights; // a round is a line of the filters
    typedef Gemm<T, K_MAJOR, MN_MAJOR> Sums;

    static constexpr int PARTS = ceil_div(S::CHANNELS, T::COLUMNS);
    static constexpr int SPAN = S::OUT_WIDTH * S::WINDOW, PIXELS = S::PIXELS / BATCH;
    static constexpr int RUN = S::SIZE * S::IN_CHANNELS;
    static constexpr int MAP_WIDTH = S::IN_WIDTH + 2 * S::PAD, MAP_PITCH = odd_pitch(S::IN_CHANNELS, VECTOR);

    // Offsets in shared memory, after the weights.
    static constexpr int MAP = S::SIZE * Weights::VALUES;
    static constexpr int INPUT = MAP + (S::IN_HEIGHT + 2 * S::PAD) * MAP_WIDTH * MAP_PITCH;
    static constexpr int FIRST_WEIGHTS = INPUT + Input::VALUES;
    static constexpr int FIRST_BIASES = FIRST_WEIGHTS + FirstWeights::VALUES;

    DEVICE static Real *shared(int offset)
    {
        return shared_memory<Real>() + offset;
    }

    // The first convolution's epilogue for one window. Of every eight channels, a lane has two.
    struct Window {
        Real *in_map, *output, *activations;
        unsigned short *argmax;
        const float2 *biases;
        bool saves;

        DEVICE Window(const Context &context, unsigned image, unsigned window, bool saves) : saves(saves)
        {
            const unsigned channel = lane_number() % 4 * 2;
            const unsigned pixel = window + window / S::IN_WIDTH * (2 * S::PAD) + (MAP_WIDTH + 1) * S::PAD;
            const unsigned first = (image * Input::WINDOWS + window) * First::CHANNELS;

            in_map = shared(MAP + pixel * MAP_PITCH + channel);
            output = output_of<First>(context) + (first + channel);
            activations = delta_of<First>(context) + (first * Input::AREA + channel);
            argmax = reinterpret_cast<unsigned short *>(context.memory + First::ARGMAX) + (first + channel) / 2;
            biases = reinterpret_cast<const float2 *>(shared(FIRST_BIASES)) + channel / 2;
        }

        DEVICE void finish(int eight, const Quad &upper, const Quad &lower) const
        {
            // A maximum is the same with the bias as without.
            const float2 bias = biases[eight / 2];
            const bool is_max = First::POOLING == MAX_POOL;
            Pooled<First> one = {}, other = {};

#pragma unroll
            for (int position = 0; position < Input::AREA; position++) {
                const Quad &sums = position < 2 ? upper : lower;
                const float left = rounded(sums[position % 2 * 2]), right = rounded(sums[position % 2 * 2 + 1]);
                const Pair pair = make_pair(one.take(position, is_max ? left : left + bias.x),
                                            other.take(position, is_max ? right : right + bias.y));

                if (BackwardEpilogue<First>::PER_POSITION && saves)
                    pair_at(activations + position * First::CHANNELS + eight) = pair;
            }
            if (is_max) {
                one.value += bias.x;
                other.value += bias.y;
            }

            const Pair outputs = pair_at(in_map + eight) = make_pair(one.output(), other.output());
            if (saves)
                pair_at(output + eight) = outputs;
            if (saves && is_max)
                argmax[eight / 2] = one.argmax + 256 * other.argmax;
        }
    };

    // A warp takes eight windows. Its rows go position by position, so each lane ends with one whole window.
    DEVICE static void convolve_first(const Context &context, unsigned image, unsigned first_window, bool saves)
    {
        const auto patches = [&](unsigned row, int tap) {
            const unsigned window = clamp<Input::WINDOWS, round_up(Input::WINDOWS, 8)>(first_window + row % 8);
            return Input{shared(INPUT)}(window, row / 8, tap);
        };
        WarpTile<8 * Input::AREA, First::CHANNELS> tile = {};

#pragma unroll
        for (int tap = 0; tap < Input::TAPS; tap += 16)
            tile.template add_product<K_MAJOR, MN_MAJOR>(patches, FirstWeights{shared(FIRST_WEIGHTS)}, 0, 0, tap);

        const Window window(context, image, first_window + lane_number() / 4, saves);
        if (Input::WINDOWS % 8 && first_window + lane_number() / 4 >= Input::WINDOWS)
            return;
#pragma unroll
        for (int j = 0; j < First::CHANNELS / 8; j++)
            window.finish(8 * j, tile.sums[0][j], tile.sums[1][j]);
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
        const unsigned image = block / PARTS, part = block % PARTS;
        const typename Input::Loader load_image(context, image);
        ForwardTile<S, T::COLUMNS> tile(part * T::COLUMNS);

        for (int at = MAP + 4 * threadIdx.x; at < INPUT && S::PAD; at += 4 * THREADS)
            store_quad(shared(at), Quad());
        await_previous_kernel();

        FirstWeights{shared(FIRST_WEIGHTS)}.start_copy(UnfoldedWeights<First>{rounded_weights_of<First>(context)}, 0,
                                                       0);
        start_tile_copy<1, First::CHANNELS, 0>(reinterpret_cast<float *>(shared(FIRST_BIASES)),
                                               Matrix<First::CHANNELS, float>{biases_of<First>(context), 1}, 0, 0);
        commit_copies();
#pragma unroll
        for (int line = 0; line < S::SIZE; line++)
            Weights{shared(0)}[line].start_copy(
                Matrix<S::CHANNELS>{rounded_weights_of<S>(context) + line * RUN * S::CHANNELS, RUN}, part * T::COLUMNS,
                0);
        commit_copies();
        tile.load_biases(context);
        load_image(Input{shared(INPUT)});

        await_copies<1>();
#pragma unroll 1
        for (unsigned eight = warp_number(); 8 * eight < Input::WINDOWS; eight += THREADS / WARP)
            convolve_first(context, image, 8 * eight, eight % PARTS == part);

        await_copies<0>();
        Sums::multiply([](int row, int k, int line) { return patches(row, k, line); }, Weights{shared(0)});

        constexpr int WINDOWS = S::OUT_HEIGHT * S::OUT_WIDTH;
        tile.template finish<Sums>(context, image * WINDOWS, WINDOWS, [](unsigned window, int position) {
            return (window / S::OUT_WIDTH * S::WINDOW + position / S::WINDOW) * SPAN +
                   window % S::OUT_WIDTH * S::WINDOW + position % S::WINDOW;
        });
    }
};
