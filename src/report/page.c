/* The view of report: a page for people, with the command that measures it again; or its figures for programs. */
#include "report/views.h"

#include <jansson.h>

#include "report/captions.h"
#include "report/figures.h"
#include "report/metrics.h"
#include "report/operations.h"
#include "report/output.h"
#include "report/tables.h"
#include "run/rerun.h"

/* A contract, like the order in the files. A column of the identity that is not named here comes after the figures. */
static const char FIRST_COLUMNS[] =
    "mode,stack,label,net,net_hash,dataset,dataset_hash,batch,steps,optimizer,lr,"
    "precision,algo,graphs,threads,engine_revision,gpu_limits,host,gpu,gpu_uuid,cpu,"
    "cuda_version,cudnn_version,driver_version,cublas_version,openblas_version,kernel_target";

static void add_figures(struct table *table, const struct series *series, double speed_up)
{
    double blank = series_is_good(series) ? 0 : NAN;
    double margin = series_margin(series);

    cell_set(table, COL(status), health_names[series_health(series)]);
    CELL_SET(table, processes, "%d", series->counts[HEALTH_OK]);
    CELL_SET(table, wrong_processes, "%d", series->counts[HEALTH_WRONG]);
    CELL_SET(table, failed_processes, "%d", series->counts[HEALTH_FAILED]);
    cell_set_real(table, COL(train_s), blank + series->time_s);
    cell_set_real(table, COL(train_low_s), blank + series->time_s * exp(-margin));
    cell_set_real(table, COL(train_high_s), blank + series->time_s * exp(margin));
    cell_set_real(table, COL(spread), blank + series->spread);
    cell_set_real(table, COL(images_per_s), blank + series->images_per_s);
    cell_set_real(table, COL(speed_up), speed_up);
    cell_set_real(table, COL(test_accuracy), blank + series->accuracy);
}

/* `scores` may be NULL. */
static struct table *export_table(struct arena *arena, const struct pivot *pivot, const struct outlier_score *scores)
{
    struct columns figures =
        COLUMNS(COL(status), COL(processes), COL(wrong_processes), COL(failed_processes), COL(train_s),
                COL(train_low_s), COL(train_high_s), COL(spread), COL(images_per_s), COL(speed_up), COL(test_accuracy));
    struct columns first = columns_named(arena, FIRST_COLUMNS);

    figures = columns_join(arena, figures, scores ? COLUMNS(COL(ratio), COL(flags)) : NO_COLUMNS);
    first = columns_join(arena, first, columns_without(arena, pivot->key_columns, figures));

    struct columns copied = columns_with(arena, first, ROLE_IDENTITY);
    struct table *table = columns_table(arena, columns_join(arena, columns_join(arena, first, figures), copied));
    FOR_EACH_OF (cell, pivot->cells, pivot->list.count) {
        const struct series *series = cell->series;

        table_add_row(table);
        series_copy_cells(table, series, copied);
        add_figures(table, series, cell->speed_up);
        if (scores) {
            cell_set_real(table, COL(ratio), scores[series - pivot->list.items].ratio);
            cell_set(table, COL(flags), nodes_flags(arena, &scores[series - pivot->list.items]));
        }
    }
    return table;
}

/* The action follows a figure by its name, so that holds the workload, and no version unless it must. */
static const char *benchmark_name(struct arena *arena, const struct pivot *pivot, const struct series *series)
{
    const char *workload = caption_join(arena, series_get(series, COL(net)), ", ",
                                        caption_phrase(arena, COL(batch), series_get(series, COL(batch))));
    const char *name = caption_join(arena, series_get(series, COL(mode)), ", ", workload);

    return caption_join(arena, name, ", ", caption_series(arena, pivot, series, COLUMNS(COL(net), COL(batch))));
}

/* For github-action-benchmark's customSmallerIsBetter. It has no way to say wrong or failed, so those are left out. */
static json_t *export_github_benchmark(struct arena *arena, const struct pivot *pivot)
{
    json_t *entries = json_array();

    FOR_EACH (series, pivot->list) {
        const char *name = benchmark_name(arena, pivot, series);
        double deviation_s = isfinite(series->spread) ? series->spread * series->time_s : 0;

        if (!series_is_good(series)) {
            note("Left out, as %s: %s", health_names[series_health(series)], unicode_clean(arena, name, " "));
            continue;
        }
        json_array_append_new(entries,
                              json_pack("{so ss sf ss}", "name", json_of_text(name), "unit",
                                        caption_times_epochs((struct series_list){series, 1}) ? "s/epoch" : "s",
                                        "value", series->time_s, "range", text_format(arena, "± %.3g", deviation_s)));
    }
    return entries;
}

enum { LINE_COLUMNS = 96 };

/* Of the runs that this program measured. */
struct record {
    struct string_set commands;
    struct string_set versions;
    struct string_set days;
};

static const char *quote(struct arena *arena, const char *value)
{
    return text_quote_for_shell(arena, unicode_clean(arena, value, " "));
}

static const char *write_command(struct arena *arena, const char *program, struct series_list list,
                                 struct saved_run saved)
{
    struct flags flags = rerun_flags(arena, list, (struct saved_runs){&saved, 1}, RERUN_SHORT);
    struct strings limits = series_values(arena, list, COL(gpu_limits));
    struct text command = text_new(arena);
    size_t line_start = 0;

    if (limits.count)
        text_add(&command, "BENCH_GPU_LIMITS=%s ", quote(arena, limits.items[0]));
    text_add(&command, "%s", text_quote_for_shell(arena, program));
    FOR_EACH (flag, flags) {
        const char *words = flag->name;

        if (flag->value)
            words = text_format(arena, "%s%c%s", words, *flag->value == '-' ? '=' : ' ', quote(arena, flag->value));
        /* cmd.exe and PowerShell have no common way to continue a line. */
        if (!ON_WINDOWS && command.length - line_start + strlen(words) >= LINE_COLUMNS) {
            text_add(&command, " \\\n");
            line_start = command.length;
            text_add(&command, "   ");
        }
        text_add(&command, " %s", words);
    }
    text_add(&command, "%s", caption_command(arena, list));
    return command.bytes;
}

/* A file may hold several runs, and rows from elsewhere: typed in, or timed beside ours by compare-peers. */
static void record_file(struct arena *arena, struct record *record, const char *program, const struct saved_run *saved)
{
    struct series_list all =
        series_collect(arena, saved->timings, COLUMNS(COL(run), COL(bench_version), COL(peer_variant)));
    struct series_list *ours = ARENA_NEW(arena, struct series_list, all.count);
    bool *has_peers = ARENA_NEW(arena, bool, all.count);
    struct string_set runs = {0};

    FOR_EACH (series, all) {
        int run = string_set_add(arena, &runs, series_get(series, COL(run)));

        if (*series_get(series, COL(bench_version)))
            LIST_ADD(arena, ours[run]) = *series;
        has_peers[run] |= *series_get(series, COL(run)) && *series_get(series, COL(peer_variant));
    }
    for (int run = 0; run < runs.keys.count; run++) {
        if (!ours[run].count)
            continue;

        const char *utc = series_get(ours[run].items, COL(started_utc));
        string_set_add(arena, &record->versions, series_get(ours[run].items, COL(bench_version)));
        if (*utc)
            string_set_add(arena, &record->days, text_format(arena, "%.10s", utc));
        if (record->commands.keys.count <= CAPTION_MOST_LISTED)
            string_set_add(arena, &record->commands,
                           has_peers[run] ? "scripts/compare-peers" : write_command(arena, program, ours[run], *saved));
    }
}

static const char *describe_days(struct arena *arena, struct strings days)
{
    strings_sort(&days);
    if (days.count < 2)
        return days.count ? days.items[0] : "";
    return text_format(arena, "%s to %s", days.items[0], days.items[days.count - 1]);
}

/* The page's reader has it in another folder. The launcher is on nobody's PATH. */
static const char *without_folder(const char *program)
{
    if (!path_is_absolute(program))
        return program;
    return text_equal(path_name(program), "bench") ? "./bench" : path_name(program);
}

/* When and with what they were measured, and the commands that measure the same again. Nothing for typed-in rows. */
static void reproduce_add(struct document *document, const char *program, struct saved_runs runs)
{
    struct arena *arena = document->arena;
    struct record record = {0};

    for (int i = 0; i < runs.count; i++)
        record_file(arena, &record, program, &runs.items[i]);
    if (!record.commands.keys.count)
        return;

    struct strings commands = record.commands.keys;
    bool has_more = commands.count > CAPTION_MOST_LISTED;
    commands.count -= has_more;
    document_add_fact(
        document, "Measured",
        caption_join(arena, describe_days(arena, record.days.keys), ", ",
                     text_format(arena, "with lenet-bench %s", caption_list(arena, record.versions.keys, ", "))));
    DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "To measure %s again:", has_more ? "the first of these" : "this");
    DOCUMENT_ADD(document, BLOCK_COMMAND, "%s", strings_join(arena, commands, "\n"));
}

enum { MOST_MODES = 100, MOST_GRID_MODES = 6, MOST_CHARTED_HOSTS = 12, LEAST_HISTORY_RUNS = 3 };

struct report {
    const struct settings *settings;
    struct saved_runs runs;
    const struct table *timings;
    struct pivot pivot;
    bool is_by_mode;
    const struct outlier_score *scores; /* NULL unless the rows are hosts */
    struct document document;
    struct chart_writer writer;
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

static bool is_cluster(const struct report *report)
{
    return report->scores && report->pivot.row_count > MOST_CHARTED_HOSTS;
}

/* A page is read from its top, and a terminal shows the end. */
static void write_text(struct arena *arena, struct report *report)
{
    struct document *document = &report->document;
    const struct pivot *pivot = &report->pivot;
    const char *program = report->settings->program;
    bool findings_go_last = report->settings->format == FORMAT_TABLE && !report->settings->out;
    const char *nets = caption_list(arena, series_values(arena, pivot->list, COL(net)), ", ");
    const char *verb = *caption_command(arena, pivot->list) ? "Running"
                       : caption_is_of_ops(pivot->list)     ? "Replaying"
                                                            : "Training";

    output_add_title(report->settings, document,
                     caption_join(arena, *nets ? text_format(arena, "%s %s", verb, nets) : "Training times", " on ",
                                  caption_hardware(arena, pivot->list)));
    if (report->scores && !findings_go_last)
        nodes_add_findings(document, pivot, report->scores);
    if (is_cluster(report))
        figure_nodes(&report->writer, pivot, report->scores);
    if (report->is_by_mode || pivot->modes.count > MOST_GRID_MODES) {
        times_add_list(document, pivot);
    } else {
        times_add_grid(document, pivot);
        times_add_legend(document, pivot);
    }
    if (caption_slow_cudnn(pivot) && !report->scores)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "%s", caption_slow_cudnn(pivot));
    if (!is_cluster(report)) {
        figure_modes(&report->writer, pivot);
        figure_versions(&report->writer, pivot);
        times_add_epochs(document, pivot);
        operations_add_run(document, pivot->list, report->runs);
    }
    times_add_troubles(document, pivot);
    if (!report->scores)
        times_add_differences(document, pivot);
    document_add_fact(document, "Workload", caption_workload(arena, pivot->list));
    machine_add_facts(document, pivot->list);
    reproduce_add(document, without_folder(program), report->runs);
    if (report->scores && findings_go_last)
        nodes_add_findings(document, pivot, report->scores);
}

/* A cluster's loss.csv files are large, and only a few are shown. */
static struct saved_runs find_sampled_runs(struct arena *arena, const struct report *report)
{
    struct strings names = series_values(arena, figure_sample(arena, &report->pivot), COL(run));
    struct saved_runs sampled = {0};

    FOR_EACH (run, report->runs) {
        if (strings_contain(names, run->name) || strings_contain(names, cell_get(run->timings, 0, COL(run))))
            LIST_ADD(arena, sampled) = *run;
    }
    return sampled;
}

static void draw_history(struct arena *arena, struct chart_writer *writer, const struct report *report)
{
    struct columns fixed = columns_with(arena, COLUMNS(COL(algo), COL(cudnn_api), COL(threads), COL(precision)),
                                        ROLE_WORKLOAD | ROLE_HARDWARE);

    if (series_varying(arena, report->pivot.list, fixed).count)
        return;

    struct series_list list = series_collect(arena, report->timings, COLUMNS(COL(run), COL(started_utc)));
    if (series_values(arena, list, COL(started_utc)).count >= LEAST_HISTORY_RUNS)
        figure_history(writer, "history", list);
}

static void draw_details(struct arena *arena, struct report *report)
{
    const struct pivot *pivot = &report->pivot;
    struct chart_writer *writer = &report->writer;
    struct saved_runs sampled = find_sampled_runs(arena, report);

    figure_throughput(writer, pivot);
    figure_losses(writer, pivot, store_join_file(arena, sampled, RUN_LOSS, NULL));
    figure_layers(writer, pivot, store_join_file(arena, sampled, RUN_CALLS, NULL));
    draw_history(arena, writer, report);
}

enum status page_print(struct arena *arena, const struct settings *settings, struct saved_runs runs)
{
    struct report report = {.settings = settings, .runs = runs, .document.arena = arena};

    TRY(load(arena, &report));
    TRY(output_prepare(arena, settings, "report"));
    report.writer = output_open(settings, &report.document);
    write_text(arena, &report);
    if (report.writer.folder && !is_cluster(&report))
        draw_details(arena, &report);

    if (settings->format == FORMAT_GITHUB_BENCHMARK)
        format_print_json(export_github_benchmark(arena, &report.pivot));
    else if (settings->format == FORMAT_PROMETHEUS)
        format_print_text(metrics_of_runs(arena, &report.pivot));
    else
        format_print(settings->format, &report.document,
                     format_is_data(settings->format) ? export_table(arena, &report.pivot, report.scores) : NULL);
    return output_close(settings, &report.writer, "report");
}
