// The gradient of a stage's weights, and their update, which is the epilogue of whoever completes the sum.
#pragma once

#include "gemm.cuh"

// Keeps the other copies of a quad of weights up to date. `at` is its offset in WEIGHTS.
template <class S>
DEVICE void store_copies(const Context &context, unsigned at, const Quad &value)
{
    constexpr int PITCH = transposed_pitch<S>();
    const unsigned row = at / S::CHANNELS, filter = at % S::CHANNELS;

    if (TENSOR_CORES)
        store_quad(rounded_weights_of<S>(context) + weight_offset<S>(row, filter), value);
    if (!S::TRANSPOSED || row >= S::FAN_IN)
        return;
#pragma unroll
    for (int i = 0; i < 4; i++)
        context.memory[S::TRANSPOSED + ((filter + i) * S::IN_CHANNELS + row % S::IN_CHANNELS) * PITCH +
                       row / S::IN_CHANNELS] = value[i];
}

// One quad's update. Like BackwardEpilogue, it loads when it is made, and stores when it is called.
template <class S>
struct Update {
    unsigned at;
    Quad value, first, second;

    DEVICE Update() {}

    // `at` is the quad's offset in WEIGHTS.
    DEVICE Update(const Context &context, unsigned at)
        : at(at), value(load_quad(address(context, 0))), first(load_quad(address(context, 1))),
          second(ADAM ? load_quad(address(context, 2)) : Quad())
    {
    }

    DEVICE float *address(const Context &context, int moment) const
    {
        return context.memory + S::WEIGHTS + moment * PARAMETER_FLOATS + at;
    }

    DEVICE void operator()(const Context &context, const Step &step, const Quad &gradient)
    {
#pragma unroll
        for (int i = 0; i < 4; i++)
            optimize(step, at < S::FAN_IN * S::CHANNELS, gradient[i] / LOSS_SCALE, value[i], first[i], second[i]);

        store_copies<S>(context, at, value);
        store_quad(address(context, 0), value);
        store_quad(address(context, 1), first);
        if (ADAM)
            store_quad(address(context, 2), second);
    }
};

// weight rows x filters = patches, transposed, x delta. A convolution has few weights and many pixels, so this is
// split-K: SPLITS blocks leave partial sums for update(). With one split, the block updates its own tile.
template <class S, class T, Prefetch PREFETCH, int SPLITS>
DEVICE void weight_gradient(const Context &context, unsigned block)
{
    typedef Gemm<T, MN_MAJOR, MN_MAJOR> Sums;
    constexpr int TILES_ACROSS = ceil_div(S::CHANNELS, T::COLUMNS);
    constexpr int TILES = ceil_div(S::ROWS, T::ROWS) * TILES_ACROSS;
    const unsigned split = block / TILES;
    const unsigned first_row = block % TILES / TILES_ACROSS * T::ROWS;
    const unsigned first_filter = block % TILES_ACROSS * T::COLUMNS;

    const auto compute = [&] {
        Sums::template compute<PREFETCH>(Patches<S, true>{output_of<typename S::Previous>(context)},
                                         Matrix<S::CHANNELS>{delta_of<S>(context), S::PIXELS}, first_row, first_filter,
                                         split * T::ROUNDS * T::K);
    };
    const auto offset = [&](int row, int column) { return (first_row + row) * S::CHANNELS + first_filter + column; };
    const int live_rows = S::ROWS - first_row, live_columns = S::CHANNELS - first_filter;

    if (SPLITS > 1) {
        float *partial = context.memory + S::PARTIALS + split * (S::ROWS * S::CHANNELS);

        compute();
        for_each_quad<T::ROWS, T::COLUMNS>(live_rows, live_columns, [&](int row, int column) {
            store_quad(partial + offset(row, column), Sums::at(row, column));
        });
        return;
    }

    const Step step = *context.slot.step;
    run_epilogue<T::ROWS, T::COLUMNS, Update<S>, ADAM ? 12 : 8, Sums::SUMS_REGISTERS>(
        live_rows, live_columns, compute, [&](int row, int column) { return Update<S>(context, offset(row, column)); },
        [&](Update<S> &update, int row, int column) { update(context, step, Sums::at(row, column)); });
}

// Split-K's reduction, and the update. REDUCERS threads share each quad, so that none has long to wait for memory.
template <class S, int SPLITS, int REDUCERS>
DEVICE void update(const Context &context, unsigned block)
{
    constexpr int QUADS = THREADS / REDUCERS;
    constexpr int FLOATS = S::ROWS * S::CHANNELS;
    const unsigned reducer = threadIdx.x / QUADS;
    const unsigned at = (block * QUADS + threadIdx.x % QUADS) * 4;
    const bool updates = reducer == 0 && at < FLOATS;
    const Step step = *context.slot.step;
    Update<S> epilogue;
    Quad sum = Quad();

    if (updates)
        epilogue = Update<S>(context, at);
    await_previous_kernel();

#pragma unroll 8
    for (int pass = 0; pass < ceil_div(SPLITS, REDUCERS); pass++) {
        const unsigned split = pass * REDUCERS + reducer;
        const bool inside = split < SPLITS && at < FLOATS;

        sum += inside ? load_quad(context.memory + S::PARTIALS + (split * FLOATS + at)) : Quad();
    }

    if (REDUCERS > 1) {
        store_quad(shared_memory() + 4 * threadIdx.x, sum);
        __syncthreads();
    }
    if (updates) {
#pragma unroll
        for (int other = 1; other < REDUCERS; other++)
            sum += load_quad(shared_memory() + 4 * (other * QUADS + threadIdx.x));
        epilogue(context, step, sum);
    }
}

// Once, after the host has loaded the weights.
template <class S>
DEVICE void copy_weights(const Context &context)
{
    for (int at = 4 * (blockIdx.x * THREADS + threadIdx.x); at < S::ROWS * S::CHANNELS; at += 4 * THREADS * gridDim.x)
        store_copies<S>(context, at, load_quad(context.memory + S::WEIGHTS + at));
}
