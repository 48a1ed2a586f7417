#include "report/baseline.h"

#include <math.h>

#include "analysis/baseline.h"
#include "report/captions.h"

/* Why it will not do, and the remedy; NULL if it will. */
static const char *describe_flaw(struct arena *arena, const struct series *series, struct baseline_fitness fitness)
{
    switch (fitness.flaw) {
    case FLAW_NONE:
        break;
    case FLAW_WRONG:
        return "no: its numbers are wrong";
    case FLAW_FAILED:
        return "no: it failed";
    case FLAW_TOO_FEW:
        return text_format(arena, "no: a verdict takes %d processes, and it has %d; use --repeat 10",
                           RULE_LEAST_PROCESSES, series->log_times.count);
    case FLAW_DISTURBED:
        return text_format(arena, "no: it met %s; run it again without that", caption_disturbance(series));
    case FLAW_NOISY:
        return text_format(arena, "no: it is too noisy to rule a slowdown out; %s",
                           fitness.repeats ? text_format(arena, "use --repeat %d", fitness.repeats)
                                           : "quieten the machine, add --epochs, or raise --threshold");
    }
    return "yes";
}

static const char *name_of(struct arena *arena, struct series_list list, const struct series *series)
{
    const struct column *columns[] = {COL(stack), COL(net), COL(batch)};
    struct text name = text_new(arena);

    text_add(&name, "%s", series_get(series, COL(mode)));
    for (int i = 0; i < COUNT_OF(columns); i++) {
        if (*series_get(series, columns[i]) && series_vary(list, columns[i]))
            text_add(&name, ", %s", caption_phrase(arena, columns[i], series_get(series, columns[i])));
    }
    return name.bytes;
}

void baseline_add_advice(struct document *document, const struct comparison_side *run,
                         struct comparison_options options, const char *program)
{
    struct arena *arena = document->arena;
    struct noise_history *history = noise_history_of_runs(arena, store_list(arena, options.results), "");
    struct rule rule = rule_new(options.threshold_percent, run->list.count);
    struct table *table = table_new(arena, "mode,smallest change shown,day noise,good enough");
    int flaws = 0;

    for (const struct series *series = run->list.items; series < run->list.items + run->list.count; series++) {
        struct day_noise noise = noise_history_estimate(history, series);
        struct baseline_fitness fitness = baseline_assess(series, rule, noise);

        table_add_row(table);
        TABLE_SET(table, "mode", "%s", name_of(arena, run->list, series));
        TABLE_SET(table, "good enough", "%s", describe_flaw(arena, series, fitness));
        if (isfinite(fitness.smallest_change)) {
            TABLE_SET(table, "smallest change shown", "%.1f%%", 100 * expm1(fitness.smallest_change));
            TABLE_SET(table, "day noise", "%s", caption_noise(arena, noise));
        }
        flaws += fitness.flaw != FLAW_NONE;
    }

    DOCUMENT_ADD(document, BLOCK_HEADING, "As a baseline");
    document_add_table(document, table, "smallest change shown");
    if (flaws) {
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH,
                     "This run is not good enough as a baseline. Fix that before you upgrade.");
        return;
    }
    DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "This run is good enough as a baseline. After the upgrade, run:");
    DOCUMENT_ADD(document, BLOCK_COMMAND, "%s check %s", program, text_quote_for_shell(arena, run->name));
}
