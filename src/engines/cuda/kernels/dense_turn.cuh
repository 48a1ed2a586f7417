// The turning point of a step on tensor cores: the last dense layer, softmax and loss, and back through that layer and
// the dense one before it. A block takes 16 images and COLUMNS inputs of the one before. All blocks with the same
// images repeat the last layer, which is small: that takes less time than handing its result to another kernel.
#pragma once

#include "gemm.cuh"

template <class Last, int COLUMNS>
class DenseTurn
{
    typedef typename Last::Previous Hidden;
    typedef BackwardEpilogue<typename Hidden::Previous> Epilogue;

    static constexpr int IMAGES = 16, LANES = THREADS / IMAGES, WARPS = THREADS / WARP;
    static constexpr int UNITS = round_up(Hidden::CHANNELS, 16 * WARPS), LOGITS = round_up(Last::CHANNELS, 16);
    static constexpr int PARTS = ceil_div(Hidden::FAN_IN, COLUMNS);

    typedef Gemm<Tiling<IMAGES, LOGITS, IMAGES, LOGITS, WARPS, UNITS, 1, 1>, K_MAJOR, MN_MAJOR> LogitSums;
    typedef Gemm<Tiling<IMAGES, COLUMNS, IMAGES, COLUMNS, WARPS, UNITS, 1, 1>, K_MAJOR, K_MAJOR> InputSums;
    typedef Panel<K_MAJOR, IMAGES, UNITS> Units; // the hidden layer's outputs, and then its delta
    typedef WeightPanel<MN_MAJOR, LOGITS, UNITS> LastWeights;
    typedef WeightPanel<K_MAJOR, COLUMNS, UNITS> HiddenWeights;
    typedef Panel<K_MAJOR, IMAGES, LOGITS> LastDelta;

    // Offsets in shared memory, after the sums.
    static constexpr int UNITS_AT = larger(LogitSums::SUMS_VALUES, InputSums::SUMS_VALUES);
    static constexpr int LAST_WEIGHTS = UNITS_AT + Units::VALUES;
    static constexpr int HIDDEN_WEIGHTS = LAST_WEIGHTS + LastWeights::VALUES;
    static constexpr int LAST_DELTA = HIDDEN_WEIGHTS + HiddenWeights::VALUES;

    // LANES lanes take an image, and each every LANES-th class.
    struct Softmax {
        static constexpr int OWN = LOGITS / LANES;

        unsigned image;
        int label;
        float share; // of the scaled loss
        float biases[OWN], logits[OWN], largest, sum;

        DEVICE static int class_of(int i)
        {
            return i * LANES + threadIdx.x % LANES;
        }

        DEVICE Softmax(const Context &context, unsigned first_image)
            : image(first_image + threadIdx.x / LANES), label(image < BATCH ? context.slot.labels[image] : 0),
              share(image < context.slot.step->images ? LOSS_SCALE / context.slot.step->images : 0)
        {
#pragma unroll
            for (int i = 0; i < OWN; i++)
                biases[i] = class_of(i) < CLASSES ? biases_of<Last>(context)[class_of(i)] : 0;
        }

        DEVICE void run()
        {
            const int row = threadIdx.x / LANES;
            float powers[OWN];

            largest = __uint_as_float(0xff800000);
            sum = 0;
#pragma unroll
            for (int i = 0; i < OWN; i++) {
                logits[i] = activate(Last::ACTIVATION, LogitSums::one_at(row, class_of(i)) + biases[i]);
                largest = class_of(i) < CLASSES ? fmaxf(largest, logits[i]) : largest;
            }
            largest = max_lanes<LANES>(largest);
#pragma unroll
            for (int i = 0; i < OWN; i++)
                sum += powers[i] = class_of(i) < CLASSES ? __expf(logits[i] - largest) : 0;
            sum = sum_lanes<LANES>(sum);

#pragma unroll
            for (int i = 0; i < OWN; i++) {
                const float gradient = (__fdividef(powers[i], sum) - (class_of(i) == label)) * share;
                LastDelta{shared(LAST_DELTA)}(row, class_of(i))->bits =
                    make_pair(deactivate(Last::ACTIVATION, gradient, logits[i]), 0);
            }
        }

        DEVICE void save(const Context &context) const
        {
#pragma unroll
            for (int i = 0; i < OWN && image < BATCH && class_of(i) < Last::CHANNELS; i++) {
                output_of<Last>(context)[image * Last::CHANNELS + class_of(i)] = logits[i];
                delta_of<Last>(context)[image * Last::CHANNELS + class_of(i)] =
                    *LastDelta{shared(LAST_DELTA)}(threadIdx.x / LANES, class_of(i));
                if (class_of(i) == label)
                    context.slot.losses[image] = logf(sum) + (largest - logits[i]);
            }
        }
    };

    // A warp takes the units that will be its slice of K.
    DEVICE static void back_through_last()
    {
        constexpr int OWN = UNITS / WARPS, AT_ONCE = OWN % 64 ? OWN % 32 ? 16 : 32 : 64;
        const WeightPanel<K_MAJOR, UNITS, LOGITS> transposed = {shared(LAST_WEIGHTS)};

#pragma unroll
        for (int own = 0; own < OWN; own += AT_ONCE) {
            const int first_unit = warp_number() * OWN + own;
            Real *corner = Units{shared(UNITS_AT)}(0, first_unit);
            WarpTile<IMAGES, AT_ONCE> tile = {};

#pragma unroll
            for (int k = 0; k < LOGITS; k += 16)
                tile.template add_product<K_MAJOR, K_MAJOR>(LastDelta{shared(LAST_DELTA)}, transposed, k, 0,
                                                            first_unit);
            tile.template for_each_pair<Units::PITCH>(corner, [](Real *unit, float first, float second) {
                const Pair outputs = pair_at(unit);

                pair_at(unit) = make_pair(deactivate(Hidden::ACTIVATION, first, element(outputs, 0)),
                                          deactivate(Hidden::ACTIVATION, second, element(outputs, 1)));
            });
        }
        __syncwarp();
    }

    DEVICE static void compute(Softmax &softmax)
    {
        const Units units = {shared(UNITS_AT)};

        await_copies<0>();

        LogitSums::multiply(units, LastWeights{shared(LAST_WEIGHTS)});
        softmax.run();
        __syncthreads();
        back_through_last();
        InputSums::multiply(units, HiddenWeights{shared(HIDDEN_WEIGHTS)});
    }

  public:
    DEVICE static void run(const Context &context, unsigned block)
    {
        const unsigned first_image = block / PARTS * IMAGES, part = block % PARTS;

        LastWeights{shared(LAST_WEIGHTS)}.start_copy(Weights<Last>{rounded_weights_of<Last>(context), Last::FAN_IN}, 0,
                                                     0);
        HiddenWeights{shared(HIDDEN_WEIGHTS)}.start_copy(
            Weights<Hidden>{rounded_weights_of<Hidden>(context), Hidden::FAN_IN}, part * COLUMNS, 0);

        Softmax softmax(context, first_image);
        await_previous_kernel();
        Units{shared(UNITS_AT)}.start_copy(Matrix<Hidden::CHANNELS>{output_of<Hidden>(context), BATCH}, first_image, 0);
        commit_copies();

        run_epilogue<IMAGES, COLUMNS, Epilogue, Epilogue::REGISTERS>(
            BATCH - first_image, Hidden::FAN_IN - part * COLUMNS, [&] { compute(softmax); },
            [&](int row, int column) {
                return Epilogue(context, (first_image + row) * Hidden::FAN_IN + part * COLUMNS + column);
            },
            [](const Epilogue &epilogue, int row, int column) { epilogue(InputSums::at(row, column)); });

        if (part == PARTS - 1)
            softmax.save(context);

        // The blocks share out the hidden layer's delta, which its weight gradient needs. Their last threads are free.
        constexpr int ACROSS = Hidden::CHANNELS / VECTOR, SHARE = ceil_div(IMAGES * ACROSS, PARTS);
        for (unsigned own = THREADS - 1 - threadIdx.x; own < SHARE; own += THREADS) {
            const unsigned row = (part * SHARE + own) / ACROSS, unit = (part * SHARE + own) % ACROSS * VECTOR;

            if (row < IMAGES && first_image + row < BATCH)
                *reinterpret_cast<uint4 *>(delta_of<Hidden>(context) + (first_image + row) * Hidden::CHANNELS + unit) =
                    *reinterpret_cast<const uint4 *>(Units{shared(UNITS_AT)}(row, unit));
        }
    }
};
