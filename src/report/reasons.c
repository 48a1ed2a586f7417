#include "report/reasons.h"

#include <math.h>

#include "report/captions.h"

/* Sums in another order move the error by a few times. Lower precision moves it by hundreds. */
static const double ERROR_GROWTH = 30;

/* Between right runs with one seed, rounding moves the accuracy by a few tenths of a point. */
static const double ACCURACY_DROP = 0.01;

/* With a standard error above this share of the threshold, nobody can say how near to it a change is. */
static const double VAGUE_SHARE = 0.25;

const char *reasons_differences(struct arena *arena, const struct finding *finding)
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
