/* The links that are tested by using them: each mode takes a checked step of a tiny net, and gnuplot is started. */
#include "worker/probe.h"

#include <string.h>

#include "engines/cpu/blas_setup.h"
#include "model/random.h"
#include "os/process.h"
#include "worker/measure.h"
#include "worker/verify.h"

enum { IMAGES = 8, SIDE = 12, CLASSES = 4, GREY_LEVELS = 256 };

/* With two convolutions, so that a data gradient is needed too. */
static const char TINY_NET[] = "conv1 conv filters=4 size=3 activation=tanh\n"
                               "pool1 avgpool size=2\n"
                               "conv2 conv filters=8 size=3\n"
                               "fc1 dense units=classes\n";

static const double GNUPLOT_TIMEOUT_S = 20;

/* A mode is then tested even where the real data is missing. */
static struct dataset make_up_data(struct arena *arena)
{
    struct shape shape = {1, SIDE, SIDE};
    size_t pixels = (size_t)IMAGES * shape_values(shape);
    uint8_t *images = ARENA_NEW(arena, uint8_t, pixels);
    uint8_t *labels = ARENA_NEW(arena, uint8_t, IMAGES);
    struct random random = random_new(0, RANDOM_CHECK);

    for (size_t i = 0; i < pixels; i++)
        images[i] = (uint8_t)random_below(&random, GREY_LEVELS);
    for (int i = 0; i < IMAGES; i++)
        labels[i] = (uint8_t)(i % CLASSES);

    struct split split = {IMAGES, images, labels};
    return (struct dataset){.name = "noise",
                            .hash = digest_of_pair(images, pixels, labels, IMAGES),
                            .shape = shape,
                            .classes = CLASSES,
                            .train = split,
                            .test = split};
}

static enum status take_step(struct session *session, enum mode mode)
{
    struct job *job = session->job;
    struct engine_options *options = &session->setup.options;

    job->dataset = make_up_data(session->arena);
    TRY(net_parse(TINY_NET, "the probe's net", job->dataset.shape, CLASSES, &job->net));
    options->batch = IMAGES;
    options->optimizer = (struct optimizer){OPTIMIZER_NESTEROV, optimizer_default_rate(OPTIMIZER_NESTEROV)};
    options->graphs = true;
    options->threads = 1;
    memcpy(options->algo, "heuristic", sizeof "heuristic");

    session->engine = engine_for_mode(mode);
    TRY(session->engine->open(&session->setup, &session->state));
    return verify_engine(session->engine, session->state, &session->setup, table_new(session->arena, ""));
}

static enum status probe_kernel(struct session *session)
{
    struct table *metadata = session->setup.metadata;

    TRY(take_step(session, MODE_CUDA));
    TABLE_SET(metadata, "detail", "a training step as %s is right; an empty kernel takes %.2f us %s",
              table_get(metadata, 0, "kernel_target"), table_number(metadata, 0, "launch_us"),
              text_equal(table_get(metadata, 0, "graphs"), "on") ? "in a graph" : "on a stream");
    return STATUS_OK;
}

static enum status probe_convolution(struct session *session)
{
    struct table *metadata = session->setup.metadata;

    TRY(take_step(session, MODE_CUDNN));
    TABLE_SET(metadata, "detail", "forward and backward are right, to %s of float64",
              table_get(metadata, 0, "check_error"));
    return STATUS_OK;
}

static enum status probe_openblas(struct session *session)
{
    struct table *metadata = session->setup.metadata;

    TRY(take_step(session, MODE_CPU));

    const char *core = table_get(metadata, 0, "openblas_core");
    const char *warning = blas_setup_warning(session->arena, core, table_get(metadata, 0, "kernel_target"));
    TABLE_SET(metadata, "detail", "%s, with %s kernels; a training step is right",
              table_get(metadata, 0, "openblas_version"), core);
    TABLE_SET(metadata, "warning", "%s", warning ? warning : "");
    return STATUS_OK;
}

static enum status probe_gnuplot(struct session *session)
{
    const char *const arguments[] = {"gnuplot", "--default-settings", "-e",
                                     "print sprintf('%.1f.%s', GPVAL_VERSION, GPVAL_PATCHLEVEL), GPVAL_TERMINALS",
                                     NULL};
    struct process gnuplot;

    TRY(process_run(session->arena, &(struct process_launch){.arguments = arguments}, GNUPLOT_TIMEOUT_S, &gnuplot));

    struct strings words = text_split(session->arena, gnuplot.output.bytes, " \n");
    if (!strings_contain(words, "svg"))
        return FAIL(STATUS_UNAVAILABLE, "this gnuplot has no svg terminal");
    TABLE_SET(session->setup.metadata, "detail", "%s, for %s", words.items[0],
              strings_contain(words, "pngcairo") ? "SVG and PNG" : "SVG only: it has no pngcairo terminal");
    return STATUS_OK;
}

enum status probe_run(struct session *session)
{
    static probe_function *const probes[CHECK_COUNT] = {
        [CHECK_MODULE] = probe_module,     [CHECK_DRIVER] = probe_driver,   [CHECK_NVML] = probe_nvml,
        [CHECK_DEVICES] = probe_devices,   [CHECK_NVRTC] = probe_nvrtc,     [CHECK_KERNEL] = probe_kernel,
        [CHECK_CUBLAS] = probe_cublas,     [CHECK_CUDNN] = probe_cudnn,     [CHECK_CONVOLUTION] = probe_convolution,
        [CHECK_OPENBLAS] = probe_openblas, [CHECK_GNUPLOT] = probe_gnuplot,
    };

    return probes[session->job->probe.check](session);
}
