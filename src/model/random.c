#include "model/random.h"

static const double LN_2 = 0.6931471805599453;

/* SplitMix64, by Steele, Lea and Flood. */
static uint64_t next_bits(struct random *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U;

    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

struct random random_new(uint64_t seed, enum random_stream stream)
{
    struct random mixer = {seed};

    mixer.state = next_bits(&mixer) + stream;
    return (struct random){next_bits(&mixer)};
}

uint32_t random_below(struct random *random, uint32_t bound)
{
    return (uint32_t)(next_bits(random) % bound);
}

/* From the series of atanh, in operations that IEEE 754 defines to the last bit. */
static double logarithm(double value)
{
    enum { LAST_POWER = 25 };
    int exponent;
    double mantissa = frexp(value, &exponent);
    double ratio = (mantissa - 1) / (mantissa + 1);
    double sum = 0;

    for (int power = LAST_POWER; power > 0; power -= 2)
        sum = sum * ratio * ratio + 1.0 / power;
    return 2 * ratio * sum + exponent * LN_2;
}

/* Marsaglia's polar method. */
double random_normal(struct random *random)
{
    for (;;) {
        double x = (double)(next_bits(random) >> 11) * 0x1p-52 - 1;
        double y = (double)(next_bits(random) >> 11) * 0x1p-52 - 1;
        double square = x * x + y * y;

        if (square > 0 && square < 1)
            return x * sqrt(-2 * logarithm(square) / square);
    }
}

void random_shuffle(struct random *random, uint32_t *items, int count)
{
    for (int last = count - 1; last > 0; last--) {
        uint32_t other = random_below(random, (uint32_t)last + 1);
        uint32_t item = items[other];

        items[other] = items[last];
        items[last] = item;
    }
}

void random_parameters(struct random *random, const struct net *net, double bias_deviation, float *parameters)
{
    for (const struct layer *layer = net->layers; layer < net->layers + net->layer_count; layer++) {
        if (layer_is_pool(layer))
            continue;

        double fan_out = (double)layer->out.channels * layer->size * layer->size;
        double deviation = sqrt(2 / (layer->fan_in + fan_out));
        for (size_t i = layer->weights_at; i < layer->biases_at; i++)
            parameters[i] = (float)(deviation * random_normal(random));
        for (int i = 0; i < layer->out.channels; i++)
            parameters[layer->biases_at + i] = bias_deviation > 0 ? (float)(bias_deviation * random_normal(random)) : 0;
    }
}
