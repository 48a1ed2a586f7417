// Makes an operation's inputs, and compares every element of its outputs with float64. It is plain on purpose, and
// shares nothing with the libraries or with our own engines.
#include "problem.h"

typedef long long offset;

constexpr int THREADS = 256;

// A position on up to three axes, and in one dimension ahead of them.
struct Point {
    int outer;
    int at[VIEW_AXES];
};

__device__ Point split(const view &tensor, unsigned index)
{
    Point point;

    for (int axis = VIEW_AXES - 1; axis >= 0; axis--) {
        point.at[axis] = index % (unsigned)tensor.dims[2 + axis];
        index /= (unsigned)tensor.dims[2 + axis];
    }
    point.outer = index;
    return point;
}

__device__ unsigned count_points(const view &tensor, int outer)
{
    return (unsigned)outer * tensor.dims[2] * tensor.dims[3] * tensor.dims[4];
}

__device__ offset locate(const view &tensor, int i0, int i1, int i2 = 0, int i3 = 0, int i4 = 0)
{
    const long long *strides = tensor.strides;
    return i0 * strides[0] + i1 * strides[1] + i2 * strides[2] + i3 * strides[3] + i4 * strides[4];
}

__device__ offset locate(const view &tensor, int i0, int i1, const Point &point)
{
    return locate(tensor, i0, i1, point.at[0], point.at[1], point.at[2]);
}

__device__ double load(const view &tensor, offset at)
{
    if (tensor.type == VIEW_FP32)
        return ((const float *)tensor.address)[at];

    unsigned short bits = ((const unsigned short *)tensor.address)[at];
    float value = __uint_as_float((unsigned)bits << 16);
    if (tensor.type == VIEW_FP16)
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

template <typename... Index>
__device__ double get(const view &tensor, Index... index)
{
    return load(tensor, locate(tensor, index...));
}

__device__ void store(const view &tensor, offset at, float value)
{
    unsigned wide = __float_as_uint(value);
    unsigned short bits = (wide + 0x7fff + (wide >> 16 & 1)) >> 16;

    if (tensor.type == VIEW_FP16)
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    if (tensor.type == VIEW_FP32)
        ((float *)tensor.address)[at] = value;
    else
        ((unsigned short *)tensor.address)[at] = bits;
}

// An element's error is relative to its own size plus `typical`, the size that it has when its terms do not cancel.
__device__ void settle(const problem &p, int slot, offset at, double expected, double typical)
{
    const view &tensor = p.views[slot];
    unsigned long long *worst = (unsigned long long *)p.worst_address;

    if (!tensor.address)
        return;
    if (!tensor.is_output)
        return store(tensor, at, expected);

    double actual = load(tensor, at);
    bool is_known = !p.has_dropout || slot == HEAD_STATS;
    float error = is_known ? fabs(actual - expected) / (fabs(expected) + typical) : 0;
    unsigned long long bits = isfinite(actual) && isfinite(error) ? __float_as_uint(error) : 0x7f800000;
    unsigned long long packed = (bits >> WORST_DROPPED_ERROR_BITS << WORST_SLOT_BITS | slot) << WORST_OFFSET_BITS | at;

    // Comparing only the errors spares a tensor that is exact, or all NaN, an atomic for each element.
    if (packed >> (WORST_SLOT_BITS + WORST_OFFSET_BITS) > *(volatile unsigned long long *)worst >>
        (WORST_SLOT_BITS + WORST_OFFSET_BITS))
        atomicMax(worst, packed);
}

__device__ offset first_of_thread()
{
    return (offset)blockIdx.x * THREADS + threadIdx.x;
}

// Normal numbers, by SplitMix64 and Box-Muller. Zeros would hide faults, and run faster than real data does.
extern "C" __global__ void fill(view tensor, long long count, int seed, float mean, float deviation)
{
    for (offset at = first_of_thread(); at < count; at += (offset)gridDim.x * THREADS) {
        unsigned long long bits = (at + ((offset)(seed + 1) << WORST_OFFSET_BITS)) * 0x9e3779b97f4a7c15ULL;

        bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
        bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
        bits ^= bits >> 31;

        float radius = sqrtf(-2 * logf(((bits >> 44) + 1) / 1048576.0f));
        store(tensor, at, mean + deviation * radius * cospif((bits & 0xffffff) / 8388608.0f));
    }
}

// Everything but batch norm is a batch of products, m x k by k x n. A Product gives the factors' elements, with a() and
// b(), and takes each sum and the root of its terms' squares, with finish().
struct Sizes {
    unsigned batches, m, n, k;
};

constexpr int SIDE = 16, PER_THREAD = 4, TILE = SIDE * PER_THREAD;

template <typename Product>
__device__ void multiply_tile(const Product &product, Sizes sizes, int batch, unsigned row, unsigned column)
{
    __shared__ double a[SIDE][TILE + 1], b[SIDE][TILE + 1];
    int minor = threadIdx.x % SIDE, major = threadIdx.x / SIDE;
    double sums[PER_THREAD][PER_THREAD] = {}, squares[PER_THREAD][PER_THREAD] = {};

    for (unsigned first = 0; first < sizes.k; first += SIDE) {
        unsigned k = first + minor;

        for (int i = major; i < TILE; i += SIDE) {
            a[minor][i] = k < sizes.k && row + i < sizes.m ? product.a(batch, row + i, k) : 0;
            b[minor][i] = k < sizes.k && column + i < sizes.n ? product.b(batch, k, column + i) : 0;
        }
        __syncthreads();

        for (int step = 0; step < SIDE; step++) {
            for (int i = 0; i < PER_THREAD; i++) {
                for (int j = 0; j < PER_THREAD; j++) {
                    double term = a[step][minor + SIDE * i] * b[step][major + SIDE * j];

                    sums[i][j] += term;
                    squares[i][j] += term * term;
                }
            }
        }
        __syncthreads();
    }

#pragma unroll
    for (int cell = 0; cell < PER_THREAD * PER_THREAD; cell++) {
        int i = cell % PER_THREAD, j = cell / PER_THREAD;
        unsigned r = row + minor + SIDE * i, c = column + major + SIDE * j;

        if (r < sizes.m && c < sizes.n)
            product.finish(batch, r, c, sums[i][j], sqrt(squares[i][j]));
    }
}

template <typename Product>
__device__ void multiply(const Product &product)
{
    Sizes sizes = product.sizes();
    offset rows = (sizes.m + TILE - 1) / TILE, columns = (sizes.n + TILE - 1) / TILE;

    for (offset tile = blockIdx.x; tile < sizes.batches * rows * columns; tile += gridDim.x)
        multiply_tile(product, sizes, tile / columns / rows, tile / columns % rows * TILE, tile % columns * TILE);
}

// The inputs of convolutions and matrix products are scaled so that a typical sum is 1.
__device__ double activate(const problem &p, double value)
{
    if (p.has_gelu)
        return value / 2 * (1 + tanh(0.7978845608028654 * (value + 0.044715 * value * value * value)));
    return p.has_relu ? fmax(value, 0.0) : value;
}

struct Matmul {
    const problem &p;

    __device__ Sizes sizes() const
    {
        const int *c = p.views[MATMUL_C].dims;
        return {(unsigned)c[0], (unsigned)c[1], (unsigned)c[2], (unsigned)p.views[MATMUL_A].dims[2]};
    }
    __device__ double a(int batch, int i, int k) const
    {
        return get(p.views[MATMUL_A], batch, i, k);
    }
    __device__ double b(int batch, int k, int j) const
    {
        return get(p.views[MATMUL_B], batch, k, j);
    }
    __device__ void finish(int batch, int i, int j, double sum, double) const
    {
        offset at = locate(p.views[MATMUL_C], batch, i, j);

        sum += p.views[MATMUL_OLD_C].address ? load(p.views[MATMUL_OLD_C], at) : 0;
        sum += p.views[MATMUL_BIAS].address ? load(p.views[MATMUL_BIAS], i) : 0;
        settle(p, MATMUL_C, at, activate(p, sum), 1);
    }
};

// Each group is one of the batch of products.
struct Conv {
    const problem &p;
    const view &x, &w, &y;
    unsigned groups, channels, filters; // the last two, of one group

    __device__ Conv(const problem &p)
        : p(p), x(p.views[CONV_X]), w(p.views[CONV_W]), y(p.views[CONV_Y]), groups(x.dims[1] / w.dims[1]),
          channels(w.dims[1]), filters(w.dims[0] / groups)
    {
    }

    // What a tap of a filter meets for a point of the output.
    __device__ double window(int group, unsigned output_index, unsigned tap_index) const
    {
        Point point = split(y, output_index), tap = split(w, tap_index);

        for (int axis = 0; axis < VIEW_AXES; axis++) {
            point.at[axis] = point.at[axis] * p.stride[axis] + tap.at[axis] * p.dilation[axis] - p.pad[axis];
            if (point.at[axis] < 0 || point.at[axis] >= x.dims[2 + axis])
                return 0;
        }
        return get(x, point.outer, group * channels + tap.outer, point);
    }
};

struct ConvForward : Conv {
    __device__ ConvForward(const problem &p) : Conv(p) {}

    __device__ Sizes sizes() const
    {
        return {groups, count_points(y, y.dims[0]), filters, count_points(w, channels)};
    }
    __device__ double a(int group, int i, int k) const
    {
        return window(group, i, k);
    }
    __device__ double b(int group, int k, int j) const
    {
        Point tap = split(w, k);
        return get(w, group * filters + j, tap.outer, tap);
    }
    __device__ void finish(int group, int i, int j, double sum, double) const
    {
        Point point = split(y, i);
        offset at = locate(y, point.outer, group * filters + j, point);

        sum += p.views[CONV_RESIDUAL].address ? load(p.views[CONV_RESIDUAL], at) : 0;
        sum += p.views[CONV_BIAS].address ? load(p.views[CONV_BIAS], group * filters + j) : 0;
        settle(p, CONV_Y, at, activate(p, sum), 1);
    }
};

struct ConvDataGradient : Conv {
    __device__ ConvDataGradient(const problem &p) : Conv(p) {}

    __device__ Sizes sizes() const
    {
        return {groups, count_points(x, x.dims[0]), channels, count_points(w, filters)};
    }
    __device__ double a(int group, int i, int k) const
    {
        Point point = split(x, i), tap = split(w, k);

        for (int axis = 0; axis < VIEW_AXES; axis++) {
            int start = point.at[axis] + p.pad[axis] - tap.at[axis] * p.dilation[axis];

            point.at[axis] = start / p.stride[axis];
            if (start < 0 || start % p.stride[axis] || point.at[axis] >= y.dims[2 + axis])
                return 0;
        }
        return get(y, point.outer, group * filters + tap.outer, point);
    }
    __device__ double b(int group, int k, int j) const
    {
        Point tap = split(w, k);
        return get(w, group * filters + tap.outer, j, tap);
    }
    __device__ void finish(int group, int i, int j, double sum, double) const
    {
        Point point = split(x, i);
        settle(p, CONV_X, locate(x, point.outer, group * channels + j, point), sum, 1);
    }
};

struct ConvWeightGradient : Conv {
    __device__ ConvWeightGradient(const problem &p) : Conv(p) {}

    __device__ Sizes sizes() const
    {
        return {groups, count_points(w, channels), filters, count_points(y, y.dims[0])};
    }
    __device__ double a(int group, int i, int k) const
    {
        return window(group, k, i);
    }
    __device__ double b(int group, int k, int j) const
    {
        Point point = split(y, k);
        return get(y, point.outer, group * filters + j, point);
    }
    __device__ void finish(int group, int i, int j, double sum, double) const
    {
        Point tap = split(w, i);
        settle(p, CONV_W, locate(w, group * filters + j, tap.outer, tap), sum, 1);
    }
};

#define PRODUCT_KERNEL(name, Product)                                     \
    extern "C" __global__ void __launch_bounds__(THREADS) name(problem p) \
    {                                                                     \
        multiply(Product{p});                                             \
    }

PRODUCT_KERNEL(matmul, Matmul)
PRODUCT_KERNEL(conv_forward, ConvForward)
PRODUCT_KERNEL(conv_data_gradient, ConvDataGradient)
PRODUCT_KERNEL(conv_weight_gradient, ConvWeightGradient)

#include "reference_attention.cuh"
#include "reference_batchnorm.cuh"
