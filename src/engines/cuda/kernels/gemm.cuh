// One block's tile of an implicit GEMM, A x B, which serves convolutions and dense layers in all three directions.
//
// Tiles of both operands are pipelined through shared memory, several rounds ahead of the arithmetic. Each thread,
// or on tensor cores each warp, keeps a small tile of sums in registers. A small GEMM has too few such tiles to
// occupy the block, so its threads form slices, which share out K (sliced-K). The sums end up in shared memory, where
// the epilogue reads them in any pattern. They are added in a fixed order, so results are the same bits every time.
#pragma once

#if IS_HALF
#include "mma_accumulator.cuh"
#else
#include "fma_accumulator.cuh"
#endif

// Which operands the previous kernel leaves alone, so that they can be fetched while it runs.
enum Prefetch { PREFETCH_NONE = 0, PREFETCH_A = 1, PREFETCH_B = 2, PREFETCH_BOTH = 3 };

template <class T, Major A_MAJOR, Major B_MAJOR>
class Gemm
{
    typedef Accumulator<T, A_MAJOR, B_MAJOR> Sums;
    typedef Panel<A_MAJOR, T::ROWS, T::K> A;
    typedef Panel<B_MAJOR, T::COLUMNS, T::K> B;

    static constexpr int AHEAD = T::BUFFERS >= T::ROUNDS ? T::ROUNDS : T::BUFFERS - 1;

    DEVICE static Real *buffer(int round)
    {
        return shared_memory<Real>() + unsigned(round) % T::BUFFERS * (A::VALUES + B::VALUES);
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
                B::start(buffer(round) + A::VALUES, b, first_column, first_k + round * T::K);
        };
        Sums sums;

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
            if (sums.has_work())
                sums.accumulate(buffer(round), buffer(round) + A::VALUES);
        }

        __syncthreads();
        if (sums.has_work())
            sums.store();
        __syncthreads();
    }

    // After compute(): four sums of the tile.
    DEVICE static Quad at(int row, int column)
    {
        return sum_quads<T::SLICES>(shared_memory() + row * Sums::PITCH + column, T::ROWS * Sums::PITCH);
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
