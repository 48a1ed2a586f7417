/* A comparison for a person: the verdicts, what changed, why, the layers, and a last line to act on. */
#include "report/comparison.h"

#include "render/units.h"
#include "report/captions.h"
#include "report/causes.h"
#include "report/operations.h"
#include "report/reasons.h"

enum { MOST_ROWS = 30, MOST_NAMES = 6, MOST_REMARKS = 20, MOST_CALLS = 12, MOST_CALL_TABLES = 6 };

static const char *name_some(struct arena *arena, struct strings names)
{
    int more = names.count - MOST_NAMES;

    names.count = MIN(names.count, MOST_NAMES);
    return text_format(arena, more > 0 ? "%s; and %d more" : "%s", strings_join(arena, names, "; "), more);
}

static void add_rest(struct document *document, int count, int shown, const char *what)
{
    if (count > shown)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "There are %d more %s; --format json has them all.", count - shown,
                     what);
}

static const char *describe_side(struct arena *arena, const struct selection *side)
{
    if (side->runs.count <= 1)
        return side->runs.items[0].folder ? side->runs.items[0].name : side->runs.items[0].path;

    int hosts = MAX(series_values(arena, side->list, COL(host)).count, 1);
    return text_format(arena, "%s: %d runs on %d %s", side->name, side->runs.count, hosts,
                       hosts == 1 ? "host" : "hosts");
}

static const char *title_of(struct arena *arena, const struct comparison *comparison)
{
    if (comparison->before.list.items != comparison->after.list.items)
        return text_format(arena, "%s against %s", comparison->after.name, comparison->before.name);

    struct strings stacks = series_values(arena, comparison->before.list, COL(stack));
    struct strings rivals = {stacks.items + 1, stacks.count - 1};
    return text_format(arena, "%s against %s", strings_enumerate(arena, rivals), stacks.items[0]);
}

static void add_facts(const struct comparison_report *report, struct document *document)
{
    struct arena *arena = report->arena;
    const struct comparison *comparison = report->comparison;
    struct string_set distinct = {0};
    struct strings noises = {0};

    FOR_EACH_OF (entry, report->entries, MIN(report->count, MOST_ROWS)) {
        if (!entry->finding->is_measured || entry->finding->is_outlier)
            continue;

        const char *noise = caption_noise(arena, entry->finding->noise);
        string_set_add(arena, &distinct, noise);
        strings_add(arena, &noises, text_format(arena, "%s: %s", entry->name, noise));
    }

    if (comparison->before.list.items != comparison->after.list.items) {
        document_add_fact(document, "Old", describe_side(arena, &comparison->before));
        document_add_fact(document, "New", describe_side(arena, &comparison->after));
    }
    document_add_fact(document, "Workload", caption_workload(arena, comparison->before.list));
    document_add_fact(document, "Hardware", caption_hardware(arena, comparison->before.list));
    document_add_fact(document, "Threshold", text_format(arena, "%g%%", comparison->options.threshold_percent));
    document_add_fact(document, "Day noise",
                      strings_join(arena, distinct.keys.count > 1 ? noises : distinct.keys, "\n"));
}

/* What may hide a regression comes first, so that a long list cannot push it out. */
static void add_omissions(const struct comparison_report *report, struct document *document)
{
    struct arena *arena = report->arena;
    const char *sides[] = {report->comparison->before.name, report->comparison->after.name};
    struct strings lines = {0};

    for (int is_urgent = 1; is_urgent >= 0; is_urgent--) {
        for (int side = 0; side < COUNT_OF(sides); side++) {
            FOR_EACH (omission, report->omissions[side]) {
                if (omission->may_hide_regression == is_urgent)
                    strings_add(arena, &lines,
                                text_format(arena, "%s: %s", sides[side], reasons_of_omission(arena, omission)));
            }
        }
    }
    document_add_fact(document, "Left out", caption_list(arena, lines, "\n"));
    document_add_fact(document, "Warning", strings_join(arena, report->warnings, "\n"));
}

/* One figure if both sides have the same. */
static const char *from_to(struct arena *arena, const char *before, const char *after)
{
    if (text_equal(before, after))
        return before;
    return text_format(arena, "%s → %s", *before ? before : "?", *after ? after : "?");
}

static void add_verdicts(const struct comparison_report *report, struct document *document)
{
    struct arena *arena = report->arena;
    struct table *table = table_new(arena, "mode,old,new,ratio,interval,verdict,accuracy,error");
    bool has_folds = false;

    for (int i = 0; i < MIN(report->count, MOST_ROWS); i++) {
        const struct finding *finding = report->entries[i].finding;
        double change = finding->estimate.change;

        TABLE_ADD(table, report->entries[i].name, units_time(arena, finding->before_s),
                  units_time(arena, finding->after_s), units_format(arena, "%.3f", exp(change)));
        TABLE_SET(table, "verdict", "%s%s", verdict_names[finding->verdict], finding->is_outlier ? " (outlier)" : "");

        has_folds |= report->entries[i].fold_name != NULL;
        if (isfinite(finding->margin))
            TABLE_SET(table, "interval", finding->margin < 5 ? "%.3f to %.3f" : "%.2g to %.2g",
                      exp(change - finding->margin), exp(change + finding->margin));
        if (finding->before && finding->after && series_health(finding->after) != HEALTH_FAILED) {
            TABLE_SET(table, "accuracy", "%s",
                      from_to(arena, units_accuracy(arena, finding->before->accuracy),
                              units_accuracy(arena, finding->after->accuracy)));
            TABLE_SET(table, "error", "%s",
                      from_to(arena, units_format(arena, "%.0e", series_median(finding->before, COL(check_error))),
                              units_format(arena, "%.0e", series_median(finding->after, COL(check_error)))));
        }
    }
    document_add_table(document, table, "old,new,ratio");
    add_rest(document, report->count, MOST_ROWS, "findings");
    if (has_folds)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH,
                     "A node's row shows the worst of its modes and GPUs; --format json has them all.");
}

static bool states_a_version(struct series_list list)
{
    FOR_EACH_OF (column, known_columns, COLUMN_COUNT) {
        for (int i = 0; i < list.count && column->change & CHANGE_STACK; i++) {
            if (*series_get(&list.items[i], column))
                return true;
        }
    }
    return false;
}

static void add_changes(const struct comparison_report *report, struct document *document)
{
    struct table *table = table_new(report->arena, "what changed,stack,old,new,hosts");
    bool has_versions = false;

    FOR_EACH_OF (tallied, report->changes, MIN(report->change_count, MOST_ROWS)) {
        TABLE_ADD(table, tallied->change.column->title, tallied->stack, tallied->change.before, tallied->change.after);
        if (report->comparison->spans_machines)
            TABLE_SET(table, "hosts", "%d", tallied->hosts);
    }
    for (int i = 0; i < report->change_count; i++)
        has_versions |= (report->changes[i].change.column->change & CHANGE_STACK) != 0;

    document_add_table(document, table, "hosts");
    add_rest(document, report->change_count, MOST_ROWS, "changes");
    if (!has_versions && report->comparison->verdict < VERDICT_MISSING &&
        states_a_version(report->comparison->before.list) && states_a_version(report->comparison->after.list))
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "The driver and library versions are the same in both runs.");
}

/* Sentences, each said once, with the names of all the findings that it is true of. */
typedef MAP_OF(struct strings) remarks_map;

static void remark(struct arena *arena, remarks_map *remarks, const char *name, const char *text)
{
    if (*text)
        strings_add(arena, MAP_ITEM(arena, *remarks, text), name);
}

static void add_remarks(const struct comparison_report *report, struct document *document)
{
    struct arena *arena = report->arena;

    remarks_map remarks = {0};

    FOR_EACH_OF (entry, report->entries, report->count) {
        remark(arena, &remarks, entry->name, entry->reason);
        if (*entry->cause)
            remark(arena, &remarks, entry->name, text_format(arena, "The likely cause is %s.", entry->cause));
    }
    FOR_EACH_OF (entry, report->entries, report->count) {
        for (int i = 0; i < entry->notes.count; i++)
            remark(arena, &remarks, entry->name, entry->notes.items[i]);
    }
    for (int i = 0; i < MIN(remarks.count, MOST_REMARKS); i++)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "%s: %s", name_some(arena, remarks.items[i]),
                     remarks.keys.keys.items[i]);
    add_rest(document, remarks.count, MOST_REMARKS, "remarks");
}

static void add_calls(struct arena *arena, const struct entry *entry, struct document *document)
{
    struct table *table = table_new(arena, "layer,direction,call,old,new,share,what differs");

    FOR_EACH_OF (call, entry->calls.items, MIN(entry->calls.count, MOST_CALLS)) {
        TABLE_ADD(table, calls_lines(arena, call->after->layer), calls_lines(arena, call->after->direction),
                  call->after->call, units_time(arena, call->before_us * 1e-6),
                  units_time(arena, call->after_us * 1e-6), units_format(arena, "%.0f%%", 100 * call->share),
                  causes_of_call(arena, call, "\n"));
    }

    const char *host = finding_get(entry->finding, COL(host));
    DOCUMENT_ADD(document, BLOCK_HEADING, entry->finding->machines ? "By layer: %s, as on %s" : "By layer: %s",
                 entry->name, host);
    document_add_table(document, table, "old,new,share");
    add_rest(document, entry->calls.count, MOST_CALLS, "calls that differ");
}

static void add_conclusion(const struct comparison_report *report, struct document *document)
{
    struct arena *arena = report->arena;
    enum status status = report->comparison->status;
    struct strings culprits = {0};

    FOR_EACH_OF (entry, report->entries, report->count) {
        const struct finding *finding = entry->finding;
        bool has_crashes = finding->verdict < VERDICT_INCONCLUSIVE && finding_has_new_crashes(finding);

        if (status == STATUS_OK ? finding->verdict == VERDICT_FASTER : finding_status(finding) == status)
            strings_add(arena, &culprits,
                        text_format(arena, "%s: %s", entry->name,
                                    has_crashes ? "some processes failed" : verdict_names[finding->verdict]));
    }

    if (status == STATUS_INCONCLUSIVE && report->comparison->lacks_run)
        strings_add(arena, &culprits, "a run cannot be read");

    const char *words = status == STATUS_OK           ? "no regression"
                        : status == STATUS_REGRESSION ? "a regression"
                                                      : "a regression cannot be ruled out";
    DOCUMENT_ADD(document, BLOCK_PARAGRAPH, culprits.count ? "Verdict: %s (%s)." : "Verdict: %s.", words,
                 name_some(arena, culprits));
}

/* Without the folded entries. */
static struct comparison_report abridge(const struct comparison_report *report)
{
    struct comparison_report shown = *report;

    shown.entries = NULL;
    shown.count = 0;
    FOR_EACH_OF (entry, report->entries, report->count) {
        if (entry->is_folded)
            continue;

        struct entry *copy = ARENA_PUSH(report->arena, shown.entries, shown.count);
        *copy = *entry;
        copy->name = entry->fold_name ? entry->fold_name : entry->name;
    }
    return shown;
}

static void add_findings(const struct comparison_report *report, struct document *document)
{
    int call_tables = 0;

    add_facts(report, document);
    add_omissions(report, document);
    add_verdicts(report, document);
    add_changes(report, document);
    add_remarks(report, document);
    FOR_EACH_OF (entry, report->entries, report->count) {
        if (mode_find(finding_get(entry->finding, COL(mode))) == MODE_OPS)
            operations_add_changes(document, report->comparison, entry);
        else if (entry->calls.count && call_tables++ < MOST_CALL_TABLES)
            add_calls(report->arena, entry, document);
    }
}

void comparison_add_to_document(struct document *document, const struct comparison_report *report)
{
    struct comparison_report shown = abridge(report);

    DOCUMENT_ADD(document, BLOCK_HEADING, "%s",
                 report->title ? report->title : title_of(report->arena, report->comparison));
    add_findings(&shown, document);
    add_conclusion(&shown, document);
}

void comparison_add_page(struct chart_writer *writer, const struct comparison_report *report)
{
    struct document *document = writer->document;
    struct comparison_report shown = abridge(report);

    DOCUMENT_ADD(document, BLOCK_HEADING, "%s",
                 report->title ? report->title : title_of(report->arena, report->comparison));
    add_conclusion(&shown, document);
    document->blocks[document->count - 1].is_strong = true;
    add_findings(&shown, document);
    comparison_draw(writer, &shown);
}
