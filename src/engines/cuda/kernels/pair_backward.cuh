// Back through the second convolution, S, and on to the first one's weight gradient, on tensor cores.
// A block takes one image and GROUP of the channels between the two, whose delta never leaves shared memory.
//
// Gathering through every tap would mostly multiply the zeros around a small map, and scattering would make a sum for
// each tap. So the product gathers down and scatters across: its rows are an input line and a column of the delta,
// its columns a column of the filter and a channel, and K a line of the filter and a filter.
#pragma once

#include "gemm.cuh"
#include "unfolded_image.cuh"

template <class S, class T, class FirstT, int GROUP>
class PairBackward
{
    typedef typename S::Previous First;
    typedef UnfoldedImage<First> Input;
    typedef BackwardEpilogue<First> Epilogue;
    typedef Gemm<T, K_MAJOR, K_MAJOR> Sums;
    typedef Gemm<FirstT, MN_MAJOR, MN_MAJOR> FirstSums;

    static constexpr int GROUPS = ceil_div(S::IN_CHANNELS, GROUP);
    static constexpr int SPAN = S::OUT_WIDTH * S::WINDOW;
    static constexpr int FIRST_PIXELS = Input::AREA * Input::WINDOWS;

    typedef Panel<K_MAJOR, T::COLUMNS, T::K> Weights;
    typedef Panel<K_MAJOR, (S::IN_HEIGHT + S::SIZE - 1) * SPAN, S::CHANNELS> Delta; // with zeros above and below
    typedef Panel<MN_MAJOR, FirstT::COLUMNS, FirstT::K> FirstDelta;                 // position by position

    // Offsets in shared memory, after the weights.
    static constexpr int DELTA = Weights::VALUES;
    static constexpr int FIRST_DELTA = larger(DELTA + Delta::VALUES, Sums::SUMS_VALUES);
    static constexpr int INPUT = FIRST_DELTA + FirstDelta::VALUES;

    DEVICE static Real *shared(int offset)
    {
        return shared_memory<Real>() + offset;
    }

    // The filter's lines come last to first, so that they meet the delta's in order.
    struct FlippedWeights {
        static constexpr int WIDTH = VECTOR;
        static constexpr bool REREAD = false;
        const Real *weights;
        unsigned first_channel;

        DEVICE Source at(unsigned row, unsigned column) const
        {
            const unsigned channel = first_channel + row % GROUP;
            const unsigned line = S::SIZE - 1 - column / S::CHANNELS;

            return {weights + (line * S::SIZE * S::IN_CHANNELS * S::CHANNELS + column % S::CHANNELS) +
                        (row / GROUP * S::IN_CHANNELS + channel) * S::CHANNELS,
                    bool((row < S::SIZE * GROUP) & (channel < S::IN_CHANNELS) & (line < S::SIZE))};
        }
    };

    DEVICE static void multiply_delta(const Context &context, unsigned image)
    {
        await_previous_kernel();
        Delta{shared(DELTA)}.start_copy(
            ImageDelta<S, BY_LINE>{delta_of<S>(context) + image * (S::PIXELS / BATCH) * S::CHANNELS},
            (S::PAD + 1 - S::SIZE) * SPAN, 0);
        commit_copies();
        await_copies<0>();

        Sums::multiply(
            [](int row, int k) {
                const unsigned value = smaller(k, S::SIZE * S::CHANNELS - VECTOR);
                return Delta{shared(DELTA)}(smaller(row, S::IN_HEIGHT * SPAN - 1), 0) +
                       (value / S::CHANNELS * SPAN * Delta::PITCH + value % S::CHANNELS);
            },
            Weights{shared(0)});
    }

    DEVICE static void unpool(const Epilogue &epilogue, unsigned window, int column)
    {
        Quad sum = Quad();

#pragma unroll
        for (int tap = 0; tap < S::SIZE; tap++) {
            const unsigned x = window % S::IN_WIDTH + S::PAD - tap;

            if (x < SPAN)
                sum += Sums::at(window / S::IN_WIDTH * SPAN + x, tap * GROUP + column);
        }
#pragma unroll
        for (int position = 0; position < Input::AREA; position++)
            store_quad(FirstDelta{shared(FIRST_DELTA)}(column, position * Input::WINDOWS + window),
                       epilogue.share(sum, position));
    }

  public:
    DEVICE static void run(const Context &context, unsigned block)
    {
        const unsigned image = block / GROUPS, first_channel = block % GROUPS * GROUP;
        const int live_channels = S::IN_CHANNELS - first_channel;

        Weights{shared(0)}.start_copy(FlippedWeights{rounded_weights_of<S>(context), first_channel}, 0, 0);
        Input{shared(INPUT)}.load(context, image);
        for (int at = FIRST_DELTA + FIRST_PIXELS * FirstDelta::PITCH + 4 * threadIdx.x; at < INPUT; at += 4 * THREADS)
            store_quad(shared(at), Quad());

        run_epilogue<Input::WINDOWS, GROUP, Epilogue, Epilogue::REGISTERS>(
            Input::WINDOWS, live_channels, [&] { multiply_delta(context, image); },
            [&](int window, int column) {
                return Epilogue(context, (image * Input::WINDOWS + window) * S::IN_CHANNELS + first_channel + column);
            },
            [](const Epilogue &epilogue, int window, int column) { unpool(epilogue, window, column); });
        __syncthreads();

        FirstSums::multiply(
            [](int tap, int k) {
                const unsigned pixel = smaller(k, FIRST_PIXELS - 1);
                return Input{shared(INPUT)}(pixel % Input::WINDOWS, pixel / Input::WINDOWS, tap);
            },
            FirstDelta{shared(FIRST_DELTA)});

        float *partial = context.memory + First::PARTIALS + image * (First::ROWS * First::CHANNELS) + first_channel;
        for_each_quad<First::FAN_IN + 1, GROUP>(First::FAN_IN + 1, live_channels, [&](unsigned row, int column) {
            const int tap = row == First::FAN_IN ? Input::ONE : row / First::SIZE * VECTOR + row % First::SIZE;
            store_quad(partial + row * First::CHANNELS + column, FirstSums::at(tap, column));
        });
    }
};
