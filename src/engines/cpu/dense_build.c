/* Lays out the dense layers: who owns which weights, and the buffers. */
#include "engines/cpu/dense.h"

#include "base/numbers.h"

enum {
    NARROW_WEIGHTS = 16 << 10,
    BLOCK_LEAST_INPUTS = 32,
    BLOCK_WEIGHTS = 48 << 10, /* so many weights' gradient stays in L2 until their update */
};

/* For each image, a tile trades with the other members as many values as its sides are long. */
static int choose_panels(const struct dense_layer *own, int members)
{
    int best = 1;
    int shortest = CEIL_DIV(own->layer->fan_in, members) + own->units;

    for (int panels = 2; panels <= MIN(members, own->units / LINE_FLOATS); panels++) {
        int sides = CEIL_DIV(own->layer->fan_in, members / panels) + CEIL_DIV(own->units, panels);

        if (members % panels == 0 && sides < shortest) {
            best = panels;
            shortest = sides;
        }
    }
    return best;
}

/* Returns the longest sides. */
static struct tile cut_into_tiles(struct arena *arena, const struct team *team, bool narrow, struct dense_layer *own)
{
    struct tile largest = {.inputs.count = 1, .units.count = 1};

    own->panels = narrow ? 1 : choose_panels(own, team->size);
    own->bands = MIN(team->size / own->panels, own->layer->fan_in);
    own->tiles = ARENA_NEW(arena, struct tile, team->size);

    for (int i = 0; i < own->panels * own->bands; i++) {
        struct tile *tile = &own->tiles[i];

        tile->inputs = range_part(own->layer->fan_in, i % own->bands, own->bands);
        tile->units = range_part_in_pieces(own->units, LINE_FLOATS, i / own->bands, own->panels);
        tile->at = own->weight_floats;
        own->weight_floats += (size_t)tile->inputs.count * tile->units.count;
        largest.inputs.count = MAX(largest.inputs.count, tile->inputs.count);
        largest.units.count = MAX(largest.units.count, tile->units.count);
    }
    return largest;
}

static void build_layer(struct arena *arena, const struct team *team, int batch, int index, struct dense *dense)
{
    struct dense_layer *own = &dense->layers[index];
    struct tile largest = cut_into_tiles(arena, team, index >= dense->first_narrow, own);
    int fitting_inputs = BLOCK_WEIGHTS / largest.units.count / BLOCK_LEAST_INPUTS * BLOCK_LEAST_INPUTS;

    own->block_inputs = MIN(MAX(fitting_inputs, BLOCK_LEAST_INPUTS), largest.inputs.count);
    own->weights = ARENA_NEW(arena, float, own->weight_floats * team->parameter_arrays);
    own->gradient = batch > team->chunk ? ARENA_NEW(arena, float, own->weight_floats) : NULL;
    own->biases = ARENA_NEW(arena, float, own->units * team->parameter_arrays);
    own->bias_gradient = ARENA_NEW(arena, float, own->units);

    size_t scratch_floats = (size_t)MAX(own->block_inputs, team->chunk) * largest.units.count;
    size_t partial_floats = (size_t)team->chunk * MAX(largest.inputs.count, largest.units.count);

    dense->scratch_floats = MAX(dense->scratch_floats, ROUND_UP(scratch_floats, LINE_FLOATS));
    if (index < dense->first_narrow)
        dense->partial_floats = MAX(dense->partial_floats, ROUND_UP(partial_floats, LINE_FLOATS));
}

void dense_build(struct arena *arena, const struct team *team, int batch, struct dense *dense)
{
    const struct net *net = team->net;

    for (const struct layer *layer = net->layers; layer < net->layers + net->layer_count; layer++) {
        if (layer->kind != LAYER_DENSE)
            continue;
        dense->layers[dense->count++] = (struct dense_layer){layer, .units = layer->out.channels};
        if ((size_t)layer->fan_in * layer->out.channels > NARROW_WEIGHTS)
            dense->first_narrow = dense->count;
    }
    for (int i = 0; i < dense->count; i++)
        build_layer(arena, team, batch, i, dense);

    for (int i = 0; i <= dense->count; i++) {
        size_t floats = (size_t)team->chunk * (i < dense->count ? dense->layers[i].layer->fan_in : net->classes);

        dense->values[i] = ARENA_NEW(arena, float, floats);
        dense->deltas[i] = ARENA_NEW(arena, float, floats);
    }
    dense->losses = ARENA_NEW(arena, float, team->chunk);
    dense->scratch = ARENA_NEW(arena, float, team->size * dense->scratch_floats);
    dense->partial_sums = ARENA_NEW(arena, float, team->size * dense->partial_floats);
    dense->zeros = ARENA_NEW(arena, float, dense->partial_floats / team->chunk);
    dense->blas = blas_plan_for(team->size);
}

/* A panel's tiles lie one after the other, so its rows can be counted through. */
static void exchange_panel(const struct dense_layer *own, const struct tile *first_tile, const struct team *team,
                           const struct exchange *exchange)
{
    const struct layer *layer = own->layer;
    struct range units = first_tile->units;

    for (int k = 0; k < layer->fan_in; k++) {
        float *row =
            own->weights + first_tile->at + (size_t)layer_channels_last(layer, k, layer->in.channels) * units.count;

        for (size_t i = 0; i < (size_t)units.count; i++)
            team_exchange(team, exchange, layer->weights_at + (units.begin + i) * layer->fan_in + k, row + i,
                          own->weight_floats);
    }
}

void dense_exchange(struct dense *dense, const struct team *team, const struct exchange *exchange)
{
    for (const struct dense_layer *own = dense->layers; own < dense->layers + dense->count; own++) {
        for (int tile = 0; tile < own->panels * own->bands; tile += own->bands)
            exchange_panel(own, &own->tiles[tile], team, exchange);
        for (int unit = 0; unit < own->units; unit++)
            team_exchange(team, exchange, own->layer->biases_at + unit, own->biases + unit, own->units);
    }
}
