#include "report/reasons.h"

#include "analysis/attribution.h"
#include "render/units.h"
#include "report/captions.h"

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

        bool is_command = column == COL(net) && *finding_get(finding, COL(command));
        if (!is_named)
            text_add_item(&text, ", ", "%s %s → %s", caption_heading(is_command ? COL(command) : column),
                          series_get(finding->before, column), series_get(finding->after, column));
    }
    return text.bytes;
}

static const char *because(struct arena *arena, const struct series *series)
{
    return series->reason && *series->reason ? text_format(arena, " (%s)", series->reason) : "";
}

/* The interval is wider than the bound that decides: it has two sides, and shares its risk with the other findings. */
static const char *why_no_slowdown(struct arena *arena, const struct finding *finding)
{
    double threshold_percent = 100 * expm1(finding->rule.threshold);
    double highest = finding->estimate.change + finding->margin;

    if (highest < 0)
        return text_format(arena, "It is faster, though perhaps by less than %g%%.", threshold_percent);
    if (highest < finding->rule.threshold)
        return text_format(arena, "It may be faster, and a slowdown of %g%% is ruled out.", threshold_percent);
    return text_format(arena,
                       "A slowdown of %g%% is unlikely: the ratio is below %.3f with 95%% confidence. The interval "
                       "asks for more confidence than that, and so is wider.",
                       threshold_percent, exp(rule_upper_bound(finding->estimate)));
}

static const char *why_inconclusive(struct arena *arena, const struct finding *finding)
{
    const struct series *disturbed = finding_disturbed_side(finding);
    double threshold_percent = 100 * expm1(finding->rule.threshold);

    if (disturbed)
        return text_format(arena, "The %s run was disturbed by %s, so its times prove nothing. Measure again.",
                           disturbed == finding->after ? "new" : "old", caption_disturbance(disturbed));
    if (rule_excludes_slowdown(finding->rule, finding->estimate))
        return why_no_slowdown(arena, finding);

    const char *doubt = text_format(arena, "A slowdown of %g%% is neither proved nor ruled out.", threshold_percent);
    int repeats = finding->machines ? 0 : rule_repeats_to_settle(finding->rule, finding->estimate);
    if (repeats)
        return text_format(arena, "%s About %d repeats would settle it: measure both sides again with --repeat %d.",
                           doubt, repeats, repeats);
    if (sqrt(finding->estimate.variance) > VAGUE_SHARE * finding->rule.threshold)
        return text_format(arena, "%s The times vary widely: stop other work on the machine, or use many more repeats.",
                           doubt);
    return text_format(arena, "%s More repeats would not help: the change is too near the threshold%s.", doubt,
                       finding->noise.deviation > 0
                           ? " for the noise between days, which two --stack flags in one run do not have"
                           : "");
}

static const char *why_not_comparable(struct arena *arena, const struct finding *finding)
{
    const struct series *mismatched = finding_mismatched_side(finding);
    const char *hint =
        columns_contain(finding->differences, COL(gpu_uuid))
            ? " If this machine has several GPUs, --device chooses one. --same-model accepts another GPU of the same "
              "model."
            : "";

    if (mismatched)
        return text_format(arena, "The %s side did not run on the stack that was asked for%s.",
                           mismatched == finding->after ? "new" : "old", because(arena, mismatched));
    if (finding_awaits_link(finding))
        hint =
            " This mode's own code has changed since, and no saved run links the two revisions. To make a link, check "
            "once on the old stack: give its folder with --stack, or roll the upgrade back. Or make a new baseline.";
    return text_format(arena, "The runs differ in %s. --force compares them anyway.%s",
                       reasons_differences(arena, finding), hint);
}

static const char *why_wrong(struct arena *arena, const struct finding *finding)
{
    if (!series_is_good(finding->after))
        return text_format(arena, "The numbers are wrong, so the times do not count%s.",
                           because(arena, finding->after));

    struct accuracy_fall fall = health_accuracy_fall(finding->before, finding->after);
    return text_format(arena, "The accuracy fell from %s to %s on the same workload, which rounding does not explain.",
                       units_accuracy(arena, fall.before), units_accuracy(arena, fall.after));
}

static const char *why_failed(struct arena *arena, const struct finding *finding)
{
    const struct series *before = finding->before;
    const struct series *after = finding->after;
    struct strings lost = finding_lost_operations(arena, finding);

    if (lost.count)
        return text_format(arena, "These operations ran before, and cannot run now: %s.",
                           caption_list(arena, lost, ", "));
    if (!series_is_good(after))
        return text_format(arena, "It ran before and fails now%s. `doctor` may find the fix.", because(arena, after));
    return text_format(arena, "%d of %d processes failed, against %d of %d before%s.", after->counts[HEALTH_FAILED],
                       series_processes(after), before->counts[HEALTH_FAILED], series_processes(before),
                       because(arena, after));
}

static const char *why_linked(struct arena *arena, const struct series *before, const struct series *after)
{
    return text_format(arena,
                       "Only lenet-bench has changed: its engine revision went from %s to %s, and the time by %s. This "
                       "run links the two revisions, so keep it: later checks are judged through it.",
                       series_get(before, COL(engine_revision)), series_get(after, COL(engine_revision)),
                       units_change(arena, after->time_s / before->time_s));
}

const char *reasons_of_verdict(struct arena *arena, const struct finding *finding)
{
    const struct series *before = finding->before;
    const struct series *after = finding->after;

    switch (finding->verdict) {
    case VERDICT_WRONG:
        return why_wrong(arena, finding);
    case VERDICT_FAILED:
        return why_failed(arena, finding);
    case VERDICT_LINKED:
        return why_linked(arena, before, after);
    case VERDICT_MISSING:
        return "The baseline has it, and the new run does not. `doctor` tells why a mode cannot run.";
    case VERDICT_NOT_COMPARABLE:
        return why_not_comparable(arena, finding);
    case VERDICT_BAD_BASELINE:
        return text_format(arena, "The old run %s, so it is no baseline%s.",
                           series_health(before) == HEALTH_WRONG ? "had wrong numbers" : "failed",
                           because(arena, before));
    case VERDICT_NOT_RUN:
        if (finding->outdated)
            return text_format(arena,
                               "Its last run is from %.10s, before its baseline or the other machines' latest round, "
                               "so it does not count.",
                               series_get(finding->outdated, COL(started_utc)));
        return "This host has a baseline and no new run.";
    case VERDICT_TOO_FEW:
        if (finding->link)
            return text_format(
                arena,
                "A verdict needs %d processes in every run, also in those that link engine revisions. Use --repeat 10.",
                RULE_LEAST_PROCESSES);
        return text_format(arena,
                           "A verdict needs %d processes on each side, and these have %d and %d. Use --repeat 10.",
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

static const char *describe_move(struct arena *arena, const struct finding *finding, const struct column *column,
                                 const char *separator)
{
    return text_format(arena, "%s %s %s", units_time(arena, series_median(finding->before, column)), separator,
                       units_time(arena, series_median(finding->after, column)));
}

static const char *describe_symptom(struct arena *arena, const struct finding *finding, enum symptom symptom)
{
    const struct series *before = finding->before;
    const struct series *after = finding->after;
    const struct column *part = symptom == SYMPTOM_SETUP ? attribute_setup(arena, finding) : NULL;

    switch (symptom) {
    case SYMPTOM_ERROR_GREW:
        return text_format(arena, "The numerical error is %.0f times what it was; `verify` shows it by layer.",
                           series_median(after, COL(check_error)) / series_median(before, COL(check_error)));
    case SYMPTOM_ACCURACY_DIPPED:
        return text_format(arena, "The accuracy fell by %.1f points.", 100 * (before->accuracy - after->accuracy));
    case SYMPTOM_MEMORY:
        return text_format(arena, "GPU memory went from %s MB to %s MB. The verdict does not count that.",
                           units_digits(arena, series_median(before, COL(gpu_memory_mb))),
                           units_digits(arena, series_median(after, COL(gpu_memory_mb))));
    case SYMPTOM_EVALUATION:
        return text_format(arena, "Evaluation went from %s. The verdict does not count that.",
                           describe_move(arena, finding, COL(eval_s), "to"));
    case SYMPTOM_SETUP:
        return text_format(
            arena, "Set-up went from %s%s. The verdict does not count that.",
            describe_move(arena, finding, COL(setup_s), "to"),
            part ? text_format(arena, ", above all in %s (%s)", part->title, describe_move(arena, finding, part, "→"))
                 : "");
    case SYMPTOM_DISTURBED:
        break;
    }
    return text_format(arena, "It was timed with %s, and behaves like the rest.",
                       caption_disturbance(series_disturbance(after) ? after : before));
}

/* For each symptom, the machines that have it, with the figures of the first. */
static void note_members(struct arena *arena, struct strings *notes, struct findings members)
{
    unsigned *symptoms = ARENA_NEW(arena, unsigned, members.count);

    for (int i = 0; i < members.count; i++)
        symptoms[i] = health_symptoms(members.items[i].before, members.items[i].after);
    for (unsigned symptom = 1; symptom <= SYMPTOM_LAST; symptom *= 2) {
        const struct finding *first = NULL;
        struct string_set hosts = {0};

        for (int i = 0; i < members.count; i++) {
            if (symptoms[i] & symptom) {
                first = first ? first : &members.items[i];
                string_set_add(arena, &hosts, finding_get(&members.items[i], COL(host)));
            }
        }
        if (first)
            strings_add(arena, notes,
                        text_format(arena, "On %s%s: %s", caption_list(arena, hosts.keys, ", "),
                                    hosts.keys.count > 1 ? ", with the figures of the first" : "",
                                    describe_symptom(arena, first, symptom)));
    }
}

struct strings reasons_notes(struct arena *arena, const struct finding *finding)
{
    struct strings notes = {0};

    if (!finding->is_measured && !finding->link)
        return notes;
    if (finding->is_on_other_gpu)
        strings_add(arena, &notes,
                    "The baseline is from another GPU of this model, so a change may come from the GPU or its host.");
    if (finding->verdict == VERDICT_SLOWER && *finding_get(finding, COL(command)) &&
        changes_find(arena, finding->before, finding->after, CHANGE_CUDNN | CHANGE_CUBLAS).count)
        strings_add(arena, &notes,
                    "To find the library call at fault, record the program with `capture`, and give that file to --ops "
                    "with both stacks.");
    if (finding->verdict == VERDICT_INCONCLUSIVE && text_equal(finding_get(finding, COL(timing)), "wall"))
        strings_add(arena, &notes,
                    "This is wall time, with the program's start in it. If the program prints its own times, "
                    "--time-from takes those instead.");
    if (finding->is_by_mean)
        strings_add(arena, &notes,
                    "Some epochs stall, so this is judged by the whole training and not by the median epoch.");
    if (finding->is_measured && finding->link)
        strings_add(
            arena, &notes,
            text_format(arena, "The engine revision went from %s to %s, and the old time is scaled to the new one%s%s.",
                        series_get(finding->before, COL(engine_revision)),
                        series_get(finding->after, COL(engine_revision)), finding->machines ? "" : " through the run ",
                        finding->machines ? "" : series_get(finding->link, COL(run))));
    if (finding->machines) {
        note_members(arena, &notes, finding->members);
        return notes;
    }

    unsigned symptoms = health_symptoms(finding->before, finding->after) & ~SYMPTOM_DISTURBED;
    for (unsigned symptom = 1; symptom <= symptoms; symptom *= 2) {
        if (symptoms & symptom)
            strings_add(arena, &notes, describe_symptom(arena, finding, symptom));
    }
    note_conditions(arena, &notes, finding->before, "old");
    note_conditions(arena, &notes, finding->after, "new");
    return notes;
}

const char *reasons_of_omission(struct arena *arena, const struct omission *omission)
{
    const char *run = omission->run ? omission->run->name : "";
    const char *work = omission->series
                           ? caption_join(arena, series_get(omission->series, COL(mode)), ", ",
                                          caption_cells(arena, omission->series, COLUMNS(COL(net), COL(batch))))
                           : "";

    switch (omission->kind) {
    case OMITTED_REPLACED:
        return text_format(arena, "%d older %s with this label", omission->count,
                           omission->count == 1 ? "run" : "runs");
    case OMITTED_OLDER_WORK:
        return text_format(arena, "%s, which only the older run %s has", work, run);
    case OMITTED_FAILED_CHECK:
        return text_format(arena, "%s, a check that did not pass", run);
    case OMITTED_WEAK_RUN:
        return text_format(arena, "%s, which has too few good processes for a verdict", run);
    case OMITTED_BAD_MODE:
        return text_format(arena, "%s, which %s", work,
                           series_is_good(omission->series) ? "is not a mode of this program" : "has no good times");
    case OMITTED_OTHER_WORKLOAD:
        return text_format(arena, "%s, which timed %s and needs a check of its own", run,
                           store_first_stated(omission->run, COL(net)));
    case OMITTED_DAMAGED_RUN:
        return text_format(arena, "a run that cannot be read%s: %s",
                           omission->may_hide_regression ? ", and may be the one that counts" : "", omission->damage);
    case OMITTED_DAMAGED_FILE:
        break;
    }
    return text_format(arena, "the times by layer: %s", omission->damage);
}
