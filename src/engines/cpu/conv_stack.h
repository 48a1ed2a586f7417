/*
 * The conv stack: the convolutions and pooling ahead of the dense layers, as implicit GEMMs in our vector kernels.
 *
 * They have few weights for their arithmetic, so they are data parallel. Each thread takes its own images back through
 * all stages, a small group at a time, and accumulates into a gradient of its own. The update sums those.
 */
#pragma once

#include "engines/cpu/team.h"
#include "model/stage.h"

enum {
    CONV_GROUP_IMAGES = 4,
    CONV_FILTER_BLOCK = 64, /* a strip of so many filters' weights fits L1 */
};

/* Where an image's values lie, channels last, in a buffer that may have a border of zeros. */
struct image_layout {
    int row_pitch;
    int origin;
    int image_pitch;
};

/*
 * Pixel packing. If all filters fit one vector, each multiplication needs a load of its own, and runs at half speed.
 * Then two or four pixels of a window form a pack: one GEMM row, with their filters side by side and a patch that
 * covers all of theirs. Its weights are zero outside each pixel's own patch. Elsewhere a pack is a single pixel.
 */
struct pixel_packing {
    const struct kernels *kernels;
    int pixels;
    int fan_in;
    int pitch;
    int vectors;
    int *patch_at;     /* by pack, in the input */
    int *patch_values; /* by weight, in a patch */
    int *row_at;       /* multiples of `pitch` */
    int *weights_at;   /* [pixels][the layer's fan_in]: where each row of the weights goes when packed */
};

/*
 * Pixels are numbered through a group, window by window. A patch is what a filter covers. A run is one row of a
 * patch, which is contiguous in memory.
 *
 * The weights and their gradient are [fan_in][pitch], for vectors along the filters. The data gradient has its vectors
 * along a run, so it reads transposed weights: [filters][filter_pitch].
 */
struct conv_stage {
    struct stage stage;
    const struct layer *first_layer; /* the convolution, or else the pooling layer */
    bool input_requires_grad;
    bool sparse; /* max pooling makes most of the gradient zero, and the backward pass visits only the rest */
    struct image_layout input;
    struct image_layout output; /* the next stage's input, if there is one */
    int windows;                /* per image */
    int area;                   /* pixels in a window */
    int windows_at_once;        /* of the forward pass */

    struct pixel_packing packing;
    const struct kernels *filter_kernels;
    const struct kernels *run_kernels;
    int filters;
    int pitch; /* the filters, padded to whole vectors */
    int tail;  /* the last filters, if too few to fill a vector; they are vectorised along the runs */
    int run_floats;
    int run_pitch;    /* padded to whole vectors, with zero weights */
    int filter_pitch; /* of `size` runs */
    int line_floats;  /* that one run of each window in a row covers */
    int line_block;   /* so many rows' quads are made at once */
    int tasks;        /* into which the weight gradient splits: one for each run, unless it is packed */

    size_t weights; /* offsets among the conv stack's parameters */
    size_t biases;
    float *transposed; /* the weights, if the input requires a gradient */

    /* What the forward pass keeps, for every image of a chunk. */
    float *inputs;
    float *outputs;
    float *activations; /* before average pooling. The backward pass leaves their gradient here */
    int32_t *argmax;    /* of max pooling */

    /* Tables of offsets, for the kernels. */
    int *patch_at;    /* by pixel, in the input */
    int *window_at;   /* by window of one image, in the output */
    int *quad_at;     /* by window, in quads made of one line for each row of windows */
    int *filter_at;   /* multiples of `filter_pitch` */
    int *row_at;      /* multiples of `pitch` */
    int *identity;    /* 0, 1, 2 ... */
    int *column_rows; /* `row_at` and `patch_at` again, with each image's pixels in columns */
    int *column_patches;
};

/* One thread's buffers for a stage, and at most one group. */
struct stage_buffers {
    float *tail_transposed; /* the tail's weights; the forward pass cannot wait for the shared copy */
    float *packed_weights;  /* NULL if a pack is a single pixel */
    float *packed_gradient;
    float *input_gradient;

    /* If the stage is sparse. */
    float *sums; /* in the backward pass, each window's gradient */
    int32_t *shuffles;
    float *quads;
    float *quad_gradient;                /* if a window has several quads */
    struct sparse_entry *argmax_patches; /* by window, for one tail filter */
    float *run_gradient;                 /* of that filter */
    struct sparse_entry *entries;
    struct sparse_list *lists;
    int *counts;
};

struct conv_stack {
    struct conv_stage stages[NET_MAX_LAYERS];
    int count;
    int tasks; /* of all stages */
    int feature_floats;
    size_t parameter_floats;
    float *parameters;             /* then the moments */
    float *gradients;              /* [threads][parameter_floats] */
    struct stage_buffers *buffers; /* [threads][count] */
};

void conv_stack_build(struct arena *arena, const struct team *team, struct conv_stack *convs);
void conv_stack_copy_parameters(struct conv_stack *convs, const struct team *team, const struct parameter_copy *copy);

/* Every thread calls it, once all have finished their backward passes. */
void conv_stack_update(const struct conv_stack *convs, const struct thread *thread);

/* Every thread calls these when the parameters have changed. The second's work is complete at the next barrier. */
void conv_stack_prepare_forward(const struct conv_stack *convs, const struct thread *thread);
void conv_stack_prepare_backward(const struct conv_stack *convs, const struct thread *thread);

/* conv_forward.c. The chunk's image i is images[order[i]]. The features are complete at the next barrier. */
void conv_stack_forward(const struct conv_stack *convs, const struct thread *thread, const uint8_t *images,
                        const uint32_t *order, float *features);

/* conv_backward.c. The first publishes the last group's weight gradients as tasks; the second runs any it finds. */
void conv_stack_backward(const struct conv_stack *convs, const struct thread *thread, const float *feature_gradient);
void conv_stack_run_gradient_tasks(const struct conv_stack *convs, const struct thread *thread);

/* One stage's work on a group of images, in one thread's buffers. Both passes start from it. */
struct pass {
    const struct conv_stage *conv;
    const struct stage_buffers *buffers;
    int images;
    int windows;
    int pixels;
    float *input;
    struct pooling pooling; /* of the first image */
    const float *weights;
    float *gradient; /* that thread's, of all the conv stack's parameters */
    bool accumulate; /* to the weights' gradient, which a batch's first group replaces */
};

static inline struct pass pass_of(const struct conv_stack *convs, int thread, int stage, struct range group)
{
    const struct conv_stage *conv = &convs->stages[stage];
    const struct stage_buffers *buffers = &convs->buffers[thread * convs->count + stage];
    size_t windows_at = (size_t)group.begin * conv->windows * conv->pitch;
    struct pooling pooling = {
        .sums = conv->sparse ? buffers->sums : conv->activations + windows_at * conv->area,
        .argmax = conv->sparse ? conv->argmax + windows_at : NULL,
        .out = conv->outputs + (size_t)group.begin * conv->output.image_pitch,
        .out_at = conv->window_at,
        .biases = convs->parameters + conv->biases,
        .windows = conv->windows,
        .area = conv->area,
        .channels = conv->filters,
        .pitch = conv->pitch,
        .activation = stage_activation(&conv->stage),
    };

    return (struct pass){
        .conv = conv,
        .buffers = buffers,
        .images = group.count,
        .windows = group.count * conv->windows,
        .pixels = group.count * conv->windows * conv->area,
        .input = conv->inputs + (size_t)group.begin * conv->input.image_pitch,
        .pooling = pooling,
        .weights = convs->parameters + conv->weights,
        .gradient = convs->gradients + thread * convs->parameter_floats,
    };
}
