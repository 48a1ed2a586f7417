// The gradient of a stage's input as an implicit GEMM, in two ways. The epilogue writes the previous stage's DELTA.
#pragma once

#include "gemm.cuh"

// input pixels x input channels = patches of the delta x weights. Near the edge many taps multiply zeros.
template <class S, class T, Prefetch PREFETCH>
DEVICE void gather_data_gradient(const Context &context, unsigned block)
{
    typedef Gemm<T, K_MAJOR, K_MAJOR> Sums;
    typedef BackwardEpilogue<typename S::Previous> Epilogue;
    constexpr int TILES_ACROSS = ceil_div(S::IN_CHANNELS, T::COLUMNS);
    const unsigned first_pixel = block / TILES_ACROSS * T::ROWS;
    const unsigned first_channel = block % TILES_ACROSS * T::COLUMNS;

    run_epilogue<T::ROWS, T::COLUMNS, Epilogue, Epilogue::REGISTERS, Sums::SUMS_REGISTERS>(
        BATCH * S::IN_HEIGHT * S::IN_WIDTH - first_pixel, S::IN_CHANNELS - first_channel,
        [&] {
            Sums::template compute<PREFETCH>(DeltaPatches<S>{delta_of<S>(context)},
                                             WeightsByChannel<S>{rounded_weights_of<S>(context)}, first_pixel,
                                             first_channel, 0);
        },
        [&](int row, int column) {
            return Epilogue(context, (first_pixel + row) * S::IN_CHANNELS + first_channel + column);
        },
        [&](const Epilogue &epilogue, int row, int column) { epilogue(Sums::at(row, column)); });
}

// For a map so small that it is mostly edge: a block takes one image and GROUP input channels. It computes what each
// pixel gives back through each tap, with no zeros in it, and then adds up what lands on each input pixel.
template <class S, class T, Prefetch PREFETCH, int GROUP>
DEVICE void scatter_data_gradient(const Context &context, unsigned block)
{
    typedef Gemm<T, K_MAJOR, K_MAJOR> Sums;
    typedef BackwardEpilogue<typename S::Previous> Epilogue;
    constexpr int GROUPS = ceil_div(S::IN_CHANNELS, GROUP);
    constexpr int PIXELS = S::PIXELS / BATCH;
    constexpr int IN_PIXELS = S::IN_HEIGHT * S::IN_WIDTH;
    const unsigned image = block / GROUPS;
    const unsigned first_channel = block % GROUPS * GROUP;

    run_epilogue<IN_PIXELS, GROUP, Epilogue, Epilogue::REGISTERS, Sums::SUMS_REGISTERS>(
        IN_PIXELS, S::IN_CHANNELS - first_channel,
        [&] {
            Sums::template compute<PREFETCH>(
                ImageDelta<S, BY_LINE>{delta_of<S>(context) + image * PIXELS * S::CHANNELS},
                WeightsOfGroup<S, GROUP, S::SIZE * S::SIZE>{rounded_weights_of<S>(context), first_channel}, 0, 0, 0);
        },
        [&](int row, int column) {
            return Epilogue(context, (image * IN_PIXELS + row) * S::IN_CHANNELS + first_channel + column);
        },
        [&](const Epilogue &epilogue, unsigned row, int column) {
            Quad sum = Quad();
#pragma unroll
            for (int tap = 0; tap < S::SIZE * S::SIZE; tap++) {
                const Pixel<S> pixel = Pixel<S>::through_tap(0, row / S::IN_WIDTH, row % S::IN_WIDTH, tap);

                if (pixel.is_live())
                    sum += Sums::at(pixel.y * (S::OUT_WIDTH * S::WINDOW) + pixel.x, tap * GROUP + column);
            }
            epilogue(sum);
        });
}
