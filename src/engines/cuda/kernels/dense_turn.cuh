// The turning point of a step on tensor cores: the last dense layer, softmax and loss, and back through that layer and
// the dense one before it. A block takes 16 images and COLUMNS inputs of the one before. All blocks with the same
// images repeat the last layer, which is small: that takes less time than handing its result to another kernel.
#pragma once

#include "gemm.cuh"
#include "softmax.cuh"

template <class Last, int COLUMNS>
class DenseTurn
{
    typedef typename Last::Previous Hidden;
    typedef BackwardEpilogue<typename Hidden::Previous> Epilogue;

    static constexpr int IMAGES = 16, LANES = THREADS / IMAGES, WARPS = THREADS / WARP;
    static constexpr int UNITS = round_up(Hidden::CHANNELS, 16 * WARPS), LOGITS = round_up(Last::CHANNELS, 16);
    static constexpr int PARTS = ceil_div(Hidden::FAN_IN, COLUMNS);
    static constexpr int HEAD_START_CYCLES = 800;

    typedef Gemm<Tiling<IMAGES, LOGITS, IMAGES, LOGITS, WARPS, UNITS, 1, 1>, K_MAJOR, MN_MAJOR> LogitSums;
    typedef Gemm<Tiling<IMAGES, COLUMNS, IMAGES, COLUMNS, WARPS, UNITS, 1, 1>, K_MAJOR, K_MAJOR> InputSums;
    typedef WarpTile<IMAGES, 16> UnitTile;
    typedef typename UnitTile::RowFragments Fragments;
    typedef Panel<K_MAJOR, IMAGES, UNITS> Units; // the hidden layer's outputs
    typedef WeightPanel<MN_MAJOR, LOGITS, UNITS> LastWeights;
    typedef WeightPanel<K_MAJOR, COLUMNS, UNITS> HiddenWeights;
    typedef Panel<K_MAJOR, IMAGES, LOGITS> LastDelta;

    // Offsets in shared memory, after the sums.
    static constexpr int UNITS_AT = larger(LogitSums::SUMS_VALUES, InputSums::SUMS_VALUES);
    static constexpr int LAST_WEIGHTS = UNITS_AT + Units::VALUES;
    static constexpr int HIDDEN_WEIGHTS = LAST_WEIGHTS + LastWeights::VALUES;
    static constexpr int LAST_DELTA = HIDDEN_WEIGHTS + HiddenWeights::VALUES;

    // The last layer's epilogue.
    struct Loss : Softmax<LOGITS, LANES> {
        typedef Softmax<LOGITS, LANES> Base;
        using Base::class_of;
        using Base::logits;

        unsigned image;
        float biases[Base::OWN];

        DEVICE Loss(const Context &context, unsigned image) : Base(context.slot, image), image(image)
        {
#pragma unroll
            for (int i = 0; i < Base::OWN; i++)
                biases[i] = class_of(i) < CLASSES ? biases_of<Last>(context)[class_of(i)] : 0;
        }

        DEVICE static Real &delta(int i)
        {
            return *LastDelta{shared(LAST_DELTA)}(threadIdx.x / LANES, class_of(i));
        }

        DEVICE void run()
        {
#pragma unroll
            for (int i = 0; i < Base::OWN; i++)
                logits[i] = activate(Last::ACTIVATION, LogitSums::one_at(threadIdx.x / LANES, class_of(i)) + biases[i]);
            Base::run();
#pragma unroll
            for (int i = 0; i < Base::OWN; i++)
                delta(i).bits = make_pair(deactivate(Last::ACTIVATION, Base::gradients[i], logits[i]), 0);
        }

        DEVICE void save(const Context &context) const
        {
            if (image >= BATCH)
                return;
#pragma unroll
            for (int i = 0; i < Base::OWN; i++) {
                if (class_of(i) < Last::CHANNELS) {
                    output_of<Last>(context)[image * Last::CHANNELS + class_of(i)] = logits[i];
                    delta_of<Last>(context)[image * Last::CHANNELS + class_of(i)] = delta(i);
                }
            }
            Base::save_loss(context.slot.losses + image);
        }
    };

    // The delta of 16 hidden units. A product leaves its sums in the lanes that the next one wants its rows in.
    DEVICE static Fragments back_through_last(int first_unit)
    {
        const WeightPanel<K_MAJOR, UNITS, LOGITS> transposed = {shared(LAST_WEIGHTS)};
        Fragments units = UnitTile::template load_rows<K_MAJOR>(Units{shared(UNITS_AT)}, 0, 0, first_unit);
        UnitTile tile = {};

#pragma unroll
        for (int k = 0; k < LOGITS; k += 16)
            tile.template add_product<K_MAJOR, K_MAJOR>(LastDelta{shared(LAST_DELTA)}, transposed, k, 0, first_unit);
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const float *sums = tile.sums[0][i / 2].values + i % 2 * 2;
            Pair &pair = units.pairs[0][i];

            pair = make_pair(deactivate(Hidden::ACTIVATION, sums[0], element(pair, 0)),
                             deactivate(Hidden::ACTIVATION, sums[1], element(pair, 1)));
        }
        return units;
    }

    // For the hidden layer's weight gradient.
    DEVICE static void save_delta(const Context &context, unsigned first_image, int first_unit, const Fragments &delta)
    {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const unsigned image = first_image + i % 2 * 8 + lane_number() / 4;
            const unsigned unit = first_unit + i / 2 * 8 + lane_number() % 4 * 2;

            if (image < BATCH && unit < Hidden::CHANNELS)
                pair_at(delta_of<Hidden>(context) + image * Hidden::CHANNELS + unit) = delta.pairs[0][i];
        }
    }

    // A warp has a slice of the hidden units. The blocks with the same images share out the saving of their delta.
    DEVICE static void go_back(const Context &context, unsigned first_image, unsigned part)
    {
        constexpr int STEPS = UNITS / WARPS / 16;
        const int first_unit = warp_number() * (16 * STEPS);
        typename InputSums::Sums sums;
        Fragments deltas[STEPS];

#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            deltas[step] = back_through_last(first_unit + 16 * step);
            sums.tile.add_product(deltas[step], sums.tile.template load_columns<K_MAJOR>(
                                                    HiddenWeights{shared(HIDDEN_WEIGHTS)}, 16 * step, 0, first_unit));
        }
        sums.store();
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            if ((warp_number() * STEPS + step) % PARTS == part)
                save_delta(context, first_image, first_unit + 16 * step, deltas[step]);
        }
    }

    DEVICE static void compute(const Context &context, unsigned first_image, unsigned part, Loss &loss)
    {
        typename LogitSums::Sums logits;

        await_copies<0>();
        logits.accumulate(Units{shared(UNITS_AT)}, LastWeights{shared(LAST_WEIGHTS)});
        logits.store();
        __syncthreads();
        loss.run();
        __syncthreads();
        go_back(context, first_image, part);
        __syncthreads();
    }

  public:
    DEVICE static void run(const Context &context, unsigned block)
    {
        const unsigned first_image = block / PARTS * IMAGES, part = block % PARTS;

        // This kernel starts just as the one before it is waiting for its inputs, which these copies would hold up.
        pause_for(HEAD_START_CYCLES);
        LastWeights{shared(LAST_WEIGHTS)}.start_copy(Weights<Last>{rounded_weights_of<Last>(context), Last::FAN_IN}, 0,
                                                     0);
        HiddenWeights{shared(HIDDEN_WEIGHTS)}.start_copy(
            Weights<Hidden>{rounded_weights_of<Hidden>(context), Hidden::FAN_IN}, part * COLUMNS, 0);

        Loss loss(context, first_image + threadIdx.x / LANES);
        await_previous_kernel();
        Units{shared(UNITS_AT)}.start_copy(Matrix<Hidden::CHANNELS>{output_of<Hidden>(context), BATCH}, first_image, 0);
        commit_copies();

        run_epilogue<IMAGES, COLUMNS, Epilogue, Epilogue::REGISTERS>(
            BATCH - first_image, Hidden::FAN_IN - part * COLUMNS, [&] { compute(context, first_image, part, loss); },
            [&](int row, int column) {
                return Epilogue(context, (first_image + row) * Hidden::FAN_IN + part * COLUMNS + column);
            },
            [](const Epilogue &epilogue, int row, int column) { epilogue(InputSums::at(row, column)); });

        if (part == PARTS - 1)
            loss.save(context);
    }
};
