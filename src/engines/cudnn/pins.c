#include "engines/cudnn/pins.h"

static enum status find_convolution(struct arena *arena, const struct net *net, const char *name, int *index)
{
    struct strings names = {0};

    for (*index = 0; *index < net->layer_count; ++*index) {
        if (net->layers[*index].kind != LAYER_CONV)
            continue;
        if (text_equal(net->layers[*index].name, name))
            return STATUS_OK;
        strings_add(arena, &names, net->layers[*index].name);
    }
    if (!names.count)
        return FAIL(STATUS_BAD_INPUT, "%s has no convolution", net->name);

    strings_add(arena, &names, NULL);
    return FAIL(STATUS_BAD_INPUT, "%s has no convolution %s; %s", net->name, name,
                text_suggest(arena, name, names.items));
}

static enum status parse_item(struct arena *arena, const char *item, const struct net *net, struct pins *pins)
{
    static const char *const policies[] = {"autotune", "heuristic", NULL};
    char *name = text_copy(arena, item);
    char *algorithm_name = strchr(name, '=');
    int layer;
    int direction;

    if (text_choice(item, policies) >= 0) {
        pins->heuristic = text_choice(item, policies);
        return STATUS_OK;
    }
    if (algorithm_name)
        *algorithm_name++ = '\0';

    char *direction_name = strrchr(name, '.');
    if (!algorithm_name || !direction_name)
        return FAIL(STATUS_BAD_INPUT, "give autotune, heuristic, or pins such as conv1.forward=fft");
    *direction_name++ = '\0';

    TRY(find_convolution(arena, net, name, &layer));
    TRY(text_choose("a direction", direction_name, direction_names, &direction));
    if (direction == DIRECTION_DATA_GRADIENT && net->layers[layer].weights_at == 0)
        return FAIL(STATUS_BAD_INPUT, "the first convolution needs no data gradient");
    return text_choose("an algorithm for that direction", algorithm_name, legacy_algorithm_names[direction],
                       &pins->algorithms[layer][direction]);
}

enum status pins_parse(const char *text, const struct net *net, struct pins *pins)
{
    SCOPED_ARENA(arena);
    struct strings items = text_split(&arena, text, ", ");
    enum status status = STATUS_OK;

    pins->heuristic = false;
    for (int layer = 0; layer < NET_MAX_LAYERS; layer++) {
        for (int direction = 0; direction < DIRECTION_COUNT; direction++)
            pins->algorithms[layer][direction] = PIN_NONE;
    }
    for (int i = 0; i < items.count && status == STATUS_OK; i++) {
        if (parse_item(&arena, items.items[i], net, pins) != STATUS_OK)
            status = FAIL(STATUS_BAD_INPUT, "--algo %s: %s", items.items[i], status_message());
    }
    return status;
}

static void record(const struct engine_setup *setup, const struct layer *layer, const struct call *call)
{
    for (const struct candidate *next = call->candidates; next < call->candidates + call->candidate_count; next++) {
        if (!next->time_us)
            continue;
        engine_add_call(setup, layer->name, direction_names[call->op.direction], "cudnn", next->time_us,
                        layer_flops(layer) * call->op.batch);
        cell_set(setup->calls, COL(algorithm), next->name);
        cell_set(setup->calls, COL(used), next == call->chosen ? "yes" : "no");
        cell_set(setup->calls, COL(heuristic), next == autotune_best(call, true, true) ? "yes" : "no");
        CELL_SET(setup->calls, workspace_bytes, "%zu", next->workspace_bytes);
    }
}

/*
 * In a forward pass, a coarse candidate flips many near-ties in pooling and ReLU. A gradient can bear it, but not under
 * Adam, which makes a full step of the noise in each small element. In those cases it runs only if pinned.
 */
enum status pins_choose(const struct pins *pins, const struct autotuner *tuner, const struct engine_setup *setup,
                        const struct layer *layer, struct call *call, struct op_buffers buffers)
{
    enum direction direction = call->op.direction;
    bool allows_coarse = direction != DIRECTION_FORWARD && setup->options.optimizer.kind != OPTIMIZER_ADAM;
    int pin = pins->algorithms[layer - setup->net->layers][direction];

    TRY(autotune_time(tuner, call, buffers));
    call->chosen = autotune_best(call, pins->heuristic && autotune_best(call, true, allows_coarse), allows_coarse);
    if (!call->chosen)
        return FAIL(STATUS_FAILED, "cuDNN has no algorithm that runs %s, %s. Its last word: %s", layer->name,
                    direction_names[direction], status_message());

    for (int i = 0; i < call->candidate_count; i++) {
        if ((int)call->candidates[i].id == pin && call->candidates[i].time_us)
            call->chosen = &call->candidates[i];
    }
    if (pin != PIN_NONE && (int)call->chosen->id != pin)
        return FAIL(STATUS_FAILED,
                    "this cuDNN cannot run %s, %s with %s in %zu MiB of workspace; `profile` lists what it can",
                    layer->name, direction_names[direction], legacy_algorithm_names[direction][pin],
                    tuner->workspace_limit_bytes >> 20);
    record(setup, layer, call);
    return STATUS_OK;
}
