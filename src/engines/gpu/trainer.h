/*
 * The training loop of both GPU engines, which supply the work of one step.
 *
 * The data set lives on the device. One kernel gathers the batches of a span of steps into slots; a graph runs the
 * steps, each on its slot; another kernel collects their losses. The host only enqueues, and waits once, at the end.
 * A short batch is filled up with images whose loss gradient is zero, so that it needs no kernels of its own.
 */
#pragma once

#include "engines/engine.h"
#include "engines/gpu/capture.h"

enum { TRAINER_SPAN_SIZES = 7 }; /* spans of 1, 2, 4 ... 64 steps */

enum { AMPERE_CAPABILITY = 80 };

#define TRAINER_WARM_UP_S 0.3

/* One step's batch. Kernels take it as `Slot`, in common.cuh. */
struct trainer_slot {
    device_address images;
    device_address labels;
    device_address step;
    device_address losses;
};

/* The device's copy of the parameters, followed by each of the optimizer's moments in the same layout. */
struct trainer_parameters {
    device_address values;
    size_t floats;
    uint32_t *places; /* for each of the net's parameters, its index in `values` */
};

/* An engine's state starts with this, and so takes the functions below as its own. */
struct trainer {
    struct gpu gpu;
    const struct engine_setup *setup;

    /* The engine sets these before trainer_start(). */
    enum status (*enqueue_step)(void *state, struct trainer_slot slot, bool follows_step);
    enum status (*enqueue_forward)(void *state, struct trainer_slot slot);
    struct trainer_parameters parameters;
    device_address logits; /* [batch][logits_pitch] */
    int logits_pitch;

    struct CUfunc_st *gather;
    struct CUfunc_st *collect;
    struct CUfunc_st *idle;
    struct trainer_slot slots; /* the first; the others follow in each array */
    int image_pitch;
    device_address images[2]; /* for training, and for testing */
    device_address labels[2];
    device_address order;
    device_address step_losses;
    struct gpu_capture spans[TRAINER_SPAN_SIZES];
    int span_sizes;
    int steps_taken;
};

/* Allocates an engine's state, of `state_bytes`, and opens the GPU. */
enum status trainer_open(const struct engine_setup *setup, size_t state_bytes, void **state);

/* Refuses a half type if the GPU is too old for it. That of bf16 is the same for all engines. */
enum status trainer_check_half_type(const struct trainer *trainer, int least_fp16_capability);

/* Small gradients would vanish in fp16. */
static inline int trainer_loss_scale(enum precision precision)
{
    return precision == PRECISION_FP16 ? 1024 : 1;
}

/* Loads the engine's kernels, uploads the data, and makes slots whose images lie `image_pitch` values apart. */
enum status trainer_prepare(struct trainer *trainer, const char *source, int image_pitch, struct CUmod_st **module);

/* Records the graphs, and runs each once. */
enum status trainer_start(struct trainer *trainer);

/* Kernels and libraries index a tensor with 32 bits. */
enum status trainer_check_size(int batch, size_t tensor_floats);

/* Times one part of a step, and adds a row for it to the engine's calls. `flops` may be 0. */
enum status trainer_time_call(struct trainer *trainer, struct gpu_work work, const char *layer, const char *direction,
                              const char *call, double flops);

/* Adds a kernel's registers and spills to the row that was added last. */
enum status trainer_add_resources(struct trainer *trainer, struct CUfunc_st *kernel);

enum status trainer_load(void *state, const float *parameters);
enum status trainer_store(void *state, float *parameters, float *moment);
enum status trainer_train(void *state, const uint32_t *order, int count, float *losses);
enum status trainer_infer(void *state, int count, float *logits);
void trainer_close(void *state);
