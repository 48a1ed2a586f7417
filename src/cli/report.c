/* report: tables and charts from saved runs. */
#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

#include "base/string_set.h"
#include "os/files.h"
#include "os/host.h"
#include "report/context.h"
#include "report/export.h"
#include "report/figures.h"
#include "report/recipe.h"
#include "report/summary.h"
#include "results/json.h"

enum { MOST_MODES = 100, MOST_GRID_MODES = 6, MOST_CHARTED_HOSTS = 12, LEAST_HISTORY_RUNS = 3 };

struct report {
    const struct settings *settings;
    struct saved_runs runs;
    const struct table *timings;
    struct pivot pivot;
    bool is_by_mode;
    const struct standing *standings; /* NULL unless the rows are hosts */
    struct document document;
};

/* Checks --by, and gives its columns without `mode`, which is a layout and no key. */
static enum status choose_columns(struct arena *arena, struct report *report, struct strings *chosen)
{
    const char *by = text_lower(arena, report->settings->by ? report->settings->by : "");
    struct strings known = {0};

    for (int i = 0; i < report->timings->columns.count; i++)
        strings_add(arena, &known, report->timings->columns.items[i]);
    strings_add(arena, &known, NULL);

    struct strings wanted = text_split(arena, by, ",");
    for (int i = 0; i < wanted.count; i++) {
        const char *column = text_trim(text_copy(arena, wanted.items[i]));

        if (table_column(report->timings, column) < 0)
            return FAIL(STATUS_BAD_INPUT, "--by: these runs have no column '%s'; %s", column,
                        text_suggest(arena, column, known.items));
        if (text_equal(column, "mode"))
            report->is_by_mode = true;
        else if (!strings_contain(*chosen, column))
            strings_add(arena, chosen, column);
    }
    return STATUS_OK;
}

/* The table has a cell for every row and mode, so a column of names under the wrong heading would fill the memory. */
static enum status check_modes(struct arena *arena, const struct table *timings)
{
    int column = table_column(timings, "mode");
    struct string_set modes = {0};

    for (int row = 0; row < timings->row_count; row++) {
        if (string_set_add(arena, &modes, table_cell(timings, row, column)) == MOST_MODES)
            return FAIL(STATUS_BAD_INPUT, "these runs are over the limit of %d modes; put other names under label",
                        MOST_MODES);
    }
    return STATUS_OK;
}

static enum status load(struct arena *arena, struct report *report)
{
    const struct settings *settings = report->settings;
    struct strings by = {0};

    if (!settings->arguments.count)
        TRY(store_find_newest(arena, settings->results, &report->runs));
    for (int i = 0; i < settings->arguments.count; i++)
        TRY(store_find(arena, settings->results, settings->arguments.items[i], &report->runs));

    report->timings = store_join_timings(arena, report->runs);
    TRY(check_modes(arena, report->timings));
    TRY(choose_columns(arena, report, &by));
    report->pivot = pivot_make(arena, report->timings, strings_join(arena, by, ","));
    if (strings_contain(by, "host"))
        report->standings = nodes_judge(arena, &report->pivot, settings->threshold_percent);
    return STATUS_OK;
}

/* A page is read from its top, and a terminal shows the end. */
static void write_text(struct arena *arena, struct report *report)
{
    struct document *document = &report->document;
    const struct pivot *pivot = &report->pivot;
    const char *program = report->settings->program;
    bool findings_go_last = report->settings->format == FORMAT_TABLE && !report->settings->out;
    const char *nets = context_list(arena, context_values(arena, pivot->list, "net"), ", ");

    DOCUMENT_ADD(document, BLOCK_HEADING, "%s",
                 context_join(arena, *nets ? text_format(arena, "Training %s", nets) : "Training times", " on ",
                              context_hardware(arena, pivot->list)));
    if (report->standings && !findings_go_last)
        nodes_add_findings(document, pivot, report->standings);
    if (report->is_by_mode || pivot->modes.count > MOST_GRID_MODES) {
        summary_add_list(document, pivot);
    } else {
        summary_add_grid(document, pivot);
        summary_add_legend(document, pivot);
    }
    summary_add_troubles(document, pivot);
    if (!report->standings)
        summary_add_differences(document, pivot);
    document_add_fact(document, "Workload", context_workload(arena, pivot->list));
    context_add_facts(document, pivot->list);
    recipe_add(document, *program == '/' ? path_name(program) : program, report->runs);
    if (report->standings && findings_go_last)
        nodes_add_findings(document, pivot, report->standings);
}

/* A cluster's loss.csv files are large, and only a few are shown. */
static struct saved_runs find_sampled_runs(struct arena *arena, const struct report *report)
{
    struct strings names = context_values(arena, figure_sample(arena, &report->pivot), "run");
    struct saved_runs sampled = {0};

    for (const struct saved_run *run = report->runs.items; run < report->runs.items + report->runs.count; run++) {
        if (strings_contain(names, run->name) || strings_contain(names, table_get(run->timings, 0, "run")))
            *ARENA_PUSH(arena, sampled.items, sampled.count) = *run;
    }
    return sampled;
}

static void draw_history(struct arena *arena, struct easel *easel, const struct report *report)
{
    struct strings fixed = text_split(arena, SERIES_WORKLOAD "," SERIES_HARDWARE ",algo,threads,precision", ",");

    for (int i = 0; i < fixed.count; i++) {
        if (context_values(arena, report->pivot.list, fixed.items[i]).count > 1)
            return;
    }

    struct series_list list = series_collect(arena, report->timings, "run,started_utc");
    if (context_values(arena, list, "started_utc").count >= LEAST_HISTORY_RUNS)
        figure_history(easel, "history", list);
}

static void draw_charts(struct arena *arena, struct report *report, const char *folder)
{
    const struct pivot *pivot = &report->pivot;
    struct easel easel = {&report->document, folder, false};
    struct saved_runs sampled = find_sampled_runs(arena, report);

    report->document.chart_folder = folder;
    if (report->standings && pivot->row_count > MOST_CHARTED_HOSTS) {
        figure_nodes(&easel, pivot, report->standings);
        return;
    }
    figure_modes(&easel, pivot);
    figure_versions(&easel, pivot);
    figure_throughput(&easel, pivot);
    figure_losses(&easel, pivot, store_join_file(arena, sampled, RUN_LOSS));
    figure_layers(&easel, pivot, store_join_file(arena, sampled, RUN_CALLS));
    draw_history(arena, &easel, report);
}

static enum status save_as(const struct report *report, const char *name, enum format format)
{
    const char *content = document_render(&report->document, format);
    return file_write(path_join(report->document.arena, report->settings->out, name), content, strlen(content));
}

static enum status save(struct arena *arena, struct report *report)
{
    TRY(folder_make(report->settings->out));
    TRY(file_check_writable(path_join(arena, report->settings->out, "report.md")));
    draw_charts(arena, report, report->settings->out);
    TRY(save_as(report, "report.md", FORMAT_MARKDOWN));
    return save_as(report, "report.html", FORMAT_HTML);
}

/* The page takes its charts in, so they need a folder only for a moment. */
static void print_lone_page(struct arena *arena, struct report *report)
{
    const char *temporary = host_variable("TMPDIR") ? host_variable("TMPDIR") : "/tmp";
    const char *folder = file_temporary_name(arena, path_join(arena, temporary, "charts"));

    if (folder_make_private(folder) == STATUS_OK)
        draw_charts(arena, report, folder);
    else
        note("No charts were drawn: %s", status_message());
    fputs(document_render_html(&report->document), stdout);

    struct strings names = folder_list(arena, folder);
    for (int i = 0; i < names.count; i++)
        file_remove(path_join(arena, folder, names.items[i]));
    file_remove(folder);
}

enum status command_report(struct arena *arena, const struct settings *settings)
{
    struct report report = {.settings = settings, .document.arena = arena};
    bool is_data = format_is_data(settings->format);

    TRY(load(arena, &report));
    write_text(arena, &report);
    if (settings->out)
        TRY(save(arena, &report));

    if (settings->format == FORMAT_GITHUB_BENCHMARK)
        fputs(json_render(arena, export_github_benchmark(arena, &report.pivot)), stdout);
    else if (settings->format == FORMAT_HTML && !settings->out)
        print_lone_page(arena, &report);
    else
        command_print(settings, &report.document,
                      is_data ? export_table(arena, &report.pivot, report.standings) : NULL);

    fflush(stdout);
    if (settings->out)
        note("\nSaved in %s: report.md, report.html and the charts", settings->out);
    return STATUS_OK;
}
