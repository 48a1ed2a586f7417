/* What the cudnn mode's two paths share. graph/ runs a net through cuDNN's graph API, and legacy/ through the old one.
 */
#pragma once

#include "engines/cudnn/pins.h"
#include "engines/gpu/trainer.h"

/* Only data gradients are on a step's critical path. The rest runs beside it, as branches of the CUDA graph. */
enum stream_name {
    STREAM_MAIN,
    STREAM_WEIGHTS, /* their gradients */
    STREAM_UPDATES, /* calls no library */
    STREAM_COUNT,
};

/* A path's state starts with this. */
struct cudnn_engine {
    struct trainer trainer;
    const struct cudnn_path *path;
    enum precision precision; /* that is in force */
    struct pins pins;
    struct autotuner tuner;
    struct stream streams[STREAM_COUNT];
    size_t workspace_needs[STREAM_COUNT];
    struct CUevent_st *event;
};

struct cudnn_path {
    int revision;
    size_t state_bytes;

    /* Lays out the net and allocates it. Gives what trainer_prepare() wants. */
    enum status (*build)(void *state, const char **source, int *image_pitch);

    /* Chooses each call's candidate, and sets what trainer_start() wants. */
    enum status (*autotune)(void *state, struct CUmod_st *module);

    enum status (*load)(void *state, const float *parameters);
    enum status (*profile)(void *state);
    void (*destroy)(void *state);
};

extern const struct cudnn_path graph_path;
extern const struct cudnn_path legacy_path;

/* What is enqueued on `stream` from now on waits for what `other` holds so far. */
static inline enum status cudnn_engine_follow(const struct cudnn_engine *engine, enum stream_name stream,
                                              enum stream_name other)
{
    if (stream == other)
        return STATUS_OK;
    TRY(DRIVER(cuEventRecord, engine->event, engine->streams[other].handle));
    return DRIVER(cuStreamWaitEvent, engine->streams[stream].handle, engine->event, 0);
}

/* The first weight gradient is the last work of a step, and has nothing to run beside. */
static inline enum stream_name cudnn_engine_stream(const struct layer *layer, enum direction direction)
{
    return direction == DIRECTION_WEIGHT_GRADIENT && layer->weights_at > 0 ? STREAM_WEIGHTS : STREAM_MAIN;
}

/* Tensor cores want the channels last. The fastest strict algorithms want them first. */
static inline enum layout cudnn_engine_layout(enum precision precision)
{
    return precision == PRECISION_FP32 ? LAYOUT_NCHW : LAYOUT_NHWC;
}
