/* The measurement, which is the same for every engine: warm-up, batch order, the clock, and the sanity checks. */
#include <pthread.h>

#include "base/numbers.h"
#include "model/random.h"
#include "os/host.h"
#include "stack/monitor.h"
#include "worker/session.h"

/* A run has diverged when its mean loss is this many times that of its first step, or of a blind guess. */
static const double DIVERGENCE = 10;

/* Three standard errors of a guess on MNIST. More for a smaller test set would call slow learners wrong. */
static const double LUCK = 0.01;

enum {
    DEFAULT_BATCH = 64,
    STEPS_TO_LEARN = 50, /* after fewer, a sound net may still be guessing */
};

/*
 * Minimum accuracies. Each lies well under the worst seed measured, with Nesterov or Adam, after one epoch:
 * on MNIST it allows at least twice the mistakes, and on Fashion-MNIST ten points less. docs/workload.md has the
 * figures. Plain SGD is far from trained by then, and has no minimum.
 */
static const struct {
    const char *net;
    double mnist;
    double fashion_mnist;
} MINIMUMS[] = {
    {"lenet5", 0.94, 0.74},
    {"lenet5-classic", 0.91, 0.72},
    {"mlp", 0.87, 0.71},
    {"vgg", 0.93, 0.70},
};

struct training {
    struct session *session;
    struct random random;
    uint32_t *order;
    float *losses;
    float *logits;
    double starting_loss;
    double chance_accuracy;
    long long steps_taken;
};

struct sampling {
    const char *gpu_uuid;
    double after_s;
    struct table *sample;
};

static void *sample_later(void *context)
{
    const struct sampling *sampling = context;

    host_sleep(sampling->after_s);
    monitor_sample(sampling->gpu_uuid, sampling->sample);
    return NULL;
}

/* Whole batches, in growing spans, and a short one if the epoch has that. */
static enum status exercise(const struct training *training)
{
    const struct session *session = training->session;
    int batch = session->job->options.batch;
    int images = job_epoch_images(session->job, 1);
    double end_s = host_clock_s() + session->engine->warm_up_s;
    int steps = 1;

    do {
        double start_s = host_clock_s();

        TRY(session->engine->train(session->state, training->order, MIN(steps * batch + images % batch, images),
                                   training->losses));
        if (host_clock_s() - start_s < session->engine->warm_up_s / 16)
            steps = MIN(2 * steps, CEIL_DIV(images, batch));
    } while (host_clock_s() < end_s);
    return STATUS_OK;
}

/* NVML is asked while the GPU is under load, and never while the clock runs, since asking disturbs it. */
static enum status warm_up(const struct training *training)
{
    const struct session *session = training->session;
    struct table *metadata = session->setup.metadata;
    SCOPED_ARENA(arena);
    struct sampling sampling = {cell_get(metadata, 0, COL(gpu_uuid)), session->engine->warm_up_s * 0.7,
                                table_new(&arena, "")};
    pthread_t sampler;

    table_add_row(sampling.sample);
    enum status status = session->engine->load(session->state, session->job->parameters);
    bool samples = *sampling.gpu_uuid && pthread_create(&sampler, NULL, sample_later, &sampling) == 0;

    if (status == STATUS_OK)
        status = exercise(training);
    if (samples)
        pthread_join(sampler, NULL);
    table_merge_row(metadata, sampling.sample, 0);
    return status;
}

/* NaN if any logit is not finite. */
static enum status evaluate(const struct training *training, double *accuracy)
{
    const struct session *session = training->session;
    const struct split *test = &session->job->dataset.test;
    int classes = session->job->net.classes;
    bool finite = true;
    int right = 0;

    TRY(session->engine->infer(session->state, test->count, training->logits));
    for (int image = 0; image < test->count; image++) {
        const float *logits = training->logits + (size_t)image * classes;
        int guess = 0;

        for (int i = 0; i < classes; i++) {
            finite &= isfinite(logits[i]) != 0;
            guess = logits[i] > logits[guess] ? i : guess;
        }
        right += guess == test->labels[image];
    }
    *accuracy = finite ? (double)right / test->count : NAN;
    return STATUS_OK;
}

/* Keeps the steps' losses for the parent, and gives their mean over the images. */
static double record_losses(struct training *training, int epoch, int images)
{
    struct job *job = training->session->job;
    float *kept = job->parameters + job_losses_at(job);
    int batch = job->options.batch;
    double sum = 0;

    for (int step = 0; step * batch < images; step++, training->steps_taken++) {
        sum += (double)training->losses[step] * MIN(batch, images - step * batch);
        if (training->steps_taken % job->loss_stride == 0)
            kept[training->steps_taken / job->loss_stride] = training->losses[step];
    }
    job->loss_count = (int)CEIL_DIV(training->steps_taken, job->loss_stride);
    if (epoch == 1)
        training->starting_loss = fmax(training->losses[0], log(job->net.classes));
    return sum / images;
}

/* The best that a guess which ignores the image can do: the commonest class's share, and what luck adds to it. */
static double chance_accuracy(struct arena *arena, const struct dataset *dataset)
{
    const struct split *test = &dataset->test;
    int *counts = ARENA_NEW(arena, int, dataset->classes);
    int most = 0;

    for (int image = 0; image < test->count; image++) {
        counts[test->labels[image]]++;
        most = MAX(most, counts[test->labels[image]]);
    }

    /* A test set of nearly one class cannot tell learning from guessing. */
    double chance = (double)most / test->count + LUCK;
    return chance < 1 ? chance : 0;
}

double job_min_accuracy(const struct job *job)
{
    const struct optimizer *optimizer = &job->options.optimizer;
    const char *dataset = job->dataset.name;

    if (job->options.batch != DEFAULT_BATCH || optimizer->rate != optimizer_default_rate(optimizer->kind) ||
        optimizer->kind == OPTIMIZER_SGD || !job->shuffle)
        return 0;

    for (int i = 0; i < COUNT_OF(MINIMUMS); i++) {
        struct net shipped;

        if (net_load(MINIMUMS[i].net, job->net.input, job->net.classes, &shipped) != STATUS_OK ||
            !text_equal(shipped.hash.hex, job->net.hash.hex))
            continue;
        if (text_equal(dataset, "mnist"))
            return MINIMUMS[i].mnist;
        if (text_equal(dataset, "fashion-mnist"))
            return MINIMUMS[i].fashion_mnist;
    }
    return 0;
}

static enum status judge(const struct training *training, double loss, double accuracy, int images)
{
    const struct job *job = training->session->job;

    if (!isfinite(loss) || isnan(accuracy))
        return FAIL(STATUS_REGRESSION, "the training diverged: its numbers are no longer finite; try a lower --lr");
    if (loss > DIVERGENCE * training->starting_loss)
        return FAIL(STATUS_REGRESSION, "the training diverged: its mean loss is %.3g; try a lower --lr", loss);
    if (images == job->dataset.train.count && accuracy < job->min_accuracy)
        return FAIL(STATUS_REGRESSION,
                    "the numbers are wrong: the accuracy is %.2f%%, and %s on %s always reaches %.0f%%", 100 * accuracy,
                    job->net.name, job->dataset.name, 100 * job->min_accuracy);
    if (images == job->dataset.train.count && training->steps_taken >= STEPS_TO_LEARN &&
        accuracy < training->chance_accuracy)
        return FAIL(STATUS_REGRESSION,
                    "the net has learned nothing: its accuracy of %.2f%% after %lld steps is no better than guessing; "
                    "try another --lr, and see whether the labels belong to the images",
                    100 * accuracy, training->steps_taken);
    return STATUS_OK;
}

static void record_cores(struct cores before, struct cores after, struct table *row)
{
    CELL_SET(row, cpu_affinity, "%d", after.affinity);
    if (isfinite(after.quota)) {
        CELL_SET(row, cpu_quota, "%g", after.quota);
        CELL_SET(row, cpu_throttled_s, "%.6f", after.throttled_s - before.throttled_s);
    }
}

static enum status run_epoch(struct training *training, struct arena *arena, int epoch)
{
    const struct session *session = training->session;
    struct job *job = session->job;
    struct table *row = table_new(arena, "");
    int images = job_epoch_images(job, epoch);
    double accuracy;

    if (job->shuffle)
        random_shuffle(&training->random, training->order, job->dataset.train.count);
    job->images_done = 0;
    job->epoch = epoch;

    bool on_cpu = !mode_is_on_gpu(job->mode);
    struct cores before = on_cpu ? cores_now() : (struct cores){0};
    double start_s = host_clock_s();
    TRY(session->engine->train(session->state, training->order, images, training->losses));
    double train_s = host_clock_s() - start_s;

    table_add_row(row);
    if (on_cpu)
        record_cores(before, cores_now(), row);
    else
        monitor_sample(cell_get(session->setup.metadata, 0, COL(gpu_uuid)), row);

    start_s = host_clock_s();
    TRY(evaluate(training, &accuracy));
    CELL_SET(row, eval_s, "%.6f", host_clock_s() - start_s);

    double loss = record_losses(training, epoch, images);
    CELL_SET(row, epoch, "%d", epoch);
    CELL_SET(row, steps, "%d", CEIL_DIV(images, job->options.batch));
    CELL_SET(row, train_s, "%.7f", train_s);
    CELL_SET(row, images_per_s, "%.1f", images / train_s);
    if (isfinite(loss))
        CELL_SET(row, train_loss, "%.7g", loss);
    if (isfinite(accuracy))
        CELL_SET(row, test_accuracy, "%.6g", accuracy);

    enum status verdict = judge(training, loss, accuracy, images);
    cell_set(row, COL(status), verdict == STATUS_OK ? "ok" : "wrong");
    if (verdict != STATUS_OK)
        cell_set(row, COL(reason), status_message());
    TRY(channel_send(MESSAGE_EPOCHS, row));
    return verdict;
}

enum status measure(struct session *session)
{
    struct job *job = session->job;
    const struct dataset *dataset = &job->dataset;
    struct training training = {
        .session = session,
        .random = random_new(job->seed, RANDOM_ORDER),
        .order = ARENA_NEW(session->arena, uint32_t, dataset->train.count),
        .losses = ARENA_NEW(session->arena, float, job_epoch_steps(job)),
        .chance_accuracy = chance_accuracy(session->arena, dataset),
        .logits = ARENA_NEW(session->arena, float, (size_t)dataset->test.count * dataset->classes),
    };
    double start_s = host_clock_s();

    for (int i = 0; i < dataset->train.count; i++)
        training.order[i] = i;
    TRY(warm_up(&training));
    TRY(session->engine->load(session->state, job->parameters));
    CELL_SET(session->setup.metadata, setup_warm_up_s, "%.6f", host_clock_s() - start_s);
    CELL_SET(session->setup.metadata, setup_s, "%.6f", host_clock_s() - session->start_s);
    TRY(channel_send(MESSAGE_METADATA, session->setup.metadata));

    for (int epoch = 1; job_epoch_images(job, epoch); epoch++) {
        struct arena arena = {0};
        enum status status = run_epoch(&training, &arena, epoch);

        arena_free(&arena);
        TRY(status);
    }
    job->epoch = 0;

    TRY(session->engine->store(session->state, job->parameters + job->net.parameter_count, NULL));
    return session->engine->profile(session->state);
}
