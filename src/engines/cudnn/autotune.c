#include "engines/cudnn/autotune.h"

#include "engines/gpu/capture.h"
#include "os/host.h"

enum { SHARE_OF_FREE_MEMORY = 4, MOST_COMPILED = 2, FINALISTS = 3 };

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
    struct gpu_work work = {enqueue_trial, trial};

    if (candidate->workspace_bytes > tuner->stream->workspace_bytes)
        TRY(stream_resize_workspace(tuner->gpu, tuner->stream, candidate->workspace_bytes));

    /* Some decline only when they are called. */
    if (enqueue_trial(trial, 0) != STATUS_OK)
        return STATUS_OK;
    return (tuner->screens ? gpu_time_briefly : gpu_time)(tuner->gpu, work, &candidate->time_us);
}

/* The heuristic's pick and the fastest few. A brief time is too high if anything, so these stay ahead of the rest. */
static enum status time_finalists(const struct autotuner *tuner, struct call *call, struct trial *trial)
{
    const struct candidate *pick = autotune_best(call, true, true);
    struct candidate *finalists[FINALISTS + 1];
    int count = 0;

    FOR_EACH_OF (candidate, call->candidates, call->candidate_count) {
        int ahead = 0;

        FOR_EACH_OF (other, call->candidates, call->candidate_count)
            ahead += other->time_us && (other->time_us < candidate->time_us ||
                                        (other->time_us == candidate->time_us && other < candidate));
        if (candidate == pick || (candidate->time_us && ahead < FINALISTS))
            finalists[count++] = candidate;
    }
    for (int i = 0; i < count; i++) {
        call->chosen = finalists[i];
        TRY(gpu_time(tuner->gpu, (struct gpu_work){enqueue_trial, trial}, &finalists[i]->time_us));
    }
    return STATUS_OK;
}

enum status autotune_time(const struct autotuner *tuner, struct call *call, struct op_buffers buffers)
{
    struct trial trial = {call, tuner->stream, buffers};
    int compiled = 0;
    int timed = 0;

    FOR_EACH_OF (candidate, call->candidates, call->candidate_count) {
        double start_s = host_clock_s();

        /* Far down the list, a compiled engine is a last resort, and not worth the second that it takes to build. */
        if (candidate->is_compiled && (timed > compiled || ++compiled > MOST_COMPILED))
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
    if (tuner->screens)
        TRY(time_finalists(tuner, call, &trial));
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
