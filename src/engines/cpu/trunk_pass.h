/* What the trunk's forward and backward passes share. */
#pragma once

#include "engines/cpu/trunk.h"

/* One stage's work on a group of images, in one member's buffers. */
struct pass {
    const struct trunk_stage *own;
    const struct stage_buffers *buffers;
    int images;
    int windows;
    int pixels;
    float *input;
    struct pooling pooling; /* of the first image */
    const float *weights;
    float *gradient; /* that member's, of all the trunk's parameters */
    bool adds;       /* to the weights' gradient, which a batch's first group replaces */
};

static inline struct pass pass_of(const struct trunk *trunk, int member, int stage, struct range group)
{
    const struct trunk_stage *own = &trunk->stages[stage];
    const struct stage_buffers *buffers = &trunk->buffers[member * trunk->count + stage];
    size_t windows_at = (size_t)group.begin * own->windows * own->pitch;
    struct pooling pooling = {
        .sums = own->sparse ? buffers->sums : own->activations + windows_at * own->area,
        .choices = own->sparse ? own->choices + windows_at : NULL,
        .out = own->outputs + (size_t)group.begin * own->output.image_pitch,
        .out_at = own->window_at,
        .biases = trunk->parameters + own->biases,
        .windows = own->windows,
        .area = own->area,
        .channels = own->filters,
        .pitch = own->pitch,
        .activation = stage_activation(&own->stage),
    };

    return (struct pass){
        .own = own,
        .buffers = buffers,
        .images = group.count,
        .windows = group.count * own->windows,
        .pixels = group.count * own->windows * own->area,
        .input = own->inputs + (size_t)group.begin * own->input.image_pitch,
        .pooling = pooling,
        .weights = trunk->parameters + own->weights,
        .gradient = trunk->gradients + member * trunk->parameter_floats,
    };
}

static inline const struct layer *named_by(const struct pass *pass)
{
    return pass->own->stage.layer ? pass->own->stage.layer : pass->own->stage.pool;
}

/* trunk_weight_gradient.c. `piece` is below the stage's `chores`; `scratch` is the working member's. */
void pass_add_weight_gradient(const struct pass *pass, int piece, const struct stage_buffers *scratch);
