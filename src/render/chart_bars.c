/* Horizontal bars, each with its label before it and its value after, so that any number of them stays legible. */
#include "render/chart.h"

enum { TOP = 62, BOTTOM = 12, GAP = 10, ROW_HEIGHT = 26, LABEL_WIDTH = 300, VALUE_WIDTH = 240, GROUP_WIDTH = 630 };

struct drawing {
    struct text body;
    struct text data;
    double row; /* counted down from the top */
};

static void add_bar(struct drawing *drawing, const struct bar *bar)
{
    struct arena *arena = drawing->body.arena;
    bool has_interval = isfinite(bar->low) && isfinite(bar->high);

    if (bar->group) {
        drawing->row += drawing->row > 0 ? 0.3 : 0;
        text_add(&drawing->body, "set label %s at screen %d/width, first %g font 'sans-serif Bold,13'\n",
                 gnuplot_quote(arena, bar->group, GROUP_WIDTH), CHART_SIDE, drawing->row++);
    }
    text_add(&drawing->body, "set label %s at 0, %g right offset -0.7,0\n",
             gnuplot_quote(arena, bar->label, LABEL_WIDTH), drawing->row);
    text_add(&drawing->body, "set label %s at %g, %g offset 0.6,0 textcolor '#333333'\n",
             gnuplot_quote(arena, bar->value, VALUE_WIDTH), has_interval ? fmin(bar->high, 1) : bar->length,
             drawing->row);
    text_add(&drawing->data, "%g %.6f 0x%06x %.6f %.6f\n", drawing->row++, bar->length, bar->colour,
             has_interval ? bar->low : NAN, has_interval ? fmin(bar->high, 1) : NAN);
}

void chart_scale_bars(struct bar_chart *chart, int first, double longest)
{
    for (int i = first; i < chart->count && longest > 0; i++) {
        chart->bars[i].length /= longest;
        chart->bars[i].low /= longest;
        chart->bars[i].high /= longest;
    }
}

struct bar chart_more_bars(struct arena *arena, int count)
{
    return (struct bar){.label = "", .value = text_format(arena, "and %d more", count), .low = NAN};
}

void chart_draw_bars(struct chart_writer *writer, const struct bar_chart *chart)
{
    if (!chart->count)
        return;

    struct arena *arena = writer->document->arena;
    struct drawing drawing = {text_new(arena), text_new(arena), 0};
    int count = MIN(chart->count, CHART_MOST_BARS);
    int label_width = 0;
    int value_width = 0;
    bool has_intervals = false;

    text_add(&drawing.data, "# row length colour low high\n");
    FOR_EACH_OF (bar, chart->bars, count) {
        label_width = MAX(label_width, MIN(gnuplot_text_width(bar->label), LABEL_WIDTH));
        value_width = MAX(value_width, MIN(gnuplot_text_width(bar->value), VALUE_WIDTH));
        has_intervals |= isfinite(bar->low) && isfinite(bar->high);
        add_bar(&drawing, bar);
    }
    if (count < chart->count) {
        struct bar rest = chart_more_bars(arena, chart->count - count);
        add_bar(&drawing, &rest);
    }

    text_add(&drawing.body, "\nset lmargin at screen %d/width\nset rmargin at screen 1 - %d/width\n",
             CHART_SIDE + label_width + GAP, CHART_SIDE + value_width + GAP);
    text_add(&drawing.body, "set tmargin at screen 1 - %d/height\nset bmargin at screen %d/height\n", TOP, BOTTOM);
    text_add(&drawing.body, "set xrange [0:1]\nset yrange [%g:-0.5]\nunset key\nunset tics\nunset border\n",
             drawing.row - 0.5);
    text_add(&drawing.body, "set style fill solid noborder\n"
                            "plot data using ($2/2):1:($2/2):(0.36):3 with boxxyerror linecolor rgb variable");
    if (has_intervals)
        text_add(&drawing.body, ", \\\n     data using 2:1:4:5 with xerrorbars pointtype -1 linecolor '#222222'");
    text_add(&drawing.body, "\n");
    gnuplot_draw(writer, &chart->chart, TOP + BOTTOM + (int)(drawing.row * ROW_HEIGHT), drawing.body.bytes,
                 drawing.data.bytes);
}
