/* A document as GitHub-flavoured Markdown. */
#include "render/document.h"

#include <ctype.h>

/* Whether the character at `c` would be read as markup: anywhere, or at the start of a line. */
static bool needs_escape(const char *line, const char *c)
{
    if (strchr("\\`*[]<>|~&$", *c))
        return true;
    if (*c == '_')
        return c == line || !isalnum((unsigned char)c[-1]) || !isalnum((unsigned char)c[1]);
    if (*c == '#' || *c == '@')
        return c == line || c[-1] == ' ';
    if (*c == '.' || *c == ')')
        return c > line && c[1] == ' ' && strspn(line, "0123456789") == (size_t)(c - line);
    return c == line && strchr("+-=", *c) && (c[1] == ' ' || c[1] == *c);
}

static void add_text(struct text *out, const char *text)
{
    const char *line = unicode_clean(out->arena, text, "\n");

    for (const char *c = line; *c; c++) {
        if (*c == '\n') {
            text_add(out, "<br>");
            continue;
        }
        if (needs_escape(line, c))
            text_add_bytes(out, "\\", 1);
        text_add_bytes(out, c, 1);
    }
}

static void add_table(struct text *out, const struct block *block)
{
    const struct table *table = block->table;

    for (int row = -1; row < table->row_count; row++) {
        for (int column = 0; column < table->columns.count; column++) {
            text_add(out, "| ");
            add_text(out, row < 0 ? table->columns.items[column] : table_cell(table, row, column));
            text_add(out, " ");
        }
        text_add(out, "|\n");

        for (int column = 0; row < 0 && column < table->columns.count; column++)
            text_add(out, "| %s %s", block_aligns_right(block, column) ? "--:" : "---",
                     column + 1 == table->columns.count ? "|\n" : "");
    }
}

static void add_block(struct text *out, const struct block *block, bool is_first)
{
    switch (block->kind) {
    case BLOCK_TABLE:
        add_table(out, block);
        return;
    case BLOCK_COMMAND:
        /* Indented and not fenced, since no content can end that. */
        text_add(out, "    %s\n", unicode_clean(out->arena, block->text, "\n    "));
        return;
    case BLOCK_CHART:
        text_add(out, "![");
        add_text(out, block->text);
        text_add(out, "](%s.svg)\n", block->name);
        return;
    case BLOCK_FACT:
        text_add(out, "- **");
        add_text(out, block->name);
        text_add(out, ":** ");
        break;
    case BLOCK_HEADING:
        text_add(out, is_first ? "## " : "### ");
        break;
    case BLOCK_PARAGRAPH:
        break;
    }
    add_text(out, block->text);
    text_add(out, "\n");
}

char *document_render_markdown(const struct document *document)
{
    struct text out = text_new(document->arena);

    for (int i = 0; i < document->count; i++) {
        const struct block *block = &document->blocks[i];

        if (i && !(block->kind == BLOCK_FACT && block[-1].kind == BLOCK_FACT))
            text_add(&out, "\n");
        add_block(&out, block, i == 0);
    }
    return out.bytes;
}
