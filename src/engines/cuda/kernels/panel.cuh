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
template <Major MAJOR, int LINES, int K>
struct Panel {
    static constexpr int PITCH = MAJOR == K_MAJOR ? odd_pitch(K, VECTOR)
                                 : TENSOR_CORES   ? odd_pitch(LINES, VECTOR)
                                                  : LINES;
    static constexpr int VALUES = PITCH * (MAJOR == K_MAJOR ? LINES : K);

    Real *values;

    template <class View>
    DEVICE void start_copy(const View &view, int first_line, int first_k) const
    {
        if (MAJOR == K_MAJOR)
            start_tile_copy<LINES, K, PITCH>(values, view, first_line, first_k);
        else
            start_tile_copy<K, LINES, PITCH>(values, view, first_k, first_line);
    }

    // The panel of a later round, if they follow each other.
    DEVICE Panel operator[](int round) const
    {
        return {values + round * VALUES};
    }

    DEVICE Real *operator()(int line, int k, int round = 0) const
    {
        return values + round * VALUES + (MAJOR == K_MAJOR ? line * PITCH + k : k * PITCH + line);
    }
};
