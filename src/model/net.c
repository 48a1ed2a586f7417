#include "model/net.h"

#include <stdio.h>

const char *const layer_kind_names[] = {"conv", "maxpool", "avgpool", "dense", NULL};
const char *const activation_names[] = {"none", "relu", "tanh", NULL};

static enum status infer_window_shape(struct layer *layer)
{
    int height = layer->in.height + 2 * layer->pad;
    int width = layer->in.width + 2 * layer->pad;

    if (layer->size > height || layer->size > width)
        return FAIL(STATUS_BAD_INPUT, "size=%d does not fit %s's input of %d x %d; use a smaller size, or pool less",
                    layer->size, layer->name, layer->in.height, layer->in.width);
    if ((double)layer->in.channels * height * width > NET_MAX_VALUES)
        return FAIL(STATUS_BAD_INPUT, "with pad=%d, %s's input is over the limit of %d values per image", layer->pad,
                    layer->name, NET_MAX_VALUES);

    layer->out.height = (height - layer->size) / layer->stride + 1;
    layer->out.width = (width - layer->size) / layer->stride + 1;
    return STATUS_OK;
}

static enum status infer_shapes(struct layer *layer)
{
    switch (layer->kind) {
    case LAYER_DENSE:
        layer->out.height = layer->out.width = 1;
        layer->fan_in = shape_values(layer->in);
        break;
    case LAYER_CONV:
        TRY(infer_window_shape(layer));
        layer->fan_in = layer->in.channels * layer->size * layer->size;
        break;
    case LAYER_MAXPOOL:
    case LAYER_AVGPOOL:
        layer->stride = layer->size;
        layer->out.channels = layer->in.channels;
        TRY(infer_window_shape(layer));
        break;
    }

    if ((double)layer->out.channels * shape_pixels(layer->out) > NET_MAX_VALUES)
        return FAIL(STATUS_BAD_INPUT, "%s's output is over the limit of %d values per image", layer->name,
                    NET_MAX_VALUES);
    return STATUS_OK;
}

enum status net_add_layer(struct net *net, struct layer layer)
{
    const struct layer *previous = net->layer_count ? &net->layers[net->layer_count - 1] : NULL;

    if (net->layer_count == NET_MAX_LAYERS)
        return FAIL(STATUS_BAD_INPUT, "the limit is %d layers", NET_MAX_LAYERS);
    if (previous && previous->kind == LAYER_DENSE && layer.kind != LAYER_DENSE)
        return FAIL(STATUS_BAD_INPUT, "a %s layer cannot follow a dense one; put the dense layers last",
                    layer_kind_names[layer.kind]);
    for (int i = 0; i < net->layer_count; i++) {
        if (text_equal(net->layers[i].name, layer.name))
            return FAIL(STATUS_BAD_INPUT, "two layers are called %s; rename one", layer.name);
    }

    layer.in = previous ? previous->out : net->input;
    TRY(infer_shapes(&layer));

    size_t units = layer_is_pool(&layer) ? 0 : (size_t)layer.out.channels;
    layer.weights_at = net->parameter_count;
    layer.biases_at = layer.weights_at + units * (size_t)layer.fan_in;
    net->parameter_count = layer.biases_at + units;
    if (net->parameter_count > NET_MAX_PARAMETERS)
        return FAIL(STATUS_BAD_INPUT, "%s brings the net to %zu parameters; the limit is %d", layer.name,
                    net->parameter_count, NET_MAX_PARAMETERS);

    net->layers[net->layer_count++] = layer;
    return STATUS_OK;
}

int net_parameters(const struct net *net, struct parameter parameters[2 * NET_MAX_LAYERS])
{
    int count = 0;

    for (const struct layer *layer = net->layers; layer < net->layers + net->layer_count; layer++) {
        if (layer_is_pool(layer))
            continue;

        bool dense = layer->kind == LAYER_DENSE;
        struct parameter *weights = &parameters[count++];
        struct parameter *biases = &parameters[count++];
        *weights = (struct parameter){
            .rank = dense ? 2 : 4,
            .dimensions = {layer->out.channels, dense ? layer->fan_in : layer->in.channels, layer->size, layer->size},
            .at = layer->weights_at,
            .count = layer->biases_at - layer->weights_at,
        };
        *biases = (struct parameter){
            .is_bias = true,
            .rank = 1,
            .dimensions = {layer->out.channels},
            .at = layer->biases_at,
            .count = (size_t)layer->out.channels,
        };
        snprintf(weights->name, sizeof weights->name, "%.*s.weight", LAYER_NAME_BYTES, layer->name);
        snprintf(biases->name, sizeof biases->name, "%.*s.bias", LAYER_NAME_BYTES, layer->name);
    }
    return count;
}

double layer_flops(const struct layer *layer)
{
    return 2.0 * layer->fan_in * shape_values(layer->out);
}

int layer_channels_last(const struct layer *layer, int k, int channel_pitch)
{
    int pixels = layer->fan_in / layer->in.channels;
    return k % pixels * channel_pitch + k / pixels;
}
