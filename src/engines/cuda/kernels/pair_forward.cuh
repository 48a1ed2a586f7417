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
    typedef Panel<MN_MAJOR, T::COLUMNS, T::K> Weights;
    typedef Gemm<T, K_MAJOR, MN_MAJOR> Sums;

    static constexpr int PARTS = ceil_div(S::CHANNELS, T::COLUMNS);
    static constexpr int SPAN = S::OUT_WIDTH * S::WINDOW, PIXELS = S::PIXELS / BATCH;
    static constexpr int MAP_WIDTH = S::IN_WIDTH + 2 * S::PAD, MAP_PITCH = odd_pitch(S::IN_CHANNELS, VECTOR);

    // Offsets in shared memory, after the weights.
    static constexpr int MAP = Weights::VALUES;
    static constexpr int INPUT = MAP + (S::IN_HEIGHT + 2 * S::PAD) * MAP_WIDTH * MAP_PITCH;
    static constexpr int FIRST_WEIGHTS = INPUT + Input::VALUES;
    static constexpr int FIRST_BIASES = FIRST_WEIGHTS + FirstWeights::VALUES;

    DEVICE static Real *shared(int offset)
    {
        return shared_memory<Real>() + offset;
    }

    // A warp takes eight windows. Its rows go position by position, so each lane ends with one whole window.
    DEVICE static void convolve_first(const Context &context, unsigned image, unsigned first_window, bool saves)
    {
        const auto patches = [&](unsigned row, int tap) {
            return Input{shared(INPUT)}(smaller(first_window + row % 8, Input::WINDOWS - 1), row / 8, tap);
        };
        WarpTile<8 * Input::AREA, First::CHANNELS> tile = {};

#pragma unroll
        for (int tap = 0; tap < Input::TAPS; tap += 16)
            tile.template add_product<K_MAJOR, MN_MAJOR>(patches, FirstWeights{shared(FIRST_WEIGHTS)}, 0, 0, tap);

        const unsigned window = first_window + lane_number() / 4, channel = lane_number() % 4 * 2;
        const unsigned pixel = (window / S::IN_WIDTH + S::PAD) * MAP_WIDTH + window % S::IN_WIDTH + S::PAD;
        const unsigned number = image * Input::WINDOWS + window;
        if (window >= Input::WINDOWS)
            return;

#pragma unroll
        for (int j = 0; j < First::CHANNELS; j += 8) {
            const float2 biases = reinterpret_cast<const float2 *>(shared(FIRST_BIASES))[(j + channel) / 2];
            const unsigned at = number * First::CHANNELS + j + channel;
            Pooled<First> left = {}, right = {};

#pragma unroll
            for (int position = 0; position < Input::AREA; position++) {
                const Quad &quad = tile.sums[position / 2][j / 8];
                const Pair sums = make_pair(quad[position % 2 * 2], quad[position % 2 * 2 + 1]);
                const Pair activations = make_pair(left.take(position, element(sums, 0) + biases.x),
                                                   right.take(position, element(sums, 1) + biases.y));

                if (BackwardEpilogue<First>::PER_POSITION && saves)
                    pair_at(delta_of<First>(context) + (number * Input::AREA + position) * First::CHANNELS + j +
                            channel) = activations;
            }

            const Pair outputs = make_pair(left.output(), right.output());
            pair_at(shared(MAP + pixel * MAP_PITCH + j + channel)) = outputs;
            if (saves)
                pair_at(output_of<First>(context) + at) = outputs;
            if (saves && First::POOLING == MAX_POOL)
                reinterpret_cast<unsigned short *>(context.memory + First::ARGMAX)[at / 2] = left.argmax | right.argmax
                                                                                                               << 8;
        }
    }

    DEVICE static const Real *patches(unsigned row, unsigned k)
    {
        const unsigned pixel = smaller(row, PIXELS - 1), value = smaller(k, S::FAN_IN - VECTOR);
        const unsigned tap = value / S::IN_CHANNELS;

        return shared(MAP) + (pixel / SPAN * MAP_WIDTH + pixel % SPAN) * MAP_PITCH +
               ((tap / S::SIZE * MAP_WIDTH + tap % S::SIZE) * MAP_PITCH + value % S::IN_CHANNELS);
    }

  public:
    DEVICE static void run(const Context &context, unsigned block)
    {
        const unsigned image = block / PARTS, part = block % PARTS;
        ForwardTile<S, T::COLUMNS> tile(part * T::COLUMNS);

        Input{shared(INPUT)}.load(context, image);
        for (int at = MAP + 4 * threadIdx.x; at < INPUT && S::PAD; at += 4 * THREADS)
            store_quad(shared(at), Quad());
        await_previous_kernel();

        FirstWeights{shared(FIRST_WEIGHTS)}.start_copy(UnfoldedWeights<First>{rounded_weights_of<First>(context)}, 0,
                                                       0);
        start_tile_copy<1, First::CHANNELS, 0>(reinterpret_cast<float *>(shared(FIRST_BIASES)),
                                               Matrix<1, First::CHANNELS, float>{biases_of<First>(context)}, 0, 0);
        commit_copies();
        tile.load_biases(context);
        Weights{shared(0)}.start_copy(Matrix<S::FAN_IN, S::CHANNELS>{rounded_weights_of<S>(context)}, part * T::COLUMNS,
                                      0);
        commit_copies();

        await_copies<1>();
#pragma unroll 1
        for (unsigned eight = warp_number(); 8 * eight < Input::WINDOWS; eight += THREADS / WARP)
            convolve_first(context, image, 8 * eight, eight % PARTS == part);

        await_copies<0>();
        Sums::multiply([](int row, int k) { return patches(row, k); }, Weights{shared(0)});

        constexpr int WINDOWS = S::OUT_HEIGHT * S::OUT_WIDTH;
        tile.template finish<Sums>(context, image * WINDOWS, WINDOWS, [](unsigned window, int position) {
            return (window / S::OUT_WIDTH * S::WINDOW + position / S::WINDOW) * SPAN +
                   window % S::OUT_WIDTH * S::WINDOW + position % S::WINDOW;
        });
    }
};
