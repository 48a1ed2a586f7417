/* What replay.c and tensors.c need to know of each kind of operation. */
#pragma once

#include "engines/ops/replay.h"

enum { KIND_MOST_KERNELS = 4 };

/* Kernels of reference.cu, which run in this order. */
struct reference_kernels {
    const char *deriving[KIND_MOST_KERNELS]; /* before the library's call */
    const char *comparing[KIND_MOST_KERNELS];
};

struct replay_kind {
    const struct call_api *api; /* to list, build and destroy */
    void (*add_tensors)(struct replay *replay, const struct op *op);
    enum status (*describe)(struct replay *replay);
    enum status (*run)(const struct replay *replay);
    struct reference_kernels (*reference)(const struct op *op);
};

extern const struct replay_kind replay_conv;
extern const struct replay_kind replay_matmul;
extern const struct replay_kind replay_batchnorm;
extern const struct replay_kind replay_attention;

/* `order` lists the dimensions from the outermost in memory to the innermost, as "02341" for channels last. */
struct view view_packed(enum precision type, const int dims[VIEW_RANK], const char *order);

/* In the operation's type and layout. `sides` has one for each of its axes. */
struct view view_of_images(const struct op *op, int outer, int channels, const int *sides);

void replay_add_tensor(struct replay *replay, int slot, struct view view, struct replay_tensor tensor);

/* The deviation of two factors, such that a sum of so many of their products is near 1. */
float replay_factor_deviation(double terms);

static inline void *replay_pointer(const struct replay *replay, int slot)
{
    return gpu_pointer(replay->problem.views[slot].address);
}
