/* The cudnn mode: every convolution and pooling in cuDNN, every dense product in cuBLAS, and a little glue. */
#include "engines/engine.h"

#include "engines/cudnn/network.h"
#include "os/host.h"
#include "stack/diagnosis.h"

enum { TF32_CAPABILITY = 80 };

static const char *const GLUE_NAMES[GLUE_COUNT] = {"finish", "unfinish", "sum_biases", "loss", "update", "update"};

/* What is enqueued on `lane` from now on waits for what `other` holds so far. */
static enum status follow(const struct network *network, enum lane_name lane, enum lane_name other)
{
    if (lane == other)
        return STATUS_OK;
    TRY(DRIVER(cuEventRecord, network->event, network->lanes[other].stream));
    return DRIVER(cuStreamWaitEvent, network->lanes[lane].stream, network->event, 0);
}

static bool loss_finishes(const struct network *network, const struct node *node)
{
    return node == &network->nodes[network->node_count - 1] && node->layer->kind == LAYER_DENSE;
}

/* Up to the loss, which testing gets too and ignores. */
static enum status enqueue_forward(void *state, struct trainer_slot slot)
{
    struct network *network = state;
    const struct node *last = &network->nodes[network->node_count - 1];
    struct call call = {network, NULL, &network->lanes[LANE_MAIN], slot};

    for (call.node = network->nodes; call.node <= last; call.node++) {
        TRY(call_library(&call, DIRECTION_FORWARD));
        if (call.node->finish && !loss_finishes(network, call.node))
            TRY(call_glue(&call, GLUE_FINISH));
    }
    call.node = last;
    return call_glue(&call, GLUE_LOSS);
}

static enum status enqueue_backward(struct network *network, const struct node *node, struct trainer_slot slot)
{
    enum lane_name weights_lane = node_lane(node, DIRECTION_WEIGHT_GRADIENT);
    struct call main = {network, node, &network->lanes[LANE_MAIN], slot};
    struct call weights = {network, node, &network->lanes[weights_lane], slot};
    struct call biases = {network, node, &network->lanes[LANE_BIASES], slot};

    /* With no activation the gradient stays as it is, and only the biases need that pass. */
    if (node->finish) {
        bool changes_gradient = node->finish->activation != ACTIVATION_NONE || node->gradient_parts > 1;

        if (changes_gradient)
            TRY(call_glue(&main, GLUE_UNFINISH));
        TRY(follow(network, LANE_BIASES, LANE_MAIN));
        if (!changes_gradient)
            TRY(call_glue(&biases, GLUE_UNFINISH));
        TRY(call_glue(&biases, GLUE_SUM_BIASES));
    }

    if (node_needs(node, DIRECTION_WEIGHT_GRADIENT))
        TRY(follow(network, weights_lane, LANE_MAIN));
    if (node_needs(node, DIRECTION_DATA_GRADIENT))
        TRY(call_library(&main, DIRECTION_DATA_GRADIENT));
    if (node_needs(node, DIRECTION_WEIGHT_GRADIENT))
        TRY(call_library(&weights, DIRECTION_WEIGHT_GRADIENT));
    return STATUS_OK;
}

static enum status enqueue_step(void *state, struct trainer_slot slot, bool follows_step)
{
    struct network *network = state;
    struct call main = {network, network->nodes, &network->lanes[LANE_MAIN], slot};
    struct call beside = {network, network->nodes, &network->lanes[LANE_BIASES], slot};
    bool branched = false;

    (void)follows_step;
    TRY(enqueue_forward(network, slot));
    for (int i = network->node_count - 1; i >= 0; i--) {
        const struct node *node = &network->nodes[i];

        TRY(enqueue_backward(network, node, slot));
        branched |= node->input_learns && !layer_is_pool(node->layer);
    }

    /* The lane of the biases has waited for the last data gradient, so nothing reads the other weights any more. */
    if (branched)
        TRY(follow(network, LANE_BIASES, LANE_WEIGHTS));
    TRY(call_glue(&beside, GLUE_UPDATE_REST));
    TRY(call_glue(&main, GLUE_UPDATE_FIRST));
    return follow(network, LANE_MAIN, LANE_BIASES);
}

static enum status load_libraries(struct network *network)
{
    const struct engine_setup *setup = network->trainer.setup;
    struct gpu *gpu = &network->trainer.gpu;

    TRY(cublas_load());
    TABLE_SET(setup->metadata, "cublas_version", "%d.%d.%d", cublas.version.major, cublas.version.minor,
              cublas.version.patch);
    TRY(cudnn_load());
    TABLE_SET(setup->metadata, "cudnn_version", "%d.%d.%d", cudnn.version.major, cudnn.version.minor,
              cudnn.version.patch);
    TRY(diagnosis_check_libraries(gpu->capability));

    bool modern = diagnosis_libraries_are_modern();
    const char *override = host_variable("NVIDIA_TF32_OVERRIDE");
    gpu->graphs &= modern;
    network->tf32 = setup->options.precision == PRECISION_TF32 && modern && gpu->capability >= TF32_CAPABILITY &&
                    !(override && text_equal(override, "0"));

    /* Tensor cores want the channels last. The fastest strict algorithms want them first. */
    network->channels_last = network->tf32;

    TABLE_SET(setup->metadata, "precision", "%s", precision_names[network->tf32 ? PRECISION_TF32 : PRECISION_FP32]);
    TABLE_SET(setup->metadata, "algo", "%s", setup->options.algo);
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
    TABLE_SET(setup->metadata, "setup_libraries_s", "%.6f", host_clock_s() - start_s);

    TRY(trainer_prepare(trainer, network_write_source(&trainer->gpu.arena, setup->options.optimizer.kind),
                        shape_values(setup->net->input), &module));
    for (int kernel = 0; kernel < GLUE_COUNT; kernel++)
        TRY(DRIVER(cuModuleGetFunction, &network->glue[kernel], module, GLUE_NAMES[kernel]));

    start_s = host_clock_s();
    TRY(network_choose_algorithms(network));
    TABLE_SET(setup->metadata, "setup_search_s", "%.6f", host_clock_s() - start_s);

    trainer->enqueue_step = enqueue_step;
    trainer->enqueue_forward = enqueue_forward;
    trainer->logits = network->nodes[network->node_count - 1].out;
    trainer->logits_pitch = setup->net->classes;
    TRY(trainer_start(trainer));

    /* cuDNN loads its parts when it first needs them, so only now is it known where they came from. */
    return diagnosis_check_cudnn_parts();
}

struct lone_call {
    struct call call;
    int which; /* a direction, or a glue kernel */
};

static enum status enqueue_library(void *context, int index)
{
    const struct lone_call *lone = context;

    (void)index;
    return call_library(&lone->call, lone->which);
}

static enum status enqueue_glue(void *context, int index)
{
    const struct lone_call *lone = context;

    (void)index;
    return call_glue(&lone->call, lone->which);
}

static enum status time_glue(struct call call, enum glue_kernel kernel, const char *layer, const char *direction)
{
    struct gpu_work work = {enqueue_glue, &(struct lone_call){call, kernel}};

    TRY(trainer_time_call(&call.network->trainer, work, layer, direction, GLUE_NAMES[kernel], 0));
    return trainer_add_resources(&call.network->trainer, call.network->glue[kernel]);
}

/* The convolutions were timed when their algorithms were chosen. */
static enum status profile(void *state)
{
    struct network *network = state;
    struct call call = {network, NULL, &network->lanes[LANE_MAIN], network->trainer.slots};
    const struct layer *first = network->nodes[0].layer;

    while (layer_is_pool(first))
        first++;
    for (int i = 0; i < network->node_count; i++) {
        const struct node *node = call.node = &network->nodes[i];
        const struct layer *layer = node->layer;

        for (int direction = 0; direction < DIRECTION_COUNT && layer->kind != LAYER_CONV; direction++) {
            struct gpu_work work = {enqueue_library, &(struct lone_call){call, direction}};

            if (node_needs(node, direction))
                TRY(trainer_time_call(&network->trainer, work, layer->name, direction_names[direction],
                                      layer_is_pool(layer) ? "cudnn" : "cublas", layer_flops(layer) * network->batch));
        }
        if (node->finish && !loss_finishes(network, node))
            TRY(time_glue(call, GLUE_FINISH, node->finish->name, direction_names[DIRECTION_FORWARD]));
        if (node->finish) {
            TRY(time_glue(call, GLUE_UNFINISH, node->finish->name, direction_names[DIRECTION_DATA_GRADIENT]));
            TRY(time_glue(call, GLUE_SUM_BIASES, node->finish->name, direction_names[DIRECTION_WEIGHT_GRADIENT]));
        }
    }
    TRY(time_glue(call, GLUE_LOSS, "loss", direction_names[DIRECTION_FORWARD]));
    TRY(time_glue(call, GLUE_UPDATE_FIRST, first->name, "update"));
    return time_glue(call, GLUE_UPDATE_REST, "other layers", "update");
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
