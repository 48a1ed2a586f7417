// Tensors seen as the operands of an implicit GEMM. A view's at(row, column) gives the Source of WIDTH neighbouring
// columns. Beyond its edges a matrix is zero. Nothing is unfolded in memory, as im2col would do.
#pragma once

#include "stage.cuh"

__device__ const float4 ONE_THEN_ZEROS = {1, 0, 0, 0};

template <int ROWS, int COLUMNS>
struct Matrix {
    static constexpr int WIDTH = 4;
    static constexpr bool REREAD = false;
    const float *values;

    DEVICE Source at(int row, int column) const
    {
        return {values + column + (long long)row * COLUMNS, row < ROWS && column < COLUMNS};
    }
};

// A row for each pixel: the inputs under its filter, then a 1. That meets the row of biases in the forward pass and
// sums their gradient in the backward pass, so biases need no code of their own.
template <class S>
struct Patches {
    static constexpr int WIDTH = S::IN_CHANNELS % 4 ? 1 : 4;
    static constexpr bool REREAD = S::SIZE > 1;
    const float *input;

    DEVICE Source at(unsigned row, unsigned column) const
    {
        constexpr unsigned RUN = S::SIZE * S::IN_CHANNELS; // a filter's row lies in one piece
        const Pixel<S> pixel = Pixel<S>::numbered(row);
        const int top = pixel.y * S::STRIDE - S::PAD;
        const int left = pixel.x * S::STRIDE - S::PAD;
        const int corner = pixel.image * S::IN_PITCH + (top * S::IN_WIDTH + left) * S::IN_CHANNELS;
        const int within = column / RUN * (S::IN_WIDTH * S::IN_CHANNELS) + column % RUN;
        const bool inside =
            S::PAD == 0 || ((top + column / RUN < S::IN_HEIGHT) & (left + column % RUN / S::IN_CHANNELS < S::IN_WIDTH));

        // Without branches, and with all that depends on the column alone kept apart.
        const bool is_one = column == S::FAN_IN;
        const float *base = is_one ? &ONE_THEN_ZEROS.x : input + within;
        return {base + (is_one ? 0 : corner), bool(is_one | ((row < S::PIXELS) & (column < S::FAN_IN) & inside))};
    }
};

// One image inside its border of zeros: a row for each line.
template <class S, int PITCH>
struct PaddedImage {
    static constexpr int LINE = S::IN_WIDTH * S::IN_CHANNELS;
    static constexpr int BORDER = S::PAD * S::IN_CHANNELS;
    static constexpr int WIDTH = (LINE | BORDER | PITCH) % 4 ? 1 : 4;
    static constexpr bool REREAD = false;
    const float *image;

    DEVICE Source at(int row, int column) const
    {
        return {image + (column - BORDER) + (long long)(row - S::PAD) * LINE,
                unsigned(row - S::PAD) < S::IN_HEIGHT && unsigned(column - BORDER) < LINE};
    }
};

enum PixelOrder { BY_LINE, BY_COLUMN };

// One image's delta: a row for each pixel.
template <class S, PixelOrder ORDER>
struct ImageDelta {
    static constexpr int WIDTH = 4;
    static constexpr bool REREAD = false;
    const float *delta;

    DEVICE Source at(unsigned row, unsigned column) const
    {
        constexpr unsigned RUN = (ORDER == BY_LINE ? S::OUT_WIDTH : S::OUT_HEIGHT) * S::WINDOW;
        const Pixel<S> pixel = ORDER == BY_LINE ? Pixel<S>{0, row / RUN, row % RUN} : Pixel<S>{0, row % RUN, row / RUN};

        return {delta + column + pixel.number() * S::CHANNELS, pixel.is_live() && column < S::CHANNELS};
    }
};

// A row for each input pixel: tap by tap, the delta of the pixel that met it with that tap.
template <class S>
struct DeltaPatches {
    static constexpr int WIDTH = 4;
    static constexpr bool REREAD = S::SIZE > 1;
    const float *delta;

    DEVICE Source at(unsigned row, unsigned column) const
    {
        const unsigned tap = column / S::CHANNELS;
        const unsigned line = row / S::IN_WIDTH;
        const Pixel<S> pixel = Pixel<S>::through_tap(line / S::IN_HEIGHT, line % S::IN_HEIGHT, row % S::IN_WIDTH, tap);

        return {delta + column % S::CHANNELS + pixel.number() * S::CHANNELS,
                bool((pixel.image < BATCH) & (tap < S::SIZE * S::SIZE) & pixel.is_live())};
    }
};

// A row for each input channel: tap by tap, its weight in every filter.
template <class S>
struct WeightsByChannel {
    static constexpr int WIDTH = 4;
    static constexpr bool REREAD = false;
    const float *weights;

    DEVICE Source at(int row, unsigned column) const
    {
        const unsigned tap = column / S::CHANNELS;

        return {weights + (tap * S::IN_CHANNELS * S::CHANNELS + column % S::CHANNELS) + (long long)row * S::CHANNELS,
                row < S::IN_CHANNELS && tap < S::SIZE * S::SIZE};
    }
};

// The rows of the weights that belong to GROUP neighbouring input channels, tap by tap.
template <class S, int GROUP>
struct WeightsOfGroup {
    static constexpr int WIDTH = 4;
    static constexpr bool REREAD = false;
    const float *weights;
    unsigned first_channel;

    DEVICE Source at(unsigned row, unsigned column) const
    {
        const unsigned tap = row / GROUP;
        const unsigned channel = first_channel + row % GROUP;

        return {weights + column + (tap * S::IN_CHANNELS + channel) * S::CHANNELS,
                bool((tap < S::SIZE * S::SIZE) & (channel < S::IN_CHANNELS) & (column < S::CHANNELS))};
    }
};

// The block starts copying a tile of a view into shared memory. Each thread keeps to its column, so that the
// column's share of the address arithmetic is done once.
template <int ROWS, int COLUMNS, int PITCH, class View>
DEVICE void start_tile_copy(float *to, const View &view, int first_row, int first_column)
{
    constexpr int ACROSS = smaller(COLUMNS / View::WIDTH, THREADS);
    constexpr int DOWN = THREADS / ACROSS;
    const int top = threadIdx.x / ACROSS;

#pragma unroll
    for (int left = 0; left < COLUMNS; left += ACROSS * View::WIDTH) {
        const int column = left + threadIdx.x % ACROSS * View::WIDTH;
        const unsigned corner = shared_address(to + top * PITCH + column);
        if ((THREADS % ACROSS && top >= DOWN) || (left && column >= COLUMNS))
            break;

#pragma unroll 16
        for (int down = 0; down < ROWS / DOWN * DOWN; down += DOWN)
            start_copy<View::WIDTH, View::REREAD>(corner + 4 * PITCH * down,
                                                  view.at(first_row + top + down, first_column + column));

        constexpr int LAST = ROWS / DOWN * DOWN;
        if (LAST + top < ROWS)
            start_copy<View::WIDTH, View::REREAD>(corner + 4 * PITCH * LAST,
                                                  view.at(first_row + top + LAST, first_column + column));
    }
}
