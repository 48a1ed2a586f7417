#include "render/document.h"

#include <limits.h>

void document_add(struct document *document, struct block block)
{
    *ARENA_PUSH(document->arena, document->blocks, document->count) = block;
}

void document_add_fact(struct document *document, const char *name, const char *text)
{
    if (*text)
        document_add(document, (struct block){BLOCK_FACT, .name = name, .text = text});
}

void document_add_table(struct document *document, const struct table *table, const char *right_aligned)
{
    struct strings numeric = text_split(document->arena, right_aligned, ",");
    struct table *shown = table_new(document->arena, "");
    unsigned bits = 0;

    for (int row = 0; row < table->row_count; row++)
        table_add_row(shown);

    for (int column = 0; column < table->columns.count; column++) {
        const char *name = table->columns.items[column];

        for (int row = 0; row < table->row_count; row++) {
            if (*table_cell(table, row, column))
                table_put(shown, row, name, table_cell(table, row, column));
        }

        int place = table_column(shown, name);
        if (place >= 0 && place < (int)sizeof bits * CHAR_BIT && strings_contain(numeric, name))
            bits |= 1U << place;
    }
    if (shown->columns.count)
        document_add(document, (struct block){BLOCK_TABLE, .table = shown, .right_aligned = bits});
}

bool document_has_chart(const struct document *document)
{
    FOR_EACH_OF (block, document->blocks, document->count) {
        if (block->kind == BLOCK_CHART)
            return true;
    }
    return false;
}
