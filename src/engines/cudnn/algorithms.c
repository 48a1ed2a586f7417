/*
 * Chooses each convolution's algorithms. All are timed whatever the policy, and as they will run: from a graph.
 * When an upgrade hurts, those times tell a heuristic that changed its mind from a kernel that got slower.
 */
#include "engines/cudnn/network.h"

#include <math.h>

#include "base/numbers.h"
#include "engines/cudnn/pins.h"

enum { MAX_ALGORITHMS = 8, MAX_RANKED = 2 * MAX_ALGORITHMS, SHARE_OF_FREE_MEMORY = 4 };

static const size_t MOST_WORKSPACE_BYTES = (size_t)2 << 30;

struct contest {
    struct call call;
    struct node *node;
    enum direction direction;
    double times_us[MAX_ALGORITHMS]; /* infinite for one that cannot run */
    size_t workspace_bytes[MAX_ALGORITHMS];
};

/*
 * The unfused Winograd transform loses a digit or more, and three for filters beyond 3 x 3. In a forward pass that
 * flips many near-ties in pooling and ReLU. A gradient can bear it, but not under Adam, which makes a full step of the
 * noise in each small element. In those cases it runs only if pinned, or if TF32 loses more anyway.
 */
static bool is_exact_enough(const struct contest *contest, int algorithm)
{
    const struct network *network = contest->call.network;
    bool adam = network->trainer.setup->options.optimizer.kind == OPTIMIZER_ADAM;
    bool coarse = text_equal(algorithm_names[contest->direction][algorithm], "winograd-nonfused") &&
                  (!network->tf32 || contest->node->layer->size > 3);

    return !coarse || (contest->direction != DIRECTION_FORWARD && !adam);
}

/* False if cuDNN does not have the algorithm for this shape. */
static bool ask_workspace(const struct contest *contest, unsigned algorithm, size_t *bytes)
{
    const struct node *n = contest->node;
    dnn_handle dnn = contest->call.lane->dnn;

    if (contest->direction == DIRECTION_FORWARD)
        return !cudnn.cudnnGetConvolutionForwardWorkspaceSize(dnn, n->in_tensor, n->filter, n->convolution,
                                                              n->out_tensor, algorithm, bytes);
    if (contest->direction == DIRECTION_DATA_GRADIENT)
        return !cudnn.cudnnGetConvolutionBackwardDataWorkspaceSize(dnn, n->filter, n->out_tensor, n->convolution,
                                                                   n->in_tensor, algorithm, bytes);
    return !cudnn.cudnnGetConvolutionBackwardFilterWorkspaceSize(dnn, n->in_tensor, n->out_tensor, n->convolution,
                                                                 n->filter, algorithm, bytes);
}

static enum status ask_ranking(const struct contest *contest, struct dnn_ranked ranked[MAX_RANKED], int *count)
{
    const struct node *n = contest->node;
    dnn_handle dnn = contest->call.lane->dnn;

    if (contest->direction == DIRECTION_FORWARD)
        return CUDNN(cudnnGetConvolutionForwardAlgorithm_v7, dnn, n->in_tensor, n->filter, n->convolution,
                     n->out_tensor, MAX_RANKED, count, ranked);
    if (contest->direction == DIRECTION_DATA_GRADIENT)
        return CUDNN(cudnnGetConvolutionBackwardDataAlgorithm_v7, dnn, n->filter, n->out_tensor, n->convolution,
                     n->in_tensor, MAX_RANKED, count, ranked);
    return CUDNN(cudnnGetConvolutionBackwardFilterAlgorithm_v7, dnn, n->in_tensor, n->out_tensor, n->convolution,
                 n->filter, MAX_RANKED, count, ranked);
}

/* The first of the heuristic's ranking that can run, and the first that is also exact enough; or -1. */
static enum status ask_heuristic(const struct contest *contest, int *favourite, int *usable)
{
    struct dnn_ranked ranked[MAX_RANKED];
    int count;

    TRY(ask_ranking(contest, ranked, &count));
    *favourite = *usable = -1;
    for (int i = count - 1; i >= 0; i--) {
        if (ranked[i].status || ranked[i].algorithm >= MAX_ALGORITHMS || isinf(contest->times_us[ranked[i].algorithm]))
            continue;
        *favourite = (int)ranked[i].algorithm;
        if (is_exact_enough(contest, *favourite))
            *usable = *favourite;
    }
    return STATUS_OK;
}

static enum status enqueue_contestant(void *context, int index)
{
    const struct contest *contest = context;

    (void)index;
    return call_library(&contest->call, contest->direction);
}

static enum status grow_workspace(struct gpu *gpu, struct lane *lane, size_t bytes)
{
    if (bytes <= lane->workspace_bytes)
        return STATUS_OK;
    if (lane->workspace_bytes)
        TRY(gpu_release(gpu, lane->workspace, lane->workspace_bytes));
    lane->workspace_bytes = bytes;
    return gpu_allocate(gpu, bytes, &lane->workspace);
}

static enum status time_algorithms(struct contest *contest, size_t limit_bytes, int *fastest)
{
    struct network *network = contest->call.network;

    *fastest = 0;
    for (int algorithm = 0; algorithm < MAX_ALGORITHMS; algorithm++)
        contest->times_us[algorithm] = INFINITY;

    for (int algorithm = 0; algorithm_names[contest->direction][algorithm]; algorithm++) {
        size_t *bytes = &contest->workspace_bytes[algorithm];

        if (!ask_workspace(contest, algorithm, bytes) || *bytes > limit_bytes)
            continue;
        TRY(grow_workspace(&network->trainer.gpu, &network->lanes[LANE_MAIN], *bytes));
        contest->node->choices[contest->direction] = (struct choice){algorithm, *bytes};

        /* Some algorithms decline only when they are called. */
        if (enqueue_contestant(contest, 0) != STATUS_OK)
            continue;
        TRY(gpu_time(&network->trainer.gpu, (struct gpu_work){enqueue_contestant, contest},
                     &contest->times_us[algorithm]));
        if (contest->times_us[algorithm] < contest->times_us[*fastest] && is_exact_enough(contest, algorithm))
            *fastest = algorithm;
    }
    return STATUS_OK;
}

static void record(const struct contest *contest, int favourite, int chosen)
{
    const struct network *network = contest->call.network;
    const struct layer *layer = contest->node->layer;
    struct table *calls = network->trainer.setup->calls;

    for (int algorithm = 0; algorithm < MAX_ALGORITHMS; algorithm++) {
        if (isinf(contest->times_us[algorithm]))
            continue;
        engine_add_call(network->trainer.setup, layer->name, direction_names[contest->direction], "cudnn",
                        contest->times_us[algorithm], layer_flops(layer) * network->batch);
        TABLE_SET(calls, "algorithm", "%s", algorithm_names[contest->direction][algorithm]);
        TABLE_SET(calls, "used", "%s", algorithm == chosen ? "yes" : "no");
        TABLE_SET(calls, "heuristic", "%s", algorithm == favourite ? "yes" : "no");
        TABLE_SET(calls, "workspace_bytes", "%zu", contest->workspace_bytes[algorithm]);
    }
}

static enum status choose(struct network *network, int index, enum direction direction, const struct pins *pins,
                          size_t limit_bytes)
{
    struct node *node = &network->nodes[index];
    struct contest contest = {
        .call = {network, node, &network->lanes[LANE_MAIN], network->trainer.slots},
        .node = node,
        .direction = direction,
    };
    int pin = pins->algorithms[index][direction];
    int fastest;
    int favourite;
    int usable;

    TRY(time_algorithms(&contest, limit_bytes, &fastest));
    if (isinf(contest.times_us[fastest]))
        return FAIL(STATUS_FAILED, "cuDNN has no algorithm that runs %s, %s. Its last word: %s", node->layer->name,
                    direction_names[direction], status_message());
    TRY(ask_heuristic(&contest, &favourite, &usable));

    int chosen = pin != PIN_NONE ? pin : (pins->heuristic && usable >= 0 ? usable : fastest);
    if (isinf(contest.times_us[chosen]))
        return FAIL(
            STATUS_FAILED, "this cuDNN cannot run %s, %s with %s in %zu MiB of workspace; `profile` lists what it can",
            node->layer->name, direction_names[direction], algorithm_names[direction][chosen], limit_bytes >> 20);

    node->choices[direction] = (struct choice){chosen, contest.workspace_bytes[chosen]};
    record(&contest, favourite, chosen);
    return STATUS_OK;
}

enum status network_choose_algorithms(struct network *network)
{
    const struct engine_setup *setup = network->trainer.setup;
    struct gpu *gpu = &network->trainer.gpu;
    struct lane *main = &network->lanes[LANE_MAIN];
    size_t needs[LANE_COUNT] = {0};
    size_t free_bytes;
    size_t total_bytes;
    struct pins pins;

    TRY(pins_parse(setup->options.algo, setup->net, &pins));
    TRY(DRIVER(cuMemGetInfo_v2, &free_bytes, &total_bytes));

    for (int i = 0; i < network->node_count; i++) {
        const struct node *node = &network->nodes[i];

        for (int direction = 0; direction < DIRECTION_COUNT && node->layer->kind == LAYER_CONV; direction++) {
            size_t *need = &needs[node_lane(node, direction)];

            if (node_needs(node, direction))
                TRY(choose(network, i, direction, &pins, MIN(free_bytes / SHARE_OF_FREE_MEMORY, MOST_WORKSPACE_BYTES)));
            *need = MAX(*need, node->choices[direction].workspace_bytes);
        }
    }

    /* The losers wanted more than the winners do. */
    if (main->workspace_bytes)
        TRY(gpu_release(gpu, main->workspace, main->workspace_bytes));
    main->workspace = main->workspace_bytes = 0;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        TRY(grow_workspace(gpu, &network->lanes[lane], needs[lane]));
    return STATUS_OK;
}
