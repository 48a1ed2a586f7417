// Two blocks as a cluster, which GPUs have from Hopper on: each can store into the other's shared memory.
// Elsewhere, and before CUDA 12.1, which brought st.async, the same code runs as clusters of one block.
#pragma once

#include "intrinsics.cuh"

#define HAS_CLUSTERS (__CUDA_ARCH__ >= 900 && 100 * __CUDACC_VER_MAJOR__ + __CUDACC_VER_MINOR__ >= 1201)

#if HAS_CLUSTERS
#define CLUSTER_OF_TWO __cluster_dims__(2, 1, 1)
constexpr int LARGEST_CLUSTER = 2;
#else
#define CLUSTER_OF_TWO
constexpr int LARGEST_CLUSTER = 1;
#endif

// Fills the same array in each of the BLOCKS. It ends in a barrier that counts the bytes as they arrive, since a
// barrier among the cluster's threads would wait for their stores to global memory too.
template <int BLOCKS>
struct AllGather {
    DEVICE AllGather(float *, int) {}

    DEVICE void store(float *address, const Quad &quad) const
    {
        store_quad(address, quad);
    }

    DEVICE void await() const {}
};

#if HAS_CLUSTERS
template <>
struct AllGather<2> {
    unsigned barrier;

    // All threads of both blocks make one. The barrier takes two floats of shared memory.
    DEVICE AllGather(float *place, int bytes) : barrier(shared_address(place))
    {
        if (threadIdx.x == 0) {
            asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier) : "memory");
            asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
            asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
        }
        asm volatile("barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;" ::: "memory");
    }

    DEVICE static unsigned in_block(unsigned address, int rank)
    {
        asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
        return address;
    }

    DEVICE void store(float *address, const Quad &quad) const
    {
#pragma unroll
        for (int rank = 0; rank < 2; rank++)
            asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%2, %3, %4, %5}, [%1];"
                         :
                         : "r"(in_block(shared_address(address), rank)), "r"(in_block(barrier, rank)), "f"(quad[0]),
                           "f"(quad[1]), "f"(quad[2]), "f"(quad[3])
                         : "memory");
    }

    DEVICE void await() const
    {
        for (unsigned done = 0; !done;)
            asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                         : "=r"(done)
                         : "r"(barrier)
                         : "memory");
    }
};
#endif
