#include "report/nodes.h"

#include <math.h>

#include "base/string_set.h"
#include "render/units.h"
#include "report/captions.h"

const char *nodes_flags(struct arena *arena, const struct outlier_score *score)
{
    const char *flags =
        caption_join(arena, score->is_slower ? "slower" : "", " ", score->other_stack.count ? "other-stack" : "");
    return caption_join(arena, flags, " ", score->missing_count ? "missing-mode" : "");
}

static const char *describe(struct arena *arena, const struct series *series, const struct outlier_score *score)
{
    struct text text = text_new(arena);

    if (!series_is_good(series))
        text_add(&text, "%s", health_names[series_health(series)]);
    else if (series->counts[HEALTH_FAILED])
        text_add(&text, "failed in %d of its processes", series->counts[HEALTH_FAILED]);
    if (score->is_slower)
        text_add_item(&text, "\n", "slower than other nodes with the same hardware: %s (%s)",
                      units_time(arena, series->time_s), units_change(arena, score->ratio));
    for (int i = 0; i < score->other_stack.count; i++) {
        struct change change = score->other_stack.items[i];

        text_add_item(&text, i ? "; " : "\n", i ? "%s" : "another stack: %s",
                      caption_contrast(arena, change.column, change.after, change.before));
    }
    return text.bytes;
}

static const char *describe_missing(struct arena *arena, const struct outlier_score *score)
{
    struct text text = text_new(arena);

    for (const struct missing_mode *each = score->missing; each < score->missing + score->missing_count; each++)
        text_add_item(&text, ", ", each->devices.count ? "%s on device %s" : "%s", mode_title(each->mode),
                      strings_enumerate(arena, each->devices));
    return text.bytes;
}

static void add_finding(struct table *table, const char *node, const char *mode, const char *finding)
{
    int row = table_add_row(table);

    table_put(table, row, "node", node);
    table_put(table, row, "mode", mode);
    table_put(table, row, "finding", finding);
}

void nodes_add_findings(struct document *document, const struct pivot *pivot, const struct outlier_score *scores)
{
    struct arena *arena = document->arena;
    struct table *table = table_new(arena, "node,mode,finding");
    int hosts = series_values(arena, pivot->list, COL(host)).count;
    struct string_set flagged = {0};
    int judged = 0;

    for (const struct pivot_cell *cell = pivot->cells; cell < pivot->cells + pivot->list.count; cell++) {
        const struct series *series = cell->series;
        const struct outlier_score *score = &scores[series - pivot->list.items];
        const char *finding = describe(arena, series, score);

        judged += isfinite(score->ratio) != 0;
        if (*finding)
            add_finding(table, caption_series(arena, pivot, series, NO_COLUMNS),
                        mode_title(series_get(series, COL(mode))), finding);
        if (score->missing_count)
            add_finding(table, series_get(series, COL(host)), describe_missing(arena, score),
                        "no result, unlike most hosts");
        if (*finding || score->missing_count)
            string_set_add(arena, &flagged, series_get(series, COL(host)));
    }

    if (flagged.keys.count)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "%d of %d hosts %s out:", flagged.keys.count, hosts,
                     flagged.keys.count == 1 ? "stands" : "stand");
    else if (judged)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH,
                     "No host is slower than others with the same hardware, or on another stack.");
    else
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "No two hosts ran the same workload on the same model of hardware.");
    document_add_table(document, table, "");
}
