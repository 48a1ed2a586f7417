#include "engines/cudnn/autotune.h"

#include "engines/gpu/capture.h"
#include "os/host.h"

enum { SHARE_OF_FREE_MEMORY = 4, MOST_COMPILED = 2 };

static const double FAR_BEHIND = 1.3;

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
    *tuner = (struct autotuner){gpu, stream,
                                .workspace_limit_bytes = MIN(free_bytes / SHARE_OF_FREE_MEMORY, MOST_WORKSPACE_BYTES)};
    return STATUS_OK;
}

static enum status enqueue_trial(void *context, int index)
{
    const struct trial *trial = context;

    (void)index;
    return trial->call->api->run(trial->call, trial->stream, trial->buffers);
}

static enum status time_candidate(const struct autotuner *tuner, struct trial *trial, struct candidate *candidate)
{
    const struct candidate *best = autotune_best(trial->call, false, false);
    struct gpu_work work = {enqueue_trial, trial};

    if (candidate->workspace_bytes > tuner->stream->workspace_bytes)
        TRY(stream_resize_workspace(tuner->gpu, tuner->stream, candidate->workspace_bytes));

    /* Some decline only when they are called. */
    if (enqueue_trial(trial, 0) != STATUS_OK)
        return STATUS_OK;
    if (tuner->screens && best) {
        TRY(gpu_time_briefly(tuner->gpu, work, &candidate->time_us));
        if (candidate->time_us > FAR_BEHIND * best->time_us)
            return STATUS_OK;
    }
    return gpu_time(tuner->gpu, work, &candidate->time_us);
}

enum status autotune_time(const struct autotuner *tuner, struct call *call, struct op_buffers buffers)
{
    struct trial trial = {call, tuner->stream, buffers};
    int compiled = 0;
    int timed = 0;

    FOR_EACH_OF (candidate, call->candidates, call->candidate_count) {
        double start_s = host_clock_s();

        if (candidate->is_compiled && ++compiled > MOST_COMPILED)
            continue;
        if (call->api->build && call->api->build(call, candidate, tuner->stream) != STATUS_OK)
            continue;
        candidate->build_s = call->api->build ? host_clock_s() - start_s : 0;
        call->chosen = candidate;
        if (candidate->workspace_bytes <= tuner->workspace_limit_bytes)
            TRY(time_candidate(tuner, &trial, candidate));
        if (candidate->time_us && !candidate->is_coarse && ++timed == tuner->most_candidates)
            break;
    }
    call->chosen = NULL;
    return STATUS_OK;
}

const struct candidate *autotune_best(const struct call *call, bool by_heuristic, bool allows_coarse)
{
    const struct candidate *best = NULL;

    FOR_EACH_OF (candidate, call->candidates, call->candidate_count) {
        if (!candidate->time_us || (candidate->is_coarse && !allows_coarse) || (by_heuristic && !candidate->preference))
            continue;
        if (!best || (by_heuristic ? candidate->preference > best->preference : candidate->time_us < best->time_us))
            best = candidate;
    }
    return best;
}
