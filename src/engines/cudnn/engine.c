/* The cudnn mode: every convolution and pooling in cuDNN, every dense product in cuBLAS, and pointwise kernels. */
#include "engines/engine.h"

#include "engines/cudnn/network.h"
#include "os/host.h"
#include "stack/diagnosis.h"

enum { TF32_CAPABILITY = 80 };

/* In pointwise.cu, and as calls.csv has had them since the first release. */
static const struct {
    const char *function;
    const char *call;
} KERNELS[POINTWISE_COUNT] = {
    {"epilogue_forward", "finish"}, {"epilogue_backward", "unfinish"},
    {"sum_biases", "sum_biases"},   {"loss", "loss"},
    {"update", "update"},           {"update", "update"},
};

/* What is enqueued on `stream` from now on waits for what `other` holds so far. */
static enum status follow(const struct network *network, enum stream_name stream, enum stream_name other)
{
    if (stream == other)
        return STATUS_OK;
    TRY(DRIVER(cuEventRecord, network->event, network->streams[other].handle));
    return DRIVER(cuStreamWaitEvent, network->streams[stream].handle, network->event, 0);
}

static enum status call_library(const struct site *site, enum direction direction)
{
    const struct call *call = &site->op->calls[direction];

    if (call->api->run(call, site->stream, network_buffers(site->network, site->op, site->slot)) != STATUS_OK)
        return FAIL(STATUS_FAILED, "%s, %s: %s", site->op->layer->name, direction_names[direction], status_message());
    return STATUS_OK;
}

static bool loss_has_epilogue(const struct network *network, const struct layer_op *op)
{
    return op == &network->ops[network->op_count - 1] && op->layer->kind == LAYER_DENSE;
}

/* Up to the loss, which testing gets too and ignores. */
static enum status enqueue_forward(void *state, struct trainer_slot slot)
{
    struct network *network = state;
    const struct layer_op *last = &network->ops[network->op_count - 1];
    struct site site = {network, NULL, &network->streams[STREAM_MAIN], slot};

    for (site.op = network->ops; site.op <= last; site.op++) {
        TRY(call_library(&site, DIRECTION_FORWARD));
        if (site.op->epilogue && !loss_has_epilogue(network, site.op))
            TRY(pointwise_launch(&site, POINTWISE_EPILOGUE));
    }
    site.op = last;
    return pointwise_launch(&site, POINTWISE_LOSS);
}

static enum status enqueue_backward(struct network *network, const struct layer_op *op, struct trainer_slot slot)
{
    enum stream_name weights_stream = layer_op_stream(op, DIRECTION_WEIGHT_GRADIENT);
    struct site main = {network, op, &network->streams[STREAM_MAIN], slot};
    struct site weights = {network, op, &network->streams[weights_stream], slot};
    struct site biases = {network, op, &network->streams[STREAM_BIASES], slot};

    /* With no activation the gradient stays as it is, and only the biases need that pass. */
    if (op->epilogue) {
        bool changes_gradient = op->epilogue->activation != ACTIVATION_NONE || op->gradient_split_k > 1;

        if (changes_gradient)
            TRY(pointwise_launch(&main, POINTWISE_EPILOGUE_BACKWARD));
        TRY(follow(network, STREAM_BIASES, STREAM_MAIN));
        if (!changes_gradient)
            TRY(pointwise_launch(&biases, POINTWISE_EPILOGUE_BACKWARD));
        TRY(pointwise_launch(&biases, POINTWISE_SUM_BIASES));
    }

    if (layer_op_needs(op, DIRECTION_WEIGHT_GRADIENT))
        TRY(follow(network, weights_stream, STREAM_MAIN));
    if (layer_op_needs(op, DIRECTION_DATA_GRADIENT))
        TRY(call_library(&main, DIRECTION_DATA_GRADIENT));
    if (layer_op_needs(op, DIRECTION_WEIGHT_GRADIENT))
        TRY(call_library(&weights, DIRECTION_WEIGHT_GRADIENT));
    return STATUS_OK;
}

static enum status enqueue_step(void *state, struct trainer_slot slot, bool follows_step)
{
    struct network *network = state;
    struct site main = {network, network->ops, &network->streams[STREAM_MAIN], slot};
    struct site beside = {network, network->ops, &network->streams[STREAM_BIASES], slot};
    bool branched = false;

    (void)follows_step;
    TRY(enqueue_forward(network, slot));
    for (int i = network->op_count - 1; i >= 0; i--) {
        const struct layer_op *op = &network->ops[i];

        TRY(enqueue_backward(network, op, slot));
        branched |= op->input_requires_grad && !layer_is_pool(op->layer);
    }

    /* The stream of the biases has waited for the last data gradient, so nothing reads the other weights any more. */
    if (branched)
        TRY(follow(network, STREAM_BIASES, STREAM_WEIGHTS));
    TRY(pointwise_launch(&beside, POINTWISE_UPDATE_REST));
    TRY(pointwise_launch(&main, POINTWISE_UPDATE_FIRST));
    return follow(network, STREAM_MAIN, STREAM_BIASES);
}

static enum status load_libraries(struct network *network)
{
    const struct engine_setup *setup = network->trainer.setup;
    struct gpu *gpu = &network->trainer.gpu;

    TRY(cublas_load());
    CELL_SET(setup->metadata, cublas_version, "%d.%d.%d", cublas.version.major, cublas.version.minor,
             cublas.version.patch);
    TRY(cudnn_load());
    CELL_SET(setup->metadata, cudnn_version, "%d.%d.%d", cudnn.version.major, cudnn.version.minor, cudnn.version.patch);
    TRY(cudnn_require_legacy_api());
    TRY(diagnosis_check_libraries(gpu->capability));

    bool modern = diagnosis_libraries_are_modern();
    const char *override = host_variable("NVIDIA_TF32_OVERRIDE");
    bool has_tf32 = modern && gpu->capability >= TF32_CAPABILITY && !(override && text_equal(override, "0"));
    gpu->graphs &= modern;
    network->precision = has_tf32 ? setup->options.precision : PRECISION_FP32;

    /* Tensor cores want the channels last. The fastest strict algorithms want them first. */
    network->channels_last = network->precision == PRECISION_TF32;

    cell_set(setup->metadata, COL(precision), precision_names[network->precision]);
    cell_set(setup->metadata, COL(algo), setup->options.algo);
    return STATUS_OK;
}

static enum status open_engine(const struct engine_setup *setup, void **state)
{
    TRY(trainer_open(setup, sizeof(struct network), state));

    struct network *network = *state;
    struct trainer *trainer = &network->trainer;
    struct CUmod_st *module;
    double start_s = host_clock_s();

    network->batch = setup->options.batch;
    TRY(load_libraries(network));
    TRY(network_build(network));
    CELL_SET(setup->metadata, setup_libraries_s, "%.6f", host_clock_s() - start_s);

    TRY(trainer_prepare(trainer, network_write_source(&trainer->gpu.arena, setup->options.optimizer.kind),
                        shape_values(setup->net->input), &module));
    for (int kernel = 0; kernel < POINTWISE_COUNT; kernel++)
        TRY(DRIVER(cuModuleGetFunction, &network->pointwise[kernel], module, KERNELS[kernel].function));

    start_s = host_clock_s();
    TRY(network_autotune(network));
    CELL_SET(setup->metadata, setup_search_s, "%.6f", host_clock_s() - start_s);

    trainer->enqueue_step = enqueue_step;
    trainer->enqueue_forward = enqueue_forward;
    trainer->logits = network->ops[network->op_count - 1].out;
    trainer->logits_pitch = setup->net->classes;
    TRY(trainer_start(trainer));

    /* cuDNN loads its parts when it first needs them, so only now is it known where they came from. */
    return diagnosis_check_cudnn_parts();
}

struct lone_call {
    struct site site;
    int which; /* a direction, or a pointwise kernel */
};

static enum status enqueue_library(void *context, int index)
{
    const struct lone_call *lone = context;

    (void)index;
    return call_library(&lone->site, lone->which);
}

static enum status enqueue_pointwise(void *context, int index)
{
    const struct lone_call *lone = context;

    (void)index;
    return pointwise_launch(&lone->site, lone->which);
}

static enum status time_pointwise(struct site site, enum pointwise_kernel kernel, const char *layer,
                                  const char *direction)
{
    struct gpu_work work = {enqueue_pointwise, &(struct lone_call){site, kernel}};

    TRY(trainer_time_call(&site.network->trainer, work, layer, direction, KERNELS[kernel].call, 0));
    return trainer_add_resources(&site.network->trainer, site.network->pointwise[kernel]);
}

/* The convolutions were timed when their algorithms were chosen. */
static enum status profile(void *state)
{
    struct network *network = state;
    struct site site = {network, NULL, &network->streams[STREAM_MAIN], network->trainer.slots};
    const struct layer *first = network->ops[0].layer;

    while (layer_is_pool(first))
        first++;
    for (int i = 0; i < network->op_count; i++) {
        const struct layer_op *op = site.op = &network->ops[i];
        const struct layer *layer = op->layer;

        for (int direction = 0; direction < DIRECTION_COUNT && layer->kind != LAYER_CONV; direction++) {
            struct gpu_work work = {enqueue_library, &(struct lone_call){site, direction}};

            if (layer_op_needs(op, direction))
                TRY(trainer_time_call(&network->trainer, work, layer->name, direction_names[direction],
                                      layer_is_pool(layer) ? "cudnn" : "cublas", layer_flops(layer) * network->batch));
        }
        if (op->epilogue && !loss_has_epilogue(network, op))
            TRY(time_pointwise(site, POINTWISE_EPILOGUE, op->epilogue->name, direction_names[DIRECTION_FORWARD]));
        if (op->epilogue) {
            TRY(time_pointwise(site, POINTWISE_EPILOGUE_BACKWARD, op->epilogue->name,
                               direction_names[DIRECTION_DATA_GRADIENT]));
            TRY(time_pointwise(site, POINTWISE_SUM_BIASES, op->epilogue->name,
                               direction_names[DIRECTION_WEIGHT_GRADIENT]));
        }
    }
    TRY(time_pointwise(site, POINTWISE_LOSS, "loss", direction_names[DIRECTION_FORWARD]));
    TRY(time_pointwise(site, POINTWISE_UPDATE_FIRST, first->name, "update"));
    return time_pointwise(site, POINTWISE_UPDATE_REST, "other layers", "update");
}

static void close_engine(void *state)
{
    network_destroy(state);
    trainer_close(state);
}

const struct engine engine_cudnn = {
    .name = "cudnn",
    .revision = 2,
    .warm_up_s = TRAINER_WARM_UP_S,
    .open = open_engine,
    .load = trainer_load,
    .store = trainer_store,
    .train = trainer_train,
    .infer = trainer_infer,
    .profile = profile,
    .close = close_engine,
};
