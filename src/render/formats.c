#include "render/formats.h"

#include <stdio.h>
#include <string.h>

#include "os/files.h"
#include "results/csv/csv.h"
#include "results/json.h"

const char *const format_names[] = {"table", "md", "csv", "json", "html", "github-benchmark", NULL};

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

/* Flushed, so that it comes before the notes that follow it on standard error. */
static void print(const char *text)
{
    fputs(text, stdout);
    fflush(stdout);
}

void format_print_json(struct arena *arena, json_t *json)
{
    print(json_render(arena, json));
}

void format_print(enum format format, const struct document *document, const struct table *data)
{
    if (format == FORMAT_JSON)
        format_print_json(document->arena, json_of_table(data));
    else
        print(format == FORMAT_CSV ? csv_write(document->arena, data).bytes : document_render(document, format));
}
