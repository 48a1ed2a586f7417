/* The formats of --format, and output in each. */
#pragma once

#include <jansson.h>

#include "render/document.h"

/*
 * An object for each row. Empty cells are null.
 * A column is numbers or text by its name, never by its look: 9.10 is a version.
 */
json_t *json_of_table(const struct table *table);

/* Valid even for bytes that are not UTF-8. */
json_t *json_of_text(const char *text);

enum format {
    FORMAT_TABLE,
    FORMAT_MARKDOWN,
    FORMAT_CSV,
    FORMAT_JSON,
    FORMAT_HTML, /* only some commands have these */
    FORMAT_GITHUB_BENCHMARK,
    FORMAT_JUNIT,
    FORMAT_PROMETHEUS,
};

extern const char *const format_names[];

/* For programs: these print a table of data in place of the document. */
static inline bool format_is_data(enum format format)
{
    return format == FORMAT_CSV || format == FORMAT_JSON;
}

/* `format` is table, Markdown or HTML. */
char *document_render(const struct document *document, enum format format);

enum status document_save(const struct document *document, enum format format, const char *folder, const char *name);

/* To standard output: `data` as CSV or JSON, or the document in the other formats. */
void format_print(enum format format, const struct document *document, const struct table *data);

/* Flushed, so that it comes before the notes that follow it on standard error. */
void format_print_text(const char *text);

/* For JSON that is more than a table. Frees it. */
void format_print_json(json_t *json);
