#include "render/canvas.h"

#include <ctype.h>

enum { PNG_SCALE = 2, WIDE_MARGIN = 16, NARROW_MARGIN = 6, GAP = 10, MOST_PARAGRAPH_LINES = 8 };

static const struct {
    const char *style;
    double scale; /* of its text's width */
    int line_height;
} PENS[] = {
    [PEN_PLAIN] = {"textcolor '#222222'", 1, CANVAS_LINE},
    [PEN_GREY] = {"textcolor '#555555'", 1, CANVAS_LINE},
    [PEN_BOLD] = {"textcolor '#222222' font 'sans-serif Bold,13'", 1.13, CANVAS_LINE},
    [PEN_TITLE] = {"textcolor '#222222' font 'sans-serif Bold,16'", 1.39, 22},
};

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

/* The end of the longest start of `text` that fits. It takes at least one character. */
static const char *fit(const char *text, double *room)
{
    const char *end = text;

    for (const char *next = text; *next; end = next) {
        unicode_next(&next);
        if (character_width(end, next) > *room && end > text)
            break;
        *room -= character_width(end, next);
    }
    return end;
}

int canvas_text_width(const char *text)
{
    const double plenty = 1e6;
    double room = plenty;

    fit(text, &room);
    return (int)ceil(plenty - room);
}

struct strings canvas_wrap(struct arena *arena, const char *text, int width, int most_lines)
{
    const char *rest = unicode_clean(arena, text, " ");
    struct strings lines = {0};

    do {
        const char *end = fit(rest, &(double){width});
        bool is_cut = *end && lines.count + 1 == most_lines;
        const char *space = end;

        if (is_cut)
            end = fit(rest, &(double){width - canvas_text_width("W")});
        while (*end && !is_cut && space > rest && *space != ' ')
            space--;
        end = !is_cut && space > rest ? space : end;

        strings_add(arena, &lines, text_format(arena, "%.*s%s", (int)(end - rest), rest, is_cut ? "…" : ""));
        rest = end + strspn(end, " ");
    } while (*rest && lines.count < most_lines);
    return lines;
}

/*
 * Between single quotes gnuplot runs no backquotes and expands no macros. Its reader loses track where a doubled quote
 * meets a backslash or the string's start, so a quote in the text becomes a typographic one.
 */
void canvas_label(struct canvas *canvas, const char *text, enum pen pen, const char *place)
{
    text_add(&canvas->shown, "%s", text);
    text_add(&canvas->body, "set label '");
    for (const char *c = unicode_clean(canvas->arena, text, " "); *c; c++)
        text_add(&canvas->body, *c == '\'' ? "’" : "%c", *c);
    text_add(&canvas->body, "' at %s %s front\n", place, PENS[pen].style);
}

const char *canvas_point(struct canvas *canvas, int x, int y)
{
    return text_format(canvas->arena, "screen %d/width, 1 - %d/height", x, y);
}

void canvas_paragraph(struct canvas *canvas, const char *text, enum pen pen, int left)
{
    int room = (int)((canvas->width - canvas->margin - left) / PENS[pen].scale);
    struct strings lines = canvas_wrap(canvas->arena, text, room, MOST_PARAGRAPH_LINES);

    for (int i = 0; i < lines.count && *text; i++) {
        canvas_label(canvas, lines.items[i], pen,
                     canvas_point(canvas, left, canvas->depth + PENS[pen].line_height / 2));
        canvas->depth += PENS[pen].line_height;
    }
}

struct canvas canvas_new(const struct chart_writer *writer, const struct chart *chart, int width)
{
    struct arena *arena = writer->document->arena;
    struct canvas canvas = {
        .arena = arena,
        .width = width,
        .margin = width == CANVAS_NARROW ? NARROW_MARGIN : WIDE_MARGIN,
        .depth = GAP,
        .body = text_new(arena),
        .data = text_new(arena),
        .shown = text_new(arena),
    };

    if (writer->heading)
        canvas_paragraph(&canvas, writer->heading, PEN_TITLE, canvas.margin);
    canvas_paragraph(&canvas, chart->title, writer->heading ? PEN_BOLD : PEN_TITLE, canvas.margin);
    canvas_paragraph(&canvas, chart->subtitle, PEN_GREY, canvas.margin);
    text_add(&canvas.body, "\n");
    canvas.depth += GAP;
    return canvas;
}

char *canvas_finish(struct canvas *canvas, const struct chart *chart)
{
    const char *plot = canvas->body.bytes;
    struct text script = text_new(canvas->arena);

    canvas->body = text_new(canvas->arena);
    canvas->depth += chart->footnotes.count ? GAP : 0;
    FOR_EACH (footnote, chart->footnotes)
        canvas_paragraph(canvas, *footnote, PEN_GREY, canvas->margin);

    text_add(&script, "# To redraw, in this folder: gnuplot %s.gp\n", chart->name);
    text_add(&script, "if (!exists('stem')) { stem = '%s' }\ndata = '%s.dat'\n", chart->name, chart->name);
    text_add(&script, "width = %d.0; height = %d.0\n\nset encoding utf8\n", canvas->width, canvas->depth + GAP);
    text_add(&script,
             "set terminal svg size width,height dynamic rounded noenhanced font 'sans-serif,13' background 'white'\n"
             "set output stem.'.svg'\nset datafile separator whitespace\n\n%s%s",
             canvas->body.bytes, plot);

    /* Cairo measures fonts in points, and SVG in pixels, of which a point is four thirds. */
    if (canvas->width == CANVAS_WIDE)
        text_add(&script,
                 "\nif (strstrt(GPVAL_TERMINALS, 'pngcairo')) {\n"
                 "    set terminal pngcairo size %d*width,%d*height rounded noenhanced font 'sans-serif,13' \\\n"
                 "        fontscale %g linewidth %d pointscale %d\n"
                 "    set output stem.'.png'\n    replot\n}\n",
                 PNG_SCALE, PNG_SCALE, PNG_SCALE * 0.75, PNG_SCALE, PNG_SCALE);
    return script.bytes;
}
