/* The view of capture. */
#include "report/views.h"

#include <stdio.h>

void capture_print(const struct capture *capture, enum format format)
{
    struct document document = {.arena = capture->arena};
    struct document aside = {.arena = capture->arena};
    struct document *remarks = format_is_data(format) ? &aside : &document;
    struct table *table = table_new(capture->arena, "kind,operations,calls");

    FOR_EACH_OF (kind, capture->kinds, COUNT_OF(capture->kinds)) {
        if (!kind->operations)
            continue;
        table_add_row(table);
        cell_set(table, COL(kind), op_kind_name(kind->kind));
        CELL_SET(table, operations, "%d", kind->operations);
        CELL_SET(table, calls, "%lld", kind->calls);
    }
    if (table->row_count)
        document_add_table(&document, table, "operations,calls");

    document_add_fact(remarks, "Left out", strings_join(capture->arena, capture->left_out, "\n"));
    FOR_EACH (sentence, capture->notes)
        DOCUMENT_ADD(remarks, BLOCK_PARAGRAPH, "%s", *sentence);
    format_print(format, &document, table);
    fputs(document_render(&aside, FORMAT_TABLE), stderr);
    (void)fflush(stderr);
}
