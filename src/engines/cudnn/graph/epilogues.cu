// What the graph path does between library calls: unfolding, each block's epilogue both ways, the loss, the update.
// blocks.c puts the net's constants ahead of this file, and a struct for each block after it. All arithmetic is fp32.
#include "cross_entropy.cuh"

// `struct block_buffers`, in step.c. Without pooling, a convolution's `out` is its `raw`, and so for the gradients.
struct Buffers {
    void *raw, *out;
    void *raw_gradient, *out_gradient;
    void *taps;       // like `out`: where in its window each maximum lay
    float *bias_sums; // [chunks][CHANNELS]
    const float *biases;
};

// So many neighbouring channels, which move in one access.
template <typename T, unsigned N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Vector {
    T items[N];

    DEVICE T &operator[](unsigned i)
    {
        return items[i];
    }
};

#define FOR_UNROLLED(i, count) _Pragma("unroll") for (unsigned i = 0; i < (count); i++)

template <typename T, unsigned N>
DEVICE Vector<T, N> &vector_at(const void *values, unsigned at)
{
    return *(Vector<T, N> *)((T *)values + at);
}

// Adds up the SPLIT_K parts of a product, which lie `pitch` values apart.
template <typename T, unsigned N, unsigned SPLIT_K = 1>
DEVICE Vector<float, N> load(const void *values, unsigned at, unsigned pitch = 0)
{
    Vector<float, N> sums;

#pragma unroll 16
    for (unsigned part = 0; part < SPLIT_K; part++) {
        Vector<T, N> stored = vector_at<T, N>(values, part * pitch + at);

        FOR_UNROLLED (i, N)
            sums[i] = part ? sums[i] + float(stored[i]) : float(stored[i]);
    }
    return sums;
}

template <typename T, unsigned N>
DEVICE void store(void *values, unsigned at, Vector<float, N> exact)
{
    Vector<T, N> rounded;

    FOR_UNROLLED (i, N)
        rounded[i] = T(exact[i]);
    vector_at<T, N>(values, at) = rounded;
}

// A thread's share of a block's `out`: one vector of channels, at REPEATS positions among all the images' pixels.
// A thread beyond the edge repeats the work of one inside it, and stores nothing.
template <typename B>
struct Tile {
    static constexpr unsigned OUT_HEIGHT = B::HEIGHT / B::WINDOW, OUT_WIDTH = B::WIDTH / B::WINDOW;
    static constexpr unsigned PIXELS = OUT_HEIGHT * OUT_WIDTH, POSITIONS = BATCH * PIXELS;
    static constexpr unsigned VALUES = POSITIONS * B::CHANNELS, TAPS = B::WINDOW * B::WINDOW;
    static constexpr unsigned ROWS = THREADS / B::COLUMNS, VECTORS = B::CHANNELS / B::VECTOR;
    static constexpr unsigned ACROSS = (VECTORS + B::COLUMNS - 1) / B::COLUMNS;

    const unsigned chunk = blockIdx.x / ACROSS;
    const unsigned first_vector = blockIdx.x % ACROSS * B::COLUMNS;
    const unsigned vector = first_vector + threadIdx.x % B::COLUMNS;
    const unsigned channel = min(vector, VECTORS - 1) * B::VECTOR;

    DEVICE unsigned position(unsigned repeat) const
    {
        return (chunk * B::REPEATS + repeat) * ROWS + threadIdx.x / B::COLUMNS;
    }

    DEVICE bool is_inside(unsigned repeat) const
    {
        return vector < VECTORS && position(repeat) < POSITIONS;
    }

    DEVICE unsigned offset(unsigned image, unsigned pixel, unsigned pixels) const
    {
        return CHANNELS_LAST ? (image * pixels + pixel) * B::CHANNELS + channel
                             : (image * B::CHANNELS + channel) * pixels + pixel;
    }

    DEVICE unsigned in_out(unsigned repeat) const
    {
        const unsigned at = min(position(repeat), POSITIONS - 1);

        return offset(at / PIXELS, at % PIXELS, PIXELS);
    }

    DEVICE unsigned in_raw(unsigned repeat, unsigned tap) const
    {
        const unsigned at = min(position(repeat), POSITIONS - 1);
        const unsigned y = at % PIXELS / OUT_WIDTH * B::WINDOW + tap / B::WINDOW;
        const unsigned x = at % OUT_WIDTH * B::WINDOW + tap % B::WINDOW;

        return B::WINDOW == 1 ? in_out(repeat) : offset(at / PIXELS, y * B::WIDTH + x, B::HEIGHT * B::WIDTH);
    }

    DEVICE Vector<float, B::VECTOR> load_raw(const Buffers &buffers, unsigned repeat, unsigned tap) const
    {
        return load<typename B::Raw, B::VECTOR, B::RAW_SPLIT_K>(buffers.raw, in_raw(repeat, tap), VALUES);
    }

    DEVICE Vector<float, B::VECTOR> load_biases(const Buffers &buffers) const
    {
        return B::HAS_BIAS ? load<float, B::VECTOR>(buffers.biases, channel) : Vector<float, B::VECTOR>();
    }
};

template <typename B>
DEVICE Vector<float, B::VECTOR> average_pool(const Tile<B> &tile, const Buffers &buffers, unsigned repeat)
{
    Vector<float, B::VECTOR> biases = tile.load_biases(buffers), means = {};

#pragma unroll 4
    for (unsigned tap = 0; tap < tile.TAPS; tap++) {
        Vector<float, B::VECTOR> raw = tile.load_raw(buffers, repeat, tap);

        FOR_UNROLLED (i, B::VECTOR)
            means[i] += activate(B::ACTIVATION, raw[i] + biases[i]) / tile.TAPS;
    }
    return means;
}

// The bias and the activation commute with the maximum, and so come after it. A NaN wins, so that it shows.
template <typename B>
DEVICE Vector<float, B::VECTOR> max_pool(const Tile<B> &tile, const Buffers &buffers, unsigned repeat)
{
    Vector<float, B::VECTOR> biases = tile.load_biases(buffers), maxima = tile.load_raw(buffers, repeat, 0);
    Vector<typename B::Tap, B::VECTOR> taps = {};

#pragma unroll 4
    for (unsigned tap = 1; tap < tile.TAPS; tap++) {
        Vector<float, B::VECTOR> raw = tile.load_raw(buffers, repeat, tap);

        FOR_UNROLLED (i, B::VECTOR) {
            const bool wins = raw[i] > maxima[i] || raw[i] != raw[i];

            maxima[i] = wins ? raw[i] : maxima[i];
            taps[i] = wins ? tap : taps[i];
        }
    }
    if (B::WINDOW > 1 && tile.is_inside(repeat))
        vector_at<typename B::Tap, B::VECTOR>(buffers.taps, tile.in_out(repeat)) = taps;

    FOR_UNROLLED (i, B::VECTOR)
        maxima[i] = activate(B::ACTIVATION, maxima[i] + biases[i]);
    return maxima;
}

// No pooling is max pooling with a window of one. All loads go ahead of the stores, which may overwrite them.
template <typename B>
DEVICE void epilogue_forward(const Buffers &buffers)
{
    const Tile<B> tile;
    Vector<float, B::VECTOR> results[B::REPEATS];

    await_previous_kernel();
    FOR_UNROLLED (repeat, B::REPEATS)
        results[repeat] = B::AVERAGES ? average_pool(tile, buffers, repeat) : max_pool(tile, buffers, repeat);
    FOR_UNROLLED (repeat, B::REPEATS) {
        if (tile.is_inside(repeat))
            store<typename B::Out>(buffers.out, tile.in_out(repeat), results[repeat]);
    }
}

// Writes the gradient of one window of `raw`, and adds it to `sums`.
template <typename B>
DEVICE void unpool(const Tile<B> &tile, const Buffers &buffers, unsigned repeat, Vector<float, B::VECTOR> gradient,
                   Vector<float, B::VECTOR> &sums)
{
    Vector<typename B::Tap, B::VECTOR> taps = {};

    if (B::WINDOW > 1 && !B::AVERAGES)
        taps = vector_at<typename B::Tap, B::VECTOR>(buffers.taps, tile.in_out(repeat));

#pragma unroll 4
    for (unsigned tap = 0; tap < tile.TAPS; tap++) {
        Vector<float, B::VECTOR> shares;

        FOR_UNROLLED (i, B::VECTOR)
            shares[i] = B::AVERAGES ? gradient[i] / tile.TAPS : taps[i] == tap ? gradient[i] : 0;
        if (B::AVERAGES && B::ACTIVATION != NONE) {
            Vector<float, B::VECTOR> raw = tile.load_raw(buffers, repeat, tap), biases = tile.load_biases(buffers);

            FOR_UNROLLED (i, B::VECTOR)
                shares[i] = deactivate(B::ACTIVATION, shares[i], activate(B::ACTIVATION, raw[i] + biases[i]));
        }
        FOR_UNROLLED (i, B::VECTOR)
            sums[i] += shares[i];
        store<Storage>(buffers.raw_gradient, tile.in_raw(repeat, tap), shares);
    }
}

// Adds up each channel over the tile's rows: first within warps, then across them.
template <typename B>
DEVICE void store_bias_sums(const Tile<B> &tile, const Buffers &buffers, Vector<float, B::VECTOR> sums)
{
    constexpr unsigned WIDTH = B::COLUMNS * B::VECTOR;
    __shared__ float of_warps[THREADS / WARP][WIDTH];

    FOR_UNROLLED (i, B::VECTOR) {
#pragma unroll
        for (unsigned distance = WARP / 2; distance >= B::COLUMNS; distance /= 2)
            sums[i] += __shfl_xor_sync(WHOLE_WARP, sums[i], distance);
        if (threadIdx.x % WARP < B::COLUMNS)
            of_warps[threadIdx.x / WARP][threadIdx.x % WARP * B::VECTOR + i] = sums[i];
    }
    __syncthreads();

    const unsigned channel = tile.first_vector * B::VECTOR + threadIdx.x;
    float sum = 0;

    if (threadIdx.x >= WIDTH || channel >= B::CHANNELS)
        return;
    FOR_UNROLLED (warp, THREADS / WARP)
        sum += of_warps[warp][threadIdx.x];
    buffers.bias_sums[tile.chunk * B::CHANNELS + channel] = sum;
}

// The remainder at the edge of `raw`, which no window covers, keeps the gradient of zero that it was allocated with.
template <typename B>
DEVICE void epilogue_backward(const Buffers &buffers)
{
    const Tile<B> tile;
    Vector<float, B::VECTOR> gradients[B::REPEATS], sums = {};

    await_previous_kernel();
    FOR_UNROLLED (repeat, B::REPEATS) {
        gradients[repeat] = load<typename B::OutGradient, B::VECTOR, B::GRADIENT_SPLIT_K>(
            buffers.out_gradient, tile.in_out(repeat), tile.VALUES);
        if (B::AVERAGES || B::ACTIVATION == NONE)
            continue;

        Vector<float, B::VECTOR> out = load<typename B::Out, B::VECTOR>(buffers.out, tile.in_out(repeat));
        FOR_UNROLLED (i, B::VECTOR)
            gradients[repeat][i] = deactivate(B::ACTIVATION, gradients[repeat][i], out[i]);
    }
    FOR_UNROLLED (repeat, B::REPEATS) {
        if (tile.is_inside(repeat))
            unpool(tile, buffers, repeat, gradients[repeat], sums);
    }
    if (B::HAS_BIAS)
        store_bias_sums(tile, buffers, sums);
}

// A warp for each image. For a dense last block it is also the epilogue, both ways, with a chunk for each image.
template <typename B>
DEVICE void loss_and_gradient(const Buffers &buffers, const Slot &slot)
{
    const unsigned image = (blockIdx.x * THREADS + threadIdx.x) / WARP;
    const unsigned first = image * B::CHANNELS;
    float *logits = (float *)buffers.out + first;
    float *gradient = (float *)buffers.out_gradient + first;

    await_previous_kernel();
    if (image >= BATCH)
        return;

    const int label = slot.labels[image];
    const int images = slot.step->images;
    for (unsigned i = threadIdx.x % WARP; B::IS_DENSE && i < CLASSES; i += WARP) {
        const float raw = load<float, 1, B::RAW_SPLIT_K>(buffers.raw, first + i, BATCH * B::CHANNELS)[0];

        logits[i] = activate(B::ACTIVATION, raw + buffers.biases[i]);
    }
    __syncwarp();
    cross_entropy(logits, CLASSES, label, images, image, gradient, slot.losses + image);

    for (unsigned i = threadIdx.x % WARP; i < CLASSES; i += WARP) {
        if (B::IS_DENSE) {
            const float before = deactivate(B::ACTIVATION, gradient[i] * LOSS_SCALE, logits[i]);

            ((Storage *)buffers.raw_gradient)[first + i] = Storage(before);
            buffers.bias_sums[first + i] = before;
        } else {
            gradient[i] *= LOSS_SCALE;
        }
    }
}

// A thread for each 16 bytes of the patches. It needs nothing from the step before, and so runs beside that one's last
// update, which starts only once the patches' last reader is done. It waits at its end, on behalf of what follows.
template <typename P>
DEVICE void unfold_images(const float *images, Storage *patches)
{
    constexpr int VECTOR = 16 / sizeof(Storage), VECTORS = P::CHANNELS / VECTOR, PIXELS = P::HEIGHT * P::WIDTH;
    const unsigned thread = blockIdx.x * THREADS + threadIdx.x;
    const unsigned image = thread / VECTORS / PIXELS;
    const int pixel = thread / VECTORS % PIXELS;
    Vector<float, VECTOR> values;

    FOR_UNROLLED (i, VECTOR) {
        const int tap = thread % VECTORS * VECTOR + i;
        const int y = pixel / P::WIDTH * P::STRIDE + tap / P::WINDOW_WIDTH - P::PAD;
        const int x = pixel % P::WIDTH * P::STRIDE + tap % P::WINDOW_WIDTH - P::PAD;
        const bool is_inside = image < BATCH && tap < P::WINDOW_HEIGHT * P::WINDOW_WIDTH && y >= 0 &&
                               y < P::IMAGE_HEIGHT && x >= 0 && x < P::IMAGE_WIDTH;

        values[i] = is_inside ? images[(size_t(image) * P::IMAGE_HEIGHT + y) * P::IMAGE_WIDTH + x] : 0;
    }
    if (image < BATCH)
        store<Storage>(patches, thread * VECTOR, values);
    await_previous_kernel();
}

#define UNFOLD_KERNEL                                                        \
    extern "C" __global__ void unfold(const float *images, Storage *patches) \
    {                                                                        \
        unfold_images<Patches>(images, patches);                             \
    }

#define EPILOGUE_KERNELS(number)                                  \
    extern "C" __global__ void forward_##number(Buffers buffers)  \
    {                                                             \
        epilogue_forward<Block##number>(buffers);                 \
    }                                                             \
    extern "C" __global__ void backward_##number(Buffers buffers) \
    {                                                             \
        epilogue_backward<Block##number>(buffers);                \
    }

#define LOSS_KERNEL(number)                                     \
    extern "C" __global__ void loss(Buffers buffers, Slot slot) \
    {                                                           \
        loss_and_gradient<Block##number>(buffers, slot);        \
    }

// `struct layer_parameters`, in step.c. The offsets count values, and hold for all three arrays.
struct Parameters {
    float *values;    // followed by the first moments, and then for Adam the second, each `count` long
    Storage *rounded; // what the libraries read, if Storage is not float
    const Storage *weight_gradients;
    const float *bias_sums;
    unsigned count, weights, biases;
    unsigned channels, chunks, weight_blocks;
};

template <unsigned N>
DEVICE void update_vector(const Parameters &p, const Step &step, unsigned at, Vector<float, N> gradients)
{
    Vector<float, N> values = load<float, N>(p.values, at), first = load<float, N>(p.values + p.count, at);
    Vector<float, N> second = ADAM ? load<float, N>(p.values + 2 * size_t(p.count), at) : Vector<float, N>();

    FOR_UNROLLED (i, N)
        optimize(step, at < p.biases, gradients[i] / LOSS_SCALE, values[i], first[i], second[i]);

    store<float>(p.values, at, values);
    store<float>(p.values + p.count, at, first);
    if (ADAM)
        store<float>(p.values + 2 * size_t(p.count), at, second);
    if (sizeof(Storage) < sizeof(float))
        store<Storage>(p.rounded, at, values);
}

// One layer's update: four weights for each thread of the first blocks, and then a warp for each bias.
extern "C" __global__ void update(Parameters p, Slot slot)
{
    constexpr unsigned AT_ONCE = 16;

    await_previous_kernel();
    if (blockIdx.x < p.weight_blocks) {
        const unsigned at = p.weights + 4 * (blockIdx.x * THREADS + threadIdx.x);

        if (at < p.biases)
            update_vector(p, *slot.step, at, load<Storage, 4>(p.weight_gradients, at));
        return;
    }

    const unsigned channel = ((blockIdx.x - p.weight_blocks) * THREADS + threadIdx.x) / WARP;
    float sum = 0;

    if (channel >= p.channels)
        return;
    for (unsigned first = threadIdx.x % WARP; first < p.chunks; first += AT_ONCE * WARP) {
        FOR_UNROLLED (i, AT_ONCE)
            sum += first + i * WARP < p.chunks ? p.bias_sums[(first + i * WARP) * p.channels + channel] : 0;
    }
    sum = sum_lanes<WARP>(sum);
    if (threadIdx.x % WARP == 0)
        update_vector(p, *slot.step, p.biases + channel, Vector<float, 1>{{sum}});
}

extern "C" __global__ void round_parameters(Parameters p)
{
    const unsigned at = blockIdx.x * THREADS + threadIdx.x;

    if (at < p.count)
        p.rounded[at] = Storage(p.values[at]);
}
