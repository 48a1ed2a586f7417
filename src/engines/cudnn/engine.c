/* The cudnn mode: every convolution in cuDNN, every dense product in cuBLAS, and kernels of ours between them. */
#include "engines/cudnn/engine.h"

#include "os/host.h"
#include "stack/api/cublas_lt.h"
#include "stack/diagnosis.h"

enum { FP16_CAPABILITY = 53 };

static enum status load_libraries(const struct engine_setup *setup, const struct gpu *gpu)
{
    TRY(cublas_load());
    CELL_SET(setup->metadata, cublas_version, "%d.%d.%d", cublas.version.major, cublas.version.minor,
             cublas.version.patch);
    TRY(cudnn_load());
    CELL_SET(setup->metadata, cudnn_version, "%d.%d.%d", cudnn.version.major, cudnn.version.minor, cudnn.version.patch);
    return diagnosis_check_libraries(gpu->capability);
}

static enum status choose_path(struct cudnn_engine *engine)
{
    const struct engine_setup *setup = engine->trainer.setup;
    bool modern = diagnosis_libraries_are_modern();
    enum cudnn_api_choice api = engine->pins.api != API_AUTO ? engine->pins.api : modern ? API_GRAPH : API_LEGACY;

    engine->path = api == API_GRAPH ? &graph_path : &legacy_path;
    engine->trainer.gpu.graphs &= modern;
    cell_set(setup->metadata, COL(cudnn_api), cudnn_api_names[api]);
    cell_set(setup->metadata, COL(algo), setup->options.algo);
    CELL_SET(setup->metadata, engine_revision, "%d", engine->path->revision);

    if (api == API_LEGACY)
        return cudnn_require_legacy_api();
    if (cudnn_require_graph_api() != STATUS_OK || cublas_lt_load() != STATUS_OK)
        return status_fix(FAIL(STATUS_UNAVAILABLE, "%s", status_cause()),
                          "use --api legacy, or a stack with CUDA 11 and cuDNN 8 or newer");
    return STATUS_OK;
}

/* TF32 only allows a rounding, so fp32 can stand in for it. Nothing stands in for the half types. */
static enum status choose_precision(struct cudnn_engine *engine)
{
    const struct engine_setup *setup = engine->trainer.setup;
    const struct gpu *gpu = &engine->trainer.gpu;
    const char *override = host_variable("NVIDIA_TF32_OVERRIDE");
    bool has_tf32 = diagnosis_libraries_are_modern() && gpu->capability >= AMPERE_CAPABILITY &&
                    !(override && text_equal(override, "0"));
    enum precision wanted = setup->options.precision;

    engine->precision = wanted == PRECISION_TF32 && !has_tf32 ? PRECISION_FP32 : wanted;
    cell_set(setup->metadata, COL(precision), precision_names[engine->precision]);
    if (!precision_is_half(wanted))
        return STATUS_OK;

    if (engine->path == &legacy_path)
        return status_fix(FAIL(STATUS_UNAVAILABLE, "%s needs cuDNN's graph API, and this run uses the legacy one",
                               precision_names[wanted]),
                          "use --precision fp32, or only stacks with CUDA 11 and cuDNN 8 or newer");
    return trainer_check_half_type(&engine->trainer, FP16_CAPABILITY);
}

static enum status create_streams(struct cudnn_engine *engine)
{
    struct gpu *gpu = &engine->trainer.gpu;

    engine->streams[STREAM_MAIN].handle = gpu->stream;
    TRY(DRIVER(cuStreamCreate, &engine->streams[STREAM_WEIGHTS].handle, DRIVER_STREAM_NON_BLOCKING));
    TRY(DRIVER(cuStreamCreate, &engine->streams[STREAM_UPDATES].handle, DRIVER_STREAM_NON_BLOCKING));
    TRY(DRIVER(cuEventCreate, &engine->event, DRIVER_EVENT_DISABLE_TIMING));
    for (int i = STREAM_MAIN; i <= STREAM_WEIGHTS; i++)
        TRY(diagnosis_explain_handle(stream_open_libraries(gpu, &engine->streams[i], engine->precision), gpu->uuid));
    return STATUS_OK;
}

static enum status autotune(struct cudnn_engine *engine, struct CUmod_st *module)
{
    struct gpu *gpu = &engine->trainer.gpu;
    double start_s = host_clock_s();

    TRY(autotune_start(gpu, &engine->streams[STREAM_MAIN], &engine->tuner));
    TRY(engine->path->autotune(engine, module));
    for (int i = 0; i < STREAM_COUNT; i++)
        TRY(stream_resize_workspace(gpu, &engine->streams[i], engine->workspace_needs[i]));
    CELL_SET(engine->trainer.setup->metadata, setup_search_s, "%.6f", host_clock_s() - start_s);
    return STATUS_OK;
}

static enum status open_engine(const struct engine_setup *setup, void **state)
{
    TRY(trainer_open(setup, MAX(graph_path.state_bytes, legacy_path.state_bytes), state));

    struct cudnn_engine *engine = *state;
    double start_s = host_clock_s();
    struct CUmod_st *module;
    const char *source;
    int image_pitch;

    TRY(pins_parse(setup->options.algo, setup->options.api, setup->net, &engine->pins));
    TRY(load_libraries(setup, &engine->trainer.gpu));
    TRY(choose_path(engine));
    TRY(choose_precision(engine));
    TRY(engine->path->build(engine, &source, &image_pitch));
    TRY(create_streams(engine));
    CELL_SET(setup->metadata, setup_libraries_s, "%.6f", host_clock_s() - start_s);

    TRY(trainer_prepare(&engine->trainer, source, image_pitch, &module));
    TRY(autotune(engine, module));
    TRY(trainer_start(&engine->trainer));

    /* cuDNN loads its parts when it first needs them, so only now is it known where they came from. */
    return diagnosis_check_cudnn_parts();
}

static enum status load(void *state, const float *parameters)
{
    return ((struct cudnn_engine *)state)->path->load(state, parameters);
}

static enum status profile(void *state)
{
    return ((struct cudnn_engine *)state)->path->profile(state);
}

/* After a fault these calls fail too, and the first message is the one to keep. */
static void close_engine(void *state)
{
    struct cudnn_engine *engine = state;

    if (engine->path)
        engine->path->destroy(state);
    for (int i = 0; i < STREAM_COUNT; i++) {
        stream_close_libraries(&engine->streams[i]);
        if (engine->streams[i].handle && i != STREAM_MAIN)
            (void)driver.cuStreamDestroy_v2(engine->streams[i].handle);
    }
    if (engine->event)
        (void)driver.cuEventDestroy_v2(engine->event);
    trainer_close(state);
}

const struct engine engine_cudnn = {
    .name = "cudnn",
    .revision = 2, /* for a run that fails before it has a path, which states its own */
    .has_half_types = true,
    .warm_up_s = TRAINER_WARM_UP_S,
    .open = open_engine,
    .load = load,
    .store = trainer_store,
    .train = trainer_train,
    .infer = trainer_infer,
    .profile = profile,
    .close = close_engine,
};
