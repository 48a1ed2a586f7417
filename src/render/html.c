/* A document as one self-contained page. */
#include "render/document.h"

#include <openssl/evp.h>

/* Text keeps to a readable width, and a table may take the whole window. No text is under 12 pixels. */
static const char STYLE[] =
    "body{font:16px/1.5 system-ui,sans-serif;color:#222;background:#fff;\n"
    "  max-width:76rem;margin:2rem auto;padding:0 1rem}\n"
    "h1{font-size:1.5rem;line-height:1.25}h2{font-size:1.15rem;margin-top:2rem}\n"
    "h1,h2,p,dl,pre{max-width:48rem;overflow-wrap:anywhere}\n"
    ".wide{overflow-x:auto;margin:1rem 0}table{border-collapse:collapse;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:.4rem .6rem;text-align:left;vertical-align:top;border-bottom:1px solid #ddd}\n"
    "th{border-bottom:2px solid #222}.number{text-align:right}td.number{white-space:nowrap}\n"
    ".long{overflow-wrap:anywhere;min-width:8rem}small{color:#555;font-size:max(.85em,12px)}\n"
    "dl{display:grid;grid-template-columns:auto 1fr;gap:.2rem 1rem}dt{font-weight:600}dd{margin:0}\n"
    "pre{background:#f4f4f4;padding:.8rem;font-size:13px;white-space:pre-wrap}\n"
    "img{display:block;width:100%;max-width:760px;margin:1.5rem 0}\n"
    "@media(max-width:700px){body{font-size:14px;padding:0 .6rem}img{max-width:440px}\n"
    "  th,td{padding:.3rem}table{font-size:12px}pre{white-space:pre;overflow-x:auto}}\n";

/* A cell that is longer may break within a word, so that a path or an identifier cannot widen its table. */
enum { LONG_CELL = 24 };

/* A longer table starts closed, so that what follows it can be found. */
enum { MOST_OPEN_ROWS = 100 };

const char *document_escape(struct arena *arena, const char *text, const char *line_end)
{
    struct text out = text_new(arena);

    for (const char *c = unicode_clean(arena, text, "\n"); *c; c++) {
        if (*c == '\n')
            text_add(&out, "%s", line_end);
        else if (*c == '<' || *c == '>' || *c == '&' || *c == '"')
            text_add(&out, "&#%d;", *c);
        else
            text_add_bytes(&out, c, 1);
    }
    return out.bytes;
}

/* In a cell of numbers, the first line is the point, and the others are its small print. */
static void add_cell(struct text *out, const char *tag, bool is_number, const char *cell)
{
    struct strings lines = text_split(out->arena, cell, "\n");
    const char *later_line = is_number ? "<br><small>%s</small>" : "<br>%s";

    text_add(out, "<%s%s>", tag, is_number ? " class=\"number\"" : strlen(cell) > LONG_CELL ? " class=\"long\"" : "");
    for (int i = 0; i < lines.count; i++)
        text_add(out, i ? later_line : "%s", document_escape(out->arena, lines.items[i], ""));
    text_add(out, "</%s>", tag);
}

static void add_table(struct text *out, const struct block *block)
{
    const struct table *table = block->table;

    if (table->row_count > MOST_OPEN_ROWS)
        text_add(out, "<details><summary>Show the table's %d rows</summary>", table->row_count);
    text_add(out, "<div class=\"wide\"><table>\n");
    for (int row = -1; row < table->row_count; row++) {
        text_add(out, "<tr>");
        for (int column = 0; column < table->columns.count; column++)
            add_cell(out, row < 0 ? "th" : "td", block_aligns_right(block, column),
                     row < 0 ? table->columns.items[column] : table_cell(table, row, column));
        text_add(out, "</tr>\n");
    }
    text_add(out, "</table></div>%s\n", table->row_count > MOST_OPEN_ROWS ? "</details>" : "");
}

static const char *data_url(struct arena *arena, const char *svg)
{
    unsigned char *base64 = ARENA_NEW(arena, unsigned char, strlen(svg) / 3 * 4 + 5);

    EVP_EncodeBlock(base64, (const unsigned char *)svg, (int)strlen(svg));
    return text_format(arena, "data:image/svg+xml;base64,%s", (const char *)base64);
}

/* As an image and not inline, so that the charts' identifiers do not clash, and no script in one could run. */
static void add_chart(struct text *out, const struct block *block)
{
    text_add(out, "<picture>");
    if (block->narrow_svg)
        text_add(out, "<source media=\"(max-width:700px)\" srcset=\"%s\">", data_url(out->arena, block->narrow_svg));
    text_add(out, "<img alt=\"%s\" src=\"%s\"></picture>\n", document_escape(out->arena, block->text, " "),
             data_url(out->arena, block->wide_svg));
}

static void add_block(struct text *out, const struct document *document, int index)
{
    const struct block *block = &document->blocks[index];
    const char *text =
        document_escape(out->arena, block->text ? block->text : "", block->kind == BLOCK_COMMAND ? "\n" : "<br>");
    bool opens_list = index == 0 || block[-1].kind != BLOCK_FACT;
    bool closes_list = index + 1 == document->count || block[1].kind != BLOCK_FACT;

    switch (block->kind) {
    case BLOCK_HEADING:
        text_add(out, index ? "<h2>%s</h2>\n" : "<h1>%s</h1>\n", text);
        break;
    case BLOCK_PARAGRAPH:
        text_add(out, block->is_strong ? "<p><strong>%s</strong></p>\n" : "<p>%s</p>\n", text);
        break;
    case BLOCK_FACT:
        text_add(out, "%s<dt>%s</dt><dd>%s</dd>%s\n", opens_list ? "<dl>" : "",
                 document_escape(out->arena, block->name, " "), text, closes_list ? "</dl>" : "");
        break;
    case BLOCK_COMMAND:
        text_add(out, "<pre>%s</pre>\n", text);
        break;
    case BLOCK_TABLE:
        add_table(out, block);
        break;
    case BLOCK_CHART:
        add_chart(out, block);
        break;
    }
}

char *document_render_html(const struct document *document)
{
    bool has_title = document->count && document->blocks[0].kind == BLOCK_HEADING;
    struct text out = text_new(document->arena);

    text_add(&out, "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                   "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n");
    text_add(&out, "<title>%s</title>\n<style>\n%s</style>\n",
             document_escape(out.arena, has_title ? document->blocks[0].text : "lenet-bench", " "), STYLE);
    for (int i = 0; i < document->count; i++)
        add_block(&out, document, i);
    text_add(&out, "</html>\n");
    return out.bytes;
}
