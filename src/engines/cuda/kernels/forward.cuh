// A stage's forward pass as an implicit GEMM, with activation and pooling fused into its epilogue.
#pragma once

#include "gemm.cuh"

// One channel of one window, as it takes in the sums of its positions in their order.
template <class S>
struct Pooled {
    float value;
    unsigned argmax;

    // Returns the activation, where the backward pass will need it.
    DEVICE float take(int position, float sum)
    {
        if (S::POOLING == AVERAGE_POOL) {
            sum = activate(S::ACTIVATION, sum);
            value = position ? value + sum : sum;
        } else if (position == 0 || sum > value) {
            value = sum;
            argmax = position;
        }
        return sum;
    }

    // Both activations are monotonic, so the maximum can be taken first.
    DEVICE float output() const
    {
        return S::POOLING == AVERAGE_POOL ? value / (S::WINDOW * S::WINDOW) : activate(S::ACTIVATION, value);
    }
};

// Pools and activates a quad of one window, whose sums are `sums_at(0)` and so on. `at` is its offset in OUTPUT.
template <class S, class Sums>
DEVICE Quad forward_epilogue(const Context &context, unsigned at, const Sums &sums_at, bool saves = true)
{
    constexpr int AREA = S::WINDOW * S::WINDOW;
    Pooled<S> pooled[4] = {};

#pragma unroll
    for (int position = 0; position < AREA; position++) {
        Quad sums = sums_at(position);
#pragma unroll
        for (int i = 0; i < 4; i++)
            sums[i] = pooled[i].take(position, sums[i]);
        if (BackwardEpilogue<S>::PER_POSITION && saves)
            store_quad(delta_of<S>(context) + (at / S::CHANNELS * AREA + position) * S::CHANNELS + at % S::CHANNELS,
                       sums);
    }

    const Quad output = {{pooled[0].output(), pooled[1].output(), pooled[2].output(), pooled[3].output()}};
    if (saves)
        store_quad(output_of<S>(context) + at, output);
    if (saves && S::POOLING == MAX_POOL)
        context.memory[S::ARGMAX + at / 4] =
            __uint_as_float(pooled[0].argmax | pooled[1].argmax << 8 | pooled[2].argmax << 16 | pooled[3].argmax << 24);
    return output;
}

// The forward epilogue of a tile of sums. Each thread keeps to one quad of its filters.
template <class S, int COLUMNS>
class ForwardTile
{
    static constexpr int ACROSS = smaller(COLUMNS, S::CHANNELS) / 4, DOWN = THREADS / ACROSS;

    unsigned column, filter;
    Quad biases;

    DEVICE bool has_filters() const
    {
        return filter < S::CHANNELS && threadIdx.x < DOWN * ACROSS;
    }

  public:
    DEVICE explicit ForwardTile(unsigned first_filter)
        : column(threadIdx.x % ACROSS * 4), filter(first_filter + column), biases()
    {
    }

    DEVICE void load_biases(const Context &context)
    {
        if (has_filters())
            biases = load_quad(biases_of<S>(context) + filter);
    }

    // `row_of(window, position)` says where the tile has a pixel. Its windows count from `first_window` of the batch.
    template <class Sums, class RowOf>
    DEVICE void finish(const Context &context, unsigned first_window, unsigned windows, const RowOf &row_of) const
    {
        for (unsigned window = threadIdx.x / ACROSS; window < windows && has_filters(); window += DOWN) {
            forward_epilogue<S>(context, (first_window + window) * S::CHANNELS + filter, [&](int position) -> Quad {
                // As in cuDNN, a convolution in a half type is rounded before it has its biases.
                const Quad exact = Sums::at(row_of(window, position), column);
                return (S::IS_DENSE ? exact : rounded(exact)) + biases;
            });
        }
    }
};

// pixels x filters = patches x weights. A tile holds whole pooling windows.
template <class S, class T, Prefetch PREFETCH>
DEVICE void forward(const Context &context, unsigned block)
{
    typedef Gemm<T, K_MAJOR, MN_MAJOR> Sums;
    constexpr int AREA = S::WINDOW * S::WINDOW;
    constexpr int TILES_ACROSS = ceil_div(S::CHANNELS, T::COLUMNS);
    const unsigned first_pixel = block / TILES_ACROSS * T::ROWS;
    const unsigned first_filter = block % TILES_ACROSS * T::COLUMNS;
    ForwardTile<S, T::COLUMNS> tile(first_filter);

    // The biases are as old as the weights, but need registers to wait in.
    constexpr bool EARLY = PREFETCH & PREFETCH_B && Sums::SUMS_REGISTERS < 64;
    if (EARLY)
        tile.load_biases(context);
    Sums::template compute<PREFETCH>(Patches<S, false>{output_of<typename S::Previous>(context)},
                                     Weights<S>{rounded_weights_of<S>(context), S::FAN_IN}, first_pixel, first_filter,
                                     0);
    if (!EARLY)
        tile.load_biases(context);

    tile.template finish<Sums>(context, first_pixel / AREA, smaller(T::ROWS, S::PIXELS - first_pixel) / AREA,
                               [](unsigned window, int position) { return window * AREA + position; });
}
