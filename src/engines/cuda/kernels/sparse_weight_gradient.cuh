// The weight gradient of a convolution with max pooling. In each window only one pixel has a gradient, so each
// filter adds up just the patch that it chose there: a quarter of the work, with a window of 2.
//
// A block takes a quad of filters and a share of the images, which it holds in shared memory a few at a time. A team
// of threads spreads over a patch, and the teams share out the windows. Every multiplication needs a load of its own
// here, so shared memory's bandwidth sets the pace.
#pragma once

#include "weight_gradient.cuh"

// A block takes ROUNDS times IMAGES images. A thread owns PIECES quads of a patch.
template <class S, int IMAGES, int ROUNDS, int PIECES>
struct SparseWeightGradient {
    static constexpr int TEAM = round_up(ceil_div(S::FAN_IN / 4 + 1, PIECES), WARP);
    static constexpr int TEAMS = THREADS / TEAM;
    static constexpr int WINDOWS = S::OUT_HEIGHT * S::OUT_WIDTH;
    static constexpr int RUN = S::SIZE * S::IN_CHANNELS;
    static constexpr int IN_LINES = filter_reach<S>(S::OUT_HEIGHT * S::WINDOW);
    static constexpr int IN_FLOATS = filter_reach<S>(S::OUT_WIDTH * S::WINDOW) * S::IN_CHANNELS;

    // With this pitch a patch's lines follow each other through the banks as if they lay in one piece.
    static constexpr int IN_PITCH = RUN + round_up(IN_FLOATS - RUN, WARP);

    // In shared memory: a quad that starts with 1, for the biases; each window's entry; and the images.
    // At the end the teams' sums take their place, [TEAMS][4][SUMS_PITCH].
    struct __align__(16) Entry
    {
        Quad gradients;
        int patch_bytes[4]; // where each filter's patch starts among the images
    };
    static constexpr int ENTRIES = 4;
    static constexpr int INPUT = ENTRIES + IMAGES * WINDOWS * 8;
    static constexpr int SUMS_PITCH = TEAM * PIECES * 4;

    DEVICE static Entry *entries()
    {
        return reinterpret_cast<Entry *>(shared_memory() + ENTRIES);
    }

    // All but the gradients is older than the previous kernel.
    DEVICE static void fetch(const Context &context, int first_image, int images, int filter, bool waits)
    {
        constexpr int PASSES = ceil_div(IMAGES * WINDOWS, THREADS);
        constexpr int AREA = BackwardEpilogue<S>::AREA;
        unsigned argmax[PASSES];

#pragma unroll
        for (int pass = 0; pass < PASSES; pass++) {
            const int window = first_image * WINDOWS + min(pass * THREADS + threadIdx.x, images * WINDOWS - 1);
            argmax[pass] = __float_as_uint(context.memory[S::ARGMAX + (window * S::CHANNELS + filter) / 4]);
        }
#pragma unroll 1
        for (int i = 0; i < images; i++) {
            const PaddedImage<S, IN_PITCH> view = {output_of<typename S::Previous>(context) +
                                                   (first_image + i) * S::IN_PITCH};
            start_tile_copy<IN_LINES, IN_FLOATS, IN_PITCH, 1, true>(shared_memory() + INPUT + i * IN_LINES * IN_PITCH,
                                                                    view, 0, 0);
        }
        if (waits)
            await_previous_kernel();

#pragma unroll
        for (int pass = 0; pass < PASSES; pass++) {
            const int window = pass * THREADS + threadIdx.x;
            const float *delta =
                context.memory + S::DELTA + (first_image * WINDOWS + window) * (AREA * S::CHANNELS) + filter;
            if (window >= images * WINDOWS)
                break;

            const Pixel<S> corner = Pixel<S>::numbered(window * S::WINDOW * S::WINDOW);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const unsigned position = argmax[pass] >> 8 * i & 0xff;
                const int line = corner.image * IN_LINES + (corner.y + position / S::WINDOW) * S::STRIDE;

                start_copy<4>(shared_address(&entries()[window].gradients[i]),
                              {delta + position % AREA * S::CHANNELS + i, true});
                entries()[window].patch_bytes[i] =
                    4 * (line * IN_PITCH + (corner.x + position % S::WINDOW) * S::STRIDE * S::IN_CHANNELS);
            }
        }
        commit_copies();
    }

    // A multiply-add takes two cycles if it reads two odd registers, or two even ones. Wide loads and stores fix the
    // parity of the inputs and of the sums, so the sums are kept with neighbours swapped.
    DEVICE static Quad crossed(const Quad &quad)
    {
        return Quad{{quad[1], quad[0], quad[3], quad[2]}};
    }

    // A thread's quads of the first patch.
    struct Pieces {
        unsigned bytes[PIECES];
        bool moves[PIECES]; // all but the piece of the biases, which stays on the 1 whatever the patch

        DEVICE Pieces()
        {
#pragma unroll
            for (int p = 0; p < PIECES; p++) {
                const unsigned k = (p * TEAM + threadIdx.x % TEAM) * 4;

                moves[p] = k < S::FAN_IN;
                bytes[p] = moves[p] ? 4 * (INPUT + k / RUN * IN_PITCH + k % RUN) : 0;

                // Or the compiler puts off the divisions until after the wait.
                make_opaque(bytes[p]);
            }
        }
    };

    DEVICE static void accumulate(const Pieces &pieces, int windows, Quad (&sums)[PIECES][4])
    {
#pragma unroll 2
        for (int window = threadIdx.x / TEAM; window < windows; window += TEAMS) {
            const Entry entry = entries()[window];
#pragma unroll
            for (int n = 0; n < 4 * PIECES; n++) {
                const int p = n / 4, i = n % 4;
                const unsigned bytes = pieces.bytes[p] + pieces.moves[p] * entry.patch_bytes[i];
                const float *piece = reinterpret_cast<const float *>(shared_memory<char>() + bytes);

                sums[p][i].multiply_add(entry.gradients[i], crossed(load_quad(piece)));
            }
        }
    }

    DEVICE static void run(const Context &context, unsigned block)
    {
        const int filter = block % (S::CHANNELS / 4) * 4;
        const int split = block / (S::CHANNELS / 4);
        const int team = threadIdx.x / TEAM;
        const Pieces pieces;
        Quad sums[PIECES][4] = {};

        if (threadIdx.x == 0)
            store_quad(shared_memory(), Quad{{1, 0, 0, 0}});
#pragma unroll 1
        for (int round = 0; round < ROUNDS; round++) {
            const int first_image = (split * ROUNDS + round) * IMAGES;
            const int images = min(IMAGES, BATCH - first_image);
            if (images <= 0)
                break;

            fetch(context, first_image, images, filter, round == 0);
            await_copies<0>();
            if (team < TEAMS)
                accumulate(pieces, images * WINDOWS, sums);
            __syncthreads();
        }

        if (team < TEAMS) {
            float *to = shared_memory() + 4 * (team * SUMS_PITCH + threadIdx.x % TEAM);
#pragma unroll
            for (int n = 0; n < 4 * PIECES; n++)
                store_quad(to + n % 4 * SUMS_PITCH + n / 4 * TEAM * 4, sums[n / 4][n % 4]);
        }
        __syncthreads();

        for (int k = threadIdx.x; k <= S::FAN_IN; k += THREADS) {
            Quad total = Quad();
#pragma unroll
            for (int n = 0; n < 4 * TEAMS; n++)
                total[n % 4] += shared_memory()[n * SUMS_PITCH + (k ^ 1)];
            store_quad(context.memory + S::PARTIALS + (split * S::ROWS + k) * S::CHANNELS + filter, total);
        }
    }
};
