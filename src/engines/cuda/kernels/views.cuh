// Tensors seen as the operands of an implicit GEMM. A view's at(row, column) gives the Source of WIDTH neighbouring
// columns. Beyond its edges a matrix is zero. Nothing is unfolded in memory, as im2col would do.
// Where rows are evenly spaced, ROW_PITCH says how far, which spares each copy the arithmetic. Otherwise it is 0.
#pragma once

#include "stage.cuh"

constexpr unsigned ONE_BITS = !TENSOR_CORES ? 0x3f800000 : IS_BFLOAT16 ? 0x3f80 : 0x3c00;
__device__ const uint4 ONE_THEN_ZEROS = {ONE_BITS, 0, 0, 0};

template <int COLUMNS, class Value = Real>
struct Matrix {
    static constexpr int WIDTH = 16 / sizeof(Value), ROW_PITCH = COLUMNS;
    const Value *values;
    int rows;

    DEVICE Source at(int row, int column) const
    {
        return {values + column + (long long)row * COLUMNS, row < rows && column < COLUMNS};
    }
};

// A row for each pixel: the inputs under its filter. WITH_ONE, a 1 follows them, which sums the biases' gradient.
template <class S, bool WITH_ONE>
struct Patches {
    static constexpr int WIDTH = S::IN_CHANNELS % VECTOR ? 1 : VECTOR;
    static constexpr int ROW_PITCH = S::IS_DENSE && !WITH_ONE ? S::IN_PITCH : 0;
    const Real *input;

    DEVICE Source at(unsigned row, unsigned column) const
    {
        constexpr unsigned RUN = S::SIZE * S::IN_CHANNELS; // a filter's row lies in one piece
        const Pixel<S> pixel = Pixel<S>::numbered(row);
        const int top = pixel.y * S::STRIDE - S::PAD;
        const int left = pixel.x * S::STRIDE - S::PAD;
        const int corner = pixel.image * S::IN_PITCH + (top * S::IN_WIDTH + left) * S::IN_CHANNELS;
        const int within = S::IS_DENSE ? column : column / RUN * (S::IN_WIDTH * S::IN_CHANNELS) + column % RUN;
        const bool inside =
            S::PAD == 0 || ((top + column / RUN < S::IN_HEIGHT) & (left + column % RUN / S::IN_CHANNELS < S::IN_WIDTH));

        // Without branches, and with all that depends on the column alone kept apart.
        const bool is_one = WITH_ONE && column == S::FAN_IN;
        const Real *base = is_one ? reinterpret_cast<const Real *>(&ONE_THEN_ZEROS) : input + within;
        return {base + (is_one ? 0 : corner), bool(is_one | ((row < S::PIXELS) & (column < S::FAN_IN) & inside))};
    }
};

// One image inside its border of zeros: a row for each line.
template <class S, int PITCH>
struct PaddedImage {
    static constexpr int LINE = S::IN_WIDTH * S::IN_CHANNELS;
    static constexpr int BORDER = S::PAD * S::IN_CHANNELS;
    static constexpr int WIDTH = (LINE | BORDER | PITCH) % VECTOR ? 1 : VECTOR, ROW_PITCH = LINE;
    const Real *image;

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
    static constexpr int WIDTH = VECTOR, ROW_PITCH = 0;
    const Real *delta;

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
    static constexpr int WIDTH = VECTOR, ROW_PITCH = S::IS_DENSE ? S::CHANNELS : 0;
    const Real *delta;

    DEVICE Source at(unsigned row, unsigned column) const
    {
        const unsigned tap = column / S::CHANNELS;
        const unsigned line = row / S::IN_WIDTH;
        const Pixel<S> pixel = Pixel<S>::through_tap(line / S::IN_HEIGHT, line % S::IN_HEIGHT, row % S::IN_WIDTH, tap);

        return {delta + column % S::CHANNELS + pixel.number() * S::CHANNELS,
                bool((pixel.image < BATCH) & (tap < S::SIZE * S::SIZE) & pixel.is_live())};
    }
};

// The first rows of a stage's ROUNDED.
template <class S>
struct Weights {
    static constexpr int WIDTH = VECTOR, ROW_PITCH = S::CHANNELS;
    const Real *values;
    int rows;

    DEVICE Source at(int row, int column) const
    {
        return {values + weight_offset<S>(row, column), row < rows && column < S::CHANNELS};
    }
};

// A row for each input channel: tap by tap, its weight in every filter.
template <class S>
struct WeightsByChannel {
    static constexpr int WIDTH = VECTOR, ROW_PITCH = S::CHANNELS;
    const Real *weights;

    DEVICE Source at(int row, unsigned column) const
    {
        const unsigned tap = column / S::CHANNELS;

        return {weights + tap * (S::IN_CHANNELS * S::CHANNELS) + weight_offset<S>(row, column % S::CHANNELS),
                row < S::IN_CHANNELS && tap < S::SIZE * S::SIZE};
    }
};

// The rows of the weights that belong to GROUP neighbouring input channels, for so many TAPS.
template <class S, int GROUP, int TAPS>
struct WeightsOfGroup {
    static constexpr int WIDTH = VECTOR, ROW_PITCH = 0;
    const Real *weights;
    unsigned first_channel;

    DEVICE Source at(unsigned row, unsigned column) const
    {
        const unsigned tap = row / GROUP;
        const unsigned channel = first_channel + row % GROUP;

        return {weights + weight_offset<S>(tap * S::IN_CHANNELS + channel, column),
                bool((tap < TAPS) & (channel < S::IN_CHANNELS) & (column < S::CHANNELS))};
    }
};

// The block calls `visit(to, from)` for each copy of a tile of a view into shared memory. Each thread keeps to its
// column, so that the column's share of the address arithmetic is done once. With a BLOCK of 8, the tile is laid out
// like ROUNDED.
template <int ROWS, int COLUMNS, int PITCH, int BLOCK, class Value, class View, class Visit>
DEVICE void for_each_copy(Value *to, const View &view, int first_row, int first_column, const Visit &visit)
{
    constexpr int ACROSS = smaller(COLUMNS / View::WIDTH, THREADS / BLOCK);
    constexpr int DOWN = THREADS / BLOCK / ACROSS * BLOCK;
    const int within = threadIdx.x % BLOCK, top = threadIdx.x / (BLOCK * ACROSS) * BLOCK + within;

#pragma unroll
    for (int left = 0; left < COLUMNS; left += ACROSS * View::WIDTH) {
        const int column = left + threadIdx.x / BLOCK % ACROSS * View::WIDTH;
        const unsigned corner = shared_address(to + (top - within) * PITCH + (column + within) * BLOCK);
        if ((THREADS / BLOCK % ACROSS && top >= DOWN) || (left && column >= COLUMNS))
            break;

        const Value *first = static_cast<const Value *>(view.at(first_row + top, first_column + column).address);
#pragma unroll 16
        for (int down = 0; down < ROWS; down += DOWN) {
            const Source from = view.at(first_row + top + down, first_column + column);

            if (down + DOWN <= ROWS || down + top < ROWS)
                visit(corner + int(sizeof(Value)) * PITCH * down,
                      Source{View::ROW_PITCH ? first + size_t(down) * View::ROW_PITCH : from.address, from.present});
        }
    }
}

// Copies past L1 leave it to what is read again, and do not hold up the arithmetic's own loads. But into padded rows
// they take two to four times as long. So those that are URGENT go through L1, as does all else on tensor cores.
template <int ROWS, int COLUMNS, int PITCH, int BLOCK = 1, bool URGENT = TENSOR_CORES, class Value, class View>
DEVICE void start_tile_copy(Value *to, const View &view, int first_row, int first_column)
{
    constexpr int BYTES = View::WIDTH * sizeof(Value);
    constexpr bool PAST_L1 = BYTES == 16 && View::ROW_PITCH && (BLOCK > 1 || !URGENT);

    for_each_copy<ROWS, COLUMNS, PITCH, BLOCK>(to, view, first_row, first_column, [](unsigned address, Source from) {
        start_copy<BYTES, PAST_L1>(address, from);
    });
}
