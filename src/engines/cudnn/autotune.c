#include "engines/cudnn/autotune.h"

#include "engines/gpu/capture.h"

enum { SHARE_OF_FREE_MEMORY = 4 };

static const size_t MOST_WORKSPACE_BYTES = (size_t)2 << 30;

struct trial {
    const struct call *call;
    const struct stream *stream;
    struct op_buffers buffers;
};

enum status autotune_start(struct gpu *gpu, struct stream *stream, struct autotuner *tuner)
{
    size_t free_bytes;
    size_t total_bytes;

    TRY(DRIVER(cuMemGetInfo_v2, &free_bytes, &total_bytes));
    *tuner = (struct autotuner){gpu, stream, MIN(free_bytes / SHARE_OF_FREE_MEMORY, MOST_WORKSPACE_BYTES)};
    return STATUS_OK;
}

static enum status enqueue_trial(void *context, int index)
{
    const struct trial *trial = context;

    (void)index;
    return trial->call->api->run(trial->call, trial->stream, trial->buffers);
}

enum status autotune_time(const struct autotuner *tuner, struct call *call, struct op_buffers buffers)
{
    struct trial trial = {call, tuner->stream, buffers};

    TRY(call->api->list(&tuner->gpu->arena, call, tuner->stream));
    for (struct candidate *next = call->candidates; next < call->candidates + call->candidate_count; next++) {
        if (next->workspace_bytes > tuner->workspace_limit_bytes)
            continue;
        if (next->workspace_bytes > tuner->stream->workspace_bytes)
            TRY(stream_resize_workspace(tuner->gpu, tuner->stream, next->workspace_bytes));

        /* Some decline only when they are called. */
        call->chosen = next;
        if (enqueue_trial(&trial, 0) == STATUS_OK)
            TRY(gpu_time(tuner->gpu, (struct gpu_work){enqueue_trial, &trial}, &next->time_us));
    }
    return STATUS_OK;
}

const struct candidate *autotune_best(const struct call *call, bool by_heuristic, bool allows_coarse)
{
    const struct candidate *best = NULL;

    for (const struct candidate *next = call->candidates; next < call->candidates + call->candidate_count; next++) {
        if (!next->time_us || (next->is_coarse && !allows_coarse) || (by_heuristic && !next->preference))
            continue;
        if (!best || (by_heuristic ? next->preference > best->preference : next->time_us < best->time_us))
            best = next;
    }
    return best;
}
