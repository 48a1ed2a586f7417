// A GEMM's arithmetic on tensor cores: each warp has a tile whose rows come in sixteens, and columns in eights.
#pragma once

#include "panel.cuh"

// A warp's sums, and the products that add to them.
template <int ROWS, int COLUMNS>
struct WarpTile {
    static constexpr int DOWN = ROWS / 16, ACROSS = COLUMNS / 8;

    Quad sums[DOWN][ACROSS];

    // What this lane asks of load_matrices(), within 16 lines and 16 of K. For B, lines and K change places.
    DEVICE static int lane_line(Major major, bool is_a)
    {
        return (is_a ? lane_number() & 8 : lane_number() / 16 * 8) + (major == K_MAJOR ? lane_number() % 8 : 0);
    }

    DEVICE static int lane_k(Major major, bool is_a)
    {
        return lane_line(major == K_MAJOR ? MN_MAJOR : K_MAJOR, !is_a);
    }

    // Adds 16 of K. `a(row)` and `b(column)` give this lane's address, for the 16 lines that start there.
    template <Major A_MAJOR, Major B_MAJOR, class A, class B>
    DEVICE void add_product(const A &a, const B &b)
    {
        Pair rows[DOWN][4], columns[2 * ACROSS + 2];

#pragma unroll
        for (int i = 0; i < DOWN; i++)
            load_matrices<4, A_MAJOR == MN_MAJOR>(rows[i], a(16 * i));
#pragma unroll
        for (int j = 0; j < ACROSS; j += 2) {
            if (j + 1 < ACROSS)
                load_matrices<4, B_MAJOR == MN_MAJOR>(columns + 2 * j, b(8 * j));
            else
                load_matrices<2, B_MAJOR == MN_MAJOR>(columns + 2 * j, b(8 * j));
        }
#pragma unroll
        for (int n = 0; n < DOWN * ACROSS; n++)
            multiply_matrices(sums[n % DOWN][n / DOWN], rows[n % DOWN], columns + n / DOWN * 2);
    }

    // Calls `visit(row, column, first, second)` with each pair of this lane's sums.
    template <class Visit>
    DEVICE void for_each_pair(const Visit &visit) const
    {
#pragma unroll
        for (int n = 0; n < 2 * DOWN * ACROSS; n++) {
            const Quad &quad = sums[n / ACROSS / 2][n % ACROSS];
            const int lower = n / ACROSS % 2;

            visit(n / ACROSS * 8 + lane_number() / 4, n % ACROSS * 8 + lane_number() % 4 * 2, quad[2 * lower],
                  quad[2 * lower + 1]);
        }
    }

    DEVICE void store(float *corner, int pitch) const
    {
        for_each_pair([&](int row, int column, float first, float second) {
            *reinterpret_cast<float2 *>(corner + row * pitch + column) = make_float2(first, second);
        });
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

    template <Major MAJOR, int LINES>
    DEVICE static int offset(int line, int k)
    {
        constexpr int PITCH = Panel<MAJOR, LINES, T::K>::PITCH;
        return MAJOR == K_MAJOR ? line * PITCH + k : k * PITCH + line;
    }

    DEVICE void accumulate(const Real *a, const Real *b)
    {
        a += offset<A_MAJOR, T::ROWS>(first_row + Tile::lane_line(A_MAJOR, true),
                                      slice * SLICE_K + Tile::lane_k(A_MAJOR, true));
        b += offset<B_MAJOR, T::COLUMNS>(first_column + Tile::lane_line(B_MAJOR, false),
                                         slice * SLICE_K + Tile::lane_k(B_MAJOR, false));
#pragma unroll
        for (int k = 0; k < SLICE_K; k += 16)
            tile.template add_product<A_MAJOR, B_MAJOR>(
                [&](int row) { return a + offset<A_MAJOR, T::ROWS>(row, k); },
                [&](int column) { return b + offset<B_MAJOR, T::COLUMNS>(column, k); });
    }

    DEVICE void store() const
    {
        tile.store(shared_memory() + (slice * T::ROWS + first_row) * PITCH + first_column, PITCH);
    }
};
