/* Any bytes as the weights of a small net. What is accepted sets every parameter to a finite number. */
#include "fuzz.h"

#include <math.h>

#include "model/net.h"

/* seeds.py has the same tensors. */
static const char NET[] = "c conv filters=1 size=2\nd dense units=classes";

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    static struct net net;
    struct arena arena = {0};

    if (!net.layer_count)
        REQUIRE(net_parse(NET, "fuzz.net", (struct shape){1, 2, 2}, 2, &net) == STATUS_OK);

    float *parameters = ARENA_NEW(&arena, float, net.parameter_count);
    for (size_t i = 0; i < net.parameter_count; i++)
        parameters[i] = NAN;
    if (fuzz_accepted(safetensors_parse((const char *)bytes, length, &net, parameters))) {
        for (size_t i = 0; i < net.parameter_count; i++)
            REQUIRE(isfinite(parameters[i]));
    }
    arena_free(&arena);
    return 0;
}
