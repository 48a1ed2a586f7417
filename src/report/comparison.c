#include "report/comparison.h"

#include <stdlib.h>

#include "report/captions.h"
#include "report/causes.h"
#include "report/reasons.h"

/* Explaining one takes reading its two calls.csv files. */
enum { MOST_EXPLAINED = 40, SHORT_UUID = sizeof "GPU-01234567" - 1 };

/* What varies among the findings. */
struct naming {
    bool old_stacks;
    bool new_stacks;
    bool nets;
    bool batches;
    bool models;
    bool hosts;
    bool gpus;               /* on one host */
    struct columns versions; /* in which the new runs' machines differ */
    struct columns own;      /* the user's */
};

static struct naming choose_naming(struct arena *arena, const struct comparison *comparison)
{
    struct series_list before = comparison->before.list;
    struct series_list after = comparison->after.list;
    bool is_one_run = before.items == after.items;
    struct columns columns = COLUMNS(COL(driver_version), COL(cuda_version), COL(cudnn_version), COL(openblas_version));

    return (struct naming){
        .old_stacks = !is_one_run && series_vary(before, COL(stack)),
        .new_stacks = series_values(arena, after, COL(stack)).count > (is_one_run ? 2 : 1),
        .nets = series_vary(before, COL(net)) || series_vary(after, COL(net)),
        .batches = series_vary(before, COL(batch)) || series_vary(after, COL(batch)),
        .models = series_vary(after, COL(gpu)),
        .hosts = comparison->spans_machines,
        .gpus = series_values(arena, before, COL(gpu_uuid)).count > series_values(arena, before, COL(host)).count,
        .versions = series_vary(after, COL(stack)) ? NO_COLUMNS : series_varying(arena, after, columns),
        .own = columns_join(arena, series_varying(arena, before, series_own_columns(arena, before)),
                            series_varying(arena, after, series_own_columns(arena, after))),
    };
}

static void name_pool(struct text *name, const struct finding *finding, struct naming naming)
{
    const char *gpu = finding_get(finding, COL(gpu));

    if (*gpu && naming.models)
        text_add(name, ", %d × %s", finding->machines, gpu);
    else
        text_add(name, ", %d %s", finding->machines, *gpu ? "GPUs" : "hosts");

    const char *versions = caption_cells(name->arena, finding->after, naming.versions);
    text_add(name, *versions ? ", %s" : "%s", versions);
}

static const char *name_of(struct arena *arena, const struct finding *finding, struct naming naming)
{
    const char *stack = finding_get(finding, COL(stack));
    const char *old_stack = finding->before ? series_get(finding->before, COL(stack)) : stack;
    struct text name = text_new(arena);

    text_add(&name, "%s", finding_get(finding, COL(mode)));
    if (*stack && (naming.new_stacks || naming.old_stacks))
        text_add(&name, " on %s", stack);
    if (naming.old_stacks && *old_stack && !text_equal(stack, old_stack))
        text_add(&name, " against %s", old_stack);
    if (naming.nets)
        text_add(&name, ", %s", finding_get(finding, COL(net)));
    if (naming.batches)
        text_add(&name, ", batch %s", finding_get(finding, COL(batch)));

    const char *own = caption_cells(arena, finding_series(finding), naming.own);
    text_add(&name, *own ? ", %s" : "%s", own);

    const char *uuid = naming.gpus ? finding_get(finding, COL(gpu_uuid)) : "";
    if (finding->machines)
        name_pool(&name, finding, naming);
    else if (naming.hosts)
        text_add(&name, *uuid ? ", %s %.*s" : ", %s", finding_get(finding, COL(host)), SHORT_UUID, uuid);
    return name.bytes;
}

static int by_urgency(const void *one_pointer, const void *other_pointer)
{
    const struct finding *one = ((const struct entry *)one_pointer)->finding;
    const struct finding *other = ((const struct entry *)other_pointer)->finding;

    if (!one->machines != !other->machines)
        return one->machines ? -1 : 1;
    if (!one->machines && one->verdict != other->verdict)
        return one->verdict > other->verdict ? -1 : 1;
    if (!one->machines && one->is_measured && one->estimate.change != other->estimate.change)
        return one->estimate.change > other->estimate.change ? -1 : 1;
    return (one > other) - (one < other);
}

static struct call_sites read_calls(struct comparison_report *report, bool is_new, const struct series *series,
                                    bool is_link)
{
    const struct comparison *comparison = report->comparison;
    struct saved_runs runs = is_link  ? comparison->options.store->runs
                             : is_new ? comparison->after.runs
                                      : comparison->before.runs;
    struct strings damage = {0};
    struct call_sites sites = calls_read(report->arena, runs, series, &damage);

    FOR_EACH (message, damage) {
        bool is_known = false;

        FOR_EACH (omission, report->omissions[is_new])
            is_known |= omission->damage && text_equal(omission->damage, *message);
        if (!is_known)
            LIST_ADD(report->arena, report->omissions[is_new]) =
                (struct omission){OMITTED_DAMAGED_FILE, .damage = *message};
    }
    return sites;
}

/* Our kernels differ between revisions, so the link's calls stand for the old side's; with no link, only the libraries'
 * can be compared. */
static void explain(struct comparison_report *report, struct entry *entry)
{
    struct arena *arena = report->arena;
    const struct finding *finding = entry->finding;
    struct call_sites before =
        read_calls(report, false, finding->link ? finding->link : finding->before, finding->link);
    struct call_sites after = read_calls(report, true, finding->after, false);

    if (!finding->is_measured) {
        before = calls_of_libraries(arena, before, after);
        after = calls_of_libraries(arena, after, before);
        if (after.count)
            strings_add(arena, &entry->notes, causes_of_libraries(arena, before, after));
    }
    entry->calls = call_changes_find(arena, finding, before, after);
    entry->cause = causes_of_speed(
        arena, finding, attribute_speed(arena, report->comparison->findings, finding, entry->calls), entry->calls);
}

/* Conditions differ a little from mode to mode, so the first mode speaks for all; and from machine to machine. */
static void tally_changes(struct comparison_report *report, struct naming naming)
{
    struct arena *arena = report->arena;
    const struct comparison *comparison = report->comparison;
    unsigned kinds = comparison->spans_machines ? CHANGE_ANY & ~CHANGE_CONDITION : CHANGE_ANY;
    struct string_set distinct = {0};
    struct string_set seen = {0};

    FOR_EACH (pair, comparison->pairs) {
        struct changes changes = changes_find(arena, pair->before, pair->after, kinds);

        FOR_EACH (change, changes) {
            const char *stack = naming.new_stacks ? series_get(pair->after, COL(stack)) : "";
            bool is_condition = change->column->change == CHANGE_CONDITION;
            const char *key = text_format(arena, "%s\n%s\n%s\n%s", change->column->name, stack,
                                          is_condition ? "" : change->before, is_condition ? "" : change->after);
            int number = string_set_add(arena, &distinct, key);
            int known = seen.keys.count;

            if (number == report->change_count)
                *ARENA_PUSH(arena, report->changes, report->change_count) = (struct tallied_change){*change, stack, 0};
            string_set_add(arena, &seen, text_format(arena, "%d %s", number, series_get(pair->after, COL(host))));
            report->changes[number].hosts += seen.keys.count > known;
        }
    }
}

/* A node's findings with one verdict. */
struct fold {
    struct entry *worst;
    struct string_set modes;
    struct string_set gpus;
    int count;
};

/* "node17, 8 GPUs, cuda and cudnn". */
static const char *name_fold(struct arena *arena, struct fold *fold, struct naming naming)
{
    const struct finding *finding = fold->worst->finding;
    const char *gpus = fold->gpus.keys.count > 1 ? text_format(arena, "%d GPUs", fold->gpus.keys.count)
                       : fold->gpus.keys.count && naming.gpus
                           ? text_format(arena, "%.*s", SHORT_UUID, fold->gpus.keys.items[0])
                           : "";

    strings_sort(&fold->modes.keys);
    return caption_join(arena, caption_join(arena, finding_get(finding, COL(host)), ", ", gpus), ", ",
                        strings_enumerate(arena, fold->modes.keys));
}

/* The entries have the worst first. */
static void fold_nodes(struct comparison_report *report, struct naming naming)
{
    struct arena *arena = report->arena;
    MAP_OF(struct fold) folds = {0};

    FOR_EACH_OF (entry, report->entries, report->count) {
        const struct finding *finding = entry->finding;

        if (finding->machines)
            continue;

        struct fold *fold =
            MAP_ITEM(arena, folds, text_format(arena, "%d %s", finding->verdict, finding_get(finding, COL(host))));
        entry->is_folded = fold->count++ > 0;
        fold->worst = entry->is_folded ? fold->worst : entry;
        string_set_add(arena, &fold->modes, finding_get(finding, COL(mode)));
        if (*finding_get(finding, COL(gpu_uuid)))
            string_set_add(arena, &fold->gpus, finding_get(finding, COL(gpu_uuid)));
    }
    FOR_EACH (fold, folds) {
        if (fold->count > 1)
            fold->worst->fold_name = name_fold(arena, fold, naming);
    }
}

/* Its cause names what changed on it, though the same may have done no harm elsewhere. */
static void note_unharmed_peers(struct comparison_report *report, struct entry *entry)
{
    const struct finding *own = entry->finding;
    struct columns same =
        columns_with(report->arena, COLUMNS(COL(mode), COL(gpu), COL(net), COL(batch)), ROLE_SOFTWARE);

    for (int i = 0; i < report->count && report->entries[i].finding->machines; i++) {
        const struct finding *pool = report->entries[i].finding;

        if (finding_status(pool) == STATUS_OK && series_agree(pool->before, own->before, same) &&
            series_agree(pool->after, own->after, same)) {
            strings_add(report->arena, &entry->notes,
                        "Other nodes with the same software are not slower, so look at this node itself first.");
            return;
        }
    }
}

struct comparison_report comparison_report_make(struct arena *arena, const struct comparison *comparison)
{
    struct naming naming = choose_naming(arena, comparison);
    struct comparison_report report = {.arena = arena, .comparison = comparison};
    int explained = 0;

    FOR_EACH (omission, comparison->before.omissions)
        LIST_ADD(arena, report.omissions[0]) = *omission;
    for (int i = 0;
         i < comparison->after.omissions.count && comparison->before.list.items != comparison->after.list.items; i++)
        LIST_ADD(arena, report.omissions[1]) = comparison->after.omissions.items[i];

    FOR_EACH (finding, comparison->findings) {
        *ARENA_PUSH(arena, report.entries, report.count) = (struct entry){
            .finding = finding,
            .name = name_of(arena, finding, naming),
            .reason = reasons_of_verdict(arena, finding),
            .cause = "",
            .notes = reasons_notes(arena, finding),
        };
    }
    if (comparison->is_reversed)
        strings_add(arena, &report.warnings,
                    "The new side is older than the old one. If the two names are swapped, so is the verdict.");
    if (comparison->before.has_failed_check)
        strings_add(arena, &report.warnings,
                    "The baseline is a check that did not pass, since no other run has its label.");
    if (comparison->spans_machines && report.count)
        qsort(report.entries, (size_t)report.count, sizeof *report.entries, by_urgency);

    if (series_vary(comparison->before.list, COL(host)) && comparison->spans_machines)
        fold_nodes(&report, naming);
    FOR_EACH_OF (entry, report.entries, report.count) {
        if (entry->finding->is_outlier && entry->finding->verdict == VERDICT_SLOWER)
            note_unharmed_peers(&report, entry);
    }

    for (int is_folded = 0; is_folded <= 1; is_folded++) {
        FOR_EACH_OF (entry, report.entries, report.count) {
            bool has_times = entry->finding->is_measured || finding_awaits_link(entry->finding);

            if (has_times && entry->is_folded == is_folded && explained++ < MOST_EXPLAINED)
                explain(&report, entry);
        }
    }
    tally_changes(&report, naming);
    return report;
}
