// One block's tile of an implicit GEMM, A x B, which serves convolutions and dense layers in all three directions.
//
// Tiles of both operands are pipelined through shared memory, several rounds ahead of the arithmetic. Each thread
// keeps a small tile of sums in registers. A small GEMM has too few such tiles to occupy the block, so its threads
// form slices, which share out K (sliced-K). The sums end up in shared memory, where the epilogue reads them in
// any pattern. They are added in a fixed order, so results are the same bits every time.
#pragma once

#include "views.cuh"

// Chosen by tiling.c for the shape and the GPU.
template <int ROWS_, int COLUMNS_, int THREAD_ROWS_, int THREAD_COLUMNS_, int SLICES_, int K_, int ROUNDS_,
          int BUFFERS_>
struct Tiling {
    static constexpr int ROWS = ROWS_, COLUMNS = COLUMNS_;                             // of the block's tile
    static constexpr int THREAD_ROWS = THREAD_ROWS_, THREAD_COLUMNS = THREAD_COLUMNS_; // of a thread's: 4 or 8
    static constexpr int SLICES = SLICES_;
    static constexpr int K = K_; // of one round
    static constexpr int ROUNDS = ROUNDS_;
    static constexpr int BUFFERS = BUFFERS_;
};

// Which operands the previous kernel leaves alone, so that they can be fetched while it runs.
enum Prefetch { PREFETCH_NONE = 0, PREFETCH_A = 1, PREFETCH_B = 2, PREFETCH_BOTH = 3 };

// Whether K runs along the rows of an operand's view, or down its columns.
enum Major { K_MAJOR, MN_MAJOR };

// An operand in shared memory, laid out as in its view. A line is a row of the result for A, and a column for B.
// Each thread owns OWNED lines, chosen so that its loads are quads and conflict-free.
template <Major MAJOR, int LINES, int OWNED, int K>
struct Panel {
    static constexpr int OWNERS = LINES / OWNED;
    static constexpr int PITCH = MAJOR == K_MAJOR ? odd_pitch(K) : LINES;
    static constexpr int FLOATS = PITCH * (MAJOR == K_MAJOR ? LINES : K);

    DEVICE static int line(int owner, int i)
    {
        return MAJOR == K_MAJOR ? i * OWNERS + owner : (i / 4 * OWNERS + owner) * 4 + i % 4;
    }

    template <class View>
    DEVICE static void start(float *panel, const View &view, int first_line, int first_k)
    {
        if (MAJOR == K_MAJOR)
            start_tile_copy<LINES, K, PITCH>(panel, view, first_line, first_k);
        else
            start_tile_copy<K, LINES, PITCH>(panel, view, first_k, first_line);
    }

    // Loads elements k to k + 3 of the owner's lines.
    DEVICE static void load(const float *panel, int owner, int k, float (&values)[OWNED][4])
    {
#pragma unroll
        for (int q = 0; q < OWNED; q++) {
            const int group = q / 4 * 4;
            const Quad quad = load_quad(MAJOR == K_MAJOR ? panel + line(owner, q) * PITCH + k
                                                         : panel + (k + q % 4) * PITCH + line(owner, group));
#pragma unroll
            for (int i = 0; i < 4; i++)
                (MAJOR == K_MAJOR ? values[q][i] : values[group + i][q % 4]) = quad[i];
        }
    }
};

template <class T, Major A_MAJOR, Major B_MAJOR>
class Gemm
{
    typedef Panel<A_MAJOR, T::ROWS, T::THREAD_ROWS, T::K> A;
    typedef Panel<B_MAJOR, T::COLUMNS, T::THREAD_COLUMNS, T::K> B;

    static constexpr int SLICE_THREADS = A::OWNERS * B::OWNERS;
    static constexpr int AHEAD = T::BUFFERS >= T::ROUNDS ? T::ROUNDS : T::BUFFERS - 1;
    static constexpr int SUMS_PITCH = odd_pitch(T::COLUMNS);

    float sums[T::THREAD_ROWS][T::THREAD_COLUMNS];
    int slice, row_owner, column_owner;

    // A warp's load of quads takes half as long if lanes one apart, or two apart, ask for the same address.
    // So one bit of the lane picks the rows and the next the columns, and both operands get that rate.
    DEVICE Gemm()
        : sums(), slice(threadIdx.x / SLICE_THREADS),
          row_owner(threadIdx.x % SLICE_THREADS / (2 * B::OWNERS) * 2 + threadIdx.x % 2),
          column_owner(threadIdx.x / 2 % B::OWNERS)
    {
    }

    DEVICE static float *buffer(int round)
    {
        return shared_memory() + unsigned(round) % T::BUFFERS * (A::FLOATS + B::FLOATS);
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
        constexpr int ROWS = T::THREAD_ROWS, COLUMNS = T::THREAD_COLUMNS;

        if (B_MAJOR == K_MAJOR)
            return {n % ROWS, n / (4 * ROWS), n / ROWS % 4};
        if (A_MAJOR == K_MAJOR)
            return {n / COLUMNS % ROWS, n % COLUMNS, n / (ROWS * COLUMNS)};
        return {n / ROWS % 2 ? ROWS - 1 - n % ROWS : n % ROWS, n / ROWS % COLUMNS, n / (ROWS * COLUMNS)};
    }

    DEVICE void accumulate(const float *panels)
    {
        constexpr int SLICE_K = T::K / T::SLICES;

#pragma unroll 4
        for (int k = 0; k < SLICE_K; k += 4) {
            float a[T::THREAD_ROWS][4], b[T::THREAD_COLUMNS][4];

            A::load(panels, row_owner, slice * SLICE_K + k, a);
            B::load(panels + A::FLOATS, column_owner, slice * SLICE_K + k, b);

#pragma unroll
            for (int n = 0; n < 4 * T::THREAD_ROWS * T::THREAD_COLUMNS; n++) {
                const Term at = term(n);
                sums[at.row][at.column] = fmaf(a[at.row][at.k], b[at.column][at.k], sums[at.row][at.column]);
            }
        }
    }

    DEVICE void store_sums() const
    {
#pragma unroll
        for (int row = 0; row < T::THREAD_ROWS; row++) {
            float *to = shared_memory() + (slice * T::ROWS + A::line(row_owner, row)) * SUMS_PITCH;
            const float *from = sums[row];
#pragma unroll
            for (int i = 0; i < T::THREAD_COLUMNS; i++) {
                if (B_MAJOR == K_MAJOR)
                    to[B::line(column_owner, i)] = from[i];
                else if (i % 4 == 0)
                    store_quad(to + B::line(column_owner, i), Quad{{from[i], from[i + 1], from[i + 2], from[i + 3]}});
            }
        }
    }

  public:
    // The whole block calls this. With PREFETCH_BOTH, it does not wait for the previous kernel at all.
    template <Prefetch PREFETCH, class ViewA, class ViewB>
    DEVICE static void compute(const ViewA &a, const ViewB &b, int first_row, int first_column, int first_k)
    {
        const auto start = [&](int operands, int round) {
            if (operands & PREFETCH_A)
                A::start(buffer(round), a, first_row, first_k + round * T::K);
            if (operands & PREFETCH_B)
                B::start(buffer(round) + A::FLOATS, b, first_column, first_k + round * T::K);
        };
        Gemm gemm;

#pragma unroll 1
        for (int round = 0; round < AHEAD; round++)
            start(PREFETCH, round);
        PREFETCH == PREFETCH_BOTH ? release_next_kernel() : await_previous_kernel();
#pragma unroll 1
        for (int round = 0; round < AHEAD; round++) {
            start(PREFETCH_BOTH & ~PREFETCH, round);
            commit_copies();
        }

#pragma unroll 1
        for (int round = 0; round < T::ROUNDS; round++) {
            // Past this barrier nobody reads the previous round's buffer any more, so it can be refilled.
            await_copies<AHEAD - 1>();
            if (AHEAD < T::ROUNDS && round + AHEAD < T::ROUNDS)
                start(PREFETCH_BOTH, round + AHEAD);
            commit_copies();
            if (gemm.has_work())
                gemm.accumulate(buffer(round));
        }

        __syncthreads();
        if (gemm.has_work())
            gemm.store_sums();
        __syncthreads();
    }

    // After compute(): four sums of the tile.
    DEVICE static Quad at(int row, int column)
    {
        return sum_quads<T::SLICES>(shared_memory() + row * SUMS_PITCH + column, T::ROWS * SUMS_PITCH);
    }
};

// The block runs an epilogue on a tile. `open(row, column)` loads what a quad's Epilogue needs, which is then called
// with `value(row, column)`. A thread opens several before it calls the first, to wait for memory once.
template <int ROWS, int COLUMNS, class Epilogue, class Open, class Value>
DEVICE void run_epilogue(int live_rows, int live_columns, const Open &open, const Value &value)
{
    constexpr int QUADS = ROWS * COLUMNS / 4;
    constexpr int AT_ONCE = smaller(ceil_div(QUADS, THREADS), ceil_div(192, sizeof(Epilogue)));

#pragma unroll 1
    for (unsigned first = threadIdx.x; first < QUADS; first += AT_ONCE * THREADS) {
        Epilogue epilogues[AT_ONCE];
#pragma unroll
        for (int n = 0; n < 2 * AT_ONCE; n++) {
            const unsigned quad = first + n % AT_ONCE * THREADS;
            const int row = quad / (COLUMNS / 4);
            const int column = quad % (COLUMNS / 4) * 4;

            if (quad >= QUADS || row >= live_rows || column >= live_columns)
                continue;
            if (n < AT_ONCE)
                epilogues[n % AT_ONCE] = open(row, column);
            else
                epilogues[n % AT_ONCE](value(row, column));
        }
    }
}
