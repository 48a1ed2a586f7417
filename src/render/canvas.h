/* A chart's gnuplot script, laid out from the top down in pixels. Text wraps, and the picture grows to hold it. */
#pragma once

#include "render/chart.h"

/* A narrow chart fits a phone without being scaled down. */
enum { CANVAS_WIDE = 760, CANVAS_NARROW = 350, CANVAS_LINE = 18 };

enum pen { PEN_PLAIN, PEN_GREY, PEN_BOLD, PEN_TITLE };

struct canvas {
    struct arena *arena;
    int width;
    int margin;
    int depth;         /* how far down it is filled */
    struct text body;  /* must end in a plot command */
    struct text data;  /* the file that the plot command knows as `data` */
    struct text shown; /* all of its text, for which the fonts need characters */
};

/* With the chart's title and subtitle at its top. */
struct canvas canvas_new(const struct chart_writer *writer, const struct chart *chart, int width);

/* An estimate on the high side, since the reader's font is not known. */
int canvas_text_width(const char *text);

/* At least one line. What does not fit in `most_lines` gives way to an ellipsis. */
struct strings canvas_wrap(struct arena *arena, const char *text, int width, int most_lines);

/* One line of text. `place` is what follows "at" in gnuplot's "set label". */
void canvas_label(struct canvas *canvas, const char *text, enum pen pen, const char *place);

/* A point of the picture, as gnuplot names it. */
const char *canvas_point(struct canvas *canvas, int x, int y);

/* Wraps text between `left` and the right margin, below what is there. */
void canvas_paragraph(struct canvas *canvas, const char *text, enum pen pen, int left);

/* Adds the chart's footnotes, and returns the whole script. */
char *canvas_finish(struct canvas *canvas, const struct chart *chart);

/* gnuplot.c. `narrow` is for the HTML page, and may be NULL. */
void gnuplot_draw(struct chart_writer *writer, const struct chart *chart, struct canvas *wide, struct canvas *narrow);
