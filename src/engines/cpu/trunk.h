/*
 * The convolutions and pooling ahead of the dense layers, in direct vector kernels.
 *
 * They have few weights for their arithmetic, so threads share out the images. Each takes its own back through all
 * stages, a small group at a time, and adds to a gradient of its own. The update sums those.
 */
#pragma once

#include "engines/cpu/team.h"
#include "model/stage.h"

enum {
    TRUNK_GROUP_IMAGES = 4,
    TRUNK_FILTER_BLOCK = 64, /* a strip of so many filters' weights fits L1 */
};

/* Where an image's values lie, channels last, in a buffer that may have a border of zeros. */
struct frame {
    struct shape shape;
    int row_pitch;
    int origin;
    int image_pitch;
};

/*
 * If all filters fit one vector, each multiplication needs a load of its own, and runs at half speed. Then two or four
 * pixels of a window are bundled: they count as one pixel, with their filters side by side and a patch that covers all
 * of theirs. Its weights are zero where a pixel does not look. In all other stages a bundle is a single pixel.
 */
struct bundling {
    const struct kernels *kernels;
    int pixels;
    int fan_in;
    int pitch;
    int vectors;
    int *patch_at;     /* by bundle, in the input */
    int *patch_values; /* by weight, in a patch */
    int *row_at;       /* multiples of `pitch` */
    int *weights_at;   /* [pixels][the layer's fan_in]: where a row of the weights by value goes */
};

/*
 * Pixels are numbered through a group, window by window. A patch is what a filter covers; a run, one row of it.
 *
 * The weights and their gradient lie by value, [fan_in][pitch], for vectors along the filters. The data gradient has
 * its vectors along a run, so for that the team mirrors them, by filter: [filters][filter_pitch].
 */
struct trunk_stage {
    struct stage stage;
    bool input_learns;
    bool sparse; /* max pooling makes most of the gradient zero, and the backward pass visits only the rest */
    struct frame input;
    struct frame output; /* the next stage's input, if there is one */
    int windows;         /* per image */
    int area;            /* pixels in a window */
    int windows_at_once; /* of the forward pass */

    struct bundling bundling;
    const struct kernels *along_filters;
    const struct kernels *along_run;
    int filters;
    int pitch;     /* the filters, padded to whole vectors */
    int leftovers; /* filters that are too few for a last vector; they have their vectors along the runs */
    int run_floats;
    int run_pitch;    /* padded to whole vectors, with zero weights */
    int filter_pitch; /* of `size` runs */
    int line_floats;  /* that one run of each window in a row covers */
    int line_block;   /* so many rows' quads are made at once */
    int chores;       /* into which the weight gradient splits: one for each run, unless it is bundled */

    size_t weights; /* offsets among the trunk's parameters */
    size_t biases;
    float *mirror; /* if the input learns */

    /* What the forward pass keeps, for every image of a chunk. */
    float *inputs;
    float *outputs;
    float *activations; /* before average pooling. The backward pass leaves their gradient here */
    int32_t *choices;   /* of max pooling */

    /* Tables of offsets, for the kernels. */
    int *patch_at;    /* by pixel, in the input */
    int *window_at;   /* by window of one image, in the output */
    int *quad_at;     /* by window, in quads made of one line for each row of windows */
    int *filter_at;   /* multiples of `filter_pitch` */
    int *row_at;      /* multiples of `pitch` */
    int *counting;    /* 0, 1, 2 ... */
    int *column_rows; /* `row_at` and `patch_at` again, with each image's pixels in columns */
    int *column_patches;
};

/* One member's buffers for a stage, and at most one group. */
struct stage_buffers {
    float *leftover_mirror; /* the forward pass cannot wait for the team's */
    float *bundled_weights; /* NULL if a bundle is a single pixel */
    float *bundled_gradient;
    float *input_gradient;

    /* If the stage is sparse. */
    float *sums; /* and on the way back, each window's gradient */
    int32_t *codes;
    float *quads;
    float *quad_gradient;                /* if a window has several quads */
    struct sparse_entry *chosen_patches; /* by window, for one leftover filter */
    float *run_gradient;                 /* of that filter */
    struct sparse_entry *entries;
    struct sparse_list *lists;
    int *counts;
};

struct trunk {
    struct trunk_stage stages[NET_MAX_LAYERS];
    int count;
    int chores; /* of all stages */
    int feature_floats;
    size_t parameter_floats;
    float *parameters;             /* then the moments */
    float *gradients;              /* [members][parameter_floats] */
    struct stage_buffers *buffers; /* [members][count] */
};

/* trunk_build.c */
void trunk_build(struct arena *arena, const struct team *team, struct trunk *trunk);

/* trunk_weights.c. Every member calls the update, once all have finished their backward passes. */
void trunk_exchange(struct trunk *trunk, const struct team *team, const struct exchange *exchange);
void trunk_update(const struct trunk *trunk, const struct member *member);

/* Every member calls these when the parameters have changed. The second's work is complete at the next meeting. */
void trunk_prepare_forward(const struct trunk *trunk, const struct member *member);
void trunk_prepare_backward(const struct trunk *trunk, const struct member *member);

/* trunk_forward.c. The chunk's image i is images[order[i]]. The features are complete at the team's next meeting. */
void trunk_forward(const struct trunk *trunk, const struct member *member, const uint8_t *images, const uint32_t *order,
                   float *features);

/* trunk_backward.c. The first leaves the last group's weight gradients on offer; the second does any that are. */
void trunk_backward(const struct trunk *trunk, const struct member *member, const float *feature_gradient);
void trunk_finish_gradients(const struct trunk *trunk, const struct member *member);
