#include "engines/cudnn/pins.h"

#include <ctype.h>

/* cuDNN's engines are called eng..., and cuBLASLt's algorithms algo..._tile... */
static bool is_for_graph_api(const char *name, enum layer_kind kind)
{
    name += text_starts_with(name, PIN_FUSED) ? strlen(PIN_FUSED) : 0;
    return kind == LAYER_CONV ? text_starts_with(name, "eng") && isdigit((unsigned char)name[strlen("eng")])
                              : text_starts_with(name, "algo") && strstr(name, "_tile");
}

static enum status find_layer(struct arena *arena, const struct net *net, enum layer_kind kind, const char *name,
                              int *index)
{
    const char *title = kind == LAYER_CONV ? "convolution" : "dense layer";
    struct strings names = {0};

    for (*index = 0; *index < net->layer_count; ++*index) {
        if (net->layers[*index].kind != kind)
            continue;
        if (text_equal(net->layers[*index].name, name))
            return STATUS_OK;
        strings_add(arena, &names, net->layers[*index].name);
    }
    if (!names.count)
        return FAIL(STATUS_BAD_INPUT, "%s has no %s", net->name, title);

    strings_add(arena, &names, NULL);
    return FAIL(STATUS_BAD_INPUT, "%s has no %s %s; %s", net->name, title, name,
                text_suggest(arena, name, names.items));
}

static enum status add_pin(struct arena *arena, const struct net *net, const char *layer_name,
                           const char *direction_name, const char *typed, struct pins *pins)
{
    const char *name = text_lower(arena, typed);
    enum layer_kind kind = is_for_graph_api(name, LAYER_DENSE) ? LAYER_DENSE : LAYER_CONV;
    enum cudnn_api_choice api = is_for_graph_api(name, kind) ? API_GRAPH : API_LEGACY;
    int layer;
    int direction;
    int algorithm;

    TRY(find_layer(arena, net, kind, layer_name, &layer));
    TRY(text_choose("a direction", direction_name, direction_names, &direction));
    if (direction == DIRECTION_DATA_GRADIENT && net->layers[layer].weights_at == 0)
        return FAIL(STATUS_BAD_INPUT, "the first %s needs no data gradient",
                    kind == LAYER_CONV ? "convolution" : "layer");
    if (api == API_LEGACY && text_choose("an algorithm for that direction", typed, legacy_algorithm_names[direction],
                                         &algorithm) != STATUS_OK)
        return FAIL(STATUS_BAD_INPUT, "%s; or name an engine as `profile` lists it", status_message());
    if (strlen(name) >= PIN_BYTES)
        return FAIL(STATUS_BAD_INPUT, "no engine has so long a name");
    if (pins->api != API_AUTO && pins->api != api)
        return FAIL(STATUS_BAD_INPUT, "%s belongs to the %s API, and --api or an earlier pin asks for the %s API",
                    typed, cudnn_api_names[api], cudnn_api_names[pins->api]);

    pins->api = api;
    memcpy(pins->names[layer][direction], name, strlen(name) + 1);
    return STATUS_OK;
}

static enum status parse_item(struct arena *arena, const char *item, const struct net *net, struct pins *pins)
{
    static const char *const policies[] = {"autotune", "heuristic", NULL};
    char *name = text_copy(arena, item);
    char *algorithm_name = strchr(name, '=');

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
    return add_pin(arena, net, name, direction_name, algorithm_name, pins);
}

enum status pins_parse(const char *text, enum cudnn_api_choice api, const struct net *net, struct pins *pins)
{
    SCOPED_ARENA(arena);
    struct strings items = text_split(&arena, text, ", ");
    enum status status = STATUS_OK;

    *pins = (struct pins){.api = api};
    for (int i = 0; i < items.count && status == STATUS_OK; i++) {
        if (parse_item(&arena, items.items[i], net, pins) != STATUS_OK)
            status = FAIL(STATUS_BAD_INPUT, "--algo %s: %s", items.items[i], status_message());
    }
    return status;
}

static void record(const struct engine_setup *setup, const struct layer *layer, const struct call *call,
                   bool is_advised)
{
    FOR_EACH_OF (candidate, call->candidates, call->candidate_count) {
        if (!candidate->time_us)
            continue;
        engine_add_call(setup, layer->name, direction_names[call->op.direction],
                        layer->kind == LAYER_CONV ? "cudnn" : "cublas", candidate->time_us,
                        layer_flops(layer) * call->op.batch);
        cell_set(setup->calls, COL(algorithm), candidate->name);
        cell_set(setup->calls, COL(used), candidate == call->chosen ? "yes" : "no");
        cell_set(setup->calls, COL(heuristic),
                 is_advised && candidate == autotune_best(call, true, true) ? "yes" : "no");
        CELL_SET(setup->calls, workspace_bytes, "%zu", candidate->workspace_bytes);
        if (candidate->build_s > 0)
            CELL_SET(setup->calls, build_s, "%.6f", candidate->build_s);
    }
}

static const struct candidate *find_timed(const struct call *call, const char *name)
{
    FOR_EACH_OF (candidate, call->candidates, call->candidate_count) {
        if (candidate->time_us && text_equal(candidate->name, name))
            return candidate;
    }
    return NULL;
}

/*
 * In a forward pass, a coarse candidate flips many near-ties in pooling and ReLU. A gradient can bear it, but not under
 * Adam, which makes a full step of the noise in each small element, and not in a half type, which has no digit to
 * spare. In those cases it runs only if pinned.
 */
static bool bears_coarse(const struct op *op, enum optimizer_kind optimizer)
{
    return op->direction != DIRECTION_FORWARD && optimizer != OPTIMIZER_ADAM && !precision_is_half(op->type);
}

enum status pins_choose(const struct pins *pins, const struct engine_setup *setup, const struct layer *layer,
                        struct call *calls, int count, size_t *workspace_bytes)
{
    enum direction direction = calls->op.direction;
    const char *pin = pins->names[layer - setup->net->layers][direction];
    bool allows_coarse = bears_coarse(&calls->op, setup->options.optimizer.kind);
    bool by_heuristic = !*pin && pins->heuristic && autotune_best(calls, true, allows_coarse);
    const struct candidate *best = NULL;
    struct call *owner = NULL;

    for (struct call *call = calls; call < calls + (by_heuristic ? 1 : count); call++) {
        const struct candidate *own = *pin ? find_timed(call, pin) : autotune_best(call, by_heuristic, allows_coarse);

        if (own && (!best || own->time_us < best->time_us)) {
            best = own;
            owner = call;
        }
    }
    if (!best && *pin)
        return FAIL(STATUS_FAILED, "this stack cannot run %s, %s with %s%s; `profile` lists what it can", layer->name,
                    direction_names[direction], pin,
                    pins->api == API_GRAPH ? ", and such a name holds for one version and GPU" : "");
    if (!best)
        return FAIL(STATUS_FAILED, "%s has no algorithm that runs %s, %s. Its last word: %s",
                    layer->kind == LAYER_CONV ? "cuDNN" : "cuBLASLt", layer->name, direction_names[direction],
                    status_message());

    owner->chosen = best;
    *workspace_bytes = MAX(*workspace_bytes, best->workspace_bytes);
    for (int i = 0; i < count; i++)
        record(setup, layer, &calls[i], i == 0);
    return STATUS_OK;
}
