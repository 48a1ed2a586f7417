// The tiles of an implicit GEMM, and how those of its operands lie in shared memory.
#pragma once

#include "views.cuh"

// Chosen by the planner for the shape and the GPU.
template <int ROWS_, int COLUMNS_, int OWNED_ROWS_, int OWNED_COLUMNS_, int SLICES_, int K_, int ROUNDS_, int BUFFERS_>
struct Tiling {
    static constexpr int ROWS = ROWS_, COLUMNS = COLUMNS_;                         // of the block's tile
    static constexpr int OWNED_ROWS = OWNED_ROWS_, OWNED_COLUMNS = OWNED_COLUMNS_; // of a thread's, or a warp's
    static constexpr int SLICES = SLICES_;
    static constexpr int K = K_; // of one round
    static constexpr int ROUNDS = ROUNDS_;
    static constexpr int BUFFERS = BUFFERS_;
};

// Whether K runs along the rows of an operand's view, or down its columns.
enum Major { K_MAJOR, MN_MAJOR };

// One round of an operand, laid out as in its view. A line is a row of the result for A, and a column for B.
template <Major MAJOR, int LINES, int K, int BLOCK = 1>
struct Panel {
    static constexpr int ROWS = MAJOR == K_MAJOR ? LINES : K, COLUMNS = MAJOR == K_MAJOR ? K : LINES;
    static constexpr int PITCH =
        BLOCK == 1 && (MAJOR == K_MAJOR || TENSOR_CORES) ? odd_pitch(COLUMNS, VECTOR) : COLUMNS;
    static constexpr int VALUES = ROWS * PITCH;

    Real *values;

    template <bool URGENT = false, class View>
    DEVICE void start_copy(const View &view, int first_line, int first_k) const
    {
        start_tile_copy<ROWS, COLUMNS, PITCH, BLOCK, URGENT || TENSOR_CORES>(
            values, view, MAJOR == K_MAJOR ? first_line : first_k, MAJOR == K_MAJOR ? first_k : first_line);
    }

    // The panel of a later round, if they follow each other.
    DEVICE Panel operator[](int round) const
    {
        return {values + round * VALUES};
    }

    // In blocks, both must be multiples of 8.
    DEVICE static int offset(int line, int k)
    {
        return MAJOR == K_MAJOR ? line * PITCH + k * BLOCK : k * PITCH + line * BLOCK;
    }

    // Blocks are only for load_matrices(), where a lane's row in its block is always the same.
    DEVICE Real *operator()(int line, int k) const
    {
        return values + offset(line, k) + int(threadIdx.x % BLOCK) * (BLOCK - PITCH);
    }
};

template <Major MAJOR, int LINES, int K>
using WeightPanel = Panel<MAJOR, LINES, K, TENSOR_CORES ? 8 : 1>;
