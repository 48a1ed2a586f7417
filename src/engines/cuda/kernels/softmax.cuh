// Softmax and cross-entropy for one image. LANES neighbouring lanes take it, and each has every LANES-th class.
#pragma once

#include "intrinsics.cuh"

// All of a warp must run it. The logits are padded to PADDED, and the padding gets a gradient of zero.
template <int PADDED, int LANES>
struct Softmax {
    static constexpr int OWN = ceil_div(PADDED, LANES);

    int label;
    float share; // of the batch's scaled loss
    float logits[OWN], gradients[OWN], largest, sum;

    DEVICE static int class_of(int i)
    {
        return i * LANES + threadIdx.x % LANES;
    }

    // It loads nothing that a kernel of the step writes.
    DEVICE Softmax(const Slot &slot, unsigned image)
        : label(image < BATCH ? slot.labels[image] : 0),
          share(image < slot.step->images ? LOSS_SCALE / slot.step->images : 0)
    {
    }

    // From `logits` to `gradients`. Those of a half type are rounded next, so the fast functions will do for them.
    DEVICE void run()
    {
        largest = __uint_as_float(0xff800000);
        sum = 0;
#pragma unroll
        for (int i = 0; i < OWN; i++)
            largest = class_of(i) < CLASSES ? fmaxf(largest, logits[i]) : largest;
        largest = max_lanes<LANES>(largest);

#pragma unroll
        for (int i = 0; i < OWN; i++) {
            const float power = TENSOR_CORES ? __expf(logits[i] - largest) : expf(logits[i] - largest);

            sum += gradients[i] = class_of(i) < CLASSES ? power : 0;
        }
        sum = sum_lanes<LANES>(sum);

#pragma unroll
        for (int i = 0; i < OWN; i++) {
            const float probability = gradients[i] * (TENSOR_CORES ? __fdividef(1, sum) : 1 / sum);

            gradients[i] = (probability - (class_of(i) == label)) * share;
        }
    }

    DEVICE void save_loss(float *loss) const
    {
#pragma unroll
        for (int i = 0; i < OWN; i++) {
            if (class_of(i) == label)
                *loss = logf(sum) + (largest - logits[i]);
        }
    }
};
