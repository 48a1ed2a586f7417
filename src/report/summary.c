#include "report/summary.h"

#include <stdio.h>

#include "os/process.h"
#include "report/baseline.h"
#include "report/captions.h"
#include "report/comparison.h"
#include "report/figures.h"
#include "report/machine.h"
#include "report/times.h"

/* What follows the table: whether a labelled run will do as a baseline, and the stacks against each other. */
static void add_judgements(struct document *document, const struct settings *settings, const struct run *run)
{
    struct arena *arena = document->arena;
    struct comparison_options options = settings_for_comparison(settings);
    struct saved_runs saved = store_view(arena, run);

    if (*settings->label && run->saved && !process_interrupted()) {
        struct comparison_side side = comparison_side_of(arena, settings->label, saved);

        baseline_add_advice(document, &side, options, settings->program);
    }

    struct comparison comparison = comparison_of_stacks(arena, saved.items[0].name, saved, options);
    if (comparison.findings.count) {
        struct comparison_report report = comparison_report_make(arena, &comparison);

        comparison_add_to_document(document, &report);
    }
}

void summary_print(struct arena *arena, const struct settings *settings, const struct run *run)
{
    const struct table *timings = run->files[RUN_TIMINGS];
    struct pivot pivot = pivot_make(arena, timings, NO_COLUMNS);
    struct document document = {.arena = arena};
    struct document aside = {.arena = arena};
    bool is_for_program = format_is_data(settings->format);

    DOCUMENT_ADD(&document, BLOCK_HEADING, "%s", caption_workload(arena, pivot.list));
    machine_add_facts(&document, pivot.list);
    times_add_list(&document, &pivot);
    add_judgements(is_for_program ? &aside : &document, settings, run);
    format_print(settings->format, &document, timings);
    fputs(document_render(&aside, FORMAT_TABLE), stderr);
}

void summary_finish_folder(struct arena *arena, const struct run *run, bool with_layers)
{
    if (!run->saved)
        return;

    struct pivot pivot = pivot_make(arena, run->files[RUN_TIMINGS], NO_COLUMNS);
    struct chart_writer writer = {&(struct document){.arena = arena}, run->folder, false};

    figure_modes(&writer, &pivot);
    figure_versions(&writer, &pivot);
    if (with_layers)
        figure_layers(&writer, &pivot, run->files[RUN_CALLS]);
    note("\nSaved in %s", run->folder);
}
