#include "report/output.h"

#include "os/files.h"

enum status output_prepare(struct arena *arena, const struct settings *settings, const char *name)
{
    if (!settings->out)
        return STATUS_OK;
    TRY(folder_make(settings->out));
    return file_check_writable(text_format(arena, "%s/%s.md", settings->out, name));
}

struct chart_writer output_open(const struct settings *settings, struct document *document)
{
    struct chart_writer writer = {.document = document};

    if (settings->out || settings->format == FORMAT_HTML)
        writer = chart_writer_for_page(document, settings->out);
    writer.heading = settings->title;
    return writer;
}

enum status output_close(const struct settings *settings, struct chart_writer *writer, const char *name)
{
    struct arena *arena = writer->document->arena;

    chart_writer_close(writer);
    if (!settings->out)
        return STATUS_OK;
    TRY(document_save(writer->document, FORMAT_MARKDOWN, settings->out, text_format(arena, "%s.md", name)));
    TRY(document_save(writer->document, FORMAT_HTML, settings->out, text_format(arena, "%s.html", name)));
    note("\nSaved in %s: %s.md and %s.html%s", settings->out, name, name,
         document_has_chart(writer->document) ? ", with their charts" : "");
    return STATUS_OK;
}

void output_add_title(const struct settings *settings, struct document *document, const char *usual)
{
    DOCUMENT_ADD(document, BLOCK_HEADING, "%s", settings->title ? settings->title : usual);
}
