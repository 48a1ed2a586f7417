/* The nodes that stand out, with one row for each. */
#include "report/tables.h"

#include "render/units.h"
#include "report/captions.h"

/* One thing that is amiss on a host, with all the modes and GPUs that it is true of. */
struct trouble {
    struct string_set modes;
    struct string_set gpus;
    struct numbers ratios; /* if it is that they are slower */
    double time_s;
};

struct node {
    MAP_OF(struct trouble) troubles; /* by their words */
    struct string_set gpus;          /* all of its own */
};

const char *nodes_flags(struct arena *arena, const struct outlier_score *score)
{
    const char *words[] = {score->is_slower ? "slower" : "", score->other_stack.count ? "other-stack" : "",
                           score->missing.count ? "missing-mode" : "", score->usual_gpus ? "fewer-gpus" : ""};
    const char *flags = "";

    FOR_EACH_OF (word, words, COUNT_OF(words))
        flags = caption_join(arena, flags, " ", *word);
    return flags;
}

static const char *name_gpu(struct arena *arena, const struct series *series)
{
    const char *uuid = series_get(series, COL(gpu_uuid));

    return *uuid && *series_get(series, COL(device)) ? caption_cells(arena, series, COLUMNS(COL(device))) : uuid;
}

static struct trouble *add_trouble(struct arena *arena, struct node *node, const struct series *series,
                                   const char *words)
{
    struct trouble *trouble = MAP_ITEM(arena, node->troubles, words);

    string_set_add(arena, &trouble->modes, mode_title(series_get(series, COL(mode))));
    if (*name_gpu(arena, series))
        string_set_add(arena, &trouble->gpus, name_gpu(arena, series));
    return trouble;
}

static void add_series(struct arena *arena, struct node *node, const struct series *series,
                       const struct outlier_score *score)
{
    struct text stack = text_new(arena);

    if (*name_gpu(arena, series))
        string_set_add(arena, &node->gpus, name_gpu(arena, series));
    if (!series_is_good(series))
        add_trouble(arena, node, series, health_names[series_health(series)]);
    else if (series->counts[HEALTH_FAILED])
        add_trouble(arena, node, series,
                    text_format(arena, "failed in %d of its processes", series->counts[HEALTH_FAILED]));

    if (score->is_slower) {
        struct trouble *trouble = add_trouble(arena, node, series, "slower than other nodes with the same hardware");

        numbers_add(arena, &trouble->ratios, score->ratio);
        trouble->time_s = series->time_s;
    }

    FOR_EACH (change, score->other_stack)
        text_add_item(&stack, "; ", "%s", caption_contrast(arena, change->column, change->after, change->before));
    if (stack.length)
        add_trouble(arena, node, series, text_format(arena, "another stack: %s", stack.bytes));

    FOR_EACH (each, score->missing)
        string_set_add(
            arena, &MAP_ITEM(arena, node->troubles, "no result, unlike most hosts")->modes,
            caption_join(arena, mode_title(each->mode), " on device ", strings_enumerate(arena, each->devices)));
    if (score->usual_gpus)
        (void)MAP_ITEM(arena, node->troubles,
                       text_format(arena, "fewer GPUs than most hosts: %d, not %d", score->gpus, score->usual_gpus));
}

static const char *describe(struct arena *arena, const struct node *node, int number)
{
    const struct trouble *trouble = &node->troubles.items[number];
    const char *words = node->troubles.keys.keys.items[number];
    const char *where = strings_join(arena, trouble->modes.keys, ", ");
    struct numbers ratios = trouble->ratios;

    if (node->gpus.keys.count > 1)
        where = caption_join(arena, where, " on ",
                             trouble->gpus.keys.count == node->gpus.keys.count
                                 ? text_format(arena, "all %d GPUs", node->gpus.keys.count)
                                 : strings_enumerate(arena, trouble->gpus.keys));

    (void)statistics_median(ratios); /* which sorts them */
    if (ratios.count == 1)
        words = text_format(arena, "%s: %s (%s)", words, units_time(arena, trouble->time_s),
                            units_change(arena, ratios.items[0]));
    else if (ratios.count)
        words = text_format(arena, "%s: %s to %s", words, units_change(arena, ratios.items[0]),
                            units_change(arena, ratios.items[ratios.count - 1]));
    return *where ? text_format(arena, "%s; in %s", words, where) : words;
}

void nodes_add_findings(struct document *document, const struct pivot *pivot, const struct outlier_score *scores)
{
    struct arena *arena = document->arena;
    struct table *table = table_new(arena, "node,finding");
    MAP_OF(struct node) nodes = {0};
    int judged = 0;

    for (int i = 0; i < pivot->list.count; i++) {
        const struct series *series = &pivot->list.items[i];

        add_series(arena, MAP_ITEM(arena, nodes, series_get(series, COL(host))), series, &scores[i]);
        judged += isfinite(scores[i].ratio) != 0;
    }
    for (int i = 0; i < nodes.count; i++) {
        struct strings lines = {0};

        for (int number = 0; number < nodes.items[i].troubles.count; number++)
            strings_add(arena, &lines, describe(arena, &nodes.items[i], number));
        if (lines.count)
            TABLE_ADD(table, nodes.keys.keys.items[i], caption_list(arena, lines, "\n"));
    }

    if (table->row_count)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "%d of %d hosts %s out:", table->row_count,
                     series_values(arena, pivot->list, COL(host)).count, table->row_count == 1 ? "stands" : "stand");
    else if (judged)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH,
                     "No host is slower than others with the same hardware, or on another stack.");
    else
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "No two hosts ran the same workload on the same model of hardware.");
    document_add_table(document, table, "");
}
