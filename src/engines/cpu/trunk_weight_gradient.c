/* A convolution's weight gradient, in pieces that any member can add to another's. */
#include "engines/cpu/trunk_pass.h"

#include <string.h>

#include "base/numbers.h"

static void unbundle_gradient(const struct trunk_stage *own, const float *restrict bundled, float *restrict gradient)
{
    const int *at = own->bundling.weights_at;

    for (int pixel = 0; pixel < own->bundling.pixels; pixel++) {
        for (int k = 0; k < own->stage.layer->fan_in; k++, at++) {
            for (int filter = 0; filter < own->pitch; filter++)
                gradient[own->row_at[k] + filter] += bundled[*at + filter];
        }
    }
}

/* `bundled` is NULL if a bundle is a single pixel. */
static void add_dense(const struct pass *pass, struct range rows, float *bundled)
{
    const struct bundling *bundling = &pass->own->bundling;
    float *gradient = pass->gradient + pass->own->weights;

    bundling->kernels->multiply(&(struct indirect_product){
        .left = pass->input,
        .left_rows = bundling->patch_values + rows.begin,
        .left_depths = bundling->patch_at,
        .right = pass->pooling.sums,
        .right_pitch = bundling->pitch,
        .out = bundled ? bundled : gradient,
        .out_rows = bundling->row_at + rows.begin,
        .rows = rows.count,
        .depth = pass->pixels / bundling->pixels,
        .vectors = bundling->vectors,
        .adds = pass->adds && !bundled,
    });
    if (bundled && !pass->adds)
        memset(gradient, 0, sizeof *gradient * pass->own->stage.layer->fan_in * pass->own->pitch);
    if (bundled)
        unbundle_gradient(pass->own, bundled, gradient);
}

/* A quad holds what one weight meets in four pixels of a window: those from `first_place` on. */
static void make_quads(const struct pass *pass, int run, struct range lines, int first_place, float *quads)
{
    const struct trunk_stage *own = pass->own;
    const float *input = pass->input + (ptrdiff_t)run * own->input.row_pitch;
    int offsets[QUAD];

    for (int m = 0; m < QUAD; m++)
        offsets[m] = own->patch_at[MIN(first_place + m, own->area - 1)];
    for (ptrdiff_t i = 0; i < lines.count; i++)
        own->along_filters->make_quads(input + own->patch_at[(lines.begin + i) * own->stage.out.width * own->area],
                                       offsets, own->line_floats, quads + i * own->line_floats * QUAD);
}

/* Each filter takes from a quad the pixel that it chose. If that is in another quad, its gradient counts as zero. */
static void add_sparse(const struct pass *pass, int run, struct range lines, const struct stage_buffers *scratch)
{
    const struct trunk_stage *own = pass->own;
    int windows = lines.count * own->stage.out.width;
    int at = own->row_at[lines.begin * own->stage.out.width];
    const int32_t *choices = pass->pooling.choices + at;
    const float *gradient = pass->pooling.sums + at;

    for (int first = 0; first < own->area; first += QUAD) {
        make_quads(pass, run, lines, first, scratch->quads);
        for (int i = 0; i < windows * own->pitch && own->area > QUAD; i++)
            scratch->quad_gradient[i] = choices[i] / QUAD == first / QUAD ? gradient[i] : 0;

        own->along_filters->multiply_chosen(&(struct choosing_product){
            .quads = scratch->quads,
            .quad_depths = own->quad_at,
            .choices = pass->buffers->codes + at,
            .right = own->area > QUAD ? scratch->quad_gradient : gradient,
            .out = pass->gradient + own->weights + own->row_at[run * own->run_floats],
            .pitch = own->pitch,
            .rows = own->run_floats,
            .depth = windows,
            .vectors = CEIL_DIV(own->filters - own->leftovers, own->along_filters->lanes),
            .adds = pass->adds || lines.begin > 0 || first > 0,
        });
    }
}

/* A leftover filter has its vectors along the run, and sums the patches that it chose. */
static void add_leftover(const struct pass *pass, int run, int filter, const struct stage_buffers *scratch)
{
    const struct trunk_stage *own = pass->own;
    struct sparse_list lists[1 + SPARSE_LISTS_AHEAD] = {{.count = pass->windows}};
    float *column = pass->gradient + own->weights + own->row_at[run * own->run_floats] + filter;

    for (int window = 0, at = filter; window < pass->windows; window++, at += own->pitch) {
        int pixel = window * own->area + pass->pooling.choices[at];

        scratch->chosen_patches[window] = (struct sparse_entry){pass->pooling.sums[at], own->patch_at[pixel]};
    }
    memset(scratch->run_gradient, 0, own->run_pitch * sizeof(float));
    own->along_run->add_sparse(&(struct sparse_sum){
        .entries = scratch->chosen_patches,
        .lists = lists,
        .list_count = 1,
        .source = pass->input + (ptrdiff_t)run * own->input.row_pitch,
        .out = scratch->run_gradient,
        .vectors = own->run_pitch / own->along_run->lanes,
    });
    for (int i = 0; i < own->run_floats; i++, column += own->pitch)
        *column = pass->adds ? *column + scratch->run_gradient[i] : scratch->run_gradient[i];
}

void pass_add_weight_gradient(const struct pass *pass, int piece, const struct stage_buffers *scratch)
{
    const struct trunk_stage *own = pass->own;
    int lines = pass->images * own->stage.out.height;

    if (!own->sparse) {
        add_dense(pass, range_part(own->bundling.fan_in, piece, own->chores), scratch->bundled_gradient);
        return;
    }
    for (int first = 0; first < lines; first += own->line_block)
        add_sparse(pass, piece, (struct range){first, MIN(own->line_block, lines - first)}, scratch);
    for (int filter = own->filters - own->leftovers; filter < own->filters; filter++)
        add_leftover(pass, piece, filter, scratch);
}
