/* The charts of a comparison: old and new times, each machine's change, and the calls that differ. */
#include "report/comparison.h"

#include "render/units.h"
#include "report/captions.h"
#include "report/figures.h"

enum { OLD_COLOUR = 0xaaaaaa, MOST_CALLS = 8, MOST_CALL_ENTRIES = 2 };

/* "old: cuDNN 9.14.0", by the versions that differ. */
static const char *name_side(struct arena *arena, const struct finding *finding, bool is_new)
{
    const struct series *series = is_new ? finding->after : finding->before;
    struct columns versions = COLUMNS(COL(driver_version), COL(cuda_version), COL(cudnn_version));
    const char *words = "";

    FOR_EACH (column, versions) {
        if (*column == COL(cudnn_version) || series_differ(finding->before, finding->after, *column))
            words = caption_join(arena, words, ", ", caption_cells(arena, series, COLUMNS(*column)));
    }
    return caption_join(arena, is_new ? "new" : "old", ": ", words);
}

static void add_pair(struct arena *arena, struct bar_chart *chart, const struct finding *finding, const char *group,
                     const double times_s[2])
{
    for (int is_new = 0; is_new <= 1; is_new++) {
        struct bar *bar = figure_add_bar(arena, chart, finding->after, name_side(arena, finding, is_new));

        bar->length = times_s[is_new];
        bar->value = units_time(arena, times_s[is_new]);
        if (is_new) {
            bar->value = text_format(arena, "%s (%s)", bar->value, units_change(arena, times_s[1] / times_s[0]));
        } else {
            bar->group = group;
            bar->colour = OLD_COLOUR;
        }
    }
}

static void draw_times(struct chart_writer *writer, const struct comparison_report *report, const char *subtitle)
{
    struct arena *arena = report->arena;
    const char *title = caption_time_title(arena, report->comparison->after.list);
    struct bar_chart chart = {
        .chart = {"verdicts", text_format(arena, "%s, old and new (shorter is faster)", title), .subtitle = subtitle}};

    FOR_EACH_OF (entry, report->entries, report->count) {
        const struct finding *finding = entry->finding;
        int first = chart.count;

        if (!finding->is_measured)
            continue;
        add_pair(arena, &chart, finding, text_format(arena, "%s: %s", entry->name, verdict_names[finding->verdict]),
                 (double[]){finding->before_s, finding->after_s});
        figure_scale_bars(&chart, first);
    }
    if (chart.count > 2)
        strings_add(arena, &chart.chart.footnotes, "Each pair has its own scale.");
    chart_draw_bars(writer, &chart);
}

static void draw_nodes(struct chart_writer *writer, const struct comparison_report *report, const char *subtitle)
{
    struct node_ratios nodes = {0};
    bool has_pools = false;

    FOR_EACH (finding, report->comparison->findings) {
        FOR_EACH (member, finding->members)
            LIST_ADD(report->arena, nodes) = (struct node_ratio){member->after, exp(member->estimate.change), false};
        if (finding->is_measured && !finding->machines)
            LIST_ADD(report->arena, nodes) =
                (struct node_ratio){finding->after, exp(finding->estimate.change), finding->verdict == VERDICT_SLOWER};
        has_pools |= finding->machines > 0;
    }
    if (has_pools)
        figure_node_ratios(
            writer, (struct chart){"changes", "Each node against its baseline (lower is faster)", .subtitle = subtitle},
            nodes);
}

static void draw_calls(struct chart_writer *writer, const struct comparison_report *report, const char *subtitle)
{
    struct arena *arena = report->arena;
    struct bar_chart chart = {.chart = {"calls", "The calls that changed (shorter is faster)", .subtitle = subtitle}};
    int drawn = 0;

    FOR_EACH_OF (entry, report->entries, report->count) {
        int first = chart.count;

        if (!entry->calls.count || drawn++ >= MOST_CALL_ENTRIES)
            continue;
        FOR_EACH_OF (call, entry->calls.items, MIN(entry->calls.count, MOST_CALLS))
            add_pair(arena, &chart, entry->finding,
                     text_format(arena, "%s: %s", entry->name, figure_name_site(arena, call->after)),
                     (double[]){call->before_us * 1e-6, call->after_us * 1e-6});
        figure_scale_bars(&chart, first);
    }
    if (drawn > 1)
        strings_add(arena, &chart.chart.footnotes, "Each mode or node has its own scale.");
    chart_draw_bars(writer, &chart);
}

void comparison_draw(struct chart_writer *writer, const struct comparison_report *report)
{
    const char *subtitle = figure_subtitle(report->arena, "", report->comparison->after.list);

    draw_times(writer, report, subtitle);
    draw_nodes(writer, report, subtitle);
    draw_calls(writer, report, subtitle);
}
