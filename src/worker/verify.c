#include "worker/verify.h"

#include <float.h>

#include "engines/reference/reference.h"
#include "model/random.h"
#include "os/files.h"

enum {
    /* A batch of any size is filled with these, in a random pattern, so the reference's cost is bounded. */
    DISTINCT_IMAGES = 16,
    INFERRED_IMAGES = 4,

    /*
     * Now and then a near-tie in max pooling or ReLU falls the other way than in float64, and moves a gradient by up
     * to 2e-2. That is chance, and a fault is not: only a fault spoils every one of several starting points.
     */
    TRIALS = 5,
    MANY_DECISIONS = 1 << 15, /* per image: with more, some tie flips in most trials */
};

static const double BIAS_DEVIATION = 0.05;
static const double TOLERANCE = 1e-3;
static const double TOLERANCE_MANY_DECISIONS = 5e-3;
static const double UPDATE_TOLERANCE = 1e-4;

/*
 * TF32 keeps 10 bits of each factor, and a GPU may cut the rest off, so a layer's products can err by 2^-9. That also
 * flips a steady share of the ties, in every trial. Each layer with ReLU or max pooling so adds an independent error to
 * the gradients that pass back through it. docs/workload.md has the measurements behind both figures.
 */
static const struct {
    double per_product;
    double per_deciding_layer;
} ALLOWED[] = {
    [PRECISION_TF32] = {2e-3, 6e-2},
    [PRECISION_BF16] = {6e-3, 12e-2},
    [PRECISION_FP16] = {1e-3, 5e-2},
};

/*
 * With the graph API the reference rounds what the engine rounds, so at first hardly a tie flips. That ends where a
 * library may fuse an epilogue, since it then rounds less: a half-type convolution once and not twice, and in tf32 not
 * at all. It ends anyway after a few products: each value that is rounded the other way makes many more in the next.
 */
static const int MIRRORED_PRODUCTS = 3;
static const double MIRRORED_SHARE = 0.1;

struct trial {
    struct arena *arena;
    const struct engine_setup *setup;
    int number;
    int images;
    int test_images;
    float *start;
    uint32_t *batch;
    struct table *rows;
    double gradient_error; /* the largest */
    double excess;         /* the largest ratio of an error to its tolerance */
    int worst_row;
    bool is_finite;
};

/* What a step gives. They lie one after the other in memory, and so in the cache. */
struct answers {
    float *loss;
    float *logits;
    float *gradient;
    size_t floats;
};

static bool decides(const struct layer *layer)
{
    return layer->kind == LAYER_MAXPOOL || layer->activation == ACTIVATION_RELU;
}

static double fp32_tolerance(const struct net *net)
{
    double decisions = 0;

    FOR_EACH_OF (layer, net->layers, net->layer_count)
        decisions += decides(layer) ? shape_values(layer->out) : 0;
    return decisions > MANY_DECISIONS ? TOLERANCE_MANY_DECISIONS : TOLERANCE;
}

/* The precision that is really in use. */
static enum precision precision_of(const struct engine_setup *setup)
{
    return MAX(text_choice(cell_get(setup->metadata, 0, COL(precision)), precision_names), 0);
}

/* What the engine rounds its activations to. The legacy API leaves TF32's rounding to the libraries. */
static enum precision rounding_of(const struct engine_setup *setup)
{
    bool is_graph = text_equal(cell_get(setup->metadata, 0, COL(cudnn_api)), cudnn_api_names[API_GRAPH]);

    return precision_of(setup) != PRECISION_TF32 || is_graph ? precision_of(setup) : PRECISION_FP32;
}

/* The relative error allowed in a tensor's gradient, or with NULL in the outputs. */
static double tolerance_of(const struct engine_setup *setup, const struct parameter *tensor)
{
    enum precision precision = precision_of(setup);
    bool is_mirrored = rounding_of(setup) != PRECISION_FP32;
    bool input_is_rounded = true;
    bool passes_through = false;
    double deciding_layers = 0;
    int products = 0;

    if (precision == PRECISION_FP32)
        return fp32_tolerance(setup->net);
    FOR_EACH_OF (layer, setup->net->layers, setup->net->layer_count) {
        bool is_pooled = layer - setup->net->layers + 1 < setup->net->layer_count && layer_is_pool(layer + 1);

        if (!layer_is_pool(layer)) {
            products++;
            passes_through |= tensor && tensor->at <= layer->biases_at;
            is_mirrored &= products <= MIRRORED_PRODUCTS && input_is_rounded;
            is_mirrored &= layer->kind != LAYER_CONV || is_pooled;
            input_is_rounded = precision_is_half(precision) || is_pooled;
        }
        if (passes_through && decides(layer))
            deciding_layers += is_mirrored ? MIRRORED_SHARE * MIRRORED_SHARE : 1;
    }
    return ALLOWED[precision].per_product * products + ALLOWED[precision].per_deciding_layer * sqrt(deciding_layers);
}

static bool all_finite(const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(values[i]))
            return false;
    }
    return true;
}

static double ratio_of_norms(double error_squares, double wanted_squares)
{
    double ratio = error_squares == 0 ? 0 : sqrt(error_squares / wanted_squares);
    return isnan(ratio) ? INFINITY : ratio;
}

double verify_relative_error(const float *actual, const float *wanted, size_t count)
{
    double error_squares = 0;
    double wanted_squares = 0;

    for (size_t i = 0; i < count; i++) {
        double error = (double)actual[i] - wanted[i];

        error_squares += error * error;
        wanted_squares += (double)wanted[i] * wanted[i];
    }
    return ratio_of_norms(error_squares, wanted_squares);
}

static struct answers allocate_answers(const struct trial *trial)
{
    const struct net *net = trial->setup->net;
    size_t logits = (size_t)trial->test_images * net->classes;
    size_t floats = 1 + logits + net->parameter_count;
    float *all = ARENA_NEW(trial->arena, float, floats);

    return (struct answers){all, all + 1, all + 1 + logits, floats};
}

static void draw(struct trial *trial)
{
    const struct engine_setup *setup = trial->setup;
    struct random random = random_new(trial->number, RANDOM_CHECK);
    uint32_t picks[DISTINCT_IMAGES];

    trial->test_images = MIN(INFERRED_IMAGES, setup->dataset->test.count);
    trial->start = ARENA_NEW(trial->arena, float, setup->net->parameter_count);
    trial->batch = ARENA_NEW(trial->arena, uint32_t, trial->images);

    random_parameters(&random, setup->net, BIAS_DEVIATION, trial->start);
    for (size_t i = 0; i < setup->net->parameter_count; i++)
        trial->start[i] = (float)reference_round(rounding_of(setup), trial->start[i]);
    for (int i = 0; i < DISTINCT_IMAGES; i++)
        picks[i] = random_below(&random, setup->dataset->train.count);
    for (int i = 0; i < trial->images; i++)
        trial->batch[i] = picks[random_below(&random, DISTINCT_IMAGES)];
}

static void compute_reference(const struct trial *trial, const struct answers *wanted)
{
    const struct net *net = trial->setup->net;
    const struct dataset *dataset = trial->setup->dataset;
    double *parameters = ARENA_NEW(trial->arena, double, net->parameter_count);
    double *gradient = ARENA_NEW(trial->arena, double, net->parameter_count);
    double *logits = ARENA_NEW(trial->arena, double, net->classes);

    for (size_t i = 0; i < net->parameter_count; i++)
        parameters[i] = trial->start[i];
    *wanted->loss = (float)reference_gradient(net, rounding_of(trial->setup), parameters, &dataset->train, trial->batch,
                                              trial->images, gradient);
    reference_add_l2(net, parameters, gradient);
    for (size_t i = 0; i < net->parameter_count; i++)
        wanted->gradient[i] = (float)gradient[i];

    for (size_t image = 0; image < (size_t)trial->test_images; image++) {
        reference_infer(net, rounding_of(trial->setup), parameters,
                        dataset->test.images + image * shape_values(net->input), logits);
        for (int i = 0; i < net->classes; i++)
            wanted->logits[image * net->classes + i] = (float)logits[i];
    }
}

static struct answers cached_reference(const struct trial *trial)
{
    const struct engine_setup *setup = trial->setup;
    struct answers wanted = allocate_answers(trial);
    size_t bytes = wanted.floats * sizeof(float);
    struct digest inputs = digest_of_pair(trial->start, setup->net->parameter_count * sizeof(float), trial->batch,
                                          trial->images * sizeof(uint32_t));
    const char *key =
        text_format(trial->arena, "reference %d %s\n%s\n%s\n%s", engine_reference.revision,
                    precision_names[rounding_of(setup)], setup->net->hash.hex, setup->dataset->hash.hex, inputs.hex);
    struct text cached;

    if (cache_get(trial->arena, key, &cached) && cached.length == bytes) {
        memcpy(wanted.loss, cached.bytes, bytes);
    } else {
        compute_reference(trial, &wanted);
        cache_put(key, wanted.loss, bytes);
    }
    return wanted;
}

static void record_error(struct trial *trial, const char *name, const char *quantity, double error, double tolerance)
{
    int row = table_add_row(trial->rows);

    CELL_SET(trial->rows, images, "%d", trial->images);
    cell_set(trial->rows, COL(tensor), name);
    cell_set(trial->rows, COL(quantity), quantity);
    CELL_SET(trial->rows, error, "%.1e", error);
    CELL_SET(trial->rows, tolerance, "%.1e", tolerance);
    cell_set(trial->rows, COL(status), error <= tolerance ? "ok" : "wrong");
    if (error / tolerance > trial->excess) {
        trial->excess = error / tolerance;
        trial->worst_row = row;
    }
}

/* Less what rounding the new weights to float explains. */
static double update_error(struct optimizer optimizer, const float *before, const float *after, const float *gradient,
                           size_t count)
{
    double error_squares = 0;
    double wanted_squares = 0;

    for (size_t i = 0; i < count; i++) {
        double wanted = reference_update(optimizer, 1, gradient[i], &(struct reference_moments){0});
        double error = fabs((double)after[i] - before[i] - wanted) - FLT_EPSILON * fabsf(before[i]);

        error_squares += error < 0 ? 0 : error * error;
        wanted_squares += wanted * wanted;
    }
    return ratio_of_norms(error_squares, wanted_squares);
}

static enum status run_trial(const struct engine *engine, void *state, struct trial *trial)
{
    const struct net *net = trial->setup->net;
    struct optimizer optimizer = trial->setup->options.optimizer;
    double output_tolerance = tolerance_of(trial->setup, NULL);

    draw(trial);
    struct answers wanted = cached_reference(trial);
    struct answers actual = allocate_answers(trial);
    float *after = ARENA_NEW(trial->arena, float, net->parameter_count);

    TRY(engine->load(state, trial->start));
    TRY(engine->infer(state, trial->test_images, actual.logits));
    TRY(engine->train(state, trial->batch, trial->images, actual.loss));
    TRY(engine->store(state, after, actual.gradient));
    for (size_t i = 0; i < net->parameter_count && optimizer.kind == OPTIMIZER_ADAM; i++)
        actual.gradient[i] = (float)(actual.gradient[i] / (1 - OPTIMIZER_MOMENTUM));
    trial->is_finite = all_finite(actual.loss, actual.floats) && all_finite(after, net->parameter_count);

    record_error(trial, "logits", "output",
                 verify_relative_error(actual.logits, wanted.logits, (size_t)trial->test_images * net->classes),
                 output_tolerance);
    record_error(trial, "loss", "output", verify_relative_error(actual.loss, wanted.loss, 1), output_tolerance);

    struct parameter tensors[2 * NET_MAX_LAYERS];
    int count = net_parameters(net, tensors);
    FOR_EACH_OF (tensor, tensors, count) {
        size_t at = tensor->at;
        double error = verify_relative_error(actual.gradient + at, wanted.gradient + at, tensor->count);

        trial->gradient_error = fmax(trial->gradient_error, error);
        record_error(trial, tensor->name, "gradient", error, tolerance_of(trial->setup, tensor));
        record_error(trial, tensor->name, "update",
                     update_error(optimizer, trial->start + at, after + at, actual.gradient + at, tensor->count),
                     UPDATE_TOLERANCE);
    }
    return STATUS_OK;
}

/* The best of the trials counts, but no tie explains a NaN: one of those is final. */
static enum status verify_batch(const struct engine *engine, void *state, const struct engine_setup *setup, int images,
                                struct table *tensors, double *error)
{
    struct trial best = {.excess = INFINITY, .is_finite = true};

    for (int number = 0; number < TRIALS && best.excess > 1 && best.is_finite; number++) {
        SCOPED_ARENA(arena);
        struct trial trial = {&arena, setup, number, images, .rows = table_new(tensors->arena, "")};

        TRY(run_trial(engine, state, &trial));
        if (trial.excess <= best.excess || !trial.is_finite)
            best = trial;
    }

    *error = fmax(*error, best.gradient_error);
    CELL_SET(setup->metadata, check_error, "%.2e", *error);
    for (int row = 0; row < best.rows->row_count; row++) {
        table_add_row(tensors);
        table_merge_row(tensors, best.rows, row);
    }
    if (best.excess <= 1)
        return STATUS_OK;
    if (!best.is_finite)
        return FAIL(STATUS_REGRESSION, "the numbers are wrong: the %s of %s is not finite",
                    cell_get(best.rows, best.worst_row, COL(quantity)),
                    cell_get(best.rows, best.worst_row, COL(tensor)));
    return FAIL(STATUS_REGRESSION,
                "the numbers are wrong: the %s of %s is off by %s against float64, where %s is allowed",
                cell_get(best.rows, best.worst_row, COL(quantity)), cell_get(best.rows, best.worst_row, COL(tensor)),
                cell_get(best.rows, best.worst_row, COL(error)), cell_get(best.rows, best.worst_row, COL(tolerance)));
}

enum status verify_engine(const struct engine *engine, void *state, const struct engine_setup *setup,
                          struct table *tensors)
{
    int short_batch = setup->dataset->train.count % setup->options.batch;
    double error = 0;

    TRY(verify_batch(engine, state, setup, setup->options.batch, tensors, &error));
    return short_batch ? verify_batch(engine, state, setup, short_batch, tensors, &error) : STATUS_OK;
}
