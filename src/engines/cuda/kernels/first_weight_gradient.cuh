// The weight gradient of a convolution with max pooling and one input channel, as a first layer has.
//
// In each window only one pixel has a gradient. A patch is so small that a thread keeps a whole filter's sums in
// registers, and adds to them the patch that the filter chose in each of its share of the windows.
#pragma once

#include "views.cuh"

// A block takes IMAGES images and FILTERS filters.
template <class S, int IMAGES, int FILTERS>
struct FirstWeightGradient {
    static constexpr int SLICES = THREADS / FILTERS;
    static constexpr int WINDOWS = S::OUT_HEIGHT * S::OUT_WIDTH;
    static constexpr int AT_ONCE = smaller(ceil_div(IMAGES * WINDOWS, SLICES), 8);
    static constexpr int IN_LINES = filter_reach<S>(S::OUT_HEIGHT * S::WINDOW);
    static constexpr int IN_PITCH = round_up(filter_reach<S>(S::OUT_WIDTH * S::WINDOW), 4);

    // Shared memory holds the images, and at the end the sums, [SLICES][FAN_IN + 1][FILTERS].
    static constexpr int SUMS_PITCH = odd_pitch((S::FAN_IN + 1) * FILTERS);

    struct Maximum {
        float gradient;
        unsigned position;
    };

    // `window` counts through the whole batch.
    DEVICE static Maximum load_maximum(const Context &context, unsigned window, unsigned filter)
    {
        const unsigned char *argmax = reinterpret_cast<const unsigned char *>(context.memory + S::ARGMAX);
        const unsigned at = window * S::CHANNELS + filter;

        return {context.memory[S::DELTA + at], argmax[at]};
    }

    DEVICE static void start_image(const Context &context, unsigned image, int place)
    {
        const PaddedImage<S, IN_PITCH> view = {output_of<typename S::Previous>(context) + image * S::IN_PITCH};
        start_tile_copy<IN_LINES, IN_PITCH, IN_PITCH>(shared_memory() + place * IN_LINES * IN_PITCH, view, 0, 0);
    }

    DEVICE static void add_patch(unsigned y, unsigned x, float gradient, float (&sums)[S::FAN_IN + 1], int place = 0)
    {
        const float *patch = shared_memory() + (place * IN_LINES + y * S::STRIDE) * IN_PITCH + x * S::STRIDE;

#pragma unroll
        for (int tap = 0; tap < S::FAN_IN; tap++)
            sums[tap] = fmaf(gradient, patch[tap / S::SIZE * IN_PITCH + tap % S::SIZE], sums[tap]);
        sums[S::FAN_IN] += gradient;
    }

    // Adds up the slices. The whole block calls this.
    DEVICE static void store_partial(const Context &context, int split, int first_filter,
                                     const float (&sums)[S::FAN_IN + 1])
    {
        __syncthreads();
        if (threadIdx.x < SLICES * FILTERS) {
#pragma unroll
            for (int k = 0; k <= S::FAN_IN; k++)
                shared_memory()[threadIdx.x / FILTERS * SUMS_PITCH + k * FILTERS + threadIdx.x % FILTERS] = sums[k];
        }
        __syncthreads();

        for (int at = 4 * threadIdx.x; at < (S::FAN_IN + 1) * FILTERS; at += 4 * THREADS) {
            const int column = first_filter + at % FILTERS;

            if (column < S::CHANNELS)
                store_quad(context.memory + S::PARTIALS + (split * S::ROWS + at / FILTERS) * S::CHANNELS + column,
                           sum_quads<SLICES>(shared_memory() + at, SUMS_PITCH));
        }
    }

    DEVICE static void run(const Context &context, unsigned block)
    {
        constexpr int GROUPS = ceil_div(S::CHANNELS, FILTERS);
        const int split = block / GROUPS;
        const int first_filter = block % GROUPS * FILTERS;
        const int images = IMAGES == 1 ? 1 : min(IMAGES, BATCH - split * IMAGES);
        const int filter = threadIdx.x % FILTERS;
        const int slice = threadIdx.x / FILTERS;
        const int windows = slice < SLICES && first_filter + filter < S::CHANNELS ? images * WINDOWS : 0;
        float sums[S::FAN_IN + 1] = {};

#pragma unroll 1
        for (int i = 0; i < images; i++)
            start_image(context, split * IMAGES + i, i);
        commit_copies();
        await_previous_kernel();

#pragma unroll 1
        for (int first = 0; first < IMAGES * WINDOWS; first += AT_ONCE * SLICES) {
            Maximum maxima[AT_ONCE];
#pragma unroll
            for (int n = 0; n < AT_ONCE; n++) {
                const int window = first + n * SLICES + slice;
                maxima[n] = window < windows
                                ? load_maximum(context, split * IMAGES * WINDOWS + window, first_filter + filter)
                                : Maximum();
            }
            if (first == 0)
                await_copies<0>();
#pragma unroll
            for (int n = 0; n < AT_ONCE; n++) {
                const int window = first + n * SLICES + slice;
                const Pixel<S> pixel = Pixel<S>::numbered(window * S::WINDOW * S::WINDOW + maxima[n].position);

                if (window < windows)
                    add_patch(pixel.y, pixel.x, maxima[n].gradient, sums, pixel.image);
            }
        }
        store_partial(context, split, first_filter, sums);
    }
};
