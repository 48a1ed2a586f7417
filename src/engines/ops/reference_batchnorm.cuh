// Batch norm in float64, for reference.cu. A block takes one channel at a time.
#pragma once

struct Channel {
    const problem &p;
    int channel;
    unsigned count;

    __device__ Channel(const problem &p, int channel)
        : p(p), channel(channel), count(count_points(p.views[NORM_X], p.views[NORM_X].dims[0]))
    {
    }

    // In any of the large tensors, which all have one layout.
    __device__ offset place(unsigned index) const
    {
        Point point = split(p.views[NORM_X], index);
        return locate(p.views[NORM_X], point.outer, channel, point);
    }

    __device__ double parameter(int slot) const
    {
        return load(p.views[slot], channel);
    }

    // Every thread of the block gets it.
    template <typename Term>
    __device__ double mean_of(Term term) const
    {
        __shared__ double sums[THREADS];
        double sum = 0;

        for (unsigned index = threadIdx.x; index < count; index += THREADS)
            sum += term(place(index));
        __syncthreads();
        sums[threadIdx.x] = sum;
        __syncthreads();

        sum = 0;
        for (int thread = 0; thread < THREADS; thread++)
            sum += sums[thread];
        return sum / count;
    }

    // Also settles the statistics that are saved between the two passes.
    __device__ void find_statistics(double &mean, double &inverse_deviation) const
    {
        const view &x = p.views[NORM_X];

        mean = mean_of([&](offset at) { return load(x, at); });
        double variance = mean_of([&](offset at) { return (load(x, at) - mean) * (load(x, at) - mean); });
        inverse_deviation = 1 / sqrt(variance + p.epsilon);
        if (threadIdx.x == 0) {
            settle(p, NORM_MEAN, channel, mean, 1);
            settle(p, NORM_INVERSE_DEVIATION, channel, inverse_deviation, 0);
        }
    }
};

extern "C" __global__ void batchnorm_statistics(problem p)
{
    double mean, inverse_deviation;

    for (int channel = blockIdx.x; channel < p.views[NORM_X].dims[1]; channel += gridDim.x)
        Channel(p, channel).find_statistics(mean, inverse_deviation);
}

extern "C" __global__ void batchnorm_forward(problem p)
{
    for (int channel = blockIdx.x; channel < p.views[NORM_X].dims[1]; channel += gridDim.x) {
        Channel c(p, channel);
        double mean = c.parameter(NORM_RUNNING_MEAN);
        double inverse_deviation = 1 / sqrt(c.parameter(NORM_RUNNING_VARIANCE) + p.epsilon);

        if (p.views[NORM_MEAN].address)
            c.find_statistics(mean, inverse_deviation);
        for (unsigned index = threadIdx.x; index < c.count; index += THREADS) {
            offset at = c.place(index);
            double normal = (load(p.views[NORM_X], at) - mean) * inverse_deviation;

            settle(p, NORM_Y, at, normal * c.parameter(NORM_SCALE) + c.parameter(NORM_BIAS), 1);
        }
    }
}

extern "C" __global__ void batchnorm_backward(problem p)
{
    const view &x = p.views[NORM_X], &dy = p.views[NORM_Y];

    for (int channel = blockIdx.x; channel < x.dims[1]; channel += gridDim.x) {
        Channel c(p, channel);
        double mean = c.parameter(NORM_MEAN), inverse_deviation = c.parameter(NORM_INVERSE_DEVIATION);
        auto normal = [&](offset at) { return (load(x, at) - mean) * inverse_deviation; };
        double plain = c.mean_of([&](offset at) { return load(dy, at); });
        double along = c.mean_of([&](offset at) { return load(dy, at) * normal(at); });
        double gain = c.parameter(NORM_SCALE) * inverse_deviation;

        if (threadIdx.x == 0) {
            settle(p, NORM_DBIAS, channel, plain * c.count, sqrt((double)c.count));
            settle(p, NORM_DSCALE, channel, along * c.count, sqrt((double)c.count));
        }
        for (unsigned index = threadIdx.x; index < c.count; index += THREADS) {
            offset at = c.place(index);
            settle(p, NORM_DX, at, gain * (load(dy, at) - plain - normal(at) * along), fabs(gain));
        }
    }
}
