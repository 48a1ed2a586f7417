/* Charts by gnuplot, in two forms. Each is saved as NAME.svg and NAME.png, beside its script and its data. */
#pragma once

#include "analysis/statistics.h"
#include "render/document.h"

enum { CHART_MOST_ROWS = 48, CHART_MOST_LINES = 12, CHART_MOST_TAGS = 10 };

struct chart {
    const char *name; /* of its files: ours, never the user's */
    const char *title;
    const char *subtitle;
    struct strings footnotes;
    bool is_off_page; /* its files are written, but another chart of the document says the same */
};

/* A bar with no length is a line of text, such as "failed". */
struct bar {
    const char *group; /* a heading above this bar, or NULL */
    const char *label;
    const char *value; /* written at its end */
    unsigned colour;
    double length; /* 1 is the whole width */
    double low;    /* of its interval, or NaN */
    double high;
};

struct bar_chart {
    struct chart chart;
    struct bar *bars;
    int count;
};

/* Makes `longest` the whole width, for the bars from `first` on. */
void chart_scale_bars(struct bar_chart *chart, int first, double longest);

/* It has at least one point, and all are finite; on a logarithmic axis, above 0. */
struct line {
    const char *label;
    unsigned colour;
    int dashes;      /* tells apart lines of one colour; 0 is solid */
    int extra_width; /* so that it shows from under the lines that follow it */
    struct numbers x;
    struct numbers y;
};

static inline void line_add_point(struct arena *arena, struct line *line, double x, double y)
{
    numbers_add(arena, &line->x, x);
    numbers_add(arena, &line->y, y);
}

enum axis_kind {
    AXIS_COUNT, /* from 0 */
    AXIS_PERCENT,
    AXIS_DATE, /* seconds since 1970 */
    AXIS_LOG_NUMBER,
    AXIS_LOG_SIZE, /* in powers of two */
    AXIS_LOG_SECONDS,
};

static inline bool axis_is_logarithmic(enum axis_kind kind)
{
    return kind >= AXIS_LOG_NUMBER;
}

struct axis {
    const char *label;
    enum axis_kind kind;
};

/* A vertical line with a few words. Marks come in the order of x. */
struct mark {
    double x;
    const char *label;
};

/* A name beside a point. */
struct tag {
    double x;
    double y;
    const char *label;
};

struct line_chart {
    struct chart chart;
    struct axis x;
    struct axis y;
    bool has_points;
    struct line *lines;
    int count;
    struct mark *marks;
    int mark_count;
    struct LIST_OF(struct tag) tags; /* from the top down, on linear axes */
};

/* Where charts go. One that cannot be drawn is noted once, and never fails the command. */
struct chart_writer {
    struct document *document; /* gets a block for each chart that was drawn */
    const char *folder;        /* NULL draws nothing */
    const char *heading;       /* the user's, above each chart's own title; or NULL */
    bool is_for_page;          /* the document may become HTML, which needs each chart for a phone too */
    bool is_temporary;
    bool has_complained;
};

/* With no `folder`, the charts are kept only in the document. */
struct chart_writer chart_writer_for_page(struct document *document, const char *folder);
void chart_writer_close(struct chart_writer *writer);

/* An empty chart is left out. Without gnuplot, the script and the data are written all the same. */
void chart_draw_bars(struct chart_writer *writer, const struct bar_chart *chart);
void chart_draw_lines(struct chart_writer *writer, const struct line_chart *chart);
