/* check: do a baseline's work again, and compare. */
#include "cli/commands.h"

#include "cli/compare.h"
#include "cli/options.h"
#include "os/host.h"
#include "os/process.h"
#include "report/context.h"
#include "tracking/replay.h"

static enum status recall_settings(struct arena *arena, const struct comparison_side *baseline,
                                   struct settings *settings)
{
    struct flags flags = replay_flags(arena, baseline, settings);

    for (int i = 0; i < flags.count; i++)
        TRY(options_set(arena, flags.items[i].name, flags.items[i].value, settings));
    return STATUS_OK;
}

static enum status require_same_data(struct arena *arena, const struct comparison_side *baseline,
                                     const struct dataset *dataset)
{
    const struct series *series = &baseline->list.items[0];
    const char *folder = series_get(series, "data_folder");

    if (text_starts_with(dataset->hash.hex, series_get(series, "dataset_hash")))
        return STATUS_OK;
    return FAIL(
        STATUS_INCONCLUSIVE,
        "not comparable: the baseline trained on %s (%s)%s, and this is %s (%.*s); give its folder with --data, "
        "or --force",
        series_get(series, "dataset"), series_get(series, "dataset_hash"),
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

static void announce(const struct comparison_side *baseline, const struct settings *settings)
{
    const struct series *first = &baseline->list.items[0];
    double device = table_number(first->table, first->row, "device");

    note("Repeating %s: %s, %d %s each.", baseline->runs.items[0].name, settings->modes, settings->repeat,
         settings->repeat == 1 ? "process" : "processes");
    if (settings->repeat < RULE_LEAST_PROCESSES)
        note("That is too few for a verdict on speed. The numbers are still checked.");
    if (device >= 0 && device != settings->device)
        note("The baseline was made with --device %.0f, and this is device %d.", device, settings->device);
}

enum status command_check(struct arena *arena, const struct settings *settings)
{
    const char *name = settings->arguments.items[0];
    struct settings recalled = *settings;
    struct place place = {host_name(arena), text_format(arena, "%d", settings->device), ""};
    struct saved_runs runs = {0};
    struct comparison_side baseline;
    struct experiment experiment;
    struct run run;
    enum status outcome = STATUS_OK;

    TRY(store_find(arena, settings->results, name, &runs));
    TRY(replay_choose(arena, name, runs, &place, &baseline));
    if (recall_settings(arena, &baseline, &recalled) != STATUS_OK)
        return FAIL(STATUS_BAD_INPUT, "the baseline cannot be repeated: %s", status_message());

    enum status status = open_again(arena, &recalled, &experiment);
    if (status == STATUS_OK && !settings->force)
        status = require_same_data(arena, &baseline, &experiment.dataset);
    if (status == STATUS_OK) {
        announce(&baseline, &recalled);
        status = command_measure(arena, &experiment, &run, &outcome);
    }
    experiment_close(&experiment);
    TRY(status);

    command_finish_folder(arena, &run, false);
    if (process_interrupted() || !run.files[RUN_TIMINGS]->row_count)
        return command_told(status_worst(outcome, STATUS_FAILED));

    /* Only now is it known which of the host's GPUs this was. */
    struct comparison_side fresh =
        comparison_side_of(arena, *settings->label ? settings->label : "This run", command_as_saved(arena, &run));
    struct strings gpus = context_values(arena, fresh.list, "gpu_uuid");
    place.gpu_uuid = gpus.count ? gpus.items[0] : "";
    TRY(replay_choose(arena, name, runs, &place, &baseline));

    struct comparison comparison = comparison_of_sides(arena, baseline, fresh, compare_options(settings));
    compare_print(arena, settings, &comparison);
    return command_told(status_worst(outcome, comparison.status));
}
