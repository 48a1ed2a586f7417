// What the legacy path does between library calls: biases and activations, the loss, and the update.
#include "cross_entropy.cuh"

// [rows][channels][inner], which covers both NCHW and NHWC. A column is a channel and an inner position.
struct Tensor {
    unsigned rows, channels, inner;
    Activation activation;
    unsigned split_k; // so many such tensors, one after the other, are to be added up

    DEVICE unsigned count() const
    {
        return rows * channels * inner;
    }

    DEVICE float total(const float *values, unsigned i) const
    {
        float sum = values[i];

#pragma unroll 8
        for (unsigned part = 1; part < split_k; part++)
            sum += values[part * count() + i];
        return sum;
    }
};

DEVICE unsigned thread_index()
{
    return blockIdx.x * THREADS + threadIdx.x;
}

// Adds the biases and activates, up to four values a thread. `out` may be `raw`.
extern "C" __global__ void epilogue_forward(Tensor tensor, const float *raw, const float *biases, float *out)
{
    const unsigned threads = gridDim.x * THREADS;
    float sums[4];

    await_previous_kernel();

#pragma unroll
    for (int n = 0; n < 4; n++) {
        const unsigned i = thread_index() + n * threads;
        sums[n] = i < tensor.count() ? biases[i / tensor.inner % tensor.channels] + tensor.total(raw, i) : 0;
    }
#pragma unroll
    for (int n = 0; n < 4; n++) {
        if (thread_index() + n * threads < tensor.count())
            out[thread_index() + n * threads] = activate(tensor.activation, sums[n]);
    }
}

// Takes a gradient back through the activation, in place, and on the same pass starts on the bias gradient:
// a thread adds up every `chunks`th row of its column.
extern "C" __global__ void epilogue_backward(Tensor tensor, unsigned chunks, const float *out, float *gradient,
                                             float *sums)
{
    constexpr int AT_ONCE = 4;
    const unsigned count = tensor.count();
    const unsigned threads = chunks * tensor.channels * tensor.inner;
    float sum = 0;

    await_previous_kernel();
    if (thread_index() >= threads)
        return;

    for (unsigned first = thread_index(); first < count; first += AT_ONCE * threads) {
        float deltas[AT_ONCE];
#pragma unroll
        for (int n = 0; n < AT_ONCE; n++) {
            const unsigned i = first + n * threads;
            deltas[n] = i < count ? deactivate(tensor.activation, tensor.total(gradient, i),
                                               tensor.activation == NONE ? 0 : out[i])
                                  : 0;
        }
#pragma unroll
        for (int n = 0; n < AT_ONCE; n++) {
            if ((tensor.activation != NONE || tensor.split_k > 1) && first + n * threads < count)
                gradient[first + n * threads] = deltas[n];
            sum += deltas[n];
        }
    }
    sums[thread_index()] = sum;
}

// A block for each channel finishes what epilogue_backward() began.
extern "C" __global__ void sum_biases(Tensor tensor, unsigned chunks, const float *sums, float *bias_gradients)
{
    float sum = 0;

    await_previous_kernel();
#pragma unroll 4
    for (unsigned i = threadIdx.x; i < chunks * tensor.inner; i += THREADS)
        sum += sums[(i / tensor.inner * tensor.channels + blockIdx.x) * tensor.inner + i % tensor.inner];
    sum = sum_block(sum);
    if (threadIdx.x == 0)
        bias_gradients[blockIdx.x] = sum;
}

// A warp for each image. Given `biases`, it does the work of epilogue_forward() first.
extern "C" __global__ void loss(Tensor tensor, Slot slot, const float *raw, const float *biases, float *logits,
                                float *gradient)
{
    const unsigned image = thread_index() / WARP;
    const unsigned first = image * tensor.channels;

    await_previous_kernel();
    if (image >= tensor.rows)
        return;

    const int label = slot.labels[image];
    const int images = slot.step->images;
    for (unsigned i = threadIdx.x % WARP; biases && i < tensor.channels; i += WARP)
        logits[first + i] = activate(tensor.activation, biases[i] + tensor.total(raw, first + i));
    __syncwarp();
    cross_entropy(logits + first, tensor.channels, label, images, image, gradient + first, slot.losses + image);
}

// `values` is followed by the first moments, and then for Adam the second, each `floats` long.
struct Parameters {
    float *values;
    const float *gradients;
    size_t floats, weight_floats;
    size_t begin, end; // of those to update
};

extern "C" __global__ void update(Slot slot, Parameters parameters)
{
    const size_t i = parameters.begin + thread_index();

    await_previous_kernel();
    if (i >= parameters.end)
        return;

    float *own = parameters.values + i;
    float value = *own;
    float first = own[parameters.floats];
    float second = ADAM ? own[2 * parameters.floats] : 0;
    optimize(*slot.step, i < parameters.weight_floats, parameters.gradients[i], value, first, second);

    *own = value;
    own[parameters.floats] = first;
    if (ADAM)
        own[2 * parameters.floats] = second;
}
