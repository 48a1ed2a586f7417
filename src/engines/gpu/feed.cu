// The kernels around a span of steps. trainer.h says how they fit together.
#include "common.cuh"

DEVICE Step describe_step(int number, int images, double rate)
{
    Step step = {images, float(rate), 1};

    if (ADAM) {
        step.rate = rate / (1 - pow(MOMENTUM, double(number)));
        step.correction = rsqrt(1 - pow(BETA2, double(number)));
    }
    return step;
}

// A warp for each place in the slots. It takes image order[first + place], or with no order, image first + place.
extern "C" __global__ void gather(Slot slots, const unsigned char *__restrict__ images,
                                  const unsigned char *__restrict__ labels, const unsigned *__restrict__ order,
                                  int first, int count, int batch, int pixels, int pitch, size_t slot_pitch,
                                  int steps_taken, double rate)
{
    const int lane = threadIdx.x % WARP;
    const int place = blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP;
    const int slot = place / batch;
    if (slot * batch >= count)
        return;

    // Places beyond a short batch repeat its last image.
    const int position = first + min(place, count - 1);
    const size_t image = order ? order[position] : position;
    Image *__restrict__ to =
        reinterpret_cast<Image *>(slots.images + slot * slot_pitch) + size_t(place % batch) * pitch;

#pragma unroll 8
    for (int i = lane; i < pixels; i += WARP)
        to[i] = Image(images[image * pixels + i] / 255.0f);

    if (lane == 0)
        slots.labels[place] = labels[image];
    if (lane == 0 && place % batch == 0)
        slots.step[slot] = describe_step(steps_taken + slot + 1, min(batch, count - place), rate);
}

// A block for each slot.
extern "C" __global__ void collect(Slot slots, int batch, float *step_losses)
{
    const int images = slots.step[blockIdx.x].images;
    float sum = 0;

    for (int i = threadIdx.x; i < images; i += THREADS)
        sum += slots.losses[blockIdx.x * batch + i];
    sum = sum_block(sum);
    if (threadIdx.x == 0)
        step_losses[blockIdx.x] = sum / images;
}

// Its time is the cost of a launch.
extern "C" __global__ void idle() {}
