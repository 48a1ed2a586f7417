#include "cli/commands.h"

#include <stdio.h>

#include "os/files.h"
#include "report/figures.h"
#include "results/csv/csv.h"
#include "results/json.h"

enum status command_told(enum status status)
{
    return FAIL(status, "%s", "");
}

void command_print(const struct settings *settings, const struct document *document, const struct table *data)
{
    if (settings->format == FORMAT_CSV)
        fputs(csv_write(document->arena, data).bytes, stdout);
    else if (settings->format == FORMAT_JSON)
        fputs(json_render(document->arena, json_of_table(data)), stdout);
    else
        fputs(document_render(document, (enum format)settings->format), stdout);
    fflush(stdout);
}

enum status command_measure(struct arena *arena, const struct experiment *experiment, struct run *run,
                            enum status *outcome)
{
    TRY(run_folder_begin(arena, experiment->settings->results, experiment->settings->label, run));
    *outcome = run_experiment(arena, experiment, run);
    return STATUS_OK;
}

enum status command_measure_and_present(struct arena *arena, const struct settings *settings,
                                        void (*present)(struct arena *, const struct settings *, const struct run *))
{
    struct experiment experiment;
    struct run run;
    enum status outcome = STATUS_OK;
    enum status status = experiment_open(arena, settings, &experiment);

    if (status == STATUS_OK)
        status = command_measure(arena, &experiment, &run, &outcome);
    experiment_close(&experiment);
    TRY(status);

    if (run.files[RUN_TIMINGS]->row_count)
        present(arena, settings, &run);
    return command_told(outcome);
}

void command_finish_folder(struct arena *arena, const struct run *run, bool with_layers)
{
    if (!run->saved)
        return;

    struct pivot pivot = pivot_make(arena, run->files[RUN_TIMINGS], NULL);
    struct easel easel = {&(struct document){.arena = arena}, run->folder, false};

    figure_modes(&easel, &pivot);
    figure_versions(&easel, &pivot);
    if (with_layers)
        figure_layers(&easel, &pivot, run->files[RUN_CALLS]);
    note("\nSaved in %s", run->folder);
}

struct saved_runs command_as_saved(struct arena *arena, const struct run *run)
{
    struct saved_run *saved = ARENA_NEW(arena, struct saved_run, 1);

    *saved = (struct saved_run){
        .name = path_name(run->folder),
        .path = path_join(arena, run->folder, run_file_names[RUN_TIMINGS]),
        .folder = run->folder,
        .timings = run->files[RUN_TIMINGS],
    };
    return (struct saved_runs){saved, 1};
}
