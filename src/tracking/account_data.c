/* A comparison for a program. Its names are a contract: docs/verdicts.md lists them. */
#include "tracking/account.h"

#include <math.h>

#include "base/numbers.h"
#include "results/json.h"

static void set_sides(struct table *table, const struct finding *finding)
{
    const struct series *sides[] = {finding->before, finding->after};

    for (int i = 0; i < COUNT_OF(sides); i++) {
        const char *side = i ? "new" : "old";
        struct arena *arena = table->arena;

        if (!sides[i])
            continue;
        TABLE_SET(table, text_format(arena, "%s_stack", side), "%s", series_get(sides[i], "stack"));
        if (!finding->machines)
            TABLE_SET(table, text_format(arena, "%s_run", side), "%s", series_get(sides[i], "run"));
        TABLE_SET(table, text_format(arena, "%s_processes", side), "%d", sides[i]->log_times.count);
        table_set_real(table, text_format(arena, "%s_accuracy", side), sides[i]->accuracy);
        table_set_real(table, text_format(arena, "%s_check_error", side), series_median(sides[i], "check_error"));
    }
}

static void add_row(struct table *table, const struct entry *entry)
{
    static const char *const copied[] = {"mode", "net", "batch", "gpu"};
    const struct finding *finding = entry->finding;
    double change = finding->estimate.change;

    table_add_row(table);
    for (int i = 0; i < COUNT_OF(copied); i++)
        TABLE_SET(table, copied[i], "%s", finding_get(finding, copied[i]));
    TABLE_SET(table, "host", "%s", finding->machines ? "" : finding_get(finding, "host"));
    TABLE_SET(table, "gpu_uuid", "%s", finding->machines ? "" : finding_get(finding, "gpu_uuid"));
    TABLE_SET(table, "nodes", "%d", MAX(finding->machines, 1));
    TABLE_SET(table, "outlier", "%s", finding->is_outlier ? "yes" : "no");
    TABLE_SET(table, "verdict", "%s", verdict_names[finding->verdict]);
    set_sides(table, finding);

    table_set_real(table, "old_s", finding->before_s);
    table_set_real(table, "new_s", finding->after_s);
    table_set_real(table, "ratio", exp(change));
    table_set_real(table, "ratio_low", exp(change - finding->margin));
    table_set_real(table, "ratio_high", exp(change + finding->margin));
    if (finding->is_measured) {
        table_set_real(table, "day_noise", finding->estimate.day_noise);
        TABLE_SET(table, "day_noise_source", "%s", noise_source_names[finding->noise.source]);
    }
    TABLE_SET(table, "reason", "%s", entry->reason);
    TABLE_SET(table, "cause", "%s", entry->cause);
    TABLE_SET(table, "notes", "%s", strings_join(table->arena, entry->notes, " "));
}

struct table *account_table(const struct account *account)
{
    struct table *table = table_new(account->arena, "mode,verdict,ratio,ratio_low,ratio_high,old_s,new_s,"
                                                    "old_processes,new_processes,day_noise,day_noise_source,"
                                                    "old_accuracy,new_accuracy,old_check_error,new_check_error,"
                                                    "old_run,new_run,old_stack,new_stack,net,batch,"
                                                    "host,gpu,gpu_uuid,nodes,outlier,reason,cause,notes");

    for (int i = 0; i < account->count; i++)
        add_row(table, &account->entries[i]);
    return table;
}

static const char *name_of(const struct algorithm *algorithm)
{
    return algorithm ? algorithm->name : "";
}

static struct table *calls_table(struct arena *arena, struct call_changes calls)
{
    struct table *table = table_new(arena, "layer,direction,call,old_us,new_us,share");

    for (const struct call_change *call = calls.items; call < calls.items + calls.count; call++) {
        table_add_row(table);
        TABLE_SET(table, "layer", "%s", call->after->layer);
        TABLE_SET(table, "direction", "%s", call->after->direction);
        TABLE_SET(table, "call", "%s", call->after->call);
        table_set_real(table, "old_us", call->before_us);
        table_set_real(table, "new_us", call->after_us);
        table_set_real(table, "share", call->share);
        TABLE_SET(table, "old_algorithm", "%s", name_of(calls_most_used(call->before)));
        TABLE_SET(table, "new_algorithm", "%s", name_of(calls_most_used(call->after)));
        TABLE_SET(table, "old_heuristic", "%s", name_of(calls_most_recommended(call->before)));
        TABLE_SET(table, "new_heuristic", "%s", name_of(calls_most_recommended(call->after)));
        TABLE_SET(table, "notes", "%s", call_change_describe(arena, call, "; "));
    }
    return table;
}

static struct table *changes_table(const struct account *account)
{
    struct table *table = table_new(account->arena, "");

    for (const struct tallied_change *tallied = account->changes; tallied < account->changes + account->change_count;
         tallied++) {
        table_add_row(table);
        TABLE_SET(table, "column", "%s", tallied->change.column);
        TABLE_SET(table, "old", "%s", tallied->change.before);
        TABLE_SET(table, "new", "%s", tallied->change.after);
        TABLE_SET(table, "stack", "%s", tallied->stack);
        TABLE_SET(table, "nodes", "%d", tallied->hosts);
    }
    return table;
}

json_t *account_json(const struct account *account)
{
    const struct comparison *comparison = account->comparison;
    json_t *findings = json_of_table(account_table(account));
    const char *outcome = comparison->status == STATUS_OK           ? "pass"
                          : comparison->status == STATUS_REGRESSION ? "regression"
                                                                    : "inconclusive";

    for (int i = 0; i < account->count; i++)
        json_object_set_new(json_array_get(findings, i), "calls",
                            json_of_table(calls_table(account->arena, account->entries[i].calls)));
    return json_pack("{s:i, s:s, s:s, s:f, s:o, s:o}", "format", RESULTS_FORMAT, "outcome", outcome, "verdict",
                     verdict_names[comparison->verdict], "threshold_percent", comparison->options.threshold_percent,
                     "findings", findings, "changes", json_of_table(changes_table(account)));
}
