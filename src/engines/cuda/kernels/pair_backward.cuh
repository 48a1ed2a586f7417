// Back through the second convolution, S, and on to the first one's weight gradient, on tensor cores.
// A block takes one image and GROUP of the channels between the two, whose delta never leaves shared memory.
//
// Gathering through every tap would mostly multiply the zeros around a small map, and scattering would make a sum for
// each tap. So the product gathers down and scatters across: its rows are an input line and a column of the delta,
// its columns a column of the filter and a channel, and K the filters, with a round for each line of them.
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

    typedef WeightPanel<K_MAJOR, T::COLUMNS, T::K> Weights;
    typedef Panel<K_MAJOR, T::ROWS + (S::SIZE - 1) * SPAN, T::K> Delta; // with zeros above and below
    typedef Panel<MN_MAJOR, FirstT::COLUMNS, FirstT::K> FirstDelta;     // a round for each position

    // Offsets in shared memory, after the weights.
    static constexpr int DELTA = S::SIZE * Weights::VALUES;
    static constexpr int FIRST_DELTA = larger(DELTA + Delta::VALUES, Sums::SUMS_VALUES);
    static constexpr int INPUT = FIRST_DELTA + Input::AREA * FirstDelta::VALUES;

    DEVICE static void multiply_delta(const Context &context, unsigned image, const typename Input::Loader &load_image)
    {
        constexpr int TOP = (S::PAD + 1 - S::SIZE) * SPAN;
        const ImageDelta<S, BY_LINE> delta = {delta_of<S>(context) + image * (S::PIXELS / BATCH) * S::CHANNELS};

        load_image(Input{shared(INPUT)});
#pragma unroll
        for (int first = FIRST_DELTA; first < INPUT; first += VECTOR * THREADS) {
            if (first + VECTOR * threadIdx.x < INPUT)
                reinterpret_cast<uint4 *>(shared(first))[threadIdx.x] = uint4();
        }

        // Works out the copies' addresses now. The compiler would put that off until after the wait.
        for_each_copy<Delta::ROWS, Delta::COLUMNS, Delta::PITCH, 1>(
            shared(DELTA), delta, TOP, 0, [](unsigned to, Source from) {
                asm volatile("" ::"r"(to), "l"(from.address), "r"(from.present ? 16 : 0));
            });
        await_previous_kernel();
        Delta{shared(DELTA)}.start_copy(delta, TOP, 0);
        commit_copies();
        await_copies<0>();

        Sums::multiply(
            [](int row, int k, int line) { return Delta{shared(DELTA)}(row + (S::SIZE - 1 - line) * SPAN, k); },
            Weights{shared(0)});
    }

    DEVICE static void unpool(const Epilogue &epilogue, unsigned window, int column)
    {
        Quad sum = Quad();

#pragma unroll
        for (int tap = 0; tap < S::SIZE; tap++) {
            const unsigned x = window % S::IN_WIDTH + S::PAD - tap;

            // Without a branch, so that all loads go out together.
            sum.multiply_add(x < SPAN,
                             Sums::at(window / S::IN_WIDTH * SPAN + (x < SPAN ? x : 0), tap * GROUP + column));
        }

        // Beside a maximum the delta is zero already.
        Real *first = FirstDelta{shared(FIRST_DELTA)}(column, window);
#pragma unroll
        for (int i = 0; i < 4; i++) {
            if (First::POOLING == MAX_POOL)
                first[epilogue.position_of(i) * FirstDelta::VALUES + i].bits =
                    make_pair(deactivate(First::ACTIVATION, sum[i], epilogue.outputs[0][i]), 0);
            else
                store_quad(first + i * FirstDelta::VALUES, epilogue.share(sum, i));
        }
    }

  public:
    DEVICE static void run(const Context &context, unsigned block)
    {
        const unsigned image = block / GROUPS, first_channel = block % GROUPS * GROUP;
        const int live_channels = S::IN_CHANNELS - first_channel;
        const typename Input::Loader load_image(context, image);

#pragma unroll
        for (int line = 0; line < S::SIZE; line++) {
            const Real *weights = rounded_weights_of<S>(context) + line * (S::SIZE * S::IN_CHANNELS * S::CHANNELS);
            Weights{shared(0)}[line].start_copy(WeightsOfGroup<S, GROUP, S::SIZE>{weights, first_channel}, 0, 0);
        }

        run_epilogue<Input::WINDOWS, GROUP, Epilogue, Epilogue::REGISTERS, Sums::SUMS_REGISTERS>(
            Input::WINDOWS, live_channels, [&] { multiply_delta(context, image, load_image); },
            [&](int window, int column) {
                return Epilogue(context, (image * Input::WINDOWS + window) * S::IN_CHANNELS + first_channel + column);
            },
            [](const Epilogue &epilogue, int window, int column) { unpool(epilogue, window, column); });
        __syncthreads();

        FirstSums::multiply(
            [](int tap, int window, int position) {
                return Input{shared(INPUT)}(clamp<Input::WINDOWS, FirstT::K>(window), position,
                                            clamp<Input::TAPS, FirstT::ROWS>(tap));
            },
            FirstDelta{shared(FIRST_DELTA)});

        float *partial = context.memory + First::PARTIALS + image * (First::ROWS * First::CHANNELS) + first_channel;
        for_each_quad<First::FAN_IN + 1, GROUP>(First::FAN_IN + 1, live_channels, [&](unsigned row, int column) {
            const int tap = row == First::FAN_IN ? Input::ONE : row / First::SIZE * VECTOR + row % First::SIZE;
            store_quad(partial + row * First::CHANNELS + column, FirstSums::at(tap, column));
        });
    }
};
