/* The view of run. */
#include "report/views.h"

#include <stdio.h>

#include "os/process.h"
#include "render/units.h"
#include "report/captions.h"
#include "report/comparison.h"
#include "report/figures.h"
#include "report/metrics.h"
#include "report/operations.h"
#include "report/tables.h"

static const char *cure_for_noise(struct arena *arena, const struct series *series, int repeats)
{
    if (text_equal(series_get(series, COL(timing)), "wall"))
        return repeats ? text_format(arena, "use --time-from, or --repeat %d", repeats)
                       : "use --time-from, give the program more work, or raise --threshold";
    if (repeats)
        return text_format(arena, "use --repeat %d", repeats);
    return *series_get(series, COL(command))
               ? "stop other work on the machine, give the program more work, or raise --threshold"
               : "stop other work on the machine, add --epochs, or raise --threshold";
}

static const char *describe_flaw(struct arena *arena, const struct series *series, struct baseline_fitness fitness)
{
    switch (fitness.flaw) {
    case FLAW_NONE:
        break;
    case FLAW_WRONG:
        return "no: its numbers are wrong";
    case FLAW_FAILED:
        return "no: it failed";
    case FLAW_TOO_FEW:
        return text_format(arena, "no: a verdict needs %d processes, and it has %d; use --repeat 10",
                           RULE_LEAST_PROCESSES, series->log_times.count);
    case FLAW_DISTURBED:
        return text_format(arena, "no: it was disturbed by %s; run it again", caption_disturbance(series));
    case FLAW_NOISY:
        return text_format(arena, "no: it is too noisy to rule a slowdown out; %s",
                           cure_for_noise(arena, series, fitness.repeats));
    }
    return "yes";
}

static const char *name_of(struct arena *arena, struct series_list list, const struct series *series)
{
    struct columns telling = series_varying(arena, list, COLUMNS(COL(stack), COL(net), COL(batch), COL(device)));
    return caption_join(arena, series_get(series, COL(mode)), ", ", caption_cells(arena, series, telling));
}

void summary_add_advice(struct document *document, const struct selection *run, struct comparison_options options,
                        const char *program)
{
    struct arena *arena = document->arena;
    struct noise_history *history = noise_history_of_runs(arena, store_runs(arena, options.store), "");
    struct rule rule = rule_new(options.threshold_percent, run->list.count);
    struct table *table = table_new(arena, "mode,smallest change shown,day noise,good enough");
    int flaws = 0;

    FOR_EACH (series, run->list) {
        struct day_noise noise = noise_history_estimate(history, series);
        struct baseline_fitness fitness = baseline_assess(series, rule, noise);

        TABLE_ADD(table, name_of(arena, run->list, series),
                  units_format(arena, "%.1f%%", 100 * expm1(fitness.smallest_change)),
                  isfinite(fitness.smallest_change) ? caption_noise(arena, noise) : "",
                  describe_flaw(arena, series, fitness));
        flaws += fitness.flaw != FLAW_NONE;
    }

    DOCUMENT_ADD(document, BLOCK_HEADING, "As a baseline");
    document_add_table(document, table, "smallest change shown");
    if (flaws) {
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH,
                     "This run is not good enough as a baseline. Fix that before you upgrade.");
        return;
    }
    DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "This run is good enough as a baseline. After the upgrade, run:");
    DOCUMENT_ADD(document, BLOCK_COMMAND, "%s check %s%s%s", text_quote_for_shell(arena, program),
                 text_quote_for_shell(arena, run->name), run->runs.count > 1 ? " --device all" : "",
                 caption_command(arena, run->list));
}

/* What follows the table: whether a labelled run will do as a baseline, and the stacks against each other. */
static void add_judgements(struct document *document, const struct settings *settings, struct runs runs)
{
    struct arena *arena = document->arena;
    struct comparison_options options = settings_for_comparison(arena, settings);
    struct saved_runs saved = devices_view(arena, runs);
    bool are_saved = true;

    FOR_EACH (run, runs)
        are_saved &= (*run)->saved;
    if (*settings->label && are_saved && !process_interrupted()) {
        struct selection side = selection_of_runs(arena, settings->label, saved);

        summary_add_advice(document, &side, options, settings->program);
    }

    struct comparison comparison =
        comparison_of_stacks(arena, (struct selection){saved.items[0].name, .runs = saved}, options);
    if (comparison.findings.count) {
        struct comparison_report report = comparison_report_make(arena, &comparison);

        comparison_add_to_document(document, &report);
    }
}

static void add_odd_gpus(struct document *document, const struct pivot *pivot, double threshold_percent)
{
    const struct outlier_score *scores = outliers_score(document->arena, pivot, threshold_percent);
    bool has_odd = false;

    FOR_EACH_OF (score, scores, pivot->list.count)
        has_odd |= *nodes_flags(document->arena, score) != '\0';
    if (has_odd)
        nodes_add_findings(document, pivot, scores);
}

void summary_print(struct arena *arena, const struct settings *settings, struct runs runs)
{
    const struct table *timings =
        runs.count > 1 ? store_join_timings(arena, devices_view(arena, runs)) : runs.items[0]->files[RUN_TIMINGS];
    struct pivot pivot = pivot_make(arena, timings, runs.count > 1 ? COLUMNS(COL(device)) : NO_COLUMNS);
    struct document document = {.arena = arena};
    struct document aside = {.arena = arena};
    bool is_for_program = format_is_data(settings->format) || settings->format == FORMAT_PROMETHEUS;

    DOCUMENT_ADD(&document, BLOCK_HEADING, "%s", caption_workload(arena, pivot.list));
    machine_add_facts(&document, pivot.list);
    times_add_disturbances(is_for_program ? &aside : &document, &pivot);
    times_add_list(&document, &pivot);
    times_add_epochs(&document, &pivot);
    if (caption_slow_cudnn(&pivot))
        DOCUMENT_ADD(&document, BLOCK_PARAGRAPH, "%s", caption_slow_cudnn(&pivot));
    if (runs.count > 1)
        add_odd_gpus(&document, &pivot, settings->threshold_percent);
    operations_add_run(&document, pivot.list, devices_view(arena, runs));
    add_judgements(is_for_program ? &aside : &document, settings, runs);
    if (settings->format == FORMAT_PROMETHEUS)
        format_print_text(metrics_of_runs(arena, &pivot));
    else
        format_print(settings->format, &document, timings);
    fputs(document_render(&aside, FORMAT_TABLE), stderr);
    (void)fflush(stderr);
}

void summary_finish_folder(struct arena *arena, const struct run *run, bool with_layers)
{
    if (!run->saved)
        return;

    struct pivot pivot = pivot_make(arena, run->files[RUN_TIMINGS], NO_COLUMNS);
    struct chart_writer writer = {&(struct document){.arena = arena}, .folder = run->folder};

    figure_modes(&writer, &pivot);
    figure_versions(&writer, &pivot);
    if (with_layers)
        figure_layers(&writer, &pivot, run->files[RUN_CALLS]);
    note("\nSaved in %s", run->folder);
}

void summary_note_label(struct arena *arena, const struct settings *settings, const struct run *run)
{
    if (!*settings->label || !run->saved)
        return;

    struct selection_move move =
        selection_label_move(arena, settings->results, settings->label, path_name(run->folder));
    const char *label = unicode_clean(arena, settings->label, " ");

    if (move.is_taken && move.others.count)
        note("This run takes over the label '%s' from %s.", label, strings_enumerate(arena, move.others));
    else if (move.others.count)
        note("As a baseline, '%s' still stands for %s, since this run %s.", label,
             strings_enumerate(arena, move.others),
             move.is_failed_check ? "did not pass its check" : "has too few good processes for a verdict");
}
