/* Any bytes as a net file. What is accepted is within the limits, and is the same net when written and read again. */
#include "fuzz.h"

#include "base/unicode.h"
#include "model/net.h"

enum { CLASSES = 10 };

static const struct shape INPUT = {1, 28, 28};

static void check_net(struct arena *arena, const struct net *net)
{
    struct parameter tensors[2 * NET_MAX_LAYERS];
    const struct parameter *last = &tensors[net_parameters(net, tensors) - 1];
    struct net again;

    REQUIRE(last->at + last->count == net->parameter_count && net->parameter_count <= NET_MAX_PARAMETERS);
    for (int i = 0; i < net->layer_count; i++)
        REQUIRE(shape_values(net->layers[i].out) > 0 && shape_values(net->layers[i].out) <= NET_MAX_VALUES);

    REQUIRE(net_parse(net_write(arena, net), "again", INPUT, CLASSES, &again) == STATUS_OK);
    REQUIRE(text_equal(again.hash.hex, net->hash.hex));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct arena arena = {0};
    struct net net;
    char *text;

    if (fuzz_accepted(unicode_decode(&arena, "fuzz.net", (const char *)bytes, length, UNICODE_AS_STATED, &text))) {
        REQUIRE(unicode_is_valid(text));
        if (fuzz_accepted(net_parse(text, "fuzz.net", INPUT, CLASSES, &net)))
            check_net(&arena, &net);
    }
    arena_free(&arena);
    return 0;
}
