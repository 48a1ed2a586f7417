// A direct convolution: the forward pass for a map that is small enough to sit in shared memory beside its filters.
//
// Nothing is copied once per tap, as it is for an implicit GEMM, and there is no barrier among the multiplications.
// A thread slides a quad of filters along SPAN pixels of one line, so each input that it loads serves every tap.
#pragma once

#include "forward.cuh"

// A block takes IMAGES images in turn, and of each LINES lines of pixels and FILTERS filters. A slice of its threads
// takes OWN_PIECES pieces, each of which is one line of the filters for a group of channels.
template <class S, int IMAGES, int LINES, int FILTERS, int SPAN, int OWN_PIECES>
struct DirectForward {
    static constexpr int WIDTH = S::IN_CHANNELS % 4 ? 1 : 4; // channels that are loaded together
    static constexpr int GROUPS = S::IN_CHANNELS / WIDTH;
    static constexpr int STRIPS = ceil_div(S::OUT_WIDTH * S::WINDOW, SPAN);
    static constexpr int SLICE_THREADS = LINES * STRIPS * FILTERS / 4;
    static constexpr int PIECES = S::SIZE * GROUPS, SLICES = ceil_div(PIECES, OWN_PIECES);
    static constexpr int REACH = ceil_div(filter_reach<S>(SPAN) * WIDTH, 4); // quads under a strip's filters
    static constexpr int IN_LINES = filter_reach<S>(LINES);
    static constexpr int IN_FLOATS = round_up(filter_reach<S>(STRIPS * SPAN) * S::IN_CHANNELS, 4);
    static constexpr int IN_PITCH = odd_pitch(IN_FLOATS);
    static constexpr int SUMS_PITCH = odd_pitch(STRIPS * SPAN * FILTERS);

    // In shared memory: the weights, [FAN_IN + 1][FILTERS]; the input's lines; and the sums,
    // [SLICES][LINES][pixels][FILTERS].
    static constexpr int INPUT = (S::FAN_IN + 1) * FILTERS;
    static constexpr int SUMS = INPUT + IN_LINES * IN_PITCH;
    static constexpr int END = SUMS + SLICES * LINES * SUMS_PITCH;

    DEVICE static void start_weights(const Context &context, int first_filter)
    {
        const Matrix<S::CHANNELS> view = {context.memory + S::WEIGHTS, S::ROWS};
        start_tile_copy<S::FAN_IN + 1, FILTERS, FILTERS, 1, true>(shared_memory(), view, 0, first_filter);
    }

    DEVICE static void accumulate(const float *input, const float *weights, Quad (&sums)[SPAN])
    {
        Quad values[REACH];

#pragma unroll
        for (int i = 0; i < REACH; i++)
            values[i] = load_quad(input + i * (WIDTH == 1 ? 4 : S::IN_CHANNELS));

            // Channel by channel and in a zigzag, for the reason that Gemm::term() gives.
#pragma unroll
        for (int n = 0; n < WIDTH * S::SIZE; n++) {
            const int channel = n / S::SIZE, tap = n % S::SIZE;
            const Quad weight = load_quad(weights + (tap * S::IN_CHANNELS + channel) * FILTERS);
#pragma unroll
            for (int m = 0; m < 4 * SPAN; m++) {
                const int pixel = m / 4, i = (pixel + tap) % 2 ? 3 - m % 4 : m % 4;
                const int at = (pixel * S::STRIDE + tap) * WIDTH + channel;

                sums[pixel][i] = fmaf(values[at / 4][at % 4], weight[i], sums[pixel][i]);
            }
        }
    }

    // Neighbouring lanes take neighbouring lines, so they load the same weights, and inputs from different banks.
    DEVICE static void convolve(unsigned item)
    {
        const int line = item % LINES;
        const int first_pixel = item / LINES % STRIPS * SPAN;
        const int filter = item / (LINES * STRIPS) % (FILTERS / 4) * 4;
        const int slice = item / SLICE_THREADS;
        const float *input = shared_memory() + INPUT + (line * IN_PITCH + first_pixel * S::IN_CHANNELS) * S::STRIDE;
        const float *weights = shared_memory() + filter;
        Quad sums[SPAN] = {};

#pragma unroll 1
        for (unsigned piece = slice * OWN_PIECES; piece < smaller((slice + 1) * OWN_PIECES, PIECES); piece++) {
            const int down = piece / GROUPS;
            const int channel = piece % GROUPS * WIDTH;

            accumulate(input + down * IN_PITCH + channel,
                       weights + (down * S::SIZE * S::IN_CHANNELS + channel) * FILTERS, sums);
        }

        // Adding the biases here leaves the compiler free to place the sums' registers.
        const Quad biases = slice == 0 ? load_quad(weights + S::FAN_IN * FILTERS) : Quad();
        float *to = shared_memory() + SUMS + (slice * LINES + line) * SUMS_PITCH + first_pixel * FILTERS + filter;
#pragma unroll
        for (int pixel = 0; pixel < SPAN; pixel++)
            store_quad(to + pixel * FILTERS, sums[pixel] + biases);
    }

    // The last slice may be a short one that has too few threads left. They then take several turns.
    DEVICE static void convolve()
    {
        constexpr int FULL = (SLICES - 1) * SLICE_THREADS;

#pragma unroll 1
        for (unsigned item = threadIdx.x; item < SLICES * SLICE_THREADS; item += THREADS - FULL) {
            convolve(item);
            if (item < FULL || SLICES * SLICE_THREADS <= THREADS)
                break;
        }
    }

    DEVICE static void epilogue(const Context &context, int image, int first_line, int first_filter)
    {
        constexpr int QUADS = FILTERS / 4;

        for (unsigned item = threadIdx.x; item < LINES / S::WINDOW * S::OUT_WIDTH * QUADS; item += THREADS) {
            const int filter = item % QUADS * 4;
            const int x = item / QUADS % S::OUT_WIDTH;
            const int down = item / (QUADS * S::OUT_WIDTH);
            const int y = first_line / S::WINDOW + down;
            const float *corner = shared_memory() + SUMS + (down * SUMS_PITCH + x * FILTERS) * S::WINDOW + filter;

            if (y >= S::OUT_HEIGHT || first_filter + filter >= S::CHANNELS)
                continue;
            forward_epilogue<S>(context,
                                image * S::OUT_VALUES + (y * S::OUT_WIDTH + x) * S::CHANNELS + first_filter + filter,
                                [&](int position) {
                                    return sum_quads<SLICES>(corner + position / S::WINDOW * SUMS_PITCH +
                                                                 position % S::WINDOW * FILTERS,
                                                             LINES * SUMS_PITCH);
                                });
        }
    }

    template <Prefetch PREFETCH>
    DEVICE static void run(const Context &context, unsigned block)
    {
        constexpr int FILTER_BLOCKS = ceil_div(S::CHANNELS, FILTERS);
        constexpr int BANDS = ceil_div(S::OUT_HEIGHT * S::WINDOW, LINES);
        const int first_filter = block % FILTER_BLOCKS * FILTERS;
        const int first_line = block / FILTER_BLOCKS % BANDS * LINES;
        const int first_image = block / (FILTER_BLOCKS * BANDS) * IMAGES;
        const int end_image = IMAGES == 1 ? first_image + 1 : min(first_image + IMAGES, BATCH);

        const auto start_image = [&](int image) {
            const PaddedImage<S, IN_PITCH> view = {output_of<typename S::Previous>(context) + image * S::IN_PITCH};
            start_tile_copy<IN_LINES, IN_FLOATS, IN_PITCH>(shared_memory() + INPUT, view, first_line * S::STRIDE, 0);
        };

        PREFETCH == PREFETCH_A ? start_image(first_image) : start_weights(context, first_filter);
        await_previous_kernel();
        PREFETCH == PREFETCH_A ? start_weights(context, first_filter) : start_image(first_image);

#pragma unroll 1
        for (int image = first_image; image < end_image; image++) {
            commit_copies();
            await_copies<0>();
            convolve();
            __syncthreads();
            if (image + 1 < end_image)
                start_image(image + 1);
            epilogue(context, image, first_line, first_filter);
        }
    }
};
