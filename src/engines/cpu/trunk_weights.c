/* The trunk's parameters: in and out of the engine, their update, and their mirror images. */
#include "engines/cpu/trunk.h"

#include <string.h>

#include "engines/cpu/transpose.h"

static void exchange_stage(struct trunk *trunk, const struct trunk_stage *own, const struct team *team,
                           const struct exchange *exchange)
{
    const struct layer *layer = own->stage.layer;

    for (int filter = 0; filter < own->filters; filter++) {
        for (int i = 0; i < layer->fan_in; i++) {
            int k = layer_channels_last(layer, i, layer->in.channels);

            team_exchange(team, exchange, layer->weights_at + (size_t)filter * layer->fan_in + i,
                          trunk->parameters + own->weights + own->row_at[k] + filter, trunk->parameter_floats);
        }
        team_exchange(team, exchange, layer->biases_at + filter, trunk->parameters + own->biases + filter,
                      trunk->parameter_floats);
    }
}

void trunk_exchange(struct trunk *trunk, const struct team *team, const struct exchange *exchange)
{
    /* A run that has diverged leaves NaN in the padding too. */
    if (exchange->load)
        memset(trunk->parameters, 0, team->parameter_arrays * trunk->parameter_floats * sizeof(float));

    for (const struct trunk_stage *own = trunk->stages; own < trunk->stages + trunk->count; own++) {
        if (own->stage.layer)
            exchange_stage(trunk, own, team, exchange);
    }
}

static void update_floats(const struct trunk *trunk, const struct member *member, size_t at, int count, double l2)
{
    struct update update = {
        .values = trunk->parameters + at,
        .moment_pitch = trunk->parameter_floats,
        .gradient = trunk->gradients + at,
        .part_pitch = trunk->parameter_floats,
        .parts = member->team->size,
        .count = count,
        .l2 = (float)l2,
    };

    member->team->kernels->update(&member->step, &update);
}

static void update_stage(const struct trunk *trunk, const struct trunk_stage *own, const struct member *member)
{
    const struct layer *layer = own->stage.layer;
    struct range rows = member_share(member, layer->fan_in);

    update_floats(trunk, member, own->weights + own->row_at[rows.begin], rows.count * own->pitch, OPTIMIZER_L2);

    /* The first member is the one with the fewest rows. */
    if (member->index == 0)
        update_floats(trunk, member, own->biases, own->pitch, 0);
    member_spent(member, layer, ACTIVITY_UPDATE);
}

void trunk_update(const struct trunk *trunk, const struct member *member)
{
    for (const struct trunk_stage *own = trunk->stages; own < trunk->stages + trunk->count; own++) {
        if (own->stage.layer)
            update_stage(trunk, own, member);
    }
}

static void bundle(const struct trunk_stage *own, const float *weights, float *bundled)
{
    const int *at = own->bundling.weights_at;

    for (int pixel = 0; pixel < own->bundling.pixels; pixel++) {
        for (int k = 0; k < own->stage.layer->fan_in; k++)
            memcpy(bundled + *at++, weights + own->row_at[k], own->pitch * sizeof(float));
    }
}

static void mirror(const struct trunk_stage *own, const float *weights, struct range filters, float *by_filter)
{
    for (ptrdiff_t run = 0; run < own->stage.layer->size; run++)
        transpose(weights + own->row_at[run * own->run_floats] + filters.begin, own->pitch,
                  by_filter + run * own->run_pitch, own->filter_pitch, own->run_floats, filters.count);
}

void trunk_prepare_forward(const struct trunk *trunk, const struct member *member)
{
    const struct stage_buffers *buffers = trunk->buffers + (ptrdiff_t)member->index * trunk->count;

    for (const struct trunk_stage *own = trunk->stages; own < trunk->stages + trunk->count; own++, buffers++) {
        const float *weights = trunk->parameters + own->weights;

        if (buffers->bundled_weights)
            bundle(own, weights, buffers->bundled_weights);
        if (own->leftovers)
            mirror(own, weights, (struct range){own->filters - own->leftovers, own->leftovers},
                   buffers->leftover_mirror);
        if (own->stage.layer)
            member_spent(member, own->stage.layer, ACTIVITY_UPDATE);
    }
}

void trunk_prepare_backward(const struct trunk *trunk, const struct member *member)
{
    for (const struct trunk_stage *own = trunk->stages; own < trunk->stages + trunk->count; own++) {
        struct range filters = range_part_in_pieces(own->filters, TRANSPOSE_SIDE, member->index, member->team->size);

        if (own->mirror && filters.count) {
            mirror(own, trunk->parameters + own->weights, filters, own->mirror + own->filter_at[filters.begin]);
            member_spent(member, own->stage.layer, ACTIVITY_UPDATE);
        }
    }
}
