/* Something to show a person, built once and rendered for a terminal, as Markdown, or as HTML. Its text is plain. */
#pragma once

#include "base/table.h"
#include "base/unicode.h"

enum block_kind {
    BLOCK_HEADING,
    BLOCK_PARAGRAPH,
    BLOCK_FACT, /* `name` and `text`; neighbouring ones make a list */
    BLOCK_COMMAND,
    BLOCK_TABLE,
    BLOCK_CHART, /* `name` is its file without the ending, and `text` describes it */
};

struct block {
    enum block_kind kind;
    const char *name;
    const char *text;
    bool is_strong;            /* a paragraph that stands out on a page */
    const struct table *table; /* a cell may have several lines */
    unsigned right_aligned;    /* a bit for each column */
    const char *wide_svg;      /* a chart, for HTML to take in */
    const char *narrow_svg;
};

struct document {
    struct arena *arena;
    struct block *blocks;
    int count;
};

#define DOCUMENT_ADD(document, kind, ...) \
    document_add(document, (struct block){kind, .text = text_format((document)->arena, __VA_ARGS__)})

void document_add(struct document *document, struct block block);

/* Leaves it out if `text` is empty. */
void document_add_fact(struct document *document, const char *name, const char *text);

/* Leaves out the columns that are empty. Those named in `right_aligned`, with commas between, hold numbers. */
void document_add_table(struct document *document, const struct table *table, const char *right_aligned);

bool document_has_chart(const struct document *document);

/* The renderers: plain.c, markdown.c and html.c. */
char *document_render_plain(const struct document *document);
char *document_render_markdown(const struct document *document);
char *document_render_html(const struct document *document);

/* For HTML and XML, in an element or between double quotes. */
const char *document_escape(struct arena *arena, const char *text, const char *line_end);

static inline bool block_aligns_right(const struct block *block, int column)
{
    return column < 32 && block->right_aligned >> column & 1;
}
