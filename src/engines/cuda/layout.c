/* The plan's stages: their padded shapes, and their places in the one allocation. */
#include "engines/cuda/plan.h"

#include "engines/gpu/trainer.h"

enum {
    LARGEST_FUSED_WINDOW = 4, /* a tile must hold whole windows */
    BUFFER_ALIGNMENT = 64,    /* floats */
};

size_t plan_reserve(struct plan *plan, size_t floats)
{
    size_t offset = plan->total_floats;

    plan->total_floats += ROUND_UP(floats, BUFFER_ALIGNMENT);
    return offset;
}

static size_t reserve_reals(struct plan *plan, size_t count)
{
    return plan_reserve(plan, count * precision_bytes(plan->precision) / sizeof(float));
}

static void describe_layer(struct planned_stage *planned, const struct layer *layer, int vector)
{
    switch (layer->kind) {
    case LAYER_CONV:
        break;
    case LAYER_MAXPOOL:
        planned->pooling = POOL_MAX;
        break;
    case LAYER_AVGPOOL:
        planned->pooling = POOL_AVERAGE;
        break;
    case LAYER_DENSE:
        planned->is_dense = true;
        planned->in = (struct shape){ROUND_UP(shape_values(planned->in), vector), 1, 1};
        break;
    }
}

static struct planned_stage shape_stage(struct stage stage, const struct planned_stage *previous, int vector)
{
    struct planned_stage planned = {.stage = stage, .in = previous->out, .out = stage.out};

    planned.out.channels = ROUND_UP(stage.out.channels, vector);
    planned.out_values = shape_values(planned.out);
    planned.live = (struct shape){.height = stage.out.height * stage.window, .width = stage.out.width * stage.window};
    planned.requires_grad = stage.layer || previous->requires_grad;
    if (stage.pool)
        describe_layer(&planned, stage.pool, vector);
    if (stage.layer) {
        describe_layer(&planned, stage.layer, vector);
        planned.fan_in = stage.layer->size * stage.layer->size * planned.in.channels;
        planned.load_width = planned.in.channels % vector ? 1 : vector;
        planned.rows = ROUND_UP(planned.fan_in + 1, vector);
        planned.unpools = true;
    }
    return planned;
}

static enum status reserve_buffers(struct plan *plan, struct planned_stage *planned)
{
    const struct stage *stage = &planned->stage;
    bool is_last = planned == &plan->stages[plan->stage_count - 1];
    size_t out_values = (size_t)plan->batch * planned->out_values;
    size_t delta_values = stage->layer ? out_values * stage->window * stage->window : out_values;

    TRY(trainer_check_size(plan->batch, delta_values));
    planned->pixels = plan->batch * shape_pixels(planned->live);
    planned->keeps_floats = is_last || (stage->layer && !stage->pool && !planned[1].stage.layer);
    planned->output = planned->keeps_floats ? plan_reserve(plan, out_values) : reserve_reals(plan, out_values);
    planned->rounded =
        plan_is_half(plan) ? reserve_reals(plan, (size_t)planned->rows * planned->out.channels) : planned->weights;
    if (planned->requires_grad)
        planned->delta = reserve_reals(plan, delta_values);
    if (stage->layer && planned->pooling == POOL_MAX)
        planned->argmax = plan_reserve(plan, out_values / 4);
    return STATUS_OK;
}

enum status plan_lay_out(struct plan *plan)
{
    struct stage stages[NET_MAX_LAYERS];
    struct shape input = plan->net->input;

    plan->stage_count = 1 + stage_group(plan->net, LARGEST_FUSED_WINDOW, stages);
    plan->stages[0] = (struct planned_stage){
        .stage.window = 1,
        .in = input,
        .out = input,
        .out_values = ROUND_UP(shape_values(input), plan_vector(plan)),
    };
    TRY(trainer_check_size(plan->batch, (size_t)plan->batch * plan->stages[0].out_values));

    for (int i = 1; i < plan->stage_count; i++) {
        struct planned_stage *planned = &plan->stages[i];

        *planned = shape_stage(stages[i - 1], planned - 1, plan_vector(plan));
        planned->weights = plan_reserve(plan, (size_t)planned->rows * planned->out.channels);
    }
    plan->parameter_floats = plan->total_floats;
    plan->total_floats *= optimizer_arrays(plan->optimizer);

    for (int i = 1; i < plan->stage_count; i++)
        TRY(reserve_buffers(plan, &plan->stages[i]));
    return STATUS_OK;
}

void plan_place_parameters(const struct plan *plan, uint32_t *places)
{
    for (const struct planned_stage *planned = plan->stages + 1; planned < plan->stages + plan->stage_count;
         planned++) {
        const struct layer *layer = planned->stage.layer;

        for (int filter = 0; layer && filter < layer->out.channels; filter++) {
            size_t column = planned->weights + filter;
            size_t pitch = planned->out.channels;

            for (int k = 0; k < layer->fan_in; k++)
                places[layer->weights_at + (size_t)filter * layer->fan_in + k] =
                    column + pitch * layer_channels_last(layer, k, planned[-1].out.channels);
            places[layer->biases_at + filter] = column + pitch * planned->fan_in;
        }
    }
}
