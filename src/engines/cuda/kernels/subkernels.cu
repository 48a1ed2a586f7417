// The sub-kernels of which a step is made. Each is a function of a stage and a block number, called by a whole block.
// The host (source.c) puts the plan's types and constants ahead of this file, and the stages and kernels after.
//
// They suit NVRTC 9.2 and 10.2 as well. Those do not unroll a loop with a run-time term in its condition, and then keep
// its arrays in local memory. So such a test stands outside the loop.
#include "data_gradient.cuh"
#include "forward.cuh"
#include "head.cuh"
#include "pool.cuh"
#include "weight_gradient.cuh"

#if IS_HALF
#include "dense_turn.cuh"
#include "pair_backward.cuh"
#include "pair_forward.cuh"
#else
#include "direct_data_gradient.cuh"
#include "direct_forward.cuh"
#include "direct_pair_forward.cuh"
#include "first_weight_gradient.cuh"
#include "sparse_pair_backward.cuh"
#include "sparse_weight_gradient.cuh"
#endif
