#include "run/check.h"

#include "analysis/workloads.h"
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

/* The GPU that is being checked. What no worker has told yet is "". */
struct this_gpu {
    const char *device;
    const char *uuid;
    const char *model; /* only with --same-model */
};

static int closeness(struct arena *arena, const struct saved_run *run, struct this_gpu gpu)
{
    enum { BY_DEVICE = 1, BY_HOST = 2, BY_MODEL = 4, BY_UUID = 8 };
    bool is_here = states(run, COL(host), host_name(arena));

    if (states(run, COL(gpu_uuid), gpu.uuid))
        return BY_UUID;
    return BY_MODEL * states(run, COL(gpu), gpu.model) + BY_HOST * is_here +
           BY_DEVICE * (is_here && states(run, COL(device), gpu.device));
}

/* A container has a new host name each time, so the GPU decides where there is one. */
static bool is_one_machine(struct arena *arena, struct saved_runs runs)
{
    struct series_list list = selection_of_runs(arena, "", runs).list;
    int gpus = series_values(arena, list, COL(gpu_uuid)).count;

    return gpus ? gpus == 1 : !series_vary(list, COL(host));
}

static enum status choose_run(struct arena *arena, const struct settings *settings, const struct selection *candidates,
                              struct this_gpu gpu, struct saved_runs *chosen)
{
    const struct saved_run *run = candidates->runs.items;
    int best = 0;

    FOR_EACH (newer, candidates->runs) {
        int own = closeness(arena, newer, gpu);

        run = own >= best ? newer : run;
        best = MAX(best, own);
    }
    if (!best && !is_one_machine(arena, candidates->runs))
        return FAIL(
            STATUS_INCONCLUSIVE,
            "%s has %d runs, and none is from this host, %s%s; make a baseline here, or name one of those runs%s",
            candidates->name, candidates->runs.count, host_name(arena),
            settings->same_model ? ", or from this model of GPU" : "",
            settings->same_model ? "" : "; --same-model takes one from the same model of GPU");
    LIST_ADD(arena, *chosen) = *run;
    return STATUS_OK;
}

static enum status make_baseline(struct arena *arena, const struct selection *candidates, struct saved_runs chosen,
                                 struct selection *baseline)
{
    *baseline = selection_narrow(arena, candidates, chosen);

    struct series_list all = baseline->list;
    struct series_list *kept = &baseline->list;
    *kept = (struct series_list){0};
    FOR_EACH (series, all) {
        if (mode_find(series_get(series, COL(mode))) >= 0 && series_is_good(series))
            LIST_ADD(arena, *kept) = *series;
        else
            LIST_ADD(arena, baseline->omissions) = (struct omission){OMITTED_BAD_MODE, .series = series};
    }
    if (!kept->count)
        return FAIL(STATUS_INCONCLUSIVE,
                    "%s is no baseline: it has no good times of cpu, cuda, cudnn, ops or a command", candidates->name);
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

/* The command that was typed fits best, and then any run that has a command if and only if one was typed. */
static int workload_fit(struct arena *arena, const struct settings *settings, const struct saved_run *run)
{
    if (mode_find(store_first_stated(run, COL(mode))) != MODE_COMMAND)
        return !settings->command.count;
    return settings->command.count ? 1 + user_command_has_hash(arena, settings, store_first_stated(run, COL(net_hash)))
                                   : 0;
}

enum status check_find_baselines(struct arena *arena, const struct settings *settings, struct baselines *baselines)
{
    struct selection *candidates = &baselines->candidates;

    baselines->options = settings_for_comparison(arena, settings);
    TRY(selection_find(arena, baselines->options.store, settings->arguments.items[0], SELECT_BASELINE, candidates));

    struct saved_run *newest_fit = candidates->runs.items;
    FOR_EACH (run, candidates->runs) {
        if (workload_fit(arena, settings, run) >= workload_fit(arena, settings, newest_fit))
            newest_fit = run;
    }
    workloads_keep(arena, candidates, (struct saved_runs){.items = newest_fit, .count = 1});
    return STATUS_OK;
}

enum status check_prepare(struct arena *arena, const struct settings *settings, const struct baselines *baselines,
                          struct baseline_check *check)
{
    struct this_gpu gpu = {text_format(arena, "%d", settings->device), "", ""};
    struct saved_runs chosen = {0};

    if (settings->same_model) {
        struct outcome probe = preflight_devices(arena, settings);

        gpu.uuid = outcome_metadata(&probe, COL(gpu_uuid));
        gpu.model = outcome_metadata(&probe, COL(gpu));
    }
    *check = (struct baseline_check){0};
    TRY(choose_run(arena, settings, &baselines->candidates, gpu, &chosen));
    TRY(make_baseline(arena, &baselines->candidates, chosen, &check->baseline));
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
         settings->command.count ? "the command"
         : settings->ops         ? "the operations"
                                 : settings->modes,
         settings->repeat, settings->repeat == 1 ? "process" : "processes");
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

    if (status == STATUS_OK && !settings->force && !settings->command.count && !settings->ops)
        status = require_same_data(arena, &check->baseline, &experiment.dataset);
    if (status == STATUS_OK) {
        announce(&check->baseline, settings);
        settings->checked_against = check->baseline.runs.items[0].name;
        status = run_experiment(arena, &experiment, run, outcome);
    }
    experiment_close(&experiment);
    return status;
}

/* The host's other GPUs are expected too, so that one that has gone is missed. */
static void add_siblings(struct arena *arena, const struct selection *candidates, struct saved_runs *chosen)
{
    const char *host = store_first_stated(chosen->items, COL(host));

    FOR_EACH (run, candidates->runs) {
        if (candidates->is_label && states(run, COL(host), host))
            LIST_ADD(arena, *chosen) = *run;
    }
}

enum status check_compare(struct arena *arena, const struct settings *settings, const struct baselines *baselines,
                          struct runs runs, enum status outcome, struct comparison *comparison)
{
    const char *name = *settings->label ? settings->label : "This run";
    struct selection fresh = selection_of_runs(arena, name, devices_view(arena, runs));
    struct saved_runs chosen = {0};
    struct selection baseline;

    /* Only now is it known which of the host's GPUs these were. */
    FOR_EACH (run, fresh.runs) {
        struct this_gpu gpu = {store_first_stated(run, COL(device)), store_first_stated(run, COL(gpu_uuid)),
                               settings->same_model ? store_first_stated(run, COL(gpu)) : ""};

        TRY(choose_run(arena, settings, &baselines->candidates, gpu, &chosen));
    }
    if (settings->device == ALL_DEVICES && chosen.count)
        add_siblings(arena, &baselines->candidates, &chosen);
    TRY(make_baseline(arena, &baselines->candidates, chosen, &baseline));

    *comparison = comparison_of_sides(arena, baseline, fresh, baselines->options);
    FOR_EACH (run, runs) {
        if ((*run)->saved && outcome == STATUS_OK && comparison->status == STATUS_OK &&
            file_write(run_folder_passed_path(arena, (*run)->folder), "", 0) != STATUS_OK)
            note("The check passed, but cannot serve as a baseline: %s", status_message());
    }
    return STATUS_OK;
}
