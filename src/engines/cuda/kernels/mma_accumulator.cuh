// A GEMM's arithmetic on tensor cores: each warp has a tile whose rows come in sixteens, and columns in eights.
#pragma once

#include "panel.cuh"

// A place in an operand: the part that differs between threads, and the part that is known when compiling.
struct Place {
    int line, k;
    int more_lines, more_k, round;
};

// An operand is a function of a line, a k and a round, which gives the address of a vector in shared memory. So any
// layout will do: a convolution's overlapping patches are only addresses in one map. A round must only add a constant.
// Constants are added last, where the compiler can make them part of the load.
template <class Operand>
DEVICE unsigned locate(const Operand &operand, Place at)
{
    return unsigned(__cvta_generic_to_shared(operand(at.line + at.more_lines, at.k + at.more_k, 0))) +
           2 * unsigned(operand(0, 0, at.round) - operand(0, 0, 0));
}

template <Major MAJOR, int LINES, int K, int BLOCK>
DEVICE unsigned locate(const Panel<MAJOR, LINES, K, BLOCK> &panel, Place at)
{
    return unsigned(__cvta_generic_to_shared(panel(at.line, at.k))) +
           2 * (panel.offset(at.more_lines, at.more_k) + at.round * panel.VALUES);
}

// A warp's sums, and the products that add to them.
template <int ROWS, int COLUMNS>
struct WarpTile {
    static constexpr int DOWN = ROWS / 16, ACROSS = COLUMNS / 8;

    Quad sums[DOWN][ACROSS];

    // Where the row that this lane names for load_matrices() lies, within 16 lines and 16 of K.
    DEVICE static int lane_line(Major major, bool is_a)
    {
        return (is_a ? lane_number() & 8 : lane_number() / 16 * 8) + (major == K_MAJOR ? lane_number() % 8 : 0);
    }

    DEVICE static int lane_k(Major major, bool is_a)
    {
        return lane_line(major == K_MAJOR ? MN_MAJOR : K_MAJOR, !is_a);
    }

    // 16 of K of an operand, in the warp's registers.
    struct RowFragments {
        Pair pairs[DOWN][4];
    };

    struct ColumnFragments {
        Pair pairs[2 * ACROSS + 2];
    };

    template <Major MAJOR, class A>
    DEVICE static RowFragments load_rows(const A &a, int k, int first_row = 0, int first_k = 0, int round = 0)
    {
        const int row = first_row + lane_line(MAJOR, true), own_k = first_k + lane_k(MAJOR, true);
        RowFragments rows;

#pragma unroll
        for (int i = 0; i < DOWN; i++)
            load_matrices<4, MAJOR == MN_MAJOR>(rows.pairs[i], locate(a, {row, own_k, 16 * i, k, round}));
        return rows;
    }

    template <Major MAJOR, class B>
    DEVICE static ColumnFragments load_columns(const B &b, int k, int first_column = 0, int first_k = 0, int round = 0)
    {
        const int column = first_column + lane_line(MAJOR, false), own_k = first_k + lane_k(MAJOR, false);
        ColumnFragments columns;

#pragma unroll
        for (int j = 0; j < ACROSS; j += 2) {
            const unsigned from = locate(b, {column, own_k, 8 * j, k, round});

            if (j + 1 < ACROSS)
                load_matrices<4, MAJOR == MN_MAJOR>(columns.pairs + 2 * j, from);
            else
                load_matrices<2, MAJOR == MN_MAJOR>(columns.pairs + 2 * j, from);
        }
        return columns;
    }

    template <class Rows>
    DEVICE void add_product(const Rows &rows, const ColumnFragments &columns)
    {
#pragma unroll
        for (int n = 0; n < DOWN * ACROSS; n++)
            multiply_matrices(sums[n % DOWN][n / DOWN], rows.pairs[n % DOWN], columns.pairs + n / DOWN * 2);
    }

    // Adds 16 of K, from `first_k + k` on.
    template <Major A_MAJOR, Major B_MAJOR, class A, class B>
    DEVICE void add_product(const A &a, const B &b, int k, int first_row = 0, int first_column = 0, int first_k = 0,
                            int round = 0)
    {
        const RowFragments rows = load_rows<A_MAJOR>(a, k, first_row, first_k, round);

        add_product(rows, load_columns<B_MAJOR>(b, k, first_column, first_k, round));
    }

    // Into an array of floats, two neighbours at a time.
    template <int PITCH>
    DEVICE void store(float *corner) const
    {
        float *own = corner + (lane_number() / 4 * PITCH + lane_number() % 4 * 2);

#pragma unroll
        for (int n = 0; n < 2 * DOWN * ACROSS; n++) {
            const Quad &quad = sums[n / ACROSS / 2][n % ACROSS];
            const int lower = n / ACROSS % 2;
            float *to = own + (n / ACROSS * 8 * PITCH + n % ACROSS * 8);

            *reinterpret_cast<float2 *>(to) = make_float2(quad[2 * lower], quad[2 * lower + 1]);
        }
    }
};

template <class T, Major A_MAJOR, Major B_MAJOR>
struct Accumulator {
    typedef WarpTile<T::OWNED_ROWS, T::OWNED_COLUMNS> Tile;

    static constexpr int WARPS_ACROSS = T::COLUMNS / T::OWNED_COLUMNS;
    static constexpr int SLICE_WARPS = T::ROWS / T::OWNED_ROWS * WARPS_ACROSS;
    static constexpr int SLICE_K = T::K / T::SLICES;
    static constexpr int PITCH = odd_pitch(T::COLUMNS, 8);

    Tile tile;
    int slice, first_row, first_column;

    DEVICE Accumulator()
        : tile(), slice(warp_number() / SLICE_WARPS),
          first_row(warp_number() % SLICE_WARPS / WARPS_ACROSS * T::OWNED_ROWS),
          first_column(warp_number() % WARPS_ACROSS * T::OWNED_COLUMNS)
    {
    }

    DEVICE bool has_work() const
    {
        return T::SLICES * SLICE_WARPS * WARP == THREADS || slice < T::SLICES;
    }

    // The rounds of a convolution load many of the same rows, which the compiler then keeps in registers. With the
    // rounds in the inner loop, it need not keep them for long.
    template <int ROUNDS = 1, class A, class B>
    DEVICE void accumulate(const A &a, const B &b)
    {
#pragma unroll
        for (int n = 0; n < SLICE_K / 16 * ROUNDS; n++)
            tile.template add_product<A_MAJOR, B_MAJOR>(a, b, n / ROUNDS * 16, first_row, first_column, slice * SLICE_K,
                                                        n % ROUNDS);
    }

    DEVICE void store() const
    {
        tile.template store<PITCH>(shared_memory() + (slice * T::ROWS + first_row) * PITCH + first_column);
    }
};
