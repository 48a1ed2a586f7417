// A stage's forward pass as an implicit GEMM, with activation and pooling fused into its epilogue.
#pragma once

#include "gemm.cuh"

// Pools and activates a quad of one window, whose sums are `sums_at(0)` and so on. `at` is its offset in OUTPUT.
template <class S, class Sums>
DEVICE void forward_epilogue(const Context &context, unsigned at, const Sums &sums_at)
{
    constexpr int AREA = S::WINDOW * S::WINDOW;
    Quad result = S::POOLING == AVERAGE_POOL ? Quad() : sums_at(0);
    unsigned argmax[4] = {};

#pragma unroll
    for (int position = S::POOLING == AVERAGE_POOL ? 0 : 1; position < AREA; position++) {
        Quad sums = sums_at(position);
#pragma unroll
        for (int i = 0; i < 4; i++) {
            if (S::POOLING == AVERAGE_POOL) {
                sums[i] = activate(S::ACTIVATION, sums[i]);
                result[i] += sums[i];
            } else if (sums[i] > result[i]) {
                result[i] = sums[i];
                argmax[i] = position << 8 * i;
            }
        }
        if (BackwardEpilogue<S>::PER_POSITION)
            store_quad(context.memory + S::DELTA + (at / S::CHANNELS * AREA + position) * S::CHANNELS +
                           at % S::CHANNELS,
                       sums);
    }

    // Both activations are monotonic, so the maximum can be taken first.
#pragma unroll
    for (int i = 0; i < 4; i++)
        result[i] = S::POOLING == AVERAGE_POOL ? result[i] / AREA : activate(S::ACTIVATION, result[i]);
    store_quad(context.memory + S::OUTPUT + at, result);
    if (S::POOLING == MAX_POOL)
        context.memory[S::ARGMAX + at / 4] = __uint_as_float(argmax[0] | argmax[1] | argmax[2] | argmax[3]);
}

// pixels x filters = patches x weights. A tile holds whole pooling windows.
template <class S, class T, Prefetch PREFETCH>
DEVICE void forward(const Context &context, unsigned block)
{
    typedef Gemm<T, K_MAJOR, MN_MAJOR> Sums;
    constexpr int AREA = S::WINDOW * S::WINDOW;
    constexpr int TILES_ACROSS = ceil_div(S::CHANNELS, T::COLUMNS);
    const unsigned first_pixel = block / TILES_ACROSS * T::ROWS;
    const unsigned first_filter = block % TILES_ACROSS * T::COLUMNS;

    Sums::template compute<PREFETCH>(Patches<S>{output_of<typename S::Previous>(context)},
                                     Matrix<S::ROWS, S::CHANNELS>{context.memory + S::WEIGHTS}, first_pixel,
                                     first_filter, 0);

    constexpr int QUADS_ACROSS = smaller(T::COLUMNS, S::CHANNELS) / 4;
    for (unsigned quad = threadIdx.x; quad < T::ROWS / AREA * QUADS_ACROSS; quad += THREADS) {
        const unsigned row = quad / QUADS_ACROSS * AREA;
        const unsigned column = quad % QUADS_ACROSS * 4;

        if (first_pixel + row < S::PIXELS && first_filter + column < S::CHANNELS)
            forward_epilogue<S>(context, (first_pixel + row) / AREA * S::CHANNELS + first_filter + column,
                                [&](int position) { return Sums::at(row + position, column); });
    }
}
