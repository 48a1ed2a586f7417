/* Writes a chart's script and data, and has gnuplot draw it. */
#include "render/chart.h"

#include <ctype.h>

#include "os/files.h"
#include "os/host.h"
#include "os/process.h"

enum { PNG_SCALE = 2 };

/* The room for these two, as if they were in the common font. */
enum { TITLE_WIDTH = 540, SUBTITLE_WIDTH = 800 };

static const double TIMEOUT_S = 60;

/* Of DejaVu Sans at 13 pixels, which is the widest of the usual sans-serif fonts. */
static double character_width(const char *start, const char *end)
{
    char character[sizeof "\U0010ffff"] = {0};

    if (end - start > 1)
        return unicode_width(memcpy(character, start, (size_t)(end - start))) > 1 ? 14 : 10;
    if (strchr("mwMW@%", *start))
        return 13;
    if (strchr(" .,:;'()-/fijlrtI", *start))
        return 4.7;
    return islower((unsigned char)*start) || isdigit((unsigned char)*start) ? 8.3 : 10;
}

int gnuplot_text_width(const char *text)
{
    double width = 0;

    for (const char *start = text; *text; start = text) {
        unicode_next(&text);
        width += character_width(start, text);
    }
    return (int)ceil(width);
}

/*
 * Between single quotes gnuplot runs no backquotes and expands no macros. Its reader loses track where a doubled quote
 * meets a backslash or the string's start, so a quote in the text becomes a typographic one.
 */
const char *gnuplot_quote(struct arena *arena, const char *text, int most_width)
{
    const char *rest = unicode_clean(arena, text, " ");
    bool is_cut = gnuplot_text_width(rest) > most_width;
    struct text kept = text_new(arena);

    while (*rest && !(is_cut && gnuplot_text_width(kept.bytes) > most_width - gnuplot_text_width("W…"))) {
        const char *start = rest;

        if (unicode_next(&rest) == '\'')
            text_add(&kept, "’");
        else
            text_add_bytes(&kept, start, (size_t)(rest - start));
    }
    return text_format(arena, "'%s%s'", kept.bytes, is_cut ? "…" : "");
}

static char *write_script(struct arena *arena, const struct chart *chart, int height, const char *body)
{
    struct text script = text_new(arena);

    text_add(&script, "# To redraw, in this folder: gnuplot %s.gp\n", chart->name);
    text_add(&script, "if (!exists('stem')) { stem = '%s' }\ndata = '%s.dat'\n", chart->name, chart->name);
    text_add(&script, "width = %d.0; height = %d.0\n\nset encoding utf8\n", CHART_WIDTH, height);
    text_add(&script,
             "set terminal svg size width,height dynamic rounded noenhanced font 'sans-serif,13' background 'white'\n"
             "set output stem.'.svg'\nset datafile separator whitespace\n");
    text_add(&script, "set label %s at screen 16/width, 1 - 22/height font 'sans-serif Bold,16' textcolor '#222222'\n",
             gnuplot_quote(arena, chart->title, TITLE_WIDTH));
    text_add(&script, "set label %s at screen 16/width, 1 - 44/height font ',12' textcolor '#555555'\n\n%s\n",
             gnuplot_quote(arena, chart->subtitle, SUBTITLE_WIDTH), body);

    /* Cairo measures fonts in points, and SVG in pixels, of which a point is four thirds. */
    text_add(&script,
             "if (strstrt(GPVAL_TERMINALS, 'pngcairo')) {\n"
             "    set terminal pngcairo size %d*width,%d*height rounded noenhanced font 'sans-serif,13' fontscale %g "
             "linewidth "
             "%d pointscale %d\n"
             "    set output stem.'.png'\n    replot\n}\n",
             PNG_SCALE, PNG_SCALE, PNG_SCALE * 0.75, PNG_SCALE, PNG_SCALE);
    return script.bytes;
}

static enum status draw(struct arena *arena, const char *folder, const struct chart *chart, int height,
                        const char *body, const char *data)
{
    static const char *const endings[] = {"svg", "png"};
    const char *script = write_script(arena, chart, height, body);
    const char *script_name = text_format(arena, "%s.gp", chart->name);
    const char *stem = text_format(arena, ".%08x", host_random());
    const char *const arguments[] = {
        "gnuplot", "--default-settings", "-e", text_format(arena, "stem = '%s'", stem), script_name, NULL};
    struct process gnuplot;

    TRY(file_write(text_format(arena, "%s/%s.dat", folder, chart->name), data, strlen(data)));
    TRY(file_write(path_join(arena, folder, script_name), script, strlen(script)));

    /* Under a temporary name, since a failed plot leaves an empty file. */
    enum status status =
        process_run(arena, &(struct process_launch){.arguments = arguments, .folder = folder}, TIMEOUT_S, &gnuplot);
    for (int i = 0; i < COUNT_OF(endings); i++) {
        const char *drawn = text_format(arena, "%s/%s.%s", folder, stem, endings[i]);

        if (status == STATUS_OK && file_exists(drawn))
            status = file_rename(drawn, text_format(arena, "%s/%s.%s", folder, chart->name, endings[i]));
        file_remove(drawn);
    }
    return status;
}

void gnuplot_draw(struct chart_writer *writer, const struct chart *chart, int height, const char *body,
                  const char *data)
{
    enum status status = draw(writer->document->arena, writer->folder, chart, height, body, data);

    if (status == STATUS_OK)
        document_add(writer->document, (struct block){BLOCK_CHART, .name = chart->name, .text = chart->title});
    else if (!writer->has_complained && status == STATUS_UNAVAILABLE)
        note("\nNo charts were drawn: %s. Their scripts are saved, for `gnuplot %s.gp` and so on.", status_message(),
             chart->name);
    else if (!writer->has_complained)
        note("\nThe chart %s was not drawn: %s", chart->name, status_message());
    writer->has_complained |= status != STATUS_OK;
}
