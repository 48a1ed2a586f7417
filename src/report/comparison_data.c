/* A comparison for a program. Its names are a contract: docs/verdicts.md lists them. */
#include "report/comparison.h"

#include "render/junit.h"
#include "render/units.h"
#include "report/captions.h"
#include "report/causes.h"
#include "report/metrics.h"
#include "report/operations.h"
#include "report/reasons.h"

static void set_sides(struct table *table, const struct finding *finding)
{
    const struct series *sides[] = {finding->before, finding->after};

    for (int is_new = 0; is_new < COUNT_OF(sides); is_new++) {
        const struct series *series = sides[is_new];

        if (!series)
            continue;
        cell_set(table, is_new ? COL(new_stack) : COL(old_stack), series_get(series, COL(stack)));
        cell_set(table, is_new ? COL(new_run) : COL(old_run), finding->machines ? "" : series_get(series, COL(run)));
        cell_set_real(table, is_new ? COL(new_processes) : COL(old_processes), series->log_times.count);
        cell_set_real(table, is_new ? COL(new_accuracy) : COL(old_accuracy), series->accuracy);
        cell_set_real(table, is_new ? COL(new_check_error) : COL(old_check_error),
                      series_median(series, COL(check_error)));
    }
}

static void add_row(struct table *table, const struct entry *entry)
{
    const struct column *copied[] = {COL(mode), COL(net), COL(batch), COL(gpu)};
    const struct finding *finding = entry->finding;
    double change = finding->estimate.change;

    table_add_row(table);
    for (int i = 0; i < COUNT_OF(copied); i++)
        cell_set(table, copied[i], finding_get(finding, copied[i]));
    cell_set(table, COL(host), finding->machines ? "" : finding_get(finding, COL(host)));
    cell_set(table, COL(gpu_uuid), finding->machines ? "" : finding_get(finding, COL(gpu_uuid)));
    CELL_SET(table, nodes, "%d", MAX(finding->machines, 1));
    cell_set(table, COL(outlier), finding->is_outlier ? "yes" : "no");
    cell_set(table, COL(verdict), verdict_names[finding->verdict]);
    set_sides(table, finding);

    cell_set_real(table, COL(old_s), finding->before_s);
    cell_set_real(table, COL(new_s), finding->after_s);
    cell_set_real(table, COL(ratio), exp(change));
    cell_set_real(table, COL(ratio_low), exp(change - finding->margin));
    cell_set_real(table, COL(ratio_high), exp(change + finding->margin));
    if (finding->is_measured) {
        cell_set_real(table, COL(day_noise), finding->estimate.day_noise);
        cell_set(table, COL(judged_by), finding->is_by_mean ? "mean epoch" : "median epoch");
        cell_set(table, COL(day_noise_source), noise_source_names[finding->noise.source]);
    }
    if (finding->link && !finding->machines)
        cell_set(table, COL(link_run), series_get(finding->link, COL(run)));
    cell_set(table, COL(reason), entry->reason);
    cell_set(table, COL(cause), entry->cause);
    cell_set(table, COL(notes), strings_join(table->arena, entry->notes, " "));
}

static struct table *findings_table(const struct comparison_report *report)
{
    struct table *table = table_new(report->arena, "mode,verdict,ratio,ratio_low,ratio_high,old_s,new_s,"
                                                   "old_processes,new_processes,day_noise,day_noise_source,"
                                                   "old_accuracy,new_accuracy,old_check_error,new_check_error,"
                                                   "old_run,new_run,old_stack,new_stack,net,batch,"
                                                   "host,gpu,gpu_uuid,nodes,outlier,reason,cause,notes,"
                                                   "judged_by,link_run");

    for (int i = 0; i < report->count; i++)
        add_row(table, &report->entries[i]);
    return table;
}

static const char *name_of(const struct algorithm *algorithm)
{
    return algorithm ? algorithm->name : "";
}

static struct table *calls_table(struct arena *arena, struct call_changes calls)
{
    struct table *table = table_new(arena, "layer,direction,call,old_us,new_us,share");

    FOR_EACH (call, calls) {
        bool is_operation = *call->after->line;

        if (is_operation && !call->has_moved)
            continue;
        table_add_row(table);
        cell_set(table, COL(layer), call->after->layer);
        cell_set(table, COL(direction), call->after->direction);
        cell_set(table, COL(call), call->after->call);
        cell_set_real(table, COL(old_us), call->before_us);
        cell_set_real(table, COL(new_us), call->after_us);
        cell_set_real(table, COL(share), call->share);
        cell_set(table, COL(old_algorithm), name_of(calls_most_used(call->before)));
        cell_set(table, COL(new_algorithm), name_of(calls_most_used(call->after)));
        cell_set(table, COL(old_heuristic), name_of(calls_most_recommended(call->before)));
        cell_set(table, COL(new_heuristic), name_of(calls_most_recommended(call->after)));
        cell_set(table, COL(notes), is_operation ? operations_explain(arena, call) : causes_of_call(arena, call, "; "));
        if (is_operation) {
            CELL_SET(table, op_count, "%.0f", call->after->count);
            cell_set(table, COL(op_line), call->after->line);
        }
    }
    return table;
}

static struct table *changes_table(const struct comparison_report *report)
{
    struct table *table = table_new(report->arena, "");

    FOR_EACH_OF (tallied, report->changes, report->change_count) {
        table_add_row(table);
        cell_set(table, COL(column), tallied->change.column->name);
        cell_set(table, COL(old), tallied->change.before);
        cell_set(table, COL(new), tallied->change.after);
        cell_set(table, COL(stack), tallied->stack);
        CELL_SET(table, nodes, "%d", tallied->hosts);
    }
    return table;
}

static struct table *omissions_table(const struct comparison_report *report)
{
    struct table *table = table_new(report->arena, "");

    for (int is_new = 0; is_new < COUNT_OF(report->omissions); is_new++) {
        FOR_EACH (omission, report->omissions[is_new]) {
            table_add_row(table);
            cell_set(table, COL(side), is_new ? "new" : "old");
            cell_set(table, COL(kind), omission_names[omission->kind]);
            cell_set(table, COL(run), omission->run ? omission->run->name : "");
            cell_set(table, COL(mode), omission->series ? series_get(omission->series, COL(mode)) : "");
            cell_set(table, COL(may_hide_regression), omission->may_hide_regression ? "yes" : "no");
            cell_set(table, COL(reason), reasons_of_omission(report->arena, omission));
        }
    }
    return table;
}

static json_t *make_json(const struct comparison_report *report)
{
    const struct comparison *comparison = report->comparison;
    json_t *findings = json_of_table(findings_table(report));
    json_t *warnings = json_array();
    const char *outcome = comparison->status == STATUS_OK           ? "pass"
                          : comparison->status == STATUS_REGRESSION ? "regression"
                                                                    : "inconclusive";

    FOR_EACH (warning, report->warnings)
        json_array_append_new(warnings, json_of_text(*warning));
    for (int i = 0; i < report->count; i++)
        json_object_set_new(json_array_get(findings, i), "calls",
                            json_of_table(calls_table(report->arena, report->entries[i].calls)));
    return json_pack("{s:i, s:s, s:s, s:f, s:o, s:o, s:o, s:o}", "format", RESULTS_FORMAT, "outcome", outcome,
                     "verdict", verdict_names[comparison->verdict], "threshold_percent",
                     comparison->options.threshold_percent, "findings", findings, "changes",
                     json_of_table(changes_table(report)), "left_out", json_of_table(omissions_table(report)),
                     "warnings", warnings);
}

static enum junit_result result_of(enum status status)
{
    return status == STATUS_OK ? JUNIT_PASSED : status == STATUS_REGRESSION ? JUNIT_FAILURE : JUNIT_ERROR;
}

static struct junit_case case_of(struct arena *arena, const struct entry *entry)
{
    const struct finding *finding = entry->finding;
    struct junit_case test = {entry->name, result_of(finding_status(finding)), verdict_names[finding->verdict],
                              entry->reason};

    if (finding->verdict == VERDICT_NO_BASELINE)
        test.result = JUNIT_SKIPPED;
    if (finding->is_measured)
        test.message =
            text_format(arena, "%s: from %s to %s (%s)", test.message, units_time(arena, finding->before_s),
                        units_time(arena, finding->after_s), units_change(arena, exp(finding->estimate.change)));
    if (*entry->cause)
        test.details =
            caption_join(arena, test.details, "\n", text_format(arena, "The likely cause is %s.", entry->cause));
    test.details = caption_join(arena, test.details, "\n", strings_join(arena, entry->notes, "\n"));
    return test;
}

/* The last case fails whenever the command does, also for a run that cannot be read, and holds the whole report. */
static char *make_junit(const struct comparison_report *report, const struct document *document)
{
    struct junit_cases cases = {0};

    FOR_EACH_OF (entry, report->entries, report->count)
        LIST_ADD(report->arena, cases) = case_of(report->arena, entry);
    LIST_ADD(report->arena, cases) =
        (struct junit_case){"verdict", result_of(report->comparison->status),
                            document->blocks[document->count - 1].text, document_render(document, FORMAT_TABLE)};
    return junit_render(report->arena, "lenet-bench", cases);
}

enum status comparison_print(struct arena *arena, const struct settings *settings, const struct comparison *comparison)
{
    struct comparison_report report = comparison_report_make(arena, comparison);
    struct document document = {.arena = arena};
    struct document page = {.arena = arena};
    struct chart_writer writer = output_open(settings, &page);

    report.title = settings->title;
    comparison_add_to_document(&document, &report);
    if (writer.is_for_page)
        comparison_add_page(&writer, &report);

    if (settings->format == FORMAT_JSON)
        format_print_json(make_json(&report));
    else if (settings->format == FORMAT_JUNIT)
        format_print_text(make_junit(&report, &document));
    else if (settings->format == FORMAT_PROMETHEUS)
        format_print_text(metrics_of_comparison(arena, comparison));
    else
        format_print(settings->format, settings->format == FORMAT_HTML ? &page : &document, findings_table(&report));
    return output_close(settings, &writer, COMPARISON_PAGE);
}
