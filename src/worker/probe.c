/* The probes of the driver, a stack's libraries, and a verified step in each mode. */

#include "engines/cpu/blas.h"
#include "engines/gpu/compiler.h"
#include "model/random.h"
#include "os/process.h"
#include "stack/api/cublas.h"
#include "stack/api/cudnn.h"
#include "stack/api/nvml.h"
#include "stack/api/nvrtc.h"
#include "stack/diagnosis.h"
#include "stack/platform.h"
#include "worker/session.h"
#include "worker/verify.h"

enum { IMAGES = 8, SIDE = 12, CLASSES = 4, GREY_LEVELS = 256 };

/* With two convolutions, so that a data gradient is needed too. */
static const char TINY_NET[] = "conv1 conv filters=4 size=3 activation=tanh\n"
                               "pool1 avgpool size=2\n"
                               "conv2 conv filters=8 size=3\n"
                               "fc1 dense units=classes\n";

static const double GNUPLOT_TIMEOUT_S = 20;

static enum status probe_module(struct session *session, struct table *metadata)
{
    const char *provider = platform_advice()->provider;

    TRY(diagnosis_check_module());
    CELL_SET(metadata, detail, "%s%s", provider ? "provided by " : "",
             provider ? provider : nvml_module_version(session->arena));
    return STATUS_OK;
}

static enum status probe_driver(struct session *session, struct table *metadata)
{
    TRY(diagnosis_load_driver());
    if (driver.ceiling.major)
        CELL_SET(metadata, driver_ceiling, "%d.%d", driver.ceiling.major, driver.ceiling.minor);
    TRY(channel_send(MESSAGE_METADATA, metadata));

    /* That there is no GPU is for the check of the devices to say. */
    if (driver.cuInit(0) != DRIVER_ERROR_NO_DEVICE)
        TRY(diagnosis_start_driver());
    cell_set(metadata, COL(detail), libraries_path(session->arena, LIBRARY_DRIVER));
    return STATUS_OK;
}

static enum status probe_nvml(struct session *session, struct table *metadata)
{
    unsigned count;

    TRY(diagnosis_start_nvml());

    unsigned result = nvml.nvmlDeviceGetCount_v2(&count);
    if (result)
        return FAIL(STATUS_FAILED, "NVML cannot count the GPUs: %s", nvml.nvmlErrorString(result));
    CELL_SET(metadata, detail, "driver %s, with %u GPU%s", nvml_driver_version(session->arena), count,
             count == 1 ? "" : "s");
    return STATUS_OK;
}

/* Sent at once, so that it is known even if the library then ends the process. */
static enum status report_library(struct table *metadata, enum library_id library, const char *version)
{
    const char *path = libraries_path(metadata->arena, library);
    const char *in_name = library_version_in_name(path);

    /* The file's name often has a digit more than the library tells. */
    bool name_is_fuller = text_starts_with(in_name, text_format(metadata->arena, "%s.", version));
    cell_set(metadata, known_libraries[library].column, version);
    cell_set(metadata, COL(version), name_is_fuller ? in_name : version);
    cell_set(metadata, COL(path), path);
    CELL_SET(metadata, detail, "%s, %s", cell_get(metadata, 0, COL(version)), path);
    return channel_send(MESSAGE_METADATA, metadata);
}

/* Bypasses the cache of compiled kernels, which would hide a broken compiler. */
static enum status compile_a_kernel(void)
{
    struct _nvrtcProgram *program;

    TRY(NVRTC(nvrtcCreateProgram, &program, "__global__ void clear(float *x) { *x = 0; }", "probe.cu", 0, NULL, NULL));
    enum status status = NVRTC(nvrtcCompileProgram, program, 0, NULL);
    (void)nvrtc.nvrtcDestroyProgram(&program);

    TRY(diagnosis_check_parts(LIBRARY_NVRTC));
    return status;
}

static enum status probe_nvrtc(struct session *session, struct table *metadata)
{
    int capability = session->job->capability;
    struct compiler_target target;

    TRY(nvrtc_load());
    TRY(report_library(metadata, LIBRARY_NVRTC,
                       text_format(session->arena, "%d.%d", nvrtc.version.major, nvrtc.version.minor)));
    TRY(diagnosis_check_driver_age());
    if (capability)
        TRY(compiler_choose_target(capability, &target));
    return compile_a_kernel();
}

static const char *format_version(struct arena *arena, struct api_version version)
{
    return text_format(arena, "%d.%d.%d", version.major, version.minor, version.patch);
}

static enum status probe_cublas(struct session *session, struct table *metadata)
{
    TRY(cublas_load());
    TRY(report_library(metadata, LIBRARY_CUBLAS, format_version(session->arena, cublas.version)));
    return nvrtc_load() == STATUS_OK ? diagnosis_check_cublas() : STATUS_OK;
}

static enum status probe_cudnn(struct session *session, struct table *metadata)
{
    TRY(cudnn_load());
    CELL_SET(metadata, built_for, "%d.%d", cudnn.built_for.major, cudnn.built_for.minor);
    TRY(report_library(metadata, LIBRARY_CUDNN, format_version(session->arena, cudnn.version)));
    CELL_SET(metadata, detail, "%s, built for CUDA %s", cell_get(metadata, 0, COL(detail)),
             cell_get(metadata, 0, COL(built_for)));
    TRY(diagnosis_check_cudnn_parts());

    /* Their own checks tell if these two are missing. */
    if (nvrtc_load() != STATUS_OK || cublas_load() != STATUS_OK)
        return STATUS_OK;
    cell_set(metadata, COL(can_capture), diagnosis_libraries_are_modern() ? "yes" : "no");
    return diagnosis_check_libraries(session->job->capability);
}

/* So that a mode is tested even where the real data is missing. */
static struct dataset synthetic_data(struct arena *arena)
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

    job->dataset = synthetic_data(session->arena);
    TRY(net_parse(TINY_NET, "the probe's net", job->dataset.shape, CLASSES, &job->net));
    options->batch = IMAGES;
    options->optimizer = (struct optimizer){OPTIMIZER_NESTEROV, optimizer_default_rate(OPTIMIZER_NESTEROV)};
    options->graphs = true;
    options->threads = 1;
    options->most_candidates = 2;
    memcpy(options->algo, "heuristic", sizeof "heuristic");

    session->engine = engine_for_mode(mode);
    TRY(session->engine->open(&session->setup, &session->state));
    return verify_engine(session->engine, session->state, &session->setup, table_new(session->arena, ""));
}

static enum status probe_kernel(struct session *session, struct table *metadata)
{
    TRY(take_step(session, MODE_CUDA));
    CELL_SET(metadata, detail, "a training step as %s is right; an empty kernel takes %.2f us %s",
             cell_get(metadata, 0, COL(kernel_target)), cell_number(metadata, 0, COL(launch_us)),
             text_equal(cell_get(metadata, 0, COL(graphs)), "on") ? "in a graph" : "on a stream");
    return STATUS_OK;
}

static enum status probe_convolution(struct session *session, struct table *metadata)
{
    TRY(take_step(session, MODE_CUDNN));
    CELL_SET(metadata, detail, "forward and backward are right, to %s of float64",
             cell_get(metadata, 0, COL(check_error)));
    return STATUS_OK;
}

static enum status probe_openblas(struct session *session, struct table *metadata)
{
    TRY(take_step(session, MODE_CPU));

    const char *warning = blas_warning(session->arena, metadata);
    CELL_SET(metadata, detail, "%s, with %s kernels; a training step is right",
             cell_get(metadata, 0, COL(openblas_version)), cell_get(metadata, 0, COL(openblas_core)));
    cell_set(metadata, COL(warning), warning ? warning : "");
    return STATUS_OK;
}

static enum status probe_gnuplot(struct session *session, struct table *metadata)
{
    const char *const arguments[] = {"gnuplot", "--default-settings", "-e",
                                     "print sprintf('%.1f.%s', GPVAL_VERSION, GPVAL_PATCHLEVEL), GPVAL_TERMINALS",
                                     NULL};
    struct process gnuplot;

    TRY(process_run(session->arena, &(struct process_launch){.arguments = arguments}, GNUPLOT_TIMEOUT_S, &gnuplot));

    struct strings words = text_split(session->arena, gnuplot.output.bytes, " \n");
    if (!strings_contain(words, "svg"))
        return FAIL(STATUS_UNAVAILABLE, "this gnuplot has no svg terminal");
    CELL_SET(metadata, detail, "%s, for %s", words.items[0],
             strings_contain(words, "pngcairo") ? "SVG and PNG" : "SVG only: it has no pngcairo terminal");
    return STATUS_OK;
}

enum status probe_run(struct session *session)
{
    static enum status (*const probes[CHECK_COUNT])(struct session *, struct table *) = {
        [CHECK_MODULE] = probe_module,     [CHECK_DRIVER] = probe_driver,   [CHECK_NVML] = probe_nvml,
        [CHECK_DEVICES] = probe_devices,   [CHECK_NVRTC] = probe_nvrtc,     [CHECK_KERNEL] = probe_kernel,
        [CHECK_CUBLAS] = probe_cublas,     [CHECK_CUDNN] = probe_cudnn,     [CHECK_CONVOLUTION] = probe_convolution,
        [CHECK_OPENBLAS] = probe_openblas, [CHECK_GNUPLOT] = probe_gnuplot,
    };

    if (session->job->check < CHECK_OPENBLAS)
        TRY(platform_check_cuda());

    /* The libraries must fit the driver even while no GPU answers. If there is none, its own check says so. */
    if (session->job->check > CHECK_DEVICES && session->job->check < CHECK_OPENBLAS)
        (void)driver_load();
    return probes[session->job->check](session, session->setup.metadata);
}
