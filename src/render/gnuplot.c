/* Writes a chart's script and data, and has gnuplot draw it. */
#include "base/string_set.h"
#include "os/files.h"
#include "os/host.h"
#include "os/process.h"
#include "render/canvas.h"
#include "stack/platform.h"

/* Every font has the Latin letters, which end here, and the few signs that the charts use themselves. */
enum { LAST_LATIN = 0x24f, SVG_LIMIT_BYTES = 64 << 20 };
static const char OWN_SIGNS[] = "…→–";

static const double TIMEOUT_S = 60;

struct chart_writer chart_writer_for_page(struct document *document, const char *folder)
{
    struct chart_writer writer = {document, folder, .is_for_page = true, .is_temporary = !folder};

    if (writer.is_temporary) {
        const char *temporary = host_temporary_folder();

        writer.folder = file_temporary_name(document->arena, path_join(document->arena, temporary, "charts"));
        if (folder_make_private(writer.folder) != STATUS_OK) {
            note("No charts were drawn: %s", status_message());
            writer.folder = NULL;
        }
    }
    return writer;
}

void chart_writer_close(struct chart_writer *writer)
{
    struct arena *arena = writer->document->arena;

    if (!writer->is_temporary || !writer->folder)
        return;

    struct strings names = folder_list(arena, writer->folder);
    FOR_EACH (name, names)
        file_remove(path_join(arena, writer->folder, *name));
    file_remove(writer->folder);
}

/* Cairo draws by fontconfig, which is asked here. Where that is not installed, the system has fonts of its own. */
static bool lacks_font(struct arena *arena, const char *code_points)
{
    const char *const arguments[] = {"fc-list", text_format(arena, ":charset=%s", code_points), "family", NULL};
    struct process fonts;

    return process_run(arena, &(struct process_launch){.arguments = arguments}, TIMEOUT_S, &fonts) == STATUS_OK &&
           !fonts.output.length;
}

/* A character of `text` that no font has, or NULL. */
static const char *find_undrawable(struct arena *arena, const char *text)
{
    MAP_OF(const char *) characters = {0}; /* by their code points */

    for (const char *start = text; *text; start = text) {
        uint32_t code_point = unicode_next(&text);
        const char *character = code_point > LAST_LATIN ? text_format(arena, "%.*s", (int)(text - start), start) : "";

        if (!strstr(OWN_SIGNS, character))
            *MAP_ITEM(arena, characters, text_format(arena, "%x", code_point)) = character;
    }
    if (!characters.count || !lacks_font(arena, strings_join(arena, characters.keys.keys, " ")))
        return NULL;

    /* No one font has them all, but each may be in some font. */
    for (int i = 0; i < characters.count; i++) {
        if (lacks_font(arena, characters.keys.keys.items[i]))
            return characters.items[i];
    }
    return NULL;
}

static const char *file_of(const struct chart_writer *writer, const char *name, const char *ending)
{
    return text_format(writer->document->arena, "%s/%s.%s", writer->folder, name, ending);
}

static enum status draw(const struct chart_writer *writer, const struct chart *chart, struct canvas *canvas,
                        const char **svg)
{
    static const char *const endings[] = {"svg", "png"};
    struct arena *arena = canvas->arena;
    const char *script = canvas_finish(canvas, chart);
    const char *stem = text_format(arena, ".%08x", host_random());
    const char *const arguments[] = {"gnuplot",
                                     "--default-settings",
                                     "-e",
                                     text_format(arena, "stem = '%s'", stem),
                                     text_format(arena, "%s.gp", chart->name),
                                     NULL};
    struct process_launch launch = {.arguments = arguments, .folder = writer->folder};
    struct process gnuplot;
    struct text drawing;

    TRY(file_write(file_of(writer, chart->name, "dat"), canvas->data.bytes, canvas->data.length));
    TRY(file_write(file_of(writer, chart->name, "gp"), script, strlen(script)));

    /* Under a temporary name, since a failed plot leaves an empty file. */
    enum status status = process_run(arena, &launch, TIMEOUT_S, &gnuplot);
    FOR_EACH_OF (ending, endings, COUNT_OF(endings)) {
        if (status == STATUS_OK && file_exists(file_of(writer, stem, *ending)))
            status = file_rename(file_of(writer, stem, *ending), file_of(writer, chart->name, *ending));
        file_remove(file_of(writer, stem, *ending));
    }
    if (status == STATUS_UNAVAILABLE)
        return status_fix(status, "%s", platform_system()->get_gnuplot);
    TRY(status);
    TRY(file_read(arena, file_of(writer, chart->name, "svg"), SVG_LIMIT_BYTES, &drawing));
    *svg = drawing.bytes;
    return STATUS_OK;
}

/* It lives only in the page. */
static enum status draw_narrow(const struct chart_writer *writer, struct chart chart, struct canvas *canvas,
                               const char **svg)
{
    static const char *const endings[] = {"svg", "gp", "dat"};

    chart.name = text_format(canvas->arena, "%s-%08x", chart.name, host_random());

    enum status status = draw(writer, &chart, canvas, svg);
    FOR_EACH_OF (ending, endings, COUNT_OF(endings))
        file_remove(file_of(writer, chart.name, *ending));
    return status;
}

/* A missing character is a black box in a PNG. An SVG takes the fonts of whoever looks at it. */
static void drop_unreadable_png(const struct chart_writer *writer, const struct chart *chart,
                                const struct canvas *canvas)
{
    const char *character = writer->is_temporary ? NULL : find_undrawable(canvas->arena, canvas->shown.bytes);

    if (!character)
        return;
    file_remove(file_of(writer, chart->name, "png"));
    note("%s.png was left out: no installed font has the character %s. Use %s.svg, or install a font such as Noto.",
         chart->name, character, chart->name);
}

void gnuplot_draw(struct chart_writer *writer, const struct chart *chart, struct canvas *wide, struct canvas *narrow)
{
    struct block block = {BLOCK_CHART, .name = chart->name, .text = chart->title};
    enum status status = draw(writer, chart, wide, &block.wide_svg);

    if (status == STATUS_OK) {
        drop_unreadable_png(writer, chart, wide);
        if (narrow && !chart->is_off_page)
            status = draw_narrow(writer, *chart, narrow, &block.narrow_svg);
    }

    if (status == STATUS_OK && !chart->is_off_page)
        document_add(writer->document, block);
    else if (status == STATUS_UNAVAILABLE && !writer->has_complained)
        note("\nNo charts were drawn: %s.%s", status_message(),
             writer->is_temporary
                 ? ""
                 : text_format(wide->arena, " Their scripts are saved, for `gnuplot %s.gp` and so on.", chart->name));
    else if (status != STATUS_OK && !writer->has_complained)
        note("\nThe chart %s was not drawn: %s", chart->name, status_message());
    writer->has_complained |= status != STATUS_OK;
}
