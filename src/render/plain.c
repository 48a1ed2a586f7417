/* A document for a terminal. */
#include "render/document.h"

/* Row -1 is the header. */
static struct strings cell_lines(struct arena *arena, const struct table *table, int row, int column)
{
    const char *cell = row < 0 ? table->columns.items[column] : table_cell(table, row, column);
    return text_split(arena, unicode_clean(arena, cell, "\n"), "\n");
}

static void end_line(struct text *out)
{
    while (out->length && out->bytes[out->length - 1] == ' ')
        out->length--;
    text_add(out, "\n");
}

static void add_row(struct text *out, const struct block *block, const int *widths, int row)
{
    const struct table *table = block->table;
    struct strings *cells = ARENA_NEW(out->arena, struct strings, table->columns.count);
    int height = 1;

    for (int column = 0; column < table->columns.count; column++) {
        cells[column] = cell_lines(out->arena, table, row, column);
        height = MAX(height, cells[column].count);
    }
    for (int line = 0; line < height; line++) {
        for (int column = 0; column < table->columns.count; column++) {
            const char *text = line < cells[column].count ? cells[column].items[line] : "";
            int room = widths[column] - unicode_width(text);
            int before = block_aligns_right(block, column) ? room : 0;

            text_add(out, "%*s%s%*s", before, "", text, room - before + 2, "");
        }
        end_line(out);
    }
}

static void add_table(struct text *out, const struct block *block)
{
    const struct table *table = block->table;
    int *widths = ARENA_NEW(out->arena, int, table->columns.count);

    for (int row = -1; row < table->row_count; row++) {
        for (int column = 0; column < table->columns.count; column++) {
            struct strings lines = cell_lines(out->arena, table, row, column);

            for (int line = 0; line < lines.count; line++)
                widths[column] = MAX(widths[column], unicode_width(lines.items[line]));
        }
    }

    add_row(out, block, widths, -1);
    for (int column = 0; column < table->columns.count; column++) {
        for (int i = 0; i < widths[column] + 2; i++)
            text_add_bytes(out, i < widths[column] ? "-" : " ", 1);
    }
    end_line(out);
    for (int row = 0; row < table->row_count; row++)
        add_row(out, block, widths, row);
}

/* Returns how many facts there are in a row. */
static int add_facts(struct text *out, const struct block *first, const struct block *end)
{
    int count = 0;
    int width = 0;

    for (; first + count < end && first[count].kind == BLOCK_FACT; count++)
        width = MAX(width, unicode_width(first[count].name));

    const char *next_line = text_format(out->arena, "\n%*s", width + 2, "");
    for (int i = 0; i < count; i++)
        text_add(out, "%s%*s%s\n", unicode_clean(out->arena, first[i].name, " "),
                 width + 2 - unicode_width(first[i].name), "", unicode_clean(out->arena, first[i].text, next_line));
    return count;
}

char *document_render_plain(const struct document *document)
{
    const struct block *end = document->blocks + document->count;
    struct text out = text_new(document->arena);

    for (const struct block *block = document->blocks; block < end; block++) {
        if (block->kind == BLOCK_CHART)
            continue;
        if (out.length)
            text_add(&out, "\n");

        if (block->kind == BLOCK_TABLE)
            add_table(&out, block);
        else if (block->kind == BLOCK_FACT)
            block += add_facts(&out, block, end) - 1;
        else if (block->kind == BLOCK_COMMAND)
            text_add(&out, "    %s\n", unicode_clean(out.arena, block->text, "\n    "));
        else
            text_add(&out, "%s\n", unicode_clean(out.arena, block->text, "\n"));
    }
    return out.bytes;
}
