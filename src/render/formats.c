#include "render/formats.h"

#include <stdio.h>

#include "os/files.h"
#include "results/csv/csv.h"

json_t *json_of_text(const char *text)
{
    SCOPED_ARENA(arena);
    return json_string(unicode_is_valid(text) ? text : unicode_clean(&arena, text, "\n"));
}

static json_t *json_of_cell(const char *cell, enum column_type type)
{
    long long whole;
    double real;

    if (!*cell)
        return json_null();
    if (type == COLUMN_WHOLE && text_to_integer(cell, &whole))
        return json_integer(whole);
    if (type == COLUMN_WHOLE || type == COLUMN_REAL)
        return text_to_real(cell, &real) ? json_real(real) : json_null();
    return json_of_text(cell);
}

json_t *json_of_table(const struct table *table)
{
    json_t *rows = json_array();

    for (int row = 0; row < table->row_count; row++)
        json_array_append_new(rows, json_object());

    for (int column = 0; column < table->columns.count; column++) {
        const char *name = table->columns.items[column];
        enum column_type type = column_type_of(name);

        for (int row = 0; row < table->row_count; row++)
            json_object_set_new(json_array_get(rows, row), name, json_of_cell(table_cell(table, row, column), type));
    }
    return rows;
}

const char *const format_names[] = {"table", "md",         "csv", "json", "html", "github-benchmark",
                                    "junit", "prometheus", NULL};

char *document_render(const struct document *document, enum format format)
{
    if (format == FORMAT_HTML)
        return document_render_html(document);
    return format == FORMAT_MARKDOWN ? document_render_markdown(document) : document_render_plain(document);
}

enum status document_save(const struct document *document, enum format format, const char *folder, const char *name)
{
    const char *content = document_render(document, format);
    return file_write(path_join(document->arena, folder, name), content, strlen(content));
}

void format_print_text(const char *text)
{
    fputs(text, stdout);
    fflush(stdout);
}

void format_print_json(json_t *json)
{
    json_dumpf(json, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    json_decref(json);
    format_print_text("\n");
}

void format_print(enum format format, const struct document *document, const struct table *data)
{
    if (format == FORMAT_JSON)
        format_print_json(json_of_table(data));
    else
        format_print_text(format == FORMAT_CSV ? csv_write(document->arena, data).bytes
                                               : document_render(document, format));
}
