/* The trunk's forward pass. */
#include "engines/cpu/trunk_pass.h"

#include <string.h>

#include "base/numbers.h"

static void put_image(const uint8_t *restrict pixels, struct shape shape, int row_pitch, float *restrict row)
{
    for (int y = 0; y < shape.height; y++, pixels += shape.width, row += row_pitch) {
        for (int x = 0; x < shape.width; x++)
            row[x] = (float)pixels[x] / 255;
    }
}

static void convolve(const struct pass *pass, struct range pixels, float *sums)
{
    const struct trunk_stage *own = pass->own;
    const struct bundling *bundling = &own->bundling;
    int first_leftover = own->filters - own->leftovers;

    bundling->kernels->multiply(&(struct indirect_product){
        .left = pass->input,
        .left_rows = bundling->patch_at + pixels.begin / bundling->pixels,
        .left_depths = bundling->patch_values,
        .right = bundling->pixels > 1 ? pass->buffers->bundled_weights : pass->weights,
        .right_pitch = bundling->pitch,
        .out = sums,
        .out_rows = bundling->row_at,
        .rows = pixels.count / bundling->pixels,
        .depth = bundling->fan_in,
        .vectors = bundling->vectors - (own->leftovers > 0),
    });
    if (!own->leftovers)
        return;

    own->along_filters->dot(&(struct patch_dots){
        .left = pass->input,
        .left_rows = own->patch_at + pixels.begin,
        .left_run_pitch = own->input.row_pitch,
        .right = pass->buffers->leftover_mirror,
        .right_pitch = own->filter_pitch,
        .run_pitch = own->run_pitch,
        .out = sums + first_leftover,
        .out_pitch = own->pitch,
        .rows = pixels.count,
        .columns = ROUND_UP(own->leftovers, 2),
        .runs = own->stage.layer->size,
        .run_floats = own->run_floats,
    });
}

static void forward(const struct pass *pass, struct range windows)
{
    const struct trunk_stage *own = pass->own;
    struct range pixels = {windows.begin * own->area, windows.count * own->area};
    struct pooling pooling = pass->pooling;

    pooling.first_window = windows.begin;
    pooling.windows = windows.count;
    pooling.sums += own->sparse ? 0 : own->row_at[pixels.begin];

    if (own->stage.layer)
        convolve(pass, pixels, pooling.sums);
    for (int i = 0; i < pixels.count && !own->stage.layer; i++)
        memcpy(pooling.sums + own->row_at[i], pass->input + own->patch_at[pixels.begin + i],
               own->filters * sizeof(float));
    own->along_filters->pool(&pooling);
}

static void forward_image(const struct trunk *trunk, const struct member *member, int image, const uint8_t *pixels,
                          float *features)
{
    for (int i = 0; i < trunk->count; i++) {
        struct pass pass = pass_of(trunk, member->index, i, (struct range){image, 1});
        const struct frame *frame = &pass.own->input;
        int at_once = pass.own->windows_at_once;

        if (i == 0)
            put_image(pixels, frame->shape, frame->row_pitch, pass.input + frame->origin);
        for (int first = 0; first < pass.windows; first += at_once)
            forward(&pass, (struct range){first, MIN(at_once, pass.windows - first)});
        if (i == trunk->count - 1)
            memcpy(features, pass.pooling.out, trunk->feature_floats * sizeof(float));
        member_spent(member, named_by(&pass), DIRECTION_FORWARD);
    }
}

void trunk_forward(const struct trunk *trunk, const struct member *member, const uint8_t *images, const uint32_t *order,
                   float *features)
{
    struct shape shape = member->team->net->input;
    size_t bytes = shape_values(shape);
    struct range share = member_share(member, member->images);

    /* Shuffled images come from memory, so all their lines are asked for at once. */
    for (int image = share.begin; image < share.begin + share.count; image++) {
        for (size_t i = 0; i < bytes; i += LINE_BYTES)
            __builtin_prefetch(images + order[image] * bytes + i);
    }

    if (!trunk->count) {
        for (int image = share.begin; image < share.begin + share.count; image++)
            put_image(images + order[image] * bytes, shape, shape.width, features + image * bytes);
        return;
    }

    /* The last image first, so that the backward pass starts with those that are still in the cache. */
    member_offer(member, share.count);
    for (struct chore chore; member_claim(member, &chore);) {
        int image = team_share(member->team, chore.owner, member->images).begin + chore.left;

        forward_image(trunk, member, image, images + order[image] * bytes,
                      features + (size_t)image * trunk->feature_floats);
    }
}
