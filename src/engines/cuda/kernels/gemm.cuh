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
  public:
    typedef Accumulator<T, A_MAJOR, B_MAJOR> Sums;

  private:
    typedef Panel<A_MAJOR, T::ROWS, T::K> A;

    // B is the weights, but for their own gradient, where A is transposed.
    typedef Panel<B_MAJOR, T::COLUMNS, T::K, TENSOR_CORES && A_MAJOR == K_MAJOR ? 8 : 1> B;

    static constexpr int AHEAD = T::BUFFERS >= T::ROUNDS ? T::ROUNDS : T::BUFFERS - 1;

    DEVICE static Real *buffer(int round)
    {
        return shared_memory<Real>() + unsigned(round) % T::BUFFERS * (A::VALUES + B::VALUES);
    }

    DEVICE static void share(const Sums &sums)
    {
        __syncthreads();
        if (sums.has_work())
            sums.store();
        __syncthreads();
    }

  public:
    static constexpr int SUMS_REGISTERS = T::OWNED_ROWS * T::OWNED_COLUMNS / (TENSOR_CORES ? WARP : 1);

    // How many Reals' worth of shared memory the sums take, from its start.
    static constexpr int SUMS_VALUES = T::SLICES * T::ROWS * Sums::PITCH * sizeof(float) / sizeof(Real);

    // The whole block calls this. With PREFETCH_BOTH, it does not wait for the previous kernel at all.
    template <Prefetch PREFETCH, class ViewA, class ViewB>
    DEVICE static void compute(const ViewA &a, const ViewB &b, int first_row, int first_column, int first_k)
    {
        constexpr int URGENT = AHEAD < T::ROUNDS ? PREFETCH_NONE : PREFETCH_BOTH & ~PREFETCH;
        const auto start = [&](int operands, int round) {
            if (operands & PREFETCH_A)
                A{buffer(round)}.template start_copy<(URGENT & PREFETCH_A) != 0>(a, first_row, first_k + round * T::K);
            if (operands & PREFETCH_B)
                B{buffer(round) + A::VALUES}.template start_copy<(URGENT & PREFETCH_B) != 0>(b, first_column,
                                                                                             first_k + round * T::K);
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

            // Beside so many sums, the rows' addresses would spill. This keeps the compiler from saving them.
            if (SUMS_REGISTERS >= 64 && A_MAJOR == K_MAJOR && !TENSOR_CORES)
                make_opaque(first_row);
            if (AHEAD < T::ROUNDS && round + AHEAD < T::ROUNDS)
                start(PREFETCH_BOTH, round + AHEAD);
            commit_copies();
            if (sums.has_work())
                sums.accumulate(A{buffer(round)}, B{buffer(round) + A::VALUES});
        }
        share(sums);
    }

    // The same on tensor cores, for operands that are whole in shared memory already. The sums may overwrite them.
    template <class OperandA, class OperandB>
    DEVICE static void multiply(const OperandA &a, const OperandB &b)
    {
        Sums sums;

        if (sums.has_work())
            sums.template accumulate<T::ROUNDS>(a, b);
        share(sums);
    }

    // Afterwards: four sums of the tile.
    DEVICE static Quad at(int row, int column)
    {
        return sum_quads<T::SLICES>(shared_memory() + row * Sums::PITCH + column, T::ROWS * Sums::PITCH);
    }

    DEVICE static float one_at(int row, int column)
    {
        float sum = 0;

#pragma unroll
        for (int slice = 0; slice < T::SLICES; slice++)
            sum += shared_memory()[(slice * T::ROWS + row) * Sums::PITCH + column];
        return sum;
    }
};

// The block calls `visit(row, column)` for each quad of a tile.
template <int ROWS, int COLUMNS, class Visit>
DEVICE void for_each_quad(int live_rows, int live_columns, const Visit &visit)
{
#pragma unroll 4
    for (unsigned first = 0; first < ROWS * COLUMNS / 4; first += THREADS) {
        const int row = (first + threadIdx.x) / (COLUMNS / 4), column = (first + threadIdx.x) % (COLUMNS / 4) * 4;

        if (row < smaller(ROWS, live_rows) && column < live_columns)
            visit(row, column);
    }
}

// The block computes a tile, and runs an epilogue on it. `open(row, column)` loads what a quad's Epilogue needs, into
// so many REGISTERS, and `close(epilogue, row, column)` finishes it. A thread opens several at once, to wait for memory
// once. If that is all of its quads, and they fit beside its SUMS, it opens them ahead of `compute()`. So the previous
// kernel must not write to them, unless the caller has waited for it.
template <int ROWS, int COLUMNS, class Epilogue, int REGISTERS, int SUMS = 0, class Compute, class Open, class Close>
DEVICE void run_epilogue(int live_rows, int live_columns, const Compute &compute, const Open &open, const Close &close)
{
    constexpr int SPARE_REGISTERS = 40, SHARED_REGISTERS = 72;
    constexpr int QUADS = ROWS * COLUMNS / 4;
    constexpr int AT_ONCE = smaller(ceil_div(QUADS, THREADS), larger(SPARE_REGISTERS / REGISTERS, 1));
    constexpr bool EARLY =
        AT_ONCE * THREADS >= QUADS && AT_ONCE * REGISTERS <= smaller(SPARE_REGISTERS, SHARED_REGISTERS - SUMS);

    if (!EARLY)
        compute();
#pragma unroll 1
    for (unsigned first = 0; first < QUADS; first += AT_ONCE * THREADS) {
        Epilogue epilogues[AT_ONCE];
#pragma unroll
        for (int closing = 0; closing < 2; closing++) {
#pragma unroll
            for (int n = 0; n < AT_ONCE; n++) {
                const unsigned quad = first + n * THREADS + threadIdx.x;
                const int row = quad / (COLUMNS / 4), column = quad % (COLUMNS / 4) * 4;

                if (quad >= QUADS || row >= live_rows || column >= live_columns)
                    continue;
                if (closing)
                    close(epilogues[n], row, column);
                else
                    epilogues[n] = open(row, column);
            }
            if (EARLY && !closing)
                compute();
        }
    }
}
