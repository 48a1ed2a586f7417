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
            store_quad(delta_of<S>(context) + (at / S::CHANNELS * AREA + position) * S::CHANNELS + at % S::CHANNELS,
                       sums);
    }

    // Both activations are monotonic, so the maximum can be taken first.
#pragma unroll
    for (int i = 0; i < 4; i++)
        result[i] = S::POOLING == AVERAGE_POOL ? result[i] / AREA : activate(S::ACTIVATION, result[i]);
    store_quad(output_of<S>(context) + at, result);
    if (S::POOLING == MAX_POOL)
        context.memory[S::ARGMAX + at / 4] = __uint_as_float(argmax[0] | argmax[1] | argmax[2] | argmax[3]);
}

// Tensor cores leave the biases out, since those stay fp32. As in cuDNN, a convolution is rounded before it has them.
template <class S>
DEVICE Quad add_biases(const Quad &sums, const Quad &biases)
{
    Quad result = S::IS_DENSE ? sums : rounded(sums);

    if (TENSOR_CORES)
        result += biases;
    return result;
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

    // Each thread keeps to its quad of filters.
    constexpr int ACROSS = smaller(T::COLUMNS, S::CHANNELS) / 4;
    const unsigned column = threadIdx.x % ACROSS * 4;
    const bool has_filters = first_filter + column < S::CHANNELS && threadIdx.x < THREADS / ACROSS * ACROSS;
    Quad biases = Quad();

    if (TENSOR_CORES && has_filters && PREFETCH & PREFETCH_B)
        biases = load_quad(biases_of<S>(context) + first_filter + column);
    Sums::template compute<PREFETCH>(Patches<S>{output_of<typename S::Previous>(context)},
                                     Matrix < TENSOR_CORES ? S::FAN_IN : S::ROWS,
                                     S::CHANNELS > {rounded_weights_of<S>(context)}, first_pixel, first_filter, 0);
    if (TENSOR_CORES && has_filters && !(PREFETCH & PREFETCH_B))
        biases = load_quad(biases_of<S>(context) + first_filter + column);

    for (unsigned row = threadIdx.x / ACROSS * AREA; row < T::ROWS; row += THREADS / ACROSS * AREA) {
        if (has_filters && first_pixel + row < S::PIXELS)
            forward_epilogue<S>(context, (first_pixel + row) / AREA * S::CHANNELS + first_filter + column,
                                [&](int position) { return add_biases<S>(Sums::at(row + position, column), biases); });
    }
}
