/*
 * The plan of a training step: where each tensor lies, and which sub-kernels make up which kernel. It needs no GPU.
 *
 * A step is a chain of kernels. Sub-kernels that do not depend on each other are fused horizontally: they share a
 * kernel, each with blocks of its own, since at these sizes no single one fills a large GPU.
 */
#pragma once

#include <stdint.h>

#include "engines/gpu/gpu.h"
#include "model/op.h"
#include "model/optimizer.h"
#include "model/stage.h"

enum { PLAN_MAX_KERNELS = 2 * NET_MAX_LAYERS + 3, PLAN_MAX_SUBKERNELS = 4 * NET_MAX_LAYERS + 1 };

/* Saved results hold these names, so they keep the older word for a kernel. */
#define PLAN_KERNEL_NAME "phase_%d"
#define PLAN_COPYING_KERNEL_NAME "copy_all_weights"

enum pool_kind { POOL_NONE, POOL_MAX, POOL_AVERAGE };

/* A stage as the kernels see it; kernels/stage.cuh explains the buffers. Offsets are in floats. */
struct planned_stage {
    struct stage stage;
    struct shape in; /* channels padded to vectors, but for the images' one; flat for a dense layer */
    struct shape out;
    struct shape live; /* the convolution's pixels that pooling looks at */
    enum pool_kind pooling;
    bool is_dense;
    int out_values;     /* per image */
    int fan_in;         /* weights per filter, with the padding */
    int rows;           /* of the weights: `fan_in`, the biases, and padding to a vector */
    int load_width;     /* input channels that are loaded together: 1, or a vector */
    int pixels;         /* that the convolution computes, in the whole batch */
    bool requires_grad; /* this stage or an earlier one has weights */
    bool unpools;       /* its delta has a value for every position in a window */
    bool keeps_floats;  /* its output is not rounded to a half type */
    size_t weights;
    size_t rounded;
    size_t transposed;
    size_t output;
    size_t argmax;
    size_t delta;
    size_t partials;
};

enum subkernel_kind {
    SUBKERNEL_FORWARD,
    SUBKERNEL_DIRECT_FORWARD,
    SUBKERNEL_PAIR_FORWARD,
    SUBKERNEL_DIRECT_PAIR_FORWARD,
    SUBKERNEL_POOL_FORWARD,
    SUBKERNEL_HEAD,
    SUBKERNEL_DENSE_TURN,
    SUBKERNEL_POOL_BACKWARD,
    SUBKERNEL_GATHER_DATA_GRADIENT,
    SUBKERNEL_SCATTER_DATA_GRADIENT,
    SUBKERNEL_DIRECT_DATA_GRADIENT,
    SUBKERNEL_PAIR_BACKWARD,
    SUBKERNEL_SPARSE_PAIR_BACKWARD,
    SUBKERNEL_WEIGHT_GRADIENT,
    SUBKERNEL_SPARSE_WEIGHT_GRADIENT,
    SUBKERNEL_FIRST_WEIGHT_GRADIENT,
    SUBKERNEL_UPDATE,
};

/* Which of a GEMM's operands can be fetched while the previous kernel still runs. */
enum prefetch { PREFETCH_NONE, PREFETCH_A, PREFETCH_B, PREFETCH_BOTH };

/* The first eight are the arguments of `Tiling`, in kernels/panel.cuh. */
struct tiling {
    int rows;
    int columns;
    int owned_rows;
    int owned_columns;
    int slices;
    int k;
    int rounds;
    int buffers;

    int splits; /* of split-K */
    int blocks;
    int shared_bytes;
    double cycles; /* as estimated; infinite if nothing fits */
};

/* The arguments of the sub-kernels that keep a whole map in shared memory. Each takes some of them. */
struct resident_shape {
    int images;
    int rounds;
    int lines;
    int span;
    int slices;
    int pieces;
    int windows;
};

struct subkernel {
    enum subkernel_kind kind;
    int stage; /* of several, the last */
    int kernel;
    enum prefetch prefetch;
    bool chained;         /* it has no blocks of its own: those of the sub-kernel before go on with it */
    int idle_blocks;      /* after its own, to give the next sub-kernel an even start */
    struct tiling tiling; /* what is not a GEMM uses only `blocks`, `shared_bytes` and `splits` */
    int group;            /* channels, filters or inputs of a block; threads of an updated quad; layers of the head */
    bool shares_first;    /* two blocks form a cluster, and each computes half of the first stage */
    struct resident_shape resident;
    struct tiling second_tiling; /* of the first weight gradient, which ends SUBKERNEL_PAIR_BACKWARD */
};

struct kernel {
    int blocks;
    bool has_clusters; /* of two blocks */
    int shared_bytes;
};

struct plan {
    const struct net *net;
    int batch;
    enum optimizer_kind optimizer;
    enum precision precision;
    struct gpu_limits limits;

    struct planned_stage stages[NET_MAX_LAYERS + 1]; /* the first stands for the images */
    int stage_count;
    size_t parameter_floats;
    size_t total_floats;

    struct subkernel subkernels[PLAN_MAX_SUBKERNELS];
    int subkernel_count;
    struct kernel kernels[PLAN_MAX_KERNELS];
    int kernel_count;
    int first_head_stage; /* the first whose output the head computes */
    int forward_kernels;  /* up to and including the head */
};

static inline bool plan_is_half(const struct plan *plan)
{
    return precision_is_half(plan->precision);
}

/* How many activations make 16 bytes. */
static inline int plan_vector(const struct plan *plan)
{
    return 16 / precision_bytes(plan->precision);
}

/*
 * Whether a kernel lets the next one start ahead of its own wait. The one before the head does: until it waits, the
 * head reads only weights, and those are complete once the step's first kernel has waited.
 */
static inline bool plan_releases_early(const struct plan *plan, int kernel)
{
    return kernel > 0 && kernel == plan->forward_kernels - 2;
}

/* planner.c. Fills in the rest of a plan, given its first five fields. */
enum status plan_make(struct plan *plan);

/* The sub-kernel in which each block completes a stage's delta for one image and `group` channels, or NULL. */
const struct subkernel *plan_find_producer(const struct plan *plan, int stage);

/* schedule.c. The first is the last part of plan_make(). The second is for a GPU on which kernels overlap. */
void plan_schedule(struct plan *plan);
void plan_spread(struct plan *plan, int lone_block_shared_bytes);

/* layout.c. The first fills in the stages. The second makes room in the allocation, and returns its offset. */
enum status plan_lay_out(struct plan *plan);
size_t plan_reserve(struct plan *plan, size_t floats);

/* For each of the net's parameters, its offset on the device. */
void plan_place_parameters(const struct plan *plan, uint32_t *places);

/* source.c. The CUDA source of the plan's kernels. */
char *plan_write_source(struct arena *arena, const struct plan *plan);
