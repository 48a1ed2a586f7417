/* The view of verify: a table of errors for each workload. */
#include "report/inspection.h"

#include <math.h>

/* The largest error of each tensor and quantity, over the full and the short batch, in a column for the configuration.
 */
static void add_column(struct table *shown, const char *title, const struct table *tensors)
{
    for (int i = 0; i < tensors->row_count; i++) {
        const char *what =
            text_format(shown->arena, "%s %s", cell_get(tensors, i, COL(tensor)), cell_get(tensors, i, COL(quantity)));
        bool wrong = !text_equal(cell_get(tensors, i, COL(status)), "ok");
        int row = 0;

        while (row < shown->row_count && !text_equal(table_get(shown, row, "relative error of"), what))
            row++;
        if (row == shown->row_count)
            table_put(shown, table_add_row(shown), "relative error of", what);

        if (wrong || !*table_get(shown, row, title) ||
            cell_number(tensors, i, COL(error)) > table_number(shown, row, title))
            table_put(shown, row, title,
                      text_format(shown->arena, "%s%s", wrong ? "WRONG " : "", cell_get(tensors, i, COL(error))));
    }
}

static double widest_tolerance(const struct table *tensors)
{
    double widest = 0;

    for (int row = 0; row < tensors->row_count; row++)
        widest = fmax(widest, cell_number(tensors, row, COL(tolerance)));
    return widest;
}

void report_verify(struct document *document, const struct verification *verification)
{
    const struct experiment *experiment = &verification->experiment;
    const struct outcome *outcome = verification->outcomes;

    for (int workload = 0; workload < experiment->workload_count; workload++) {
        struct table *shown = table_new(document->arena, "relative error of");
        struct text passed = text_new(document->arena);
        struct text titles = text_new(document->arena);

        for (int i = 0; i < experiment->configuration_count; i++, outcome++) {
            const char *title = experiment->configurations[i].title;
            const struct table *tensors = outcome->reports[MESSAGE_TENSORS];

            add_column(shown, title, tensors);
            text_add_item(&titles, ",", "%s", title);
            if (outcome->status == STATUS_OK)
                text_add_item(&passed, ", ", "%s (within %.1e)", title, widest_tolerance(tensors));
        }

        DOCUMENT_ADD(document, BLOCK_HEADING, "%s, batch %d: one training step compared with a float64 reference",
                     experiment->workloads[workload].net.name, experiment->workloads[workload].batch);
        document_add_table(document, shown, titles.bytes);
        if (passed.length)
            DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "Right: %s.", passed.bytes);
    }
}
