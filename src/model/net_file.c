/* The net file format: one layer a line, as NAME KIND KEY=VALUE... */
#include "model/net.h"

#include <stdio.h>

#include "base/embedded.h"
#include "base/numbers.h"
#include "model/spec_line.h"
#include "os/files.h"

enum { FILE_LIMIT_BYTES = 1 << 20, LARGEST_NUMBER = 1 << 20, LARGEST_PAD = 1 << 10, MOST_KEYS = 5 };

struct syntax {
    const char *keys[MOST_KEYS + 1];
    int required; /* the first few */
};

static struct syntax syntax_of(enum layer_kind kind)
{
    switch (kind) {
    case LAYER_CONV:
        return (struct syntax){{"filters", "size", "stride", "pad", "activation"}, 2};
    case LAYER_MAXPOOL:
    case LAYER_AVGPOOL:
        return (struct syntax){{"size"}, 1};
    case LAYER_DENSE:
        return (struct syntax){{"units", "activation"}, 1};
    }
    return (struct syntax){0};
}

static enum status set_key(struct layer *layer, const char *key, const char *value, int classes)
{
    if (text_equal(key, "size"))
        return spec_read_number(key, value, 1, LARGEST_NUMBER, &layer->size);
    if (text_equal(key, "stride"))
        return spec_read_number(key, value, 1, LARGEST_PAD, &layer->stride);
    if (text_equal(key, "pad"))
        return spec_read_number(key, value, 0, LARGEST_PAD, &layer->pad);
    if (text_equal(key, "activation")) {
        int activation;

        TRY(text_choose("an activation", value, activation_names, &activation));
        layer->activation = (enum activation)activation;
        return STATUS_OK;
    }

    layer->out.channels = classes;
    if (text_equal_ignoring_case(value, "classes"))
        return STATUS_OK;
    return spec_read_number(key, value, 1, LARGEST_NUMBER, &layer->out.channels);
}

static enum status parse_keys(struct arena *arena, const struct spec_line *line, int classes, struct layer *layer)
{
    struct syntax syntax = syntax_of(layer->kind);
    const char *values[MOST_KEYS];

    TRY(spec_line_values(arena, line, syntax.keys, values));
    for (int key = 0; syntax.keys[key]; key++) {
        if (values[key])
            TRY(set_key(layer, syntax.keys[key], values[key], classes));
    }
    for (int key = 0; key < syntax.required; key++) {
        if (!values[key])
            return FAIL(STATUS_BAD_INPUT, "%s needs %s=NUMBER", layer->name, syntax.keys[key]);
    }
    return STATUS_OK;
}

/* Nets stay chains of simple layers. Whoever asks for more has a model of their own, and there is a way for that. */
static enum status refuse_richer_layer(struct arena *arena, const char *word)
{
    static const char *const parts[] = {"drop", "norm", "attention", "residual", "embed", "lstm", "gru", "rnn"};
    const char *lower = text_lower(arena, word);
    bool is_richer = text_equal(lower, "bn");

    for (int i = 0; i < COUNT_OF(parts); i++)
        is_richer |= strstr(lower, parts[i]) != NULL;
    if (!is_richer)
        return STATUS_OK;
    return FAIL(STATUS_BAD_INPUT,
                "a net has only convolutions, pooling and dense layers, and no %s; to measure a richer model, record "
                "your own program with: capture --out mine.ops -- COMMAND (see docs/own-programs.md)",
                word);
}

static enum status parse_line(struct arena *arena, const char *text, struct net *net)
{
    struct layer layer = {.size = 1, .stride = 1};
    struct spec_line line;
    int kind;

    TRY(spec_line_split(arena, text, "a layer", "conv1 conv filters=20 size=5", &line));
    if (!line.name)
        return STATUS_OK;

    TRY(refuse_richer_layer(arena, line.kind));
    for (int i = 0; i < line.words.count; i += 3)
        TRY(refuse_richer_layer(arena, line.words.items[i]));

    snprintf(layer.name, sizeof layer.name, "%s", line.name);
    TRY(text_choose("a kind of layer", line.kind, layer_kind_names, &kind));
    layer.kind = (enum layer_kind)kind;
    TRY(parse_keys(arena, &line, net->classes, &layer));
    return net_add_layer(net, layer);
}

static enum status check_ending(const struct net *net)
{
    if (net->parameter_count == 0)
        return FAIL(STATUS_BAD_INPUT, "there is no layer to train; add one, as in: fc dense units=classes");

    const struct layer *last = &net->layers[net->layer_count - 1];
    if (last->out.channels != net->classes || shape_pixels(last->out) != 1)
        return FAIL(STATUS_BAD_INPUT,
                    "the last layer, %s, puts out %d x %d x %d values, and the data has %d classes; "
                    "end with a dense layer of units=classes",
                    last->name, last->out.channels, last->out.height, last->out.width, net->classes);
    return STATUS_OK;
}

/* Saved results carry this hash, so the spelling below is part of their format. */
static struct digest hash_layers(struct arena *arena, const struct net *net)
{
    struct text text = text_new(arena);

    text_add(&text, "input %d %d %d\n", net->input.channels, net->input.height, net->input.width);
    for (const struct layer *layer = net->layers; layer < net->layers + net->layer_count; layer++)
        text_add(&text, "%s %d %d %d %d %s\n", layer_kind_names[layer->kind], layer->out.channels, layer->size,
                 layer->stride, layer->pad, activation_names[layer->activation]);
    return digest_of(text.bytes, text.length);
}

static enum status parse_lines(struct arena *arena, const char *text, const char *origin, struct net *net)
{
    int last_layer_line = 1;

    for (int number = 1; *text; number++) {
        int layers_before = net->layer_count;

        if (parse_line(arena, text, net) != STATUS_OK)
            return FAIL(STATUS_BAD_INPUT, "%s, line %d: %s", origin, number, status_message());
        if (net->layer_count > layers_before)
            last_layer_line = number;
        text = spec_next_line(text);
    }
    if (check_ending(net) != STATUS_OK)
        return FAIL(STATUS_BAD_INPUT, "%s, line %d: %s", origin, last_layer_line, status_message());

    net->hash = hash_layers(arena, net);
    return STATUS_OK;
}

enum status net_parse(const char *text, const char *origin, struct shape input, int classes, struct net *net)
{
    SCOPED_ARENA(arena);
    const char *name = path_name(origin);
    int name_length = (int)(strlen(name) - (text_ends_with(name, ".net") ? strlen(".net") : 0));

    *net = (struct net){.input = input, .classes = classes};
    snprintf(net->name, sizeof net->name, "%.*s", name_length, name);

    return parse_lines(&arena, text, origin, net);
}

static enum status find_text(struct arena *arena, const char *source, const char **text)
{
    struct strings shipped = {0};
    char *content;

    for (const struct embedded_file *file = embedded_nets; file->name; file++) {
        const char *name = text_split(arena, file->name, ".").items[0];

        *text = file->content;
        if (text_equal(source, name))
            return STATUS_OK;
        strings_add(arena, &shipped, name);
    }
    strings_add(arena, &shipped, NULL);

    if (!file_exists(source))
        return FAIL(STATUS_BAD_INPUT, "--net %s is neither a file nor a shipped net; %s", source,
                    text_suggest(arena, source, shipped.items));
    TRY(file_read_text(arena, source, FILE_LIMIT_BYTES, &content));
    *text = content;
    return STATUS_OK;
}

enum status net_load(const char *source, struct shape input, int classes, struct net *net)
{
    SCOPED_ARENA(arena);
    const char *text = "";

    TRY(find_text(&arena, source, &text));
    return net_parse(text, source, input, classes, net);
}

char *net_write(struct arena *arena, const struct net *net)
{
    struct text text = text_new(arena);

    for (const struct layer *layer = net->layers; layer < net->layers + net->layer_count; layer++) {
        text_add(&text, "%s %s", layer->name, layer_kind_names[layer->kind]);
        switch (layer->kind) {
        case LAYER_CONV:
            text_add(&text, " filters=%d stride=%d pad=%d size=%d", layer->out.channels, layer->stride, layer->pad,
                     layer->size);
            break;
        case LAYER_MAXPOOL:
        case LAYER_AVGPOOL:
            text_add(&text, " size=%d", layer->size);
            break;
        case LAYER_DENSE:
            text_add(&text, " units=%d", layer->out.channels);
            break;
        }
        if (layer->activation != ACTIVATION_NONE)
            text_add(&text, " activation=%s", activation_names[layer->activation]);
        text_add(&text, "\n");
    }
    return text.bytes;
}
