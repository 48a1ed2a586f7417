// The loss of both paths. The legacy one knows the number of classes only at run time.
#pragma once

#include "common.cuh"

// One warp turns an image's logits into its loss, and into the gradient of the batch's mean loss.
DEVICE void cross_entropy(const float *logits, int classes, int label, int images, int image, float *gradient,
                          float *loss)
{
    const int lane = threadIdx.x % WARP;
    float largest = logits[0];
    float sum = 0;

    for (int i = lane; i < classes; i += WARP)
        largest = fmaxf(largest, logits[i]);
    largest = max_lanes<WARP>(largest);

    for (int i = lane; i < classes; i += WARP)
        sum += expf(logits[i] - largest);
    sum = sum_lanes<WARP>(sum);

    for (int i = lane; i < classes; i += WARP)
        gradient[i] = image < images ? (expf(logits[i] - largest) / sum - (i == label)) / images : 0;
    if (lane == 0)
        *loss = logf(sum) + (largest - logits[label]);
}
