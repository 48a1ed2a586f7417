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

static void describe_layer(struct planned_stage *planned, const struct layer *layer)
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
        planned->in = (struct shape){ROUND_UP(shape_values(planned->in), 4), 1, 1};
        break;
    }
}

static struct planned_stage shape_stage(struct stage stage, const struct planned_stage *previous)
{
    struct planned_stage planned = {.stage = stage, .in = previous->out, .out = stage.out};

    planned.out.channels = ROUND_UP(stage.out.channels, 4);
    planned.out_floats = shape_values(planned.out);
    planned.live = (struct shape){.height = stage.out.height * stage.window, .width = stage.out.width * stage.window};
    planned.requires_grad = stage.layer || previous->requires_grad;
    if (stage.pool)
        describe_layer(&planned, stage.pool);
    if (stage.layer) {
        describe_layer(&planned, stage.layer);
        planned.fan_in = stage.layer->size * stage.layer->size * planned.in.channels;
        planned.load_width = planned.in.channels % 4 ? 1 : 4;
        planned.rows = ROUND_UP(planned.fan_in + 1, 4);
        planned.unpools = true;
    }
    return planned;
}

static enum status reserve_buffers(struct plan *plan, struct planned_stage *planned)
{
    const struct stage *stage = &planned->stage;
    size_t out_floats = (size_t)plan->batch * planned->out_floats;
    size_t delta_floats = stage->layer ? out_floats * stage->window * stage->window : out_floats;

    TRY(trainer_check_size(plan->batch, delta_floats));
    planned->pixels = plan->batch * shape_pixels(planned->live);
    planned->output = plan_reserve(plan, out_floats);
    if (planned->requires_grad)
        planned->delta = plan_reserve(plan, delta_floats);
    if (stage->layer && planned->pooling == POOL_MAX)
        planned->argmax = plan_reserve(plan, out_floats / 4);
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
        .out_floats = ROUND_UP(shape_values(input), 4),
    };
    TRY(trainer_check_size(plan->batch, (size_t)plan->batch * plan->stages[0].out_floats));

    for (int i = 1; i < plan->stage_count; i++) {
        struct planned_stage *planned = &plan->stages[i];

        *planned = shape_stage(stages[i - 1], planned - 1);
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
