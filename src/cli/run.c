/* run: train and time. */
#include "cli/commands.h"

#include <stdio.h>

#include "cli/compare.h"
#include "os/process.h"
#include "report/context.h"
#include "report/summary.h"
#include "tracking/account.h"
#include "tracking/advice.h"

/* What follows the table: whether a labelled run will do as a baseline, and the stacks against each other. */
static void add_judgements(struct document *document, const struct settings *settings, const struct run *run)
{
    struct arena *arena = document->arena;
    struct comparison_options options = compare_options(settings);
    struct saved_runs saved = command_as_saved(arena, run);

    if (*settings->label && run->saved && !process_interrupted()) {
        struct comparison_side side = comparison_side_of(arena, settings->label, saved);

        advice_add_to_document(document, &side, options, settings->program);
    }

    struct comparison comparison = comparison_of_stacks(arena, saved.items[0].name, saved, options);
    if (comparison.findings.count) {
        struct account account = account_make(arena, &comparison);

        account_add_to_document(&account, document);
    }
}

static void present(struct arena *arena, const struct settings *settings, const struct run *run)
{
    const struct table *timings = run->files[RUN_TIMINGS];
    struct pivot pivot = pivot_make(arena, timings, NULL);
    struct document document = {.arena = arena};
    struct document aside = {.arena = arena};
    bool is_for_program = format_is_data(settings->format);

    DOCUMENT_ADD(&document, BLOCK_HEADING, "%s", context_workload(arena, pivot.list));
    context_add_facts(&document, pivot.list);
    summary_add_list(&document, &pivot);
    add_judgements(is_for_program ? &aside : &document, settings, run);
    command_print(settings, &document, timings);
    fputs(document_render(&aside, FORMAT_TABLE), stderr);
    command_finish_folder(arena, run, false);
}

enum status command_run(struct arena *arena, const struct settings *settings)
{
    return command_measure_and_present(arena, settings, present);
}
