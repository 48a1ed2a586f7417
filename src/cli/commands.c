#include "cli/options.h"
#include "os/process.h"
#include "report/comparison.h"
#include "report/views.h"
#include "run/check.h"
#include "run/experiment.h"

/* For a command to end with, when the user has been told all. */
static enum status command_told(enum status status)
{
    return FAIL(status, "%s", "");
}

enum status command_run(struct arena *arena, const struct settings *settings)
{
    struct run run;
    enum status outcome;

    TRY(run_measure(arena, settings, &run, &outcome));
    if (run.files[RUN_TIMINGS]->row_count)
        summary_print(arena, settings, &run);
    summary_finish_folder(arena, &run, false);
    summary_note_label(arena, settings, &run);
    return command_told(outcome);
}

enum status command_profile(struct arena *arena, const struct settings *settings)
{
    struct run run;
    enum status outcome;

    TRY(run_measure(arena, settings, &run, &outcome));
    if (run.files[RUN_TIMINGS]->row_count)
        profile_print(arena, &run, settings->format);
    summary_finish_folder(arena, &run, true);
    summary_note_label(arena, settings, &run);
    return command_told(outcome);
}

enum status command_compare(struct arena *arena, const struct settings *settings)
{
    struct strings names = settings->arguments;
    struct comparison comparison;

    TRY(comparison_of_names(arena, names.items[0], names.count > 1 ? names.items[1] : NULL,
                            settings_for_comparison(arena, settings), &comparison));
    if (names.count == 1 && !comparison.findings.count)
        return FAIL(STATUS_BAD_INPUT, "no mode of %s ran on two stacks; name a second run, as in: %s compare OLD NEW",
                    names.items[0], settings->program);
    comparison_print(arena, &comparison, settings->format);
    return command_told(comparison.status);
}

enum status command_check(struct arena *arena, const struct settings *settings)
{
    struct settings again = *settings;
    struct baseline_check check;
    struct run run;
    struct comparison comparison;
    enum status outcome;

    TRY(check_prepare(arena, settings, &check));
    FOR_EACH (flag, check.flags) {
        if (options_set(arena, flag->name, flag->value ? flag->value : "yes", &again) != STATUS_OK)
            return FAIL(STATUS_BAD_INPUT, "the baseline cannot be repeated: %s", status_message());
    }

    TRY(check_measure(arena, &check, &again, &run, &outcome));
    summary_finish_folder(arena, &run, false);
    if (process_interrupted() || !run.files[RUN_TIMINGS]->row_count)
        return command_told(status_worst(outcome, STATUS_FAILED));

    TRY(check_compare(arena, settings, &check, &run, outcome, &comparison));
    comparison_print(arena, &comparison, settings->format);
    summary_note_label(arena, settings, &run);
    return command_told(status_worst(outcome, comparison.status));
}

/* It shows verdicts, and exits on none. */
enum status command_history(struct arena *arena, const struct settings *settings)
{
    struct store store = {.folder = settings->results};
    struct selection baselines = {0};

    if (settings->baseline)
        TRY(selection_find(arena, &store, settings->baseline, SELECT_BASELINE, &baselines));

    struct saved_runs runs = store_runs(arena, &store);
    struct timeline timeline = timeline_make(arena, runs, baselines.runs, settings->threshold_percent);
    if (!runs.count)
        note("There are no saved runs in %s yet. --results names another folder.", settings->results);
    else if (settings->baseline && !timeline.has_chosen_baseline)
        return FAIL(STATUS_BAD_INPUT, "--baseline %s: no run in %s has its workload, mode and machine",
                    settings->baseline, settings->results);
    return history_print(arena, settings, &timeline);
}

enum status command_report(struct arena *arena, const struct settings *settings)
{
    struct store store = {.folder = settings->results};
    struct saved_runs runs = {0};
    struct selection selection;

    for (int i = 0; i < MAX(settings->arguments.count, 1); i++) {
        TRY(selection_find(arena, &store, settings->arguments.count ? settings->arguments.items[i] : NULL,
                           SELECT_NEWEST, &selection));
        FOR_EACH (run, selection.runs)
            store_add_once(arena, &runs, *run);
    }
    return page_print(arena, settings, runs);
}

enum status command_doctor(struct arena *arena, const struct settings *settings)
{
    struct document document = {.arena = arena};
    struct examination examination;

    TRY(doctor_examine(arena, settings, &examination));
    report_doctor(&document, &examination);
    if (settings->format == FORMAT_JSON)
        format_print_json(report_doctor_json(&examination));
    else
        format_print(settings->format, &document, examination.checks);
    return command_told(examination.all_can_train ? STATUS_OK : STATUS_UNAVAILABLE);
}

enum status command_stacks(struct arena *arena, const struct settings *settings)
{
    struct document document = {.arena = arena};
    struct inventory inventory;

    TRY(doctor_list_stacks(arena, settings, &inventory));
    report_stacks(&document, &inventory, settings->program);
    format_print(settings->format, &document, inventory.stacks);
    return STATUS_OK;
}

enum status command_verify(struct arena *arena, const struct settings *settings)
{
    struct document document = {.arena = arena};
    struct verification verification;

    TRY(verification_run(arena, settings, &verification));
    report_verify(&document, &verification);
    format_print(settings->format, &document, verification.comparisons);
    return command_told(verification.worst);
}
