/* A net's description: its layers, their shapes, and where each one's parameters lie. It holds no buffer. */
#pragma once

#include "base/digest.h"
#include "base/text.h"
#include "model/spec_line.h"

enum {
    NET_MAX_LAYERS = 64,
    NET_MAX_PARAMETERS = 1 << 27,
    NET_MAX_VALUES = 1 << 24, /* that one layer makes of one image */
    NET_NAME_BYTES = 256,
    LAYER_NAME_BYTES = SPEC_NAME_BYTES,
};

enum layer_kind { LAYER_CONV, LAYER_MAXPOOL, LAYER_AVGPOOL, LAYER_DENSE };
enum activation { ACTIVATION_NONE, ACTIVATION_RELU, ACTIVATION_TANH };

extern const char *const layer_kind_names[];
extern const char *const activation_names[];

struct shape {
    int channels;
    int height;
    int width;
};

/*
 * A net's parameters are one array of floats: layer by layer, the weights and then the biases, in PyTorch's order.
 * A convolution's weights are [out.channels][in.channels][size][size], a dense layer's [out.channels][inputs].
 */
struct layer {
    char name[LAYER_NAME_BYTES];
    enum layer_kind kind;
    enum activation activation;
    int size; /* of a filter or a pooling window; 1 for a dense layer */
    int stride;
    int pad;
    struct shape in;
    struct shape out; /* units x 1 x 1 for a dense layer */
    int fan_in;       /* weights per filter or unit; 0 for pooling */
    size_t weights_at;
    size_t biases_at;
};

/* Convolutions and pooling come first, then the dense layers. The last layer puts out one value per class. */
struct net {
    char name[NET_NAME_BYTES];
    struct digest hash; /* of the layers' kinds and sizes: names and spelling do not count */
    struct shape input;
    int classes;
    int layer_count;
    struct layer layers[NET_MAX_LAYERS];
    size_t parameter_count;
};

/* One layer's weights or biases. */
struct parameter {
    char name[LAYER_NAME_BYTES + sizeof ".weight"];
    bool is_bias;
    int rank;
    int dimensions[4];
    size_t at;
    size_t count;
};

/* `source` is a shipped net's name or a file. */
enum status net_load(const char *source, struct shape input, int classes, struct net *net);

/* `origin` names the text in messages. */
enum status net_parse(const char *text, const char *origin, struct shape input, int classes, struct net *net);

/* The net as a file that net_parse() reads back. */
char *net_write(struct arena *arena, const struct net *net);

/* Given a layer's kind, keys and `out.channels`, works out the rest and adds it. For the parser. */
enum status net_add_layer(struct net *net, struct layer layer);

/* Returns how many there are. */
int net_parameters(const struct net *net, struct parameter parameters[2 * NET_MAX_LAYERS]);

/* The multiplications and additions of a layer's forward pass for one image. */
double layer_flops(const struct layer *layer);

/* Where a filter's or unit's `k`th weight belongs if the input lies channels last, `channel_pitch` floats a pixel. */
int layer_channels_last(const struct layer *layer, int k, int channel_pitch);

static inline int shape_pixels(struct shape shape)
{
    return shape.height * shape.width;
}

static inline int shape_values(struct shape shape)
{
    return shape.channels * shape_pixels(shape);
}

static inline bool layer_is_pool(const struct layer *layer)
{
    return layer->kind == LAYER_MAXPOOL || layer->kind == LAYER_AVGPOOL;
}

/* A net's parameters in a safetensors file: <layer>.weight and <layer>.bias, float32, in PyTorch's shapes. */
enum status safetensors_read(const char *path, const struct net *net, float *values);
enum status safetensors_parse(const char *bytes, size_t length, const struct net *net, float *values);
enum status safetensors_write(const char *path, const struct net *net, const float *values);
