#include "report/page.h"

#include "base/string_set.h"
#include "os/files.h"
#include "os/host.h"
#include "render/formats.h"
#include "report/captions.h"
#include "report/export.h"
#include "report/figures.h"
#include "report/machine.h"
#include "report/reproduce.h"
#include "report/times.h"

enum { MOST_MODES = 100, MOST_GRID_MODES = 6, MOST_CHARTED_HOSTS = 12, LEAST_HISTORY_RUNS = 3 };

struct report {
    const struct settings *settings;
    struct saved_runs runs;
    const struct table *timings;
    struct pivot pivot;
    bool is_by_mode;
    const struct outlier_score *scores; /* NULL unless the rows are hosts */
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
        if (text_equal(column, COL(mode)->name))
            report->is_by_mode = true;
        else if (!strings_contain(*chosen, column))
            strings_add(arena, chosen, column);
    }
    return STATUS_OK;
}

/* The table has a cell for every row and mode, so a column of names under the wrong heading would fill the memory. */
static enum status check_modes(struct arena *arena, const struct table *timings)
{
    int column = table_column(timings, COL(mode)->name);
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

    report->timings = store_join_timings(arena, report->runs);
    TRY(check_modes(arena, report->timings));
    TRY(choose_columns(arena, report, &by));
    report->pivot = pivot_make(arena, report->timings, columns_named(arena, strings_join(arena, by, ",")));
    if (strings_contain(by, COL(host)->name))
        report->scores = outliers_score(arena, &report->pivot, settings->threshold_percent);
    return STATUS_OK;
}

/* A page is read from its top, and a terminal shows the end. */
static void write_text(struct arena *arena, struct report *report)
{
    struct document *document = &report->document;
    const struct pivot *pivot = &report->pivot;
    const char *program = report->settings->program;
    bool findings_go_last = report->settings->format == FORMAT_TABLE && !report->settings->out;
    const char *nets = caption_list(arena, series_values(arena, pivot->list, COL(net)), ", ");

    DOCUMENT_ADD(document, BLOCK_HEADING, "%s",
                 caption_join(arena, *nets ? text_format(arena, "Training %s", nets) : "Training times", " on ",
                              caption_hardware(arena, pivot->list)));
    if (report->scores && !findings_go_last)
        nodes_add_findings(document, pivot, report->scores);
    if (report->is_by_mode || pivot->modes.count > MOST_GRID_MODES) {
        times_add_list(document, pivot);
    } else {
        times_add_grid(document, pivot);
        times_add_legend(document, pivot);
    }
    times_add_troubles(document, pivot);
    if (!report->scores)
        times_add_differences(document, pivot);
    document_add_fact(document, "Workload", caption_workload(arena, pivot->list));
    machine_add_facts(document, pivot->list);
    reproduce_add(document, *program == '/' ? path_name(program) : program, report->runs);
    if (report->scores && findings_go_last)
        nodes_add_findings(document, pivot, report->scores);
}

/* A cluster's loss.csv files are large, and only a few are shown. */
static struct saved_runs find_sampled_runs(struct arena *arena, const struct report *report)
{
    struct strings names = series_values(arena, figure_sample(arena, &report->pivot), COL(run));
    struct saved_runs sampled = {0};

    for (const struct saved_run *run = report->runs.items; run < report->runs.items + report->runs.count; run++) {
        if (strings_contain(names, run->name) || strings_contain(names, cell_get(run->timings, 0, COL(run))))
            *ARENA_PUSH(arena, sampled.items, sampled.count) = *run;
    }
    return sampled;
}

static void draw_history(struct arena *arena, struct chart_writer *writer, const struct report *report)
{
    struct columns fixed =
        columns_with(arena, COLUMNS(COL(algo), COL(threads), COL(precision)), ROLE_WORKLOAD | ROLE_HARDWARE);

    for (int i = 0; i < fixed.count; i++) {
        if (series_vary(report->pivot.list, fixed.items[i]))
            return;
    }

    struct series_list list = series_collect(arena, report->timings, COLUMNS(COL(run), COL(started_utc)));
    if (series_values(arena, list, COL(started_utc)).count >= LEAST_HISTORY_RUNS)
        figure_history(writer, "history", list);
}

static void draw_charts(struct arena *arena, struct report *report, const char *folder)
{
    const struct pivot *pivot = &report->pivot;
    struct chart_writer writer = {&report->document, folder, false};
    struct saved_runs sampled = find_sampled_runs(arena, report);

    report->document.chart_folder = folder;
    if (report->scores && pivot->row_count > MOST_CHARTED_HOSTS) {
        figure_nodes(&writer, pivot, report->scores);
        return;
    }
    figure_modes(&writer, pivot);
    figure_versions(&writer, pivot);
    figure_throughput(&writer, pivot);
    figure_losses(&writer, pivot, store_join_file(arena, sampled, RUN_LOSS));
    figure_layers(&writer, pivot, store_join_file(arena, sampled, RUN_CALLS));
    draw_history(arena, &writer, report);
}

static enum status save(struct arena *arena, struct report *report)
{
    TRY(folder_make(report->settings->out));
    TRY(file_check_writable(path_join(arena, report->settings->out, "report.md")));
    draw_charts(arena, report, report->settings->out);
    TRY(document_save(&report->document, FORMAT_MARKDOWN, report->settings->out, "report.md"));
    return document_save(&report->document, FORMAT_HTML, report->settings->out, "report.html");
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
    format_print(FORMAT_HTML, &report->document, NULL);

    struct strings names = folder_list(arena, folder);
    for (int i = 0; i < names.count; i++)
        file_remove(path_join(arena, folder, names.items[i]));
    file_remove(folder);
}

enum status page_print(struct arena *arena, const struct settings *settings, struct saved_runs runs)
{
    struct report report = {.settings = settings, .runs = runs, .document.arena = arena};
    bool is_data = format_is_data(settings->format);

    TRY(load(arena, &report));
    write_text(arena, &report);
    if (settings->out)
        TRY(save(arena, &report));

    if (settings->format == FORMAT_GITHUB_BENCHMARK)
        format_print_json(arena, export_github_benchmark(arena, &report.pivot));
    else if (settings->format == FORMAT_HTML && !settings->out)
        print_lone_page(arena, &report);
    else
        format_print(settings->format, &report.document,
                     is_data ? export_table(arena, &report.pivot, report.scores) : NULL);

    if (settings->out)
        note("\nSaved in %s: report.md, report.html and the charts", settings->out);
    return STATUS_OK;
}
