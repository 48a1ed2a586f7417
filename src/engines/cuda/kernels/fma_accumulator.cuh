// A GEMM's arithmetic in fp32: each thread has a tile of 4 or 8 rows and columns.
#pragma once

#include "panel.cuh"

// Each thread owns OWNED lines of a panel, chosen so that its loads are quads and conflict-free.
template <Major MAJOR, int LINES, int OWNED, int K>
struct OwnedLines {
    static constexpr int OWNERS = LINES / OWNED;
    typedef Panel<MAJOR, LINES, K> Operand;

    DEVICE static int line(int owner, int i)
    {
        return MAJOR == K_MAJOR ? i * OWNERS + owner : (i / 4 * OWNERS + owner) * 4 + i % 4;
    }

    // Loads elements k to k + 3 of the owner's lines.
    DEVICE static void load(const Operand &panel, int owner, int k, float (&values)[OWNED][4])
    {
#pragma unroll
        for (int q = 0; q < OWNED; q++) {
            const int group = q / 4 * 4;
            const Quad quad =
                load_quad(MAJOR == K_MAJOR ? panel(line(owner, q), k) : panel(line(owner, group), k + q % 4));
#pragma unroll
            for (int i = 0; i < 4; i++)
                (MAJOR == K_MAJOR ? values[q][i] : values[group + i][q % 4]) = quad[i];
        }
    }
};

template <class T, Major A_MAJOR, Major B_MAJOR>
struct Accumulator {
    typedef OwnedLines<A_MAJOR, T::ROWS, T::OWNED_ROWS, T::K> A;
    typedef OwnedLines<B_MAJOR, T::COLUMNS, T::OWNED_COLUMNS, T::K> B;

    static constexpr int SLICE_THREADS = A::OWNERS * B::OWNERS;
    static constexpr int PITCH = odd_pitch(T::COLUMNS);

    float sums[T::OWNED_ROWS][T::OWNED_COLUMNS];
    int slice, row_owner, column_owner;

    // A warp's load of quads takes half as long if lanes one apart, or two apart, ask for the same address.
    // So one bit of the lane picks the rows and the next the columns, and both operands get that rate.
    DEVICE Accumulator()
        : sums(), slice(threadIdx.x / SLICE_THREADS),
          row_owner(threadIdx.x % SLICE_THREADS / (2 * B::OWNERS) * 2 + threadIdx.x % 2),
          column_owner(threadIdx.x / 2 % B::OWNERS)
    {
    }

    DEVICE bool has_work() const
    {
        return T::SLICES * SLICE_THREADS == THREADS || slice < T::SLICES;
    }

    struct Term {
        int row, column, k;
    };

    // A multiply-add reads two registers a cycle, one odd and one even, and needs the third left over from the one
    // before. For each way that the operands arrive, this is the order in which the compiler manages that most often.
    DEVICE static Term term(int n)
    {
        constexpr int ROWS = T::OWNED_ROWS, COLUMNS = T::OWNED_COLUMNS;

        if (B_MAJOR == K_MAJOR)
            return {n % ROWS, n / (4 * ROWS), n / ROWS % 4};
        if (A_MAJOR == K_MAJOR)
            return {n / COLUMNS % ROWS, n % COLUMNS, n / (ROWS * COLUMNS)};
        return {n / ROWS % 2 ? ROWS - 1 - n % ROWS : n % ROWS, n / ROWS % COLUMNS, n / (ROWS * COLUMNS)};
    }

    DEVICE void accumulate(const typename A::Operand &a_panel, const typename B::Operand &b_panel)
    {
        constexpr int SLICE_K = T::K / T::SLICES;

#pragma unroll 4
        for (int k = 0; k < SLICE_K; k += 4) {
            float a[T::OWNED_ROWS][4], b[T::OWNED_COLUMNS][4];

            A::load(a_panel, row_owner, slice * SLICE_K + k, a);
            B::load(b_panel, column_owner, slice * SLICE_K + k, b);

#pragma unroll
            for (int n = 0; n < 4 * T::OWNED_ROWS * T::OWNED_COLUMNS; n++) {
                const Term at = term(n);
                sums[at.row][at.column] = fmaf(a[at.row][at.k], b[at.column][at.k], sums[at.row][at.column]);
            }
        }
    }

    DEVICE void store() const
    {
#pragma unroll
        for (int row = 0; row < T::OWNED_ROWS; row++) {
            float *to = shared_memory() + (slice * T::ROWS + A::line(row_owner, row)) * PITCH;
            const float *from = sums[row];
#pragma unroll
            for (int i = 0; i < T::OWNED_COLUMNS; i++) {
                if (B_MAJOR == K_MAJOR)
                    to[B::line(column_owner, i)] = from[i];
                else if (i % 4 == 0)
                    store_quad(to + B::line(column_owner, i), Quad{{from[i], from[i + 1], from[i + 2], from[i + 3]}});
            }
        }
    }
};
