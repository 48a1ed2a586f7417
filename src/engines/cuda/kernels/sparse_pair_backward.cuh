// Back through the second convolution, S, and on to the first one's weight gradient, in fp32, without max pooling's
// zeros. Both pool 2 x 2. A block takes one image and FILTERS filters of S. That gives it only a share of the gradient
// between the two, but all that follows is linear, so the shares need not meet before update().
//
// A warp takes a line of windows, and a lane an input channel. All lanes then agree on each maximum's position, so a
// branch can pick the registers that it adds to, and a weight once loaded serves the whole line.
#pragma once

#include "first_weight_gradient.cuh"
#include "gemm.cuh"

template <class S, int FILTERS, int PARTS>
class SparsePairBackward
{
    typedef typename S::Previous First;
    typedef FirstWeightGradient<First, 1, First::CHANNELS> FirstGradient;

    static constexpr int SLICES = THREADS / WARP / S::OUT_HEIGHT; // of the filters
    static constexpr int TAPS = S::SIZE * S::SIZE, TAPS_PITCH = transposed_pitch<S>();
    static constexpr int LINES = S::SIZE + 1,
                         REACH = round_up(filter_reach<S>(2 * S::OUT_WIDTH), 4); // under the windows
    static constexpr int SUMS_PITCH = odd_pitch(REACH);
    static constexpr unsigned NO_GRADIENT = 0x80; // in the place of a position, where ReLU has cut it off

    // One filter's line of windows.
    struct __align__(16) Entry
    {
        float gradients[S::OUT_WIDTH];
        unsigned positions; // two bits each
    };

    // In shared memory: the image; the first stage's ARGMAX; the entries, [OUT_HEIGHT][FILTERS]; and the weights,
    // [FILTERS][IN_CHANNELS][TAPS_PITCH]. The warps' sums take the weights' place,
    // [warps][LINES][IN_CHANNELS][SUMS_PITCH].
    static constexpr int ARGMAX = FirstGradient::IN_LINES * FirstGradient::IN_PITCH;
    static constexpr int ENTRIES = ARGMAX + round_up(First::OUT_VALUES / 4, 4);
    static constexpr int WEIGHTS = ENTRIES + S::OUT_HEIGHT * FILTERS * sizeof(Entry) / sizeof(float);

    DEVICE static Entry *entries()
    {
        return reinterpret_cast<Entry *>(shared_memory() + ENTRIES);
    }

    // Four channels of a window of the first stage.
    struct FirstArgmax {
        unsigned bytes;
        Quad outputs;

        DEVICE FirstArgmax() {}

        DEVICE FirstArgmax(const Context &context, unsigned at)
            : bytes(__float_as_uint(context.memory[First::ARGMAX + at / 4])),
              outputs(First::ACTIVATION == NONE ? Quad() : load_quad(output_of<First>(context) + at))
        {
        }

        DEVICE void store(unsigned at) const
        {
            unsigned marked = bytes;

#pragma unroll
            for (int i = 0; i < 4; i++)
                marked |= deactivate(First::ACTIVATION, 1, outputs[i]) ? 0 : NO_GRADIENT << 8 * i;
            shared_memory()[ARGMAX + at / 4] = __uint_as_float(marked);
        }
    };

    // All but the gradients is older than the previous kernel.
    DEVICE static void load_entries(const Context &context, unsigned image, unsigned first_filter)
    {
        constexpr int AREA = BackwardEpilogue<S>::AREA;
        const unsigned char *argmax = reinterpret_cast<const unsigned char *>(context.memory + S::ARGMAX);
        const unsigned filter = first_filter + threadIdx.x % FILTERS;
        const unsigned window = (image * S::OUT_HEIGHT + threadIdx.x / FILTERS) * S::OUT_WIDTH;
        const bool has_entry = threadIdx.x < S::OUT_HEIGHT * FILTERS, is_live = has_entry && filter < S::CHANNELS;
        Entry entry = {};

#pragma unroll
        for (int x = 0; x < S::OUT_WIDTH; x++)
            entry.positions |= is_live ? argmax[(window + x) * S::CHANNELS + filter] << 2 * x : 0;
        await_previous_kernel();
#pragma unroll
        for (int x = 0; x < S::OUT_WIDTH; x++) {
            const unsigned pixel = (window + x) * AREA + (entry.positions >> 2 * x) % AREA;
            entry.gradients[x] = is_live ? context.memory[S::DELTA + pixel * S::CHANNELS + filter] : 0;
        }
        if (has_entry)
            entries()[threadIdx.x] = entry;
    }

    // In assembly, so that the compiler does not merge the four branches into one with moves around it.
    DEVICE static void scatter(Quad (&sums)[LINES][REACH / 4], int y, int x, float gradient, const Quad *weights)
    {
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++) {
            const int column = x + tap % S::SIZE;

            asm volatile("fma.rn.f32 %0, %1, %2, %0;"
                         : "+f"(sums[y + tap / S::SIZE][column / 4][column % 4])
                         : "f"(gradient), "f"(weights[tap / 4][tap % 4]));
        }
    }

    DEVICE static void convolve()
    {
        const unsigned warp = threadIdx.x / WARP, channel = threadIdx.x % WARP;
        const bool has_work = channel < S::IN_CHANNELS && warp < SLICES * S::OUT_HEIGHT;
        Quad sums[LINES][REACH / 4] = {};

#pragma unroll 1
        for (int filter = warp / S::OUT_HEIGHT; filter < FILTERS && has_work; filter += SLICES) {
            const Entry entry = entries()[warp % S::OUT_HEIGHT * FILTERS + filter];
            Quad weights[ceil_div(TAPS, 4)];

#pragma unroll
            for (int tap = 0; tap < TAPS; tap += 4)
                weights[tap / 4] =
                    load_quad(shared_memory() + WEIGHTS + (filter * S::IN_CHANNELS + channel) * TAPS_PITCH + tap);
#pragma unroll
            for (int x = 0; x < S::OUT_WIDTH; x++) {
                const bool right = entry.positions >> 2 * x & 1, lower = entry.positions >> 2 * x & 2;

                if (lower)
                    right ? scatter(sums, 1, 2 * x + 1, entry.gradients[x], weights)
                          : scatter(sums, 1, 2 * x, entry.gradients[x], weights);
                else
                    right ? scatter(sums, 0, 2 * x + 1, entry.gradients[x], weights)
                          : scatter(sums, 0, 2 * x, entry.gradients[x], weights);
            }
        }
        __syncthreads();
        if (!has_work)
            return;

#pragma unroll
        for (int n = 0; n < LINES * REACH / 4; n++)
            store_quad(sums_of(warp, n % LINES, channel) + n / LINES * 4, sums[n % LINES][n / LINES]);
    }

    DEVICE static float *sums_of(unsigned warp, unsigned line, unsigned channel)
    {
        return shared_memory() + WEIGHTS + ((warp * LINES + line) * S::IN_CHANNELS + channel) * SUMS_PITCH;
    }

    // Adds up one line of one channel from the warps that reached it, and takes it on to the first filter's sums.
    DEVICE static void accumulate_line(unsigned y, unsigned channel, float (&sums)[First::FAN_IN + 1])
    {
        const unsigned char *argmax = reinterpret_cast<const unsigned char *>(shared_memory() + ARGMAX);
        Quad gradients[REACH / 4] = {};

#pragma unroll
        for (int back = 0; back < ceil_div(LINES, 2); back++) {
            const unsigned windows = (y + S::PAD) / 2 - back, line = (y + S::PAD) % 2 + 2 * back;
            if (windows >= S::OUT_HEIGHT || line >= LINES)
                continue;
#pragma unroll
            for (int n = 0; n < SLICES * REACH / 4; n++)
                gradients[n / SLICES] +=
                    load_quad(sums_of(n % SLICES * S::OUT_HEIGHT + windows, line, channel) + n / SLICES * 4);
        }
#pragma unroll
        for (int x = 0; x < smaller(S::IN_WIDTH, REACH - S::PAD); x++) {
            const unsigned position = argmax[(y * S::IN_WIDTH + x) * S::IN_CHANNELS + channel];
            const bool is_cut = First::ACTIVATION != NONE && position & NO_GRADIENT;

            FirstGradient::add_patch(2 * y + position / 2 % 2, 2 * x + position % 2,
                                     is_cut ? 0 : gradients[(x + S::PAD) / 4][(x + S::PAD) % 4], sums);
        }
    }

  public:
    DEVICE static void run(const Context &context, unsigned block)
    {
        const unsigned image = block / PARTS, first_filter = block % PARTS * FILTERS;
        float sums[First::FAN_IN + 1] = {};

        FirstGradient::start_image(context, image, 0);
        start_tile_copy<FILTERS * S::IN_CHANNELS * TAPS_PITCH / 4, 4, 4>(
            shared_memory() + WEIGHTS,
            Matrix<4>{context.memory + S::TRANSPOSED + first_filter * (S::IN_CHANNELS * TAPS_PITCH),
                      int(S::CHANNELS - first_filter) * (S::IN_CHANNELS * TAPS_PITCH / 4)},
            0, 0);
        commit_copies();
        run_epilogue<1, First::OUT_VALUES, FirstArgmax, 5>(
            1, First::OUT_VALUES, [&] { load_entries(context, image, first_filter); },
            [&](int, int at) { return FirstArgmax(context, image * First::OUT_VALUES + at); },
            [](const FirstArgmax &argmax, int, int at) { argmax.store(at); });
        await_copies<0>();
        convolve();
        __syncthreads();

        const unsigned slice = threadIdx.x / S::IN_CHANNELS;
#pragma unroll 1
        for (unsigned y = slice; y < S::IN_HEIGHT && slice < FirstGradient::SLICES; y += FirstGradient::SLICES)
            accumulate_line(y, threadIdx.x % S::IN_CHANNELS, sums);
        FirstGradient::store_partial(context, block, 0, sums);
    }
};
