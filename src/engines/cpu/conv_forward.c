/* The conv stack's forward pass. */
#include "engines/cpu/conv_stack.h"

static void convert_image(const uint8_t *restrict pixels, struct shape shape, int row_pitch, float *restrict row)
{
    for (int y = 0; y < shape.height; y++, pixels += shape.width, row += row_pitch) {
        for (int x = 0; x < shape.width; x++)
            row[x] = (float)pixels[x] / 255;
    }
}

static void convolve(const struct pass *pass, struct range pixels, float *sums)
{
    const struct conv_stage *conv = pass->conv;
    const struct pixel_packing *packing = &conv->packing;
    int first_tail_filter = conv->filters - conv->tail;

    packing->kernels->gemm(&(struct indirect_gemm){
        .a = pass->input,
        .a_rows = packing->patch_at + pixels.begin / packing->pixels,
        .a_columns = packing->patch_values,
        .b = packing->pixels > 1 ? pass->buffers->packed_weights : pass->weights,
        .b_pitch = packing->pitch,
        .out = sums,
        .out_rows = packing->row_at,
        .rows = pixels.count / packing->pixels,
        .k = packing->fan_in,
        .vectors = packing->vectors - (conv->tail > 0),
    });
    if (!conv->tail)
        return;

    conv->filter_kernels->dot(&(struct patch_dots){
        .a = pass->input,
        .a_rows = conv->patch_at + pixels.begin,
        .a_run_pitch = conv->input.row_pitch,
        .b = pass->buffers->tail_transposed,
        .b_pitch = conv->filter_pitch,
        .run_pitch = conv->run_pitch,
        .out = sums + first_tail_filter,
        .out_pitch = conv->pitch,
        .rows = pixels.count,
        .columns = ROUND_UP(conv->tail, 2),
        .runs = conv->stage.layer->size,
        .run_floats = conv->run_floats,
    });
}

static void forward(const struct pass *pass, struct range windows)
{
    const struct conv_stage *conv = pass->conv;
    struct range pixels = {windows.begin * conv->area, windows.count * conv->area};
    struct pooling pooling = pass->pooling;

    pooling.first_window = windows.begin;
    pooling.windows = windows.count;
    pooling.sums += conv->sparse ? 0 : conv->row_at[pixels.begin];

    if (conv->stage.layer)
        convolve(pass, pixels, pooling.sums);
    for (int i = 0; i < pixels.count && !conv->stage.layer; i++)
        memcpy(pooling.sums + conv->row_at[i], pass->input + conv->patch_at[pixels.begin + i],
               conv->filters * sizeof(float));
    conv->filter_kernels->pool(&pooling);
}

static void forward_image(const struct conv_stack *convs, const struct thread *thread, int image, const uint8_t *pixels,
                          float *features)
{
    for (int i = 0; i < convs->count; i++) {
        struct pass pass = pass_of(convs, thread->index, i, (struct range){image, 1});
        const struct image_layout *layout = &pass.conv->input;
        int at_once = pass.conv->windows_at_once;

        if (i == 0)
            convert_image(pixels, pass.conv->stage.in, layout->row_pitch, pass.input + layout->origin);
        for (int first = 0; first < pass.windows; first += at_once)
            forward(&pass, (struct range){first, MIN(at_once, pass.windows - first)});
        if (i == convs->count - 1)
            memcpy(features, pass.pooling.out, convs->feature_floats * sizeof(float));
        thread_record_time(thread, pass.conv->first_layer, DIRECTION_FORWARD);
    }
}

void conv_stack_forward(const struct conv_stack *convs, const struct thread *thread, const uint8_t *images,
                        const uint32_t *order, float *features)
{
    struct shape shape = thread->team->net->input;
    size_t bytes = shape_values(shape);
    struct range share = thread_share(thread, thread->images);

    /* Shuffled images miss the cache, so all their lines are prefetched at once. */
    for (int image = share.begin; image < share.begin + share.count; image++) {
        for (size_t i = 0; i < bytes; i += CACHE_LINE_BYTES)
            __builtin_prefetch(images + order[image] * bytes + i);
    }

    if (!convs->count) {
        for (int image = share.begin; image < share.begin + share.count; image++)
            convert_image(images + order[image] * bytes, shape, shape.width, features + image * bytes);
        return;
    }

    /* The last image first, so that the backward pass starts with those that are still in the cache. */
    tasks_publish(thread, share.count);
    for (struct task task; task_claim(thread, &task);) {
        int image = team_share(thread->team, task.owner, thread->images).begin + task.index;

        forward_image(convs, thread, image, images + order[image] * bytes,
                      features + (size_t)image * convs->feature_floats);
    }
}
