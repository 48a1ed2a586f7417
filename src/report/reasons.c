#include "report/reasons.h"

#include "render/units.h"
#include "report/captions.h"

/* Sums in another order move the error by a few times. Lower precision moves it by hundreds. */
static const double ERROR_GROWTH = 30;

/* Between right runs with one seed, rounding moves the accuracy by a few tenths of a point. */
static const double ACCURACY_DROP = 0.01;

/* With a standard error above this share of the threshold, nobody can say how near to it a change is. */
static const double VAGUE_SHARE = 0.25;

/* "batch 64 → 128, threads 2 → 4". */
static const char *reasons_differences(struct arena *arena, const struct finding *finding)
{
    struct text text = text_new(arena);

    for (int i = 0; i < finding->differences.count; i++) {
        const struct column *column = finding->differences.items[i];
        bool is_named = column == COL(gpu_uuid) && columns_contain(finding->differences, COL(gpu));

        /* Another name says it better than another hash. */
        for (int other = 0; other < finding->differences.count; other++)
            is_named |= finding->differences.items[other]->hash == column;
        if (!is_named)
            text_add_item(&text, ", ", "%s %s → %s", caption_heading(column), series_get(finding->before, column),
                          series_get(finding->after, column));
    }
    return text.bytes;
}

static const char *because(struct arena *arena, const struct series *series)
{
    return series->reason && *series->reason ? text_format(arena, " (%s)", series->reason) : "";
}

static const char *why_inconclusive(struct arena *arena, const struct finding *finding)
{
    const struct series *disturbed = finding_disturbed_side(finding);
    double threshold_percent = 100 * expm1(finding->rule.threshold);

    if (disturbed)
        return text_format(arena, "The %s run met %s, so its times prove nothing. Measure again without that.",
                           disturbed == finding->after ? "new" : "old", caption_disturbance(disturbed));
    if (rule_excludes_slowdown(finding->rule, finding->estimate))
        return text_format(arena, "It may be faster, and a slowdown of %g%% is ruled out.", threshold_percent);

    const char *doubt = text_format(arena, "A slowdown of %g%% is neither shown nor ruled out.", threshold_percent);
    int repeats = finding->machines ? 0 : rule_repeats_to_settle(finding->rule, finding->estimate);
    if (repeats)
        return text_format(arena, "%s About %d repeats a side would settle it.", doubt, repeats);
    if (sqrt(finding->estimate.variance) > VAGUE_SHARE * finding->rule.threshold)
        return text_format(arena, "%s The times scatter widely: quieten the machine, or take many more repeats.",
                           doubt);
    return text_format(arena, "%s More repeats would not help: the change is too near the threshold%s.", doubt,
                       finding->noise.deviation > 0
                           ? " for the noise between days, which two --stack flags in one run do not have"
                           : "");
}

static const char *why_not_comparable(struct arena *arena, const struct finding *finding)
{
    const char *hint = "";

    if (columns_contain(finding->differences, COL(gpu_uuid)))
        hint = " If this machine has several GPUs, --device chooses one.";
    else if (columns_contain(finding->differences, COL(engine_revision)))
        hint = " This mode's own code has changed since; make a new baseline.";
    return text_format(arena, "The runs differ in %s. --force compares them all the same.%s",
                       reasons_differences(arena, finding), hint);
}

const char *reasons_of_verdict(struct arena *arena, const struct finding *finding)
{
    const struct series *before = finding->before;
    const struct series *after = finding->after;

    switch (finding->verdict) {
    case VERDICT_WRONG:
        return text_format(arena, "The numbers are wrong, so the times do not count%s.", because(arena, after));
    case VERDICT_FAILED:
        return text_format(arena, "It ran before and fails now%s. `doctor` may find the fix.", because(arena, after));
    case VERDICT_MISSING:
        return "The baseline has it, and the new run does not. `doctor` tells why a mode cannot run.";
    case VERDICT_NOT_COMPARABLE:
        return why_not_comparable(arena, finding);
    case VERDICT_BAD_BASELINE:
        return text_format(arena, "The old run %s, so it is no baseline%s.",
                           series_health(before) == HEALTH_WRONG ? "had wrong numbers" : "failed",
                           because(arena, before));
    case VERDICT_NOT_RUN:
        return "This host has a baseline and no new run.";
    case VERDICT_TOO_FEW:
        return text_format(arena, "A verdict takes %d processes a side, and these have %d and %d. Use --repeat 10.",
                           RULE_LEAST_PROCESSES, before->log_times.count, after->log_times.count);
    case VERDICT_INCONCLUSIVE:
        return why_inconclusive(arena, finding);
    case VERDICT_NO_BASELINE:
        return "There is no good old run to compare it with.";
    default:
        return "";
    }
}

static void note_conditions(struct arena *arena, struct strings *notes, const struct series *series, const char *side)
{
    if (series->counts[HEALTH_FAILED])
        strings_add(arena, notes,
                    text_format(arena, "%d of the %s run's %d processes failed%s.", series->counts[HEALTH_FAILED], side,
                                series->counts[HEALTH_FAILED] + series->counts[HEALTH_OK], because(arena, series)));
    if (series_ever_has(series, COL(throttle), "power-cap"))
        strings_add(arena, notes, text_format(arena, "The GPU was at its power cap in the %s run.", side));
    if (series_ever_has(series, COL(cpu_throttled_s), NULL))
        strings_add(arena, notes, text_format(arena, "A CPU quota held the %s run back.", side));
    if (series_ever_has(series, COL(graphics_processes), NULL))
        strings_add(arena, notes, text_format(arena, "The GPU also drove a desktop in the %s run.", side));
    if (*series_get(series, COL(gpu_uuid)) && series->counts[HEALTH_OK] &&
        !*series_get(series, COL(other_compute_processes)))
        strings_add(arena, notes,
                    text_format(arena, "It is not known whether other processes used the GPU in the %s run.", side));
}

struct strings reasons_notes(struct arena *arena, const struct finding *finding)
{
    struct strings notes = {0};

    if (!finding->is_measured || finding->machines)
        return notes;

    double old_error = series_median(finding->before, COL(check_error));
    double new_error = series_median(finding->after, COL(check_error));
    if (old_error > 0 && new_error > ERROR_GROWTH * old_error)
        strings_add(arena, &notes,
                    text_format(arena, "The numerical error is %.0f times what it was; `verify` shows it by layer.",
                                new_error / old_error));
    if (finding->before->accuracy - finding->after->accuracy > ACCURACY_DROP)
        strings_add(arena, &notes,
                    text_format(arena, "The accuracy fell by %.1f points.",
                                100 * (finding->before->accuracy - finding->after->accuracy)));
    note_conditions(arena, &notes, finding->before, "old");
    note_conditions(arena, &notes, finding->after, "new");
    return notes;
}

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
        if (call->used.count)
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
        [CAUSE_MACHINE] = "the other GPU mode did not run, as a control",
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
    if (cause == CAUSE_MACHINE || cause == CAUSE_MACHINE_BY_CONTROL)
        return text_format(arena, "the driver, the clocks or the power limit (%s); %s",
                           *evidence ? evidence : "though nothing that was recorded of them has changed", words[cause]);
    return describe_suspect(arena, finding, words[cause], evidence, calls);
}

const char *causes_of_setup(struct arena *arena, const struct finding *finding)
{
    struct text text = text_new(arena);
    const struct column *part;

    if (!attribute_setup(arena, finding, &part))
        return "";

    text_add(&text, "Set-up, which no verdict counts, went from %s to %s",
             units_time(arena, series_median(finding->before, COL(setup_s))),
             units_time(arena, series_median(finding->after, COL(setup_s))));
    if (part)
        text_add(&text, ", above all in %s (%s → %s)", part->title,
                 units_time(arena, series_median(finding->before, part)),
                 units_time(arena, series_median(finding->after, part)));
    text_add(&text, ".");
    return text.bytes;
}
