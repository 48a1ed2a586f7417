#include "report/causes.h"

#include "render/units.h"
#include "report/captions.h"
#include "report/reasons.h"
#include "results/modes.h"

enum { MOST_CALLS_NAMED = 3 };

/* Of the whole change, from which a further call is named. */
static const double CALL_SHARE = 0.1;

static const char *time_of(struct arena *arena, const struct algorithm *algorithm)
{
    return units_time(arena, calls_time_us(algorithm->log_times) * 1e-6);
}

static const char *describe_move(struct arena *arena, struct call_event event)
{
    bool is_slower = calls_time_us(event.after->log_times) > calls_time_us(event.before->log_times);
    const char *move = text_format(arena, "%s%s is %s", event.before->name,
                                   event.kind == EVENT_PICK_MOVED ? ", the heuristic's pick," : " itself",
                                   is_slower ? "slower" : "faster");

    if (event.kind == EVENT_USED_MOVED)
        return move;
    return text_format(arena, "%s, %s → %s", move, time_of(arena, event.before), time_of(arena, event.after));
}

static const char *describe_event(struct arena *arena, const struct call_change *call, struct call_event event)
{
    const struct algorithm *was = event.before;
    const struct algorithm *is = event.after;

    switch (event.kind) {
    case EVENT_SWITCHED:
        return text_format(arena, "uses %s in place of %s", is->name, was->name);
    case EVENT_SWITCHED_INTACT:
        return text_format(arena, "uses %s in place of %s, which is as fast as before", is->name, was->name);
    case EVENT_HEURISTIC:
        return text_format(arena, "the heuristic now picks %s (%s), not %s (%s)", is->name, time_of(arena, is),
                           was->name, time_of(arena, was));
    case EVENT_GONE:
        return text_format(arena, "%s no longer runs", was->name);
    case EVENT_NEW:
        return text_format(arena, "%s is new (%s)", is->name, time_of(arena, is));
    case EVENT_FASTEST_PLAN_MOVED:
    case EVENT_PICKED_PLAN_MOVED:
        return text_format(arena, "%s went from %s (%s) to %s (%s)",
                           event.kind == EVENT_PICKED_PLAN_MOVED ? "the heuristic's pick" : "the fastest plan",
                           time_of(arena, was), was->name, time_of(arena, is), is->name);
    case EVENT_WORKSPACE:
        return text_format(arena, "%s's workspace: %.1f → %.1f MB", was->name, was->workspace_bytes / 1e6,
                           is->workspace_bytes / 1e6);
    case EVENT_REGISTERS:
        return text_format(arena, "registers %.0f → %.0f", call->before->registers, call->after->registers);
    case EVENT_SPILLS:
        return text_format(arena, "spilled bytes %.0f → %.0f", call->before->spilled_bytes, call->after->spilled_bytes);
    case EVENT_USED_MOVED:
    case EVENT_PICK_MOVED:
    case EVENT_OTHER_MOVED:
        break;
    }
    return describe_move(arena, event);
}

static const char *describe_events(struct arena *arena, const struct call_change *call, struct call_events events,
                                   const char *separator)
{
    struct text text = text_new(arena);

    for (int i = 0; i < events.count; i++)
        text_add_item(&text, separator, "%s", describe_event(arena, call, events.items[i]));
    return text.bytes;
}

const char *causes_of_call(struct arena *arena, const struct call_change *call, const char *separator)
{
    return caption_join(arena, describe_events(arena, call, call->used, separator), separator,
                        describe_events(arena, call, call->unused, separator));
}

/* "SUSPECT (EVIDENCE)", and then the calls that bear most of the change. */
static const char *describe_suspect(struct arena *arena, const struct finding *finding, const char *suspect,
                                    const char *evidence, struct call_changes calls)
{
    struct text text = text_new(arena);
    int named = 0;

    if (text_starts_with(evidence, suspect))
        text_add(&text, "%s", evidence);
    else
        text_add(&text, *evidence ? "%s (%s)" : "%s", suspect, evidence);

    for (const struct call_change *call = calls.items; call < calls.items + calls.count && named < MOST_CALLS_NAMED;
         call++) {
        if (!attribution_includes(finding, call) || (named && call->share < CALL_SHARE))
            continue;
        text_add(&text, "%s %s takes %s, not %s", named++ ? ";" : ":", calls_title(arena, call->after),
                 units_time(arena, call->after_us * 1e-6), units_time(arena, call->before_us * 1e-6));
        if (call->used.count && !*call->after->line)
            text_add(&text, " (%s)", describe_events(arena, call, call->used, "; "));
    }
    return text.bytes;
}

const char *causes_of_speed(struct arena *arena, const struct finding *finding, struct attribution attribution,
                            struct call_changes calls)
{
    static const char *const words[] = {
        [CAUSE_FORCED] = "the difference that --force let through",
        [CAUSE_OPENBLAS] = "OpenBLAS",
        [CAUSE_HOST] = "the host: look at its load and its frequency governor",
        [CAUSE_HOST_SETUP] = "the host's set-up",
        [CAUSE_HOST_BY_CONTROL] = "the host, since cpu moved too: look at its load and its frequency governor",
        [CAUSE_MACHINE] = "the other GPU mode did not run, so it cannot confirm that",
        [CAUSE_MACHINE_BY_CONTROL] = "cuda and cudnn both moved",
        [CAUSE_COMPILER] = "the kernel compiler",
        [CAUSE_NOT_COMPILER] = "not clear, since the kernel compiler is the same",
        [CAUSE_CUDNN] = "cuDNN",
        [CAUSE_CUBLAS] = "cuBLAS",
        [CAUSE_EITHER_LIBRARY] = "cuDNN or cuBLAS",
        [CAUSE_LAUNCHES] = "the cost of launching or overlapping calls, since no call's own time has moved that way",
    };
    enum cause cause = attribution.cause;
    const char *evidence =
        cause == CAUSE_FORCED ? reasons_differences(arena, finding) : caption_changes(arena, attribution.evidence);

    if (cause == CAUSE_NONE || cause == CAUSE_OF_PEER)
        return evidence;
    if (cause == CAUSE_HOST || cause == CAUSE_HOST_BY_CONTROL)
        return words[cause];
    if (cause == CAUSE_MACHINE && mode_find(finding_get(finding, COL(mode))) == MODE_OPS)
        return describe_suspect(arena, finding, "the driver, the clocks or the power limit", evidence, calls);
    if (cause == CAUSE_MACHINE || cause == CAUSE_MACHINE_BY_CONTROL)
        return text_format(arena, "the driver, the clocks or the power limit (%s); %s",
                           *evidence ? evidence : "though nothing that was recorded of them has changed", words[cause]);
    return describe_suspect(arena, finding, words[cause], evidence, calls);
}

const char *causes_of_libraries(struct arena *arena, struct call_sites before, struct call_sites after)
{

    return text_format(arena,
                       "The calls to cuDNN and cuBLAS are not our code. Those that both revisions make took %s a step, "
                       "and now take %s.",
                       units_time(arena, calls_total_us(before) * 1e-6),
                       units_time(arena, calls_total_us(after) * 1e-6));
}
