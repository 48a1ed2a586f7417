/* The conv stack's backward pass: the data gradients, and the weight gradients as tasks that any thread can run. */
#include "engines/cpu/conv_stack.h"

/*
 * Each pixel scatters into its patch, so neither padding nor stride costs anything. Pixels go in column order, since
 * the runs of neighbours in a row overlap, and a load that partly overlaps a store defeats store forwarding.
 */
static void gemm_data_gradient(const struct pass *pass)
{
    const struct conv_stage *conv = pass->conv;

    for (ptrdiff_t run = 0; run < conv->stage.layer->size; run++) {
        conv->run_kernels->gemm(&(struct indirect_gemm){
            .a = pass->pooling.sums,
            .a_rows = conv->column_rows,
            .a_columns = conv->identity,
            .b = conv->transposed + run * conv->run_pitch,
            .b_pitch = conv->filter_pitch,
            .out = pass->buffers->input_gradient + run * conv->input.row_pitch,
            .out_rows = conv->column_patches,
            .rows = pass->pixels,
            .k = conv->filters,
            .vectors = conv->run_pitch / conv->run_kernels->lanes,
            .accumulate = true,
        });
    }
}

/* For each pixel, the filters whose maximum it is. */
static void list_filters(const struct pass *pass, struct range filters)
{
    const struct pooling pooling = pass->pooling;
    struct sparse_entry *restrict entries = pass->buffers->entries;
    int *restrict counts = pass->buffers->counts;

    /* Windows innermost, so that consecutive iterations never depend on the same count. */
    memset(counts, 0, pass->pixels * sizeof *counts);
    for (int filter = filters.begin; filter < filters.begin + filters.count; filter++) {
        int offset = pass->conv->filter_at[filter];

        for (int corner = 0, at = filter; corner < pass->pixels; corner += pooling.area, at += pooling.pitch) {
            int pixel = corner + pooling.argmax[at];

            entries[pixel * filters.count + counts[pixel]++] = (struct sparse_entry){pooling.sums[at], offset};
        }
    }
}

/* A counting sort by length, so that the branch at the end of a list is predictable. Returns how many are not empty. */
static int sort_lists(const struct pass *pass, int longest)
{
    const int *counts = pass->buffers->counts;
    int starts[CONV_FILTER_BLOCK + 1] = {0};
    int longer = 0;

    for (int pixel = 0; pixel < pass->pixels; pixel++)
        starts[counts[pixel]]++;
    for (int count = longest; count >= 0; count--) {
        longer += starts[count];
        starts[count] = longer - starts[count];
    }

    int filled = starts[0];
    for (int pixel = 0; pixel < pass->pixels; pixel++)
        pass->buffers->lists[starts[counts[pixel]]++] =
            (struct sparse_list){pixel * longest, counts[pixel], pass->conv->patch_at[pixel]};
    return filled;
}

static void sparse_data_gradient(const struct pass *pass, struct range filters)
{
    const struct conv_stage *conv = pass->conv;

    list_filters(pass, filters);
    int list_count = sort_lists(pass, filters.count);

    for (ptrdiff_t run = 0; run < conv->stage.layer->size; run++) {
        conv->run_kernels->add_sparse(&(struct sparse_sum){
            .entries = pass->buffers->entries,
            .lists = pass->buffers->lists,
            .list_count = list_count,
            .source = conv->transposed + run * conv->run_pitch,
            .out = pass->buffers->input_gradient + run * conv->input.row_pitch,
            .vectors = conv->run_pitch / conv->run_kernels->lanes,
        });
    }
}

static void pool_data_gradient(const struct pass *pass)
{
    const struct conv_stage *conv = pass->conv;

    for (int pixel = 0; pixel < pass->pixels; pixel++) {
        float *to = pass->buffers->input_gradient + conv->patch_at[pixel];
        int from = conv->row_at[conv->sparse ? pixel / conv->area : pixel];

        for (int channel = 0; channel < conv->filters; channel++) {
            if (!conv->sparse || pass->pooling.argmax[from + channel] == pixel % conv->area)
                to[channel] = pass->pooling.sums[from + channel];
        }
    }
}

static void data_gradient(const struct pass *pass)
{
    const struct conv_stage *conv = pass->conv;

    memset(pass->buffers->input_gradient, 0, sizeof(float) * pass->images * conv->input.image_pitch);
    if (!conv->stage.layer) {
        pool_data_gradient(pass);
    } else if (!conv->sparse) {
        gemm_data_gradient(pass);
    } else {
        for (int first = 0; first < conv->filters; first += CONV_FILTER_BLOCK)
            sparse_data_gradient(pass, (struct range){first, MIN(CONV_FILTER_BLOCK, conv->filters - first)});
    }
}

static void unpool(const struct pass *pass, const float *gradient, size_t gradient_pitch)
{
    const struct conv_stage *conv = pass->conv;
    struct pooling pooling = pass->pooling;
    int window_floats = conv->windows * conv->pitch;

    for (int image = 0; image < pass->images; image++) {
        conv->filter_kernels->unpool(&pooling, gradient + image * gradient_pitch, pass->gradient + conv->biases);
        pooling.sums += conv->sparse ? window_floats : window_floats * conv->area;
        pooling.argmax = conv->sparse ? pooling.argmax + window_floats : NULL;
        pooling.out += conv->output.image_pitch;
    }
    if (conv->sparse)
        conv->filter_kernels->make_shuffles(pass->pooling.argmax, pass->images * window_floats,
                                            pass->buffers->shuffles);
}

/* Leaves in each stage's sums the gradient that its weights need. */
static void backpropagate(const struct conv_stack *convs, const struct thread *thread, struct range group,
                          const float *gradient)
{
    size_t gradient_pitch = convs->feature_floats;

    for (int i = convs->count - 1; i >= 0; i--) {
        struct pass pass = pass_of(convs, thread->index, i, group);

        unpool(&pass, gradient, gradient_pitch);
        if (!pass.conv->input_requires_grad) {
            thread_record_time(thread, pass.conv->first_layer, DIRECTION_WEIGHT_GRADIENT);
            return;
        }
        data_gradient(&pass);
        thread_record_time(thread, pass.conv->first_layer, DIRECTION_DATA_GRADIENT);
        gradient = pass.buffers->input_gradient;
        gradient_pitch = pass.conv->input.image_pitch;
    }
}

static void unpack_gradient(const struct conv_stage *conv, const float *restrict packed, float *restrict gradient)
{
    const int *at = conv->packing.weights_at;

    for (int pixel = 0; pixel < conv->packing.pixels; pixel++) {
        for (int k = 0; k < conv->stage.layer->fan_in; k++, at++) {
            for (int filter = 0; filter < conv->pitch; filter++)
                gradient[conv->row_at[k] + filter] += packed[*at + filter];
        }
    }
}

/* `packed` is NULL if a pack is a single pixel. */
static void gemm_weight_gradient(const struct pass *pass, struct range rows, float *packed)
{
    const struct pixel_packing *packing = &pass->conv->packing;
    float *gradient = pass->gradient + pass->conv->weights;

    packing->kernels->gemm(&(struct indirect_gemm){
        .a = pass->input,
        .a_rows = packing->patch_values + rows.begin,
        .a_columns = packing->patch_at,
        .b = pass->pooling.sums,
        .b_pitch = packing->pitch,
        .out = packed ? packed : gradient,
        .out_rows = packing->row_at + rows.begin,
        .rows = rows.count,
        .k = pass->pixels / packing->pixels,
        .vectors = packing->vectors,
        .accumulate = pass->accumulate && !packed,
    });
    if (packed && !pass->accumulate)
        memset(gradient, 0, sizeof *gradient * pass->conv->stage.layer->fan_in * pass->conv->pitch);
    if (packed)
        unpack_gradient(pass->conv, packed, gradient);
}

/* A quad holds one weight's inputs at four pixels of a window: those from `first_position` on. */
static void make_quads(const struct pass *pass, int run, struct range lines, int first_position, float *quads)
{
    const struct conv_stage *conv = pass->conv;
    const float *input = pass->input + (ptrdiff_t)run * conv->input.row_pitch;
    int offsets[QUAD];

    for (int m = 0; m < QUAD; m++)
        offsets[m] = conv->patch_at[MIN(first_position + m, conv->area - 1)];
    for (ptrdiff_t i = 0; i < lines.count; i++)
        conv->filter_kernels->make_quads(input + conv->patch_at[(lines.begin + i) * conv->stage.out.width * conv->area],
                                         offsets, conv->line_floats, quads + i * conv->line_floats * QUAD);
}

/* Each filter selects its argmax from a quad. If that is in another quad, its gradient counts as zero. */
static void sparse_weight_gradient(const struct pass *pass, int run, struct range lines,
                                   const struct stage_buffers *scratch)
{
    const struct conv_stage *conv = pass->conv;
    int windows = lines.count * conv->stage.out.width;
    int at = conv->row_at[lines.begin * conv->stage.out.width];
    const int32_t *argmax = pass->pooling.argmax + at;
    const float *gradient = pass->pooling.sums + at;

    for (int first = 0; first < conv->area; first += QUAD) {
        make_quads(pass, run, lines, first, scratch->quads);
        for (int i = 0; i < windows * conv->pitch && conv->area > QUAD; i++)
            scratch->quad_gradient[i] = argmax[i] / QUAD == first / QUAD ? gradient[i] : 0;

        conv->filter_kernels->gemm_argmax(&(struct argmax_gemm){
            .quads = scratch->quads,
            .quad_columns = conv->quad_at,
            .shuffles = pass->buffers->shuffles + at,
            .b = conv->area > QUAD ? scratch->quad_gradient : gradient,
            .out = pass->gradient + conv->weights + conv->row_at[run * conv->run_floats],
            .pitch = conv->pitch,
            .rows = conv->run_floats,
            .k = windows,
            .vectors = CEIL_DIV(conv->filters - conv->tail, conv->filter_kernels->lanes),
            .accumulate = pass->accumulate || lines.begin > 0 || first > 0,
        });
    }
}

/* A tail filter has its vectors along the run, and sums the patch at its argmax in each window. */
static void tail_weight_gradient(const struct pass *pass, int run, int filter, const struct stage_buffers *scratch)
{
    const struct conv_stage *conv = pass->conv;
    struct sparse_list lists[1 + SPARSE_LISTS_AHEAD] = {{.count = pass->windows}};
    float *column = pass->gradient + conv->weights + conv->row_at[run * conv->run_floats] + filter;

    for (int window = 0, at = filter; window < pass->windows; window++, at += conv->pitch) {
        int pixel = window * conv->area + pass->pooling.argmax[at];

        scratch->argmax_patches[window] = (struct sparse_entry){pass->pooling.sums[at], conv->patch_at[pixel]};
    }
    memset(scratch->run_gradient, 0, conv->run_pitch * sizeof(float));
    conv->run_kernels->add_sparse(&(struct sparse_sum){
        .entries = scratch->argmax_patches,
        .lists = lists,
        .list_count = 1,
        .source = pass->input + (ptrdiff_t)run * conv->input.row_pitch,
        .out = scratch->run_gradient,
        .vectors = conv->run_pitch / conv->run_kernels->lanes,
    });
    for (int i = 0; i < conv->run_floats; i++, column += conv->pitch)
        *column = pass->accumulate ? *column + scratch->run_gradient[i] : scratch->run_gradient[i];
}

/* Adds one of the stage's `tasks` pieces to the owner's gradient. `scratch` is the running thread's. */
static void weight_gradient(const struct pass *pass, int piece, const struct stage_buffers *scratch)
{
    const struct conv_stage *conv = pass->conv;
    int lines = pass->images * conv->stage.out.height;

    if (!conv->sparse) {
        gemm_weight_gradient(pass, range_split(conv->packing.fan_in, piece, conv->tasks), scratch->packed_gradient);
        return;
    }
    for (int first = 0; first < lines; first += conv->line_block)
        sparse_weight_gradient(pass, piece, (struct range){first, MIN(conv->line_block, lines - first)}, scratch);
    for (int filter = conv->filters - conv->tail; filter < conv->filters; filter++)
        tail_weight_gradient(pass, piece, filter, scratch);
}

/* The first stage's tasks come first, since its gradient is the largest to fetch from another core. */
static void run_gradient_task(const struct conv_stack *convs, const struct thread *thread, struct task task,
                              struct range group)
{
    int piece = convs->tasks - 1 - task.index;
    int stage = 0;

    while (piece >= convs->stages[stage].tasks)
        piece -= convs->stages[stage++].tasks;

    struct pass pass = pass_of(convs, task.owner, stage, group);
    pass.accumulate = !thread->first_chunk || group.begin > team_share(thread->team, task.owner, thread->images).begin;
    weight_gradient(&pass, piece, &convs->buffers[thread->index * convs->count + stage]);
    thread_record_time(thread, pass.conv->first_layer, DIRECTION_WEIGHT_GRADIENT);
}

static struct range last_group(struct range share)
{
    int before = (share.count - 1) / CONV_GROUP_IMAGES * CONV_GROUP_IMAGES;
    return (struct range){share.begin + before, share.count - before};
}

/* A thread's first images overwrite its weight gradient, so only a thread with no images must clear that. */
static void clear_gradient(const struct conv_stack *convs, const struct thread *thread, bool has_images)
{
    float *gradient = convs->gradients + thread->index * convs->parameter_floats;

    if (!has_images)
        memset(gradient, 0, convs->parameter_floats * sizeof *gradient);
    for (const struct conv_stage *conv = convs->stages; conv < convs->stages + convs->count; conv++)
        memset(gradient + conv->biases, 0, conv->pitch * sizeof *gradient);
}

void conv_stack_backward(const struct conv_stack *convs, const struct thread *thread, const float *feature_gradient)
{
    struct range share = thread_share(thread, thread->images);

    if (thread->first_chunk)
        clear_gradient(convs, thread, share.count > 0);
    for (int done = 0; done < share.count; done += CONV_GROUP_IMAGES) {
        struct range group = {share.begin + done, MIN(CONV_GROUP_IMAGES, share.count - done)};

        backpropagate(convs, thread, group, feature_gradient + (size_t)group.begin * convs->feature_floats);
        if (done + group.count == share.count) {
            tasks_publish(thread, convs->tasks);
        } else {
            for (int index = convs->tasks - 1; index >= 0; index--)
                run_gradient_task(convs, thread, (struct task){thread->index, index}, group);
        }
    }
}

void conv_stack_run_gradient_tasks(const struct conv_stack *convs, const struct thread *thread)
{
    for (struct task task; task_claim(thread, &task);)
        run_gradient_task(convs, thread, task, last_group(team_share(thread->team, task.owner, thread->images)));
}
