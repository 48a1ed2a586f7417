/* The trunk's backward pass. */
#include "engines/cpu/trunk_pass.h"

#include <string.h>

#include "base/numbers.h"

/*
 * Each pixel adds to its patch, so neither padding nor stride costs anything. They go in columns, since the runs of
 * neighbours in a row overlap, and a load has to wait for a store that it overlaps in part.
 */
static void dense_data_gradient(const struct pass *pass)
{
    const struct trunk_stage *own = pass->own;

    for (ptrdiff_t run = 0; run < own->stage.layer->size; run++) {
        own->along_run->multiply(&(struct indirect_product){
            .left = pass->pooling.sums,
            .left_rows = own->column_rows,
            .left_depths = own->counting,
            .right = own->mirror + run * own->run_pitch,
            .right_pitch = own->filter_pitch,
            .out = pass->buffers->input_gradient + run * own->input.row_pitch,
            .out_rows = own->column_patches,
            .rows = pass->pixels,
            .depth = own->filters,
            .vectors = own->run_pitch / own->along_run->lanes,
            .adds = true,
        });
    }
}

/* For each pixel, the filters that chose it. */
static void list_filters(const struct pass *pass, struct range filters)
{
    const struct pooling pooling = pass->pooling;
    struct sparse_entry *restrict entries = pass->buffers->entries;
    int *restrict counts = pass->buffers->counts;

    /* Windows innermost, so that neighbouring turns never wait for the same count. */
    memset(counts, 0, pass->pixels * sizeof *counts);
    for (int filter = filters.begin; filter < filters.begin + filters.count; filter++) {
        int offset = pass->own->filter_at[filter];

        for (int corner = 0, at = filter; corner < pass->pixels; corner += pooling.area, at += pooling.pitch) {
            int pixel = corner + pooling.choices[at];

            entries[pixel * filters.count + counts[pixel]++] = (struct sparse_entry){pooling.sums[at], offset};
        }
    }
}

/* By length, so that the processor can predict where each ends. Returns how many are not empty. */
static int sort_lists(const struct pass *pass, int longest)
{
    const int *counts = pass->buffers->counts;
    int places[TRUNK_FILTER_BLOCK + 1] = {0};
    int longer = 0;

    for (int pixel = 0; pixel < pass->pixels; pixel++)
        places[counts[pixel]]++;
    for (int count = longest; count >= 0; count--) {
        longer += places[count];
        places[count] = longer - places[count];
    }

    int filled = places[0];
    for (int pixel = 0; pixel < pass->pixels; pixel++)
        pass->buffers->lists[places[counts[pixel]]++] =
            (struct sparse_list){pixel * longest, counts[pixel], pass->own->patch_at[pixel]};
    return filled;
}

static void sparse_data_gradient(const struct pass *pass, struct range filters)
{
    const struct trunk_stage *own = pass->own;

    list_filters(pass, filters);
    int list_count = sort_lists(pass, filters.count);

    for (ptrdiff_t run = 0; run < own->stage.layer->size; run++) {
        own->along_run->add_sparse(&(struct sparse_sum){
            .entries = pass->buffers->entries,
            .lists = pass->buffers->lists,
            .list_count = list_count,
            .source = own->mirror + run * own->run_pitch,
            .out = pass->buffers->input_gradient + run * own->input.row_pitch,
            .vectors = own->run_pitch / own->along_run->lanes,
        });
    }
}

static void pool_data_gradient(const struct pass *pass)
{
    const struct trunk_stage *own = pass->own;

    for (int pixel = 0; pixel < pass->pixels; pixel++) {
        float *to = pass->buffers->input_gradient + own->patch_at[pixel];
        int from = own->row_at[own->sparse ? pixel / own->area : pixel];

        for (int channel = 0; channel < own->filters; channel++) {
            if (!own->sparse || pass->pooling.choices[from + channel] == pixel % own->area)
                to[channel] = pass->pooling.sums[from + channel];
        }
    }
}

static void data_gradient(const struct pass *pass)
{
    const struct trunk_stage *own = pass->own;

    memset(pass->buffers->input_gradient, 0, sizeof(float) * pass->images * own->input.image_pitch);
    if (!own->stage.layer) {
        pool_data_gradient(pass);
    } else if (!own->sparse) {
        dense_data_gradient(pass);
    } else {
        for (int first = 0; first < own->filters; first += TRUNK_FILTER_BLOCK)
            sparse_data_gradient(pass, (struct range){first, MIN(TRUNK_FILTER_BLOCK, own->filters - first)});
    }
}

static void unpool(const struct pass *pass, const float *gradient, size_t gradient_pitch)
{
    const struct trunk_stage *own = pass->own;
    struct pooling pooling = pass->pooling;
    int window_floats = own->windows * own->pitch;

    for (int image = 0; image < pass->images; image++) {
        own->along_filters->unpool(&pooling, gradient + image * gradient_pitch, pass->gradient + own->biases);
        pooling.sums += own->sparse ? window_floats : window_floats * own->area;
        pooling.choices = own->sparse ? pooling.choices + window_floats : NULL;
        pooling.out += own->output.image_pitch;
    }
    if (own->sparse)
        own->along_filters->encode_choices(pass->pooling.choices, pass->images * window_floats, pass->buffers->codes);
}

/* Leaves in each stage's sums the gradient that its weights need. */
static void propagate(const struct trunk *trunk, const struct member *member, struct range group, const float *gradient)
{
    size_t gradient_pitch = trunk->feature_floats;

    for (int i = trunk->count - 1; i >= 0; i--) {
        struct pass pass = pass_of(trunk, member->index, i, group);

        unpool(&pass, gradient, gradient_pitch);
        if (!pass.own->input_learns) {
            member_spent(member, named_by(&pass), DIRECTION_WEIGHT_GRADIENT);
            return;
        }
        data_gradient(&pass);
        member_spent(member, named_by(&pass), DIRECTION_DATA_GRADIENT);
        gradient = pass.buffers->input_gradient;
        gradient_pitch = pass.own->input.image_pitch;
    }
}

/* The first stage's come first, since its gradient is the largest to fetch from another core. */
static void do_chore(const struct trunk *trunk, const struct member *member, struct chore chore, struct range group)
{
    int piece = trunk->chores - 1 - chore.left;
    int stage = 0;

    while (piece >= trunk->stages[stage].chores)
        piece -= trunk->stages[stage++].chores;

    struct pass pass = pass_of(trunk, chore.owner, stage, group);
    pass.adds = !member->first_chunk || group.begin > team_share(member->team, chore.owner, member->images).begin;
    pass_add_weight_gradient(&pass, piece, &trunk->buffers[member->index * trunk->count + stage]);
    member_spent(member, named_by(&pass), DIRECTION_WEIGHT_GRADIENT);
}

static struct range last_group(struct range share)
{
    int before = (share.count - 1) / TRUNK_GROUP_IMAGES * TRUNK_GROUP_IMAGES;
    return (struct range){share.begin + before, share.count - before};
}

/* A member's first images replace its weights' gradient, so only one that has none must clear that. */
static void clear_gradient(const struct trunk *trunk, const struct member *member, bool has_images)
{
    float *gradient = trunk->gradients + member->index * trunk->parameter_floats;

    if (!has_images)
        memset(gradient, 0, trunk->parameter_floats * sizeof *gradient);
    for (const struct trunk_stage *own = trunk->stages; own < trunk->stages + trunk->count; own++)
        memset(gradient + own->biases, 0, own->pitch * sizeof *gradient);
}

void trunk_backward(const struct trunk *trunk, const struct member *member, const float *feature_gradient)
{
    struct range share = member_share(member, member->images);

    if (member->first_chunk)
        clear_gradient(trunk, member, share.count > 0);
    for (int done = 0; done < share.count; done += TRUNK_GROUP_IMAGES) {
        struct range group = {share.begin + done, MIN(TRUNK_GROUP_IMAGES, share.count - done)};

        propagate(trunk, member, group, feature_gradient + (size_t)group.begin * trunk->feature_floats);
        if (done + group.count == share.count) {
            member_offer(member, trunk->chores);
        } else {
            for (int left = trunk->chores - 1; left >= 0; left--)
                do_chore(trunk, member, (struct chore){member->index, left}, group);
        }
    }
}

void trunk_finish_gradients(const struct trunk *trunk, const struct member *member)
{
    for (struct chore chore; member_claim(member, &chore);)
        do_chore(trunk, member, chore, last_group(team_share(member->team, chore.owner, member->images)));
}
