// Pooling that is not fused with a convolution: of the images, after other pooling, or with a large window.
// A thread takes one quad of the output. Such a stage's DELTA is the gradient of its output.
#pragma once

#include "stage.cuh"

template <class S>
struct Window {
    static constexpr int AREA = S::WINDOW * S::WINDOW;
    const typename S::Previous::Output *input;
    unsigned channel, corner;

    // `at` is the quad's offset in OUTPUT.
    DEVICE Window(const Context &context, unsigned at)
        : input(output_of<typename S::Previous>(context)), channel(at % S::CHANNELS)
    {
        const Pixel<S> pixel = Pixel<S>::numbered(at / S::CHANNELS * AREA);
        corner = pixel.image * S::IN_PITCH + (pixel.y * S::IN_WIDTH + pixel.x) * S::IN_CHANNELS + channel;
    }

    DEVICE unsigned offset(int position) const
    {
        return corner + (position / S::WINDOW * S::IN_WIDTH + position % S::WINDOW) * S::IN_CHANNELS;
    }

    DEVICE Quad operator[](int position) const
    {
        if (S::IN_CHANNELS == 1)
            return Quad{{channel ? 0 : float(input[offset(position)]), 0, 0, 0}};
        return load_quad(input + offset(position));
    }
};

template <class S>
DEVICE void pool_forward(const Context &context, unsigned block)
{
    const unsigned at = (block * THREADS + threadIdx.x) * 4;

    await_previous_kernel();
    if (at >= BATCH * S::OUT_VALUES)
        return;

    const Window<S> window(context, at);
    Quad result = window[0];
    for (int position = 1; position < Window<S>::AREA; position++) {
        const Quad value = window[position];
#pragma unroll
        for (int i = 0; i < 4; i++)
            result[i] = S::POOLING == AVERAGE_POOL ? result[i] + value[i] : value[i] > result[i] ? value[i] : result[i];
    }

#pragma unroll
    for (int i = 0; i < 4; i++)
        result[i] /= S::POOLING == AVERAGE_POOL ? Window<S>::AREA : 1;
    store_quad(output_of<S>(context) + at, result);
}

// A thread takes one quad of the input here, so that the remainder at the edge gets its zeros.
template <class S>
DEVICE void pool_backward(const Context &context, unsigned block)
{
    const unsigned in_at = (block * THREADS + threadIdx.x) * 4;
    const unsigned line = in_at / S::CHANNELS / S::IN_WIDTH;
    const Pixel<S> pixel = {line / S::IN_HEIGHT, line % S::IN_HEIGHT, in_at / S::CHANNELS % S::IN_WIDTH};
    Quad gradient = Quad();

    await_previous_kernel();
    if (pixel.image >= BATCH)
        return;

    if (pixel.is_live()) {
        const int own_position = pixel.number() % Window<S>::AREA;
        const unsigned at = pixel.number() / Window<S>::AREA * S::CHANNELS + in_at % S::CHANNELS;
        const Window<S> window(context, at);
        const Quad own = window[own_position];

        gradient = load_quad(delta_of<S>(context) + at);
        for (int position = 0; position < Window<S>::AREA && S::POOLING == MAX_POOL; position++) {
            const Quad other = window[position];

            // The first maximum gets it all.
#pragma unroll
            for (int i = 0; i < 4; i++)
                gradient[i] = (position < own_position ? other[i] >= own[i] : other[i] > own[i]) ? 0 : gradient[i];
        }
#pragma unroll
        for (int i = 0; i < 4; i++)
            gradient[i] /= S::POOLING == AVERAGE_POOL ? Window<S>::AREA : 1;
    }
    BackwardEpilogue<typename S::Previous>(context, in_at)(gradient);
}
