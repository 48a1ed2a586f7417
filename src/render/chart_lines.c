/* Lines over two axes. The key and the marks' words go underneath, where nothing can collide with them. */
#include "render/chart.h"

#include <math.h>

#include "base/numbers.h"

enum {
    TOP = 78,
    PLOT_HEIGHT = 290,
    AXIS_HEIGHT = 64,
    ROW_HEIGHT = 21,
    RIGHT = 48,
    AXIS_LABEL_WIDTH = 34,
    KEY_GAP = 24,
    SAMPLE_WIDTH = 50, /* of a line's sample in the key, with its gaps */
    LABEL_WIDTH = 560,
    MARK_WIDTH = 20, /* marks that are closer share a number */
    MOST_MARKS = 12,
    MOST_DOTS = 100, /* on one line: more would hide it */
};

struct drawing {
    const struct line_chart *chart;
    struct text body;
    struct text data;
    struct scale x;
    int left;
    int depth; /* how far down the page is filled */
};

static struct scale add_axis(struct drawing *drawing, char name, const struct axis *axis)
{
    const struct line_chart *chart = drawing->chart;
    struct arena *arena = drawing->body.arena;
    double least = INFINITY;
    double most = -INFINITY;

    for (const struct line *line = chart->lines; line < chart->lines + chart->count; line++) {
        struct numbers values = name == 'x' ? line->x : line->y;

        for (int i = 0; i < values.count; i++) {
            least = fmin(least, values.items[i]);
            most = fmax(most, values.items[i]);
        }
    }

    struct scale scale = chart_scale(arena, axis->kind, least, most);
    if (axis_is_logarithmic(axis->kind))
        text_add(&drawing->body, "set logscale %c\n", name);
    text_add(&drawing->body, "set %crange [%.12g:%.12g]\nset %ctics nomirror scale 0 (%s)\n", name, scale.low,
             scale.high, name, scale.ticks.bytes);
    text_add(&drawing->body, "set label %s at %s center\n", gnuplot_quote(arena, axis->label, LABEL_WIDTH),
             name == 'x'
                 ? text_format(arena, "graph 0.5, screen 1 - %d/height", TOP + PLOT_HEIGHT + AXIS_HEIGHT - ROW_HEIGHT)
                 : "screen 22/width, graph 0.5 rotate by 90");
    return scale;
}

/* By hand, since gnuplot guesses the widths of its own key's columns differently for SVG and for PNG. */
static void add_key(struct drawing *drawing)
{
    const struct line_chart *chart = drawing->chart;
    int widest = 0;

    for (int i = 0; i < chart->count; i++)
        widest = MAX(widest, MIN(gnuplot_text_width(chart->lines[i].label), LABEL_WIDTH));

    int width = SAMPLE_WIDTH + widest + KEY_GAP;
    int across = MAX((CHART_WIDTH - drawing->left) / width, 1);
    int down = CEIL_DIV(chart->count, across);
    for (int i = 0; i < chart->count; i++) {
        const struct line *line = &chart->lines[i];
        int x = drawing->left + i / down * width;
        int y = drawing->depth + i % down * ROW_HEIGHT + ROW_HEIGHT / 2;

        text_add(&drawing->body,
                 "set style line %d linecolor '#%06x' linewidth %d dashtype %d pointtype %d pointsize 0.7\n", i + 1,
                 line->colour, 2 + line->extra_width, 1 + line->dashes % 5, 7 + 2 * (line->dashes % 4));
        text_add(&drawing->body,
                 "set arrow from screen %d/width, 1 - %d/height rto screen %d/width, 0 nohead linestyle %d\n", x, y,
                 SAMPLE_WIDTH - 8, i + 1);
        text_add(&drawing->body, "set label %s at screen %d/width, 1 - %d/height\n",
                 gnuplot_quote(drawing->body.arena, line->label, LABEL_WIDTH), x + SAMPLE_WIDTH, y);
    }
    drawing->depth += down * ROW_HEIGHT;
}

static void add_footnote(struct drawing *drawing, const char *text)
{
    text_add(&drawing->body, "set label %s at screen %d/width, 1 - %d/height font ',12' textcolor '#555555'\n",
             gnuplot_quote(drawing->body.arena, text, LABEL_WIDTH), drawing->left, drawing->depth + ROW_HEIGHT / 2);
    drawing->depth += ROW_HEIGHT;
}

/* Of many, the last ones get a number and their words. */
static void add_marks(struct drawing *drawing)
{
    const struct line_chart *chart = drawing->chart;
    struct arena *arena = drawing->body.arena;
    double closest = (drawing->x.high - drawing->x.low) * MARK_WIDTH / (CHART_WIDTH - drawing->left - RIGHT);
    int first = MAX(chart->mark_count - MOST_MARKS, 0);
    double numbered_x = -INFINITY;
    int number = 0;

    if (first)
        add_footnote(drawing, text_format(arena, "The last %d of %d changes:", MOST_MARKS, chart->mark_count));
    for (const struct mark *mark = chart->marks + first; mark < chart->marks + chart->mark_count; mark++) {
        text_add(&drawing->body, "set arrow from %.12g, graph 0 rto 0, graph 1 nohead dashtype 3 linecolor '#555555'\n",
                 mark->x);
        if (mark->x - numbered_x >= closest) {
            numbered_x = mark->x;
            text_add(&drawing->body, "set label '%d' at %.12g, graph 1 center offset 0,0.6 font ',12'\n", ++number,
                     mark->x);
        }
        add_footnote(drawing, text_format(arena, "%d: %s", number, mark->label));
    }
}

static void add_lines(struct drawing *drawing)
{
    const struct line_chart *chart = drawing->chart;

    for (int i = 0; i < chart->count; i++) {
        const struct line *line = &chart->lines[i];
        bool has_dots = line->x.count == 1 || (chart->has_points && line->x.count <= MOST_DOTS);

        text_add(&drawing->body, "%s data index %d with %s linestyle %d", i ? ", \\\n    " : "plot", i,
                 has_dots ? "linespoints" : "lines", i + 1);
        text_add_item(&drawing->data, "\n\n", "# %s\n", gnuplot_quote(drawing->data.arena, line->label, LABEL_WIDTH));
        for (int point = 0; point < line->x.count; point++)
            text_add(&drawing->data, "%.12g %.6g\n", line->x.items[point], line->y.items[point]);
    }
    text_add(&drawing->body, "\n");
}

void chart_draw_lines(struct chart_writer *writer, const struct line_chart *chart)
{
    if (!chart->count)
        return;

    struct arena *arena = writer->document->arena;
    struct drawing drawing = {chart, text_new(arena), text_new(arena), .depth = TOP + PLOT_HEIGHT + AXIS_HEIGHT};

    drawing.x = add_axis(&drawing, 'x', &chart->x);
    drawing.left = CHART_SIDE + AXIS_LABEL_WIDTH + add_axis(&drawing, 'y', &chart->y).label_width;
    text_add(&drawing.body, "set lmargin at screen %d/width\nset rmargin at screen 1 - %d/width\n", drawing.left,
             RIGHT);
    text_add(&drawing.body, "set tmargin at screen 1 - %d/height\nset bmargin at screen 1 - %d/height\n", TOP,
             TOP + PLOT_HEIGHT);
    text_add(&drawing.body, "set border 3 linecolor '#888888'\nset tics textcolor '#333333'\n"
                            "set grid linetype 1 linecolor '#e6e6e6'\nunset key\n\n");
    add_key(&drawing);
    add_marks(&drawing);
    add_lines(&drawing);
    gnuplot_draw(writer, &chart->chart, drawing.depth + CHART_SIDE, drawing.body.bytes, drawing.data.bytes);
}
