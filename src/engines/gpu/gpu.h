/* One GPU as the engines use it: its limits, a stream, and memory and kernels that go when it is closed. */
#pragma once

#include "stack/api/driver.h"

enum { GPU_BLOCK_THREADS = 256 };

/* What kernels are planned and compiled for. BENCH_GPU_LIMITS lowers these, to take a small card's paths. */
struct gpu_limits {
    int capability; /* 90 for compute capability 9.0 */
    int multiprocessors;
    int shared_bytes; /* per block, such that two blocks fit a multiprocessor wherever that leaves 48 KB each */
};

/* Zero-initialise, open, and close whatever happened. */
struct gpu {
    struct arena arena;
    int device;
    char name[256];
    char uuid[48];
    int capability; /* the real one */
    struct gpu_limits limits;
    int lone_block_shared_bytes; /* a block that takes so much has a multiprocessor to itself */
    int compiled_capability;     /* what its kernels were compiled for, which an old NVRTC keeps low */
    bool graphs;
    struct CUstream_st *stream;

    device_address *allocations;
    int allocation_count;
    size_t allocated_bytes;
    struct CUmod_st **modules;
    int module_count;
};

/* Adds the GPU's and the driver's names to `metadata`. Uses graphs if they are wanted and the driver has them. */
enum status gpu_open(struct gpu *gpu, int ordinal, bool graphs, struct table *metadata);
void gpu_close(struct gpu *gpu);

/* Zeroed. */
enum status gpu_allocate(struct gpu *gpu, size_t bytes, device_address *address);
enum status gpu_release(struct gpu *gpu, device_address address, size_t bytes);

/* Both are ordered in the stream. A download waits for it; an upload's source is free again on return. */
enum status gpu_upload(const struct gpu *gpu, device_address to, const void *from, size_t bytes);
enum status gpu_download(const struct gpu *gpu, void *to, device_address from, size_t bytes);

enum status gpu_wait(const struct gpu *gpu);

/*
 * Blocks of GPU_BLOCK_THREADS threads. A kernel that calls await_previous_kernel(), in common.cuh, may start early:
 * before the one ahead of it ends.
 */
struct gpu_launch {
    struct CUstream_st *stream;
    struct CUfunc_st *kernel;
    size_t blocks;
    int shared_bytes;
    bool early;
};

/* Whether kernels can start early here. Call it once they are compiled. */
bool gpu_overlaps(const struct gpu *gpu);
enum status gpu_launch(const struct gpu *gpu, struct gpu_launch launch, void **arguments);

/* For libraries that take device memory as a pointer. */
static inline void *gpu_pointer(device_address address)
{
    return (void *)(size_t)address; /* NOLINT(performance-no-int-to-ptr) */
}
