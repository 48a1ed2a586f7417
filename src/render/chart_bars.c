/* Horizontal bars. A wide chart has each label before its bar and each value after it; a narrow one has both above. */
#include "render/canvas.h"

enum {
    GAP = 8,
    THICKNESS = 18,
    NARROW_THICKNESS = 10,
    MOST_LABEL_WIDTH = 290,
    MOST_VALUE_WIDTH = 240,
    MOST_LABEL_LINES = 3,
    LEAST_INTERVAL = 4, /* a shorter one looks like a stray mark */
};

/* Where the bars start, and where the longest ends. */
struct track {
    int left;
    int right;
};

void chart_scale_bars(struct bar_chart *chart, int first, double longest)
{
    for (int i = first; i < chart->count && longest > 0; i++) {
        chart->bars[i].length /= longest;
        chart->bars[i].low /= longest;
        chart->bars[i].high /= longest;
    }
}

static bool shows_interval(const struct bar *bar)
{
    return (fmin(bar->high, 1) - bar->low) * CANVAS_NARROW >= LEAST_INTERVAL;
}

static struct track find_track(const struct canvas *canvas, const struct bar *bars, int count)
{
    int label_width = 0;
    int value_width = 0;

    if (canvas->width == CANVAS_NARROW)
        return (struct track){canvas->margin, canvas->width - canvas->margin};

    FOR_EACH_OF (bar, bars, count) {
        label_width = MAX(label_width, MIN(canvas_text_width(bar->label), MOST_LABEL_WIDTH));
        value_width = MAX(value_width, MIN(canvas_text_width(bar->value), MOST_VALUE_WIDTH));
    }
    return (struct track){canvas->margin + label_width + GAP, canvas->width - canvas->margin - value_width - GAP};
}

/* These two return the middle of the bar. */
static int write_beside(struct canvas *canvas, struct track track, const struct bar *bar)
{
    struct arena *arena = canvas->arena;
    struct strings lines = canvas_wrap(arena, bar->label, MOST_LABEL_WIDTH, MOST_LABEL_LINES);
    int top = canvas->depth + GAP / 2;
    int middle = top + lines.count * CANVAS_LINE / 2;
    double end = shows_interval(bar) ? fmin(bar->high, 1) : bar->length;

    for (int i = 0; i < lines.count; i++) {
        const char *point = canvas_point(canvas, track.left - GAP, top + i * CANVAS_LINE + CANVAS_LINE / 2);

        canvas_label(canvas, lines.items[i], PEN_PLAIN, text_format(arena, "%s right", point));
    }
    canvas_label(canvas, bar->value, PEN_PLAIN, text_format(arena, "%g, %d offset 0.6,0", end, middle));
    canvas->depth += lines.count * CANVAS_LINE + GAP;
    return middle;
}

static int write_above(struct canvas *canvas, const struct bar *bar)
{
    canvas_paragraph(canvas, text_format(canvas->arena, "%s%s%s", bar->label, *bar->label ? ": " : "", bar->value),
                     PEN_PLAIN, canvas->margin);
    canvas->depth += NARROW_THICKNESS + GAP;
    return canvas->depth - GAP - NARROW_THICKNESS / 2 + 1;
}

static struct canvas lay_out(const struct chart_writer *writer, const struct bar_chart *chart, int width)
{
    struct canvas canvas = canvas_new(writer, &chart->chart, width);
    struct track track = find_track(&canvas, chart->bars, chart->count);
    bool has_intervals = false;

    text_add(&canvas.data, "# y length colour low high\n");
    FOR_EACH_OF (bar, chart->bars, chart->count) {
        if (bar->group) {
            canvas.depth += bar > chart->bars ? GAP : 0;
            canvas_paragraph(&canvas, bar->group, PEN_BOLD, canvas.margin);
        }

        int y = width == CANVAS_NARROW ? write_above(&canvas, bar) : write_beside(&canvas, track, bar);
        text_add(&canvas.data, "%d %.6f 0x%06x %.6f %.6f\n", y, bar->length, bar->colour,
                 shows_interval(bar) ? bar->low : NAN, shows_interval(bar) ? fmin(bar->high, 1) : NAN);
        has_intervals |= shows_interval(bar);
    }

    text_add(&canvas.body,
             "\nset lmargin at screen %d/width\nset rmargin at screen %d/width\n"
             "set tmargin at screen 1\nset bmargin at screen 0\nset xrange [0:1]\nset yrange [height:0]\n"
             "unset key\nunset tics\nunset border\nset style fill solid noborder\n"
             "plot data using ($2/2):1:($2/2):(%d):3 with boxxyerror linecolor rgb variable%s\n",
             track.left, track.right, (width == CANVAS_NARROW ? NARROW_THICKNESS : THICKNESS) / 2,
             has_intervals ? ", \\\n     data using 4:1:($5-$4):(0) with vectors nohead linewidth 2 linecolor '#222222'"
                           : "");
    return canvas;
}

/* A heading takes a row, like a bar. */
static int count_fitting(const struct bar_chart *chart)
{
    int count = 0;

    for (int rows = 0; count < chart->count; count++) {
        rows += chart->bars[count].group ? 2 : 1;
        if (rows > CHART_MOST_ROWS)
            break;
    }
    return count;
}

void chart_draw_bars(struct chart_writer *writer, const struct bar_chart *chart)
{
    struct arena *arena = writer->document->arena;
    struct bar_chart shown = {chart->chart, chart->bars, count_fitting(chart)};
    bool has_intervals = false;

    if (!chart->count || !writer->folder)
        return;

    FOR_EACH_OF (bar, shown.bars, shown.count)
        has_intervals |= shows_interval(bar);
    if (has_intervals)
        strings_add(arena, &shown.chart.footnotes, "A black line is a 95% interval.");
    if (shown.count < chart->count)
        strings_add(arena, &shown.chart.footnotes,
                    text_format(arena, "These are the first %d of %d bars.", shown.count, chart->count));

    struct canvas wide = lay_out(writer, &shown, CANVAS_WIDE);
    struct canvas narrow = lay_out(writer, &shown, CANVAS_NARROW);
    gnuplot_draw(writer, &shown.chart, &wide, writer->is_for_page ? &narrow : NULL);
}
