#include "run/check.h"

#include "os/files.h"
#include "os/host.h"
#include "run/experiment.h"

static bool states(const struct saved_run *run, const struct column *column, const char *value)
{
    for (int row = 0; row < run->timings->row_count && *value; row++) {
        if (text_equal(cell_get(run->timings, row, column), value))
            return true;
    }
    return false;
}

static int closeness(struct arena *arena, const struct saved_run *run, int device, const char *gpu_uuid)
{
    if (states(run, COL(gpu_uuid), gpu_uuid))
        return 3;
    return states(run, COL(host), host_name(arena)) ? 1 + states(run, COL(device), text_format(arena, "%d", device))
                                                    : 0;
}

/* A container has a new host name each time, so the GPU decides where there is one. */
static bool is_one_machine(struct arena *arena, struct saved_runs runs)
{
    struct series_list list = selection_of_runs(arena, "", runs).list;
    int gpus = series_values(arena, list, COL(gpu_uuid)).count;

    return gpus ? gpus == 1 : !series_vary(list, COL(host));
}

/* `gpu_uuid` is "" until a worker has told it. */
static enum status choose_baseline(struct arena *arena, const struct settings *settings, const char *gpu_uuid,
                                   struct baseline_check *check)
{
    const char *name = settings->arguments.items[0];
    struct saved_runs runs = check->candidates.runs;
    struct saved_run *run = runs.items;
    int best = 0;

    FOR_EACH (newer, runs) {
        int own = closeness(arena, newer, settings->device, gpu_uuid);

        run = own >= best ? newer : run;
        best = MAX(best, own);
    }
    if (!best && !is_one_machine(arena, runs))
        return FAIL(STATUS_INCONCLUSIVE,
                    "%s has %d runs, and none is from this host, %s; make a baseline here, or name one of those runs",
                    name, runs.count, host_name(arena));

    check->baseline = selection_narrow(arena, &check->candidates, run);

    struct series_list all = check->baseline.list;
    struct series_list *kept = &check->baseline.list;
    *kept = (struct series_list){0};
    FOR_EACH (series, all) {
        if (mode_find(series_get(series, COL(mode))) >= 0 && series_is_good(series))
            LIST_ADD(arena, *kept) = *series;
        else
            LIST_ADD(arena, check->baseline.omissions) = (struct omission){OMITTED_BAD_MODE, .series = series};
    }
    if (!kept->count)
        return FAIL(STATUS_INCONCLUSIVE, "%s is no baseline: it has no good times of cpu, cuda, cudnn or a command",
                    name);
    return STATUS_OK;
}

static bool applies(const struct settings *settings, const struct series *series, struct flag flag)
{
    if (text_equal(flag.name, "--data"))
        return !settings->data && file_is_folder(flag.value);
    if (text_equal(flag.name, "--dataset") && text_equal(flag.value, "custom"))
        return settings->data || file_is_folder(series_get(series, COL(data_folder)));
    return !text_equal(flag.name, "--device") && !strings_contain(settings->given, flag.name);
}

enum status check_prepare(struct arena *arena, const struct settings *settings, struct baseline_check *check)
{
    *check = (struct baseline_check){.options = settings_for_comparison(arena, settings)};
    TRY(selection_find(arena, check->options.store, settings->arguments.items[0], SELECT_BASELINE, &check->candidates));
    TRY(choose_baseline(arena, settings, "", check));
    TRY(user_command_require_same(arena, settings, check->baseline.list.items));

    struct flags all = rerun_flags(arena, check->baseline.list, check->baseline.runs, RERUN_EXACT);
    for (int i = 0; i < all.count; i++) {
        if (applies(settings, check->baseline.list.items, all.items[i]))
            LIST_ADD(arena, check->flags) = all.items[i];
    }
    return STATUS_OK;
}

static enum status require_same_data(struct arena *arena, const struct selection *baseline,
                                     const struct dataset *dataset)
{
    const struct series *series = &baseline->list.items[0];
    const char *folder = series_get(series, COL(data_folder));

    if (text_starts_with(dataset->hash.hex, series_get(series, COL(dataset_hash))))
        return STATUS_OK;
    return FAIL(
        STATUS_INCONCLUSIVE,
        "not comparable: the baseline trained on %s (%s)%s, and this is %s (%.*s); give its folder with --data, "
        "or --force",
        series_get(series, COL(dataset)), series_get(series, COL(dataset_hash)),
        *folder ? text_format(arena, " from %s", folder) : "", dataset->name, DIGEST_SHORT_DIGITS, dataset->hash.hex);
}

/* The data set's name is a help in a folder that holds several. Whether it is the right one, its hash will tell. */
static enum status open_again(struct arena *arena, struct settings *settings, struct experiment *experiment)
{
    enum status status = experiment_open(arena, settings, experiment);

    if (status == STATUS_BAD_INPUT && settings->data && settings->dataset) {
        experiment_close(experiment);
        settings->dataset = NULL;
        status = experiment_open(arena, settings, experiment);
    }
    return status == STATUS_OK ? STATUS_OK : FAIL(status, "the baseline cannot be repeated: %s", status_message());
}

static void announce(const struct selection *baseline, const struct settings *settings)
{
    const struct series *first = &baseline->list.items[0];
    double device = series_number(first, COL(device));

    note("Repeating %s: %s, %d %s each.", baseline->runs.items[0].name,
         settings->command.count ? "the command" : settings->modes, settings->repeat,
         settings->repeat == 1 ? "process" : "processes");
    if (settings->repeat < RULE_LEAST_PROCESSES)
        note("That is too few for a verdict on speed. The numbers are still checked.");
    if (device >= 0 && device != settings->device)
        note("The baseline was made with --device %.0f, and this is device %d.", device, settings->device);
}

enum status check_measure(struct arena *arena, const struct baseline_check *check, struct settings *settings,
                          struct run *run, enum status *outcome)
{
    struct experiment experiment;
    enum status status = open_again(arena, settings, &experiment);

    if (status == STATUS_OK && !settings->force && !settings->command.count)
        status = require_same_data(arena, &check->baseline, &experiment.dataset);
    if (status == STATUS_OK) {
        announce(&check->baseline, settings);
        settings->checked_against = check->baseline.runs.items[0].name;
        status = run_experiment(arena, &experiment, run, outcome);
    }
    experiment_close(&experiment);
    return status;
}

enum status check_compare(struct arena *arena, const struct settings *settings, struct baseline_check *check,
                          const struct run *run, enum status outcome, struct comparison *comparison)
{
    const char *name = *settings->label ? settings->label : "This run";
    struct selection fresh = selection_of_runs(arena, name, store_view(arena, run));
    struct strings gpus = series_values(arena, fresh.list, COL(gpu_uuid));

    /* Only now is it known which of the host's GPUs this was. */
    TRY(choose_baseline(arena, settings, gpus.count ? gpus.items[0] : "", check));
    *comparison = comparison_of_sides(arena, check->baseline, fresh, check->options);
    if (run->saved && outcome == STATUS_OK && comparison->status == STATUS_OK &&
        file_write(run_folder_passed_path(arena, run->folder), "", 0) != STATUS_OK)
        note("The check passed, but cannot serve as a baseline: %s", status_message());
    return STATUS_OK;
}
