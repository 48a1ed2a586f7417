// The first two convolutions in one kernel, in fp32, with the map between them in shared memory. The first has one
// input channel, stride 1 and 2 x 2 pooling. A block takes one image and FILTERS filters of the second, S, as
// DirectForward does. Each of an image's blocks needs all of the first, which the SHARERS of a cluster divide.
#pragma once

#include "cluster.cuh"
#include "direct_forward.cuh"

// For the first, a thread takes a quad of filters and WINDOWS windows in a row, and pools them in its registers.
template <class S, int FILTERS, int SPAN, int OWN_PIECES, int WINDOWS, int SHARERS>
class DirectPairForward
{
    typedef typename S::Previous First;
    typedef DirectForward<S, 1, S::OUT_HEIGHT * S::WINDOW, FILTERS, SPAN, OWN_PIECES> Second;

    static constexpr int PARTS = ceil_div(S::CHANNELS, FILTERS);
    static constexpr int QUADS = First::CHANNELS / 4, STRIPS = ceil_div(First::OUT_WIDTH, WINDOWS);
    static constexpr int REACH = round_up(filter_reach<First>(2 * WINDOWS), 2);
    static constexpr int IMAGE_LINES = filter_reach<First>(2 * First::OUT_HEIGHT);
    static constexpr int IMAGE_PITCH = round_up(filter_reach<First>(2 * STRIPS * WINDOWS), 4);

    static constexpr int ITEMS = First::OUT_HEIGHT * STRIPS * QUADS, OWN_ITEMS = ceil_div(ITEMS, SHARERS);

    // What the second convolution reads of the first one's output.
    static constexpr int USED_HEIGHT = larger(smaller(First::OUT_HEIGHT, Second::IN_LINES - S::PAD), 0);
    static constexpr int USED_WIDTH = larger(smaller(First::OUT_WIDTH, Second::IN_FLOATS / S::IN_CHANNELS - S::PAD), 0);

    // The image and the first weights lie where the second's sums will.
    static constexpr int IMAGE = Second::SUMS, FIRST_WEIGHTS = IMAGE + IMAGE_LINES * IMAGE_PITCH;
    static constexpr int BARRIER = larger(FIRST_WEIGHTS + (First::FAN_IN + 1) * First::CHANNELS, Second::END);

    DEVICE static void accumulate(const float *pixels, const float *weights, Quad (&sums)[2 * WINDOWS])
    {
        float values[REACH];

#pragma unroll
        for (int x = 0; x < REACH; x += 2) {
            const float2 two = *reinterpret_cast<const float2 *>(pixels + x);

            values[x] = two.x;
            values[x + 1] = two.y;
        }
#pragma unroll
        for (int tap = 0; tap < First::SIZE; tap++) {
            const Quad weight = load_quad(weights + tap * First::CHANNELS);
#pragma unroll
            for (int m = 0; m < 8 * WINDOWS; m++) {
                const int x = m / 4, i = (x + tap) % 2 ? 3 - m % 4 : m % 4;
                sums[x][i] = fmaf(values[x + tap], weight[i], sums[x][i]);
            }
        }
    }

    DEVICE static void convolve_first(const Context &context, unsigned image, unsigned item, bool saves,
                                      const AllGather<SHARERS> &map)
    {
        const unsigned filter = item % QUADS * 4, first_x = item / QUADS % STRIPS * WINDOWS,
                       y = item / (QUADS * STRIPS);
        const float *pixels = shared_memory() + IMAGE + 2 * (y * IMAGE_PITCH + first_x);
        const float *weights = shared_memory() + FIRST_WEIGHTS + filter;
        Quad sums[2][2 * WINDOWS] = {};

#pragma unroll 1
        for (int down = 0; down < First::SIZE; down++) {
#pragma unroll
            for (int line = 0; line < 2; line++)
                accumulate(pixels + (down + line) * IMAGE_PITCH, weights + down * First::SIZE * First::CHANNELS,
                           sums[line]);
        }

        const Quad biases = load_quad(weights + First::FAN_IN * First::CHANNELS);
#pragma unroll
        for (int window = 0; window < WINDOWS; window++) {
            const unsigned x = first_x + window, column = (x + S::PAD) * S::IN_CHANNELS + filter;
            if (First::OUT_WIDTH % WINDOWS && x >= First::OUT_WIDTH)
                break;

            const Quad output = forward_epilogue<First>(
                context, image * First::OUT_VALUES + (y * First::OUT_WIDTH + x) * First::CHANNELS + filter,
                [&](int position) { return sums[position / 2][2 * window + position % 2] + biases; }, saves);
            if (y < USED_HEIGHT && x < USED_WIDTH)
                map.store(shared_memory() + Second::INPUT + (y + S::PAD) * Second::IN_PITCH + column, output);
        }
    }

    // It leaves the rest of the map alone, since the cluster's other block may be storing there already.
    DEVICE static void clear_border()
    {
        for (unsigned at = 4 * threadIdx.x; at < Second::IN_LINES * Second::IN_PITCH; at += 4 * THREADS) {
            const unsigned y = at / Second::IN_PITCH - S::PAD, x = at % Second::IN_PITCH / S::IN_CHANNELS - S::PAD;

            if (y >= USED_HEIGHT || x >= USED_WIDTH)
                store_quad(shared_memory() + Second::INPUT + at, Quad());
        }
    }

  public:
    DEVICE static void run(const Context &context, unsigned block)
    {
        const unsigned image = block / PARTS, part = block % PARTS;
        const PaddedImage<First, IMAGE_PITCH> view = {context.slot.images + image * First::IN_PITCH};

        const AllGather<SHARERS> map(shared_memory() + BARRIER,
                                     sizeof(float) * USED_HEIGHT * USED_WIDTH * First::CHANNELS);
        start_tile_copy<IMAGE_LINES, IMAGE_PITCH, IMAGE_PITCH>(shared_memory() + IMAGE, view, 0, 0);
        if (S::PAD)
            clear_border();
        await_previous_kernel();

        start_tile_copy<First::FAN_IN + 1, First::CHANNELS, First::CHANNELS>(
            shared_memory() + FIRST_WEIGHTS, Matrix<First::CHANNELS>{context.memory + First::WEIGHTS, First::ROWS}, 0,
            0);
        commit_copies();
        Second::start_weights(context, part * FILTERS);
        commit_copies();

        await_copies<1>();
#pragma unroll 1
        for (unsigned own = threadIdx.x; own < OWN_ITEMS; own += THREADS) {
            const unsigned item = part % SHARERS * OWN_ITEMS + own;

            if (ITEMS % SHARERS == 0 || item < ITEMS)
                convolve_first(context, image, item, own / WARP % (PARTS / SHARERS) == part / SHARERS, map);
        }
        map.await();
        await_copies<0>();
        Second::convolve();
        __syncthreads();
        Second::epilogue(context, image, 0, part * FILTERS);
    }
};
