#include "cli/options.h"
#include "os/files.h"
#include "os/host.h"
#include "os/process.h"
#include "report/comparison.h"
#include "report/views.h"
#include "results/dates.h"
#include "run/check.h"
#include "run/experiment.h"
#include "run/user_command.h"

/* For a command to end with, when the user has been told all. */
static enum status command_told(enum status status)
{
    return FAIL(status, "%s", "");
}

static enum status measure_afresh(struct arena *arena, const struct settings *settings, const void *unused,
                                  struct run *run, enum status *outcome)
{
    (void)unused;
    return run_measure(arena, settings, run, outcome);
}

enum status command_run(struct arena *arena, const struct settings *settings)
{
    struct runs runs;
    enum status outcome;

    TRY(devices_measure(arena, settings, measure_afresh, NULL, &runs, &outcome));
    if (runs.count)
        summary_print(arena, settings, runs);
    FOR_EACH (run, runs) {
        summary_finish_folder(arena, *run, false);
        summary_note_label(arena, settings, *run);
    }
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

/* A page that cannot be saved must not hide a regression. */
static enum status print_verdict(struct arena *arena, const struct settings *settings,
                                 const struct comparison *comparison, enum status outcome)
{
    enum status saving = comparison_print(arena, settings, comparison);

    if (saving != STATUS_OK)
        note("lenet-bench: %s", status_message());
    return command_told(status_worst(status_worst(outcome, saving), comparison->status));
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
    TRY(output_prepare(arena, settings, COMPARISON_PAGE));
    return print_verdict(arena, settings, &comparison, STATUS_OK);
}

static enum status repeat_baseline(struct arena *arena, const struct settings *settings, const void *baselines,
                                   struct run *run, enum status *outcome)
{
    struct settings *again = ARENA_NEW(arena, struct settings, 1);
    struct baseline_check check;

    *again = *settings;
    TRY(check_prepare(arena, settings, baselines, &check));
    FOR_EACH (flag, check.flags) {
        if (options_set(arena, flag->name, flag->value ? flag->value : "yes", again) != STATUS_OK)
            return FAIL(STATUS_BAD_INPUT, "the baseline cannot be repeated: %s", status_message());
    }
    return check_measure(arena, &check, again, run, outcome);
}

enum status command_check(struct arena *arena, const struct settings *settings)
{
    struct baselines baselines;
    struct runs runs;
    struct comparison comparison;
    enum status outcome;

    TRY(check_find_baselines(arena, settings, &baselines));
    TRY(output_prepare(arena, settings, COMPARISON_PAGE));
    TRY(devices_measure(arena, settings, repeat_baseline, &baselines, &runs, &outcome));
    FOR_EACH (run, runs)
        summary_finish_folder(arena, *run, false);
    if (process_interrupted() || !runs.count)
        return command_told(outcome == STATUS_INCONCLUSIVE ? outcome : status_worst(outcome, STATUS_FAILED));

    TRY(check_compare(arena, settings, &baselines, runs, outcome, &comparison));
    outcome = print_verdict(arena, settings, &comparison, outcome);
    FOR_EACH (run, runs)
        summary_note_label(arena, settings, *run);
    return command_told(outcome);
}

/* The moment of --since, or the beginning of time. */
static enum status read_since(const struct settings *settings, double *since_s)
{
    *since_s = settings->since ? date_read_since(settings->since, host_time_s()) : -INFINITY;
    if (isnan(*since_s))
        return FAIL(STATUS_BAD_INPUT, "--since: '%s' is neither a date such as 2026-03-01 nor days such as 30d",
                    settings->since);
    return STATUS_OK;
}

static void note_no_runs(const struct settings *settings, bool has_older)
{
    if (has_older)
        note("There are no saved runs since %s.", settings->since);
    else
        note("There are no saved runs in %s yet. --results names another folder.", settings->results);
}

enum status command_runs(struct arena *arena, const struct settings *settings)
{
    struct store store = {.folder = settings->results};
    double since_s;

    TRY(read_since(settings, &since_s));

    struct saved_runs runs = store_runs_since(arena, &store, since_s);
    if (!runs.count)
        note_no_runs(settings, store.runs.count);
    runs_print(arena, runs, settings->format);
    return STATUS_OK;
}

/* It shows verdicts, and exits on none. */
enum status command_history(struct arena *arena, const struct settings *settings)
{
    struct store store = {.folder = settings->results};
    struct selection baselines = {0};
    double since_s;

    TRY(read_since(settings, &since_s));
    if (settings->baseline)
        TRY(selection_find(arena, &store, settings->baseline, SELECT_BASELINE, &baselines));

    struct saved_runs runs = store_runs(arena, &store);
    struct timeline timeline = timeline_make(arena, runs, baselines.runs, settings->threshold_percent);
    if (runs.count && settings->baseline && !timeline.has_chosen_baseline)
        return FAIL(STATUS_BAD_INPUT, "--baseline %s: no run in %s has its workload, mode and machine",
                    settings->baseline, settings->results);
    timeline_drop_before(&timeline, since_s);
    if (!timeline.pages.count)
        note_no_runs(settings, runs.count);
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

static enum status check_capture(struct arena *arena, const struct settings *settings)
{
    if (!settings->out || !settings->command.count == !settings->arguments.count)
        return FAIL(STATUS_BAD_INPUT,
                    "give a file to write, and either a command or logs: "
                    "%s capture --out mine.ops -- python train.py, or %s capture --out mine.ops LOG...",
                    settings->program, settings->program);
    if (settings->stacks.count && !settings->command.count)
        return FAIL(STATUS_BAD_INPUT, "--stack is for a command; logs have their calls already");
    if (settings->stacks.count > 1)
        return FAIL(STATUS_BAD_INPUT, "capture takes one --stack; run it once for each, with another --out");

    for (int i = 0; i < settings->arguments.count; i++) {
        if (text_equal(path_resolve(arena, settings->arguments.items[i]), path_resolve(arena, settings->out)))
            return FAIL(STATUS_BAD_INPUT, "--out %s is one of the logs; name another file", settings->out);
    }
    if (file_check_writable(settings->out) != STATUS_OK)
        return FAIL(STATUS_BAD_INPUT, "--out: %s", status_message());
    return STATUS_OK;
}

static enum status capture_command(struct capture *capture, const struct settings *settings)
{
    struct arena *arena = capture->arena;
    struct strings libraries = {0};
    struct stacks stacks;

    if (settings->stacks.count) {
        TRY(user_command_parse_stacks(arena, settings->stacks, &stacks));
        TRY(user_command_list_libraries(arena, &stacks.items[0], &libraries));
    }
    return capture_run(capture, settings->command, libraries, file_temporary_name(arena, settings->out));
}

enum status command_capture(struct arena *arena, const struct settings *settings)
{
    struct capture capture = capture_new(arena);

    TRY(check_capture(arena, settings));
    if (settings->command.count)
        TRY(capture_command(&capture, settings));
    FOR_EACH (log, settings->arguments)
        TRY(capture_read_log(&capture, *log));

    capture_finish(&capture);
    capture_print(&capture, settings->format);
    TRY(capture_save(&capture, settings->out));
    note("\nSaved in %s", settings->out);
    return command_told(capture.program_failed ? STATUS_FAILED : STATUS_OK);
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
