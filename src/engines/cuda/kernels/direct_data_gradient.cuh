// A direct convolution: the data gradient at stride 1, for a map that fits in shared memory beside its filters.
//
// A thread takes one line of the delta through one line of the filters, and keeps in registers the line of input
// gradient that this gives, for a quad of channels. So no zeros are multiplied, and a load serves many sums.
#pragma once

#include "gemm.cuh"

// A block takes one image and GROUP input channels. Its SLICES share out the filters.
template <class S, int GROUP, int SLICES>
struct DirectDataGradient {
    static constexpr int LINES = S::OUT_HEIGHT * S::WINDOW;
    static constexpr int SPAN = S::OUT_WIDTH * S::WINDOW;
    static constexpr int REACH = SPAN + S::SIZE - 1;
    static constexpr int PITCH = odd_pitch(S::CHANNELS);
    static constexpr int SUMS_PITCH = odd_pitch(REACH * GROUP);

    // In shared memory: the weights, [taps][GROUP][PITCH], and the delta, [SPAN][LINES][PITCH].
    // At the end the sums take their place, [SLICES][SIZE][LINES][SUMS_PITCH].
    static constexpr int DELTA = S::SIZE * S::SIZE * GROUP * PITCH;

    // For one quad of filters.
    DEVICE static void accumulate(const float *delta, const float *weights, Quad (&sums)[REACH])
    {
        Quad deltas[SPAN];

#pragma unroll
        for (int x = 0; x < SPAN; x++)
            deltas[x] = load_quad(delta + x * LINES * PITCH);
#pragma unroll
        for (int n = 0; n < 4 * S::SIZE; n++) {
            const int tap = n % S::SIZE, channel = n / S::SIZE;
            const Quad weight = load_quad(weights + (tap * GROUP + channel) * PITCH);
#pragma unroll
            for (int m = 0; m < 4 * SPAN; m++) {
                const int x = m % SPAN, filter = m / SPAN;
                sums[x + tap][channel] = fmaf(deltas[x][filter], weight[filter], sums[x + tap][channel]);
            }
        }
    }

    // Neighbouring lanes take neighbouring lines, so they load the same weights, and deltas from different banks.
    DEVICE static void convolve(int channels)
    {
        const int line = threadIdx.x % LINES;
        const int down = threadIdx.x / LINES % S::SIZE;
        const int slice = threadIdx.x / (LINES * S::SIZE) % SLICES;
        const int channel = threadIdx.x / (LINES * S::SIZE * SLICES) * 4;
        const float *delta = shared_memory() + DELTA + line * PITCH;
        const float *weights = shared_memory() + (down * S::SIZE * GROUP + channel) * PITCH;
        Quad sums[REACH] = {};

#pragma unroll 1
        for (int filter = 4 * slice; filter < S::CHANNELS && channel < channels; filter += 4 * SLICES)
            accumulate(delta + filter, weights + filter, sums);
        __syncthreads();

        float *to = shared_memory() + ((slice * S::SIZE + down) * LINES + line) * SUMS_PITCH + channel;
        if (channel < channels) {
#pragma unroll
            for (int x = 0; x < REACH; x++)
                store_quad(to + x * GROUP, sums[x]);
        }
        __syncthreads();
    }

    // What lands on an input pixel, from every line of the filters.
    DEVICE static Quad total(unsigned y, unsigned x, int channel)
    {
        Quad sum = Quad();

#pragma unroll
        for (int down = 0; down < S::SIZE; down++) {
            const unsigned line = y + S::PAD - down;

            if (line < LINES && x + S::PAD < REACH)
                sum += sum_quads<SLICES>(shared_memory() + (down * LINES + line) * SUMS_PITCH + (x + S::PAD) * GROUP +
                                             channel,
                                         S::SIZE * LINES * SUMS_PITCH);
        }
        return sum;
    }

    DEVICE static void run(const Context &context, unsigned block)
    {
        typedef BackwardEpilogue<typename S::Previous> Epilogue;
        constexpr int GROUPS = ceil_div(S::IN_CHANNELS, GROUP);
        constexpr int IN_PIXELS = S::IN_HEIGHT * S::IN_WIDTH;
        const unsigned image = block / GROUPS;
        const unsigned first_channel = block % GROUPS * GROUP;
        const int channels = min(GROUP, S::IN_CHANNELS - int(first_channel));

        start_tile_copy<S::SIZE * S::SIZE * GROUP, S::CHANNELS, PITCH>(
            shared_memory(), WeightsOfGroup<S, GROUP, S::SIZE * S::SIZE>{context.memory + S::WEIGHTS, first_channel}, 0,
            0);
        await_previous_kernel();
        start_tile_copy<LINES * SPAN, S::CHANNELS, PITCH>(
            shared_memory() + DELTA,
            ImageDelta<S, BY_COLUMN>{context.memory + S::DELTA + image * (LINES * SPAN * S::CHANNELS)}, 0, 0);
        commit_copies();
        await_copies<0>();
        convolve(channels);

        run_epilogue<IN_PIXELS, GROUP, Epilogue, Epilogue::REGISTERS>(
            IN_PIXELS, channels, [] {},
            [&](int pixel, int channel) {
                return Epilogue(context, (image * IN_PIXELS + pixel) * S::IN_CHANNELS + first_channel + channel);
            },
            [&](const Epilogue &epilogue, unsigned pixel, int channel) {
                epilogue(total(pixel / S::IN_WIDTH, pixel % S::IN_WIDTH, channel));
            });
    }
};
