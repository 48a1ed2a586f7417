/* Lines over two axes. The key and the marks' words go underneath, where nothing can collide with them. */
#include "render/chart.h"

#include "render/units.h"
#include "results/dates.h"

enum { MOST_TICKS = 8, MOST_DATES = 5, LEAST_RATIO_FOR_POWERS = 5, MINUTE_S = 60, HOUR_S = 3600, DAY_S = 86400 };

/* Of the range, at either end, so that no point sits on the border. */
static const double PADDING = 0.04;

struct scale {
    double low;
    double high;
    struct text ticks; /* as gnuplot lists them */
    int label_width;   /* of the widest tick */
};

/* The first of 1, 2, 5, 10, 20 and so on, at any power of ten, that reaches `least`. */
static double round_step(double least)
{
    double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static double date_step(double least_s)
{
    static const int steps_s[] = {MINUTE_S, 5 * MINUTE_S, 15 * MINUTE_S, HOUR_S, 3 * HOUR_S, 6 * HOUR_S, 12 * HOUR_S};

    for (int i = 0; i < COUNT_OF(steps_s); i++) {
        if (steps_s[i] >= least_s)
            return steps_s[i];
    }
    return DAY_S * fmax(round_step(least_s / DAY_S), 1);
}

static const char *tick_label(struct arena *arena, enum axis_kind kind, double value, double step)
{
    switch (kind) {
    case AXIS_DATE:
        return step < DAY_S ? text_format(arena, "%.5s %.5s", date_write(arena, value) + sizeof "2026",
                                          date_write(arena, value) + sizeof "2026-01-31")
                            : text_format(arena, "%.10s", date_write(arena, value));
    case AXIS_PERCENT:
        /* A tick's label is a format to gnuplot, too. */
        return value == 0 ? "0%%" : text_format(arena, "%+g%%%%", value);
    case AXIS_LOG_SECONDS:
        return units_round_time(arena, value);
    default:
        return units_round_number(arena, value);
    }
}

static void add_tick(struct scale *scale, enum axis_kind kind, double value, double step)
{
    const char *label = tick_label(scale->ticks.arena, kind, value, step);

    if (value < scale->low || value > scale->high)
        return;
    text_add_item(&scale->ticks, ", ", "'%s' %.12g", label, value);
    scale->label_width = MAX(scale->label_width, gnuplot_text_width(label));
}

static void divide_evenly(struct scale *scale, enum axis_kind kind)
{
    double span = scale->high - scale->low;
    double step = kind == AXIS_DATE ? date_step(span / MOST_DATES) : round_step(span / MOST_TICKS);
    double first = floor(scale->low / step);

    for (int i = 0; i <= MOST_TICKS + 1; i++)
        add_tick(scale, kind, (first + i) * step, step);
}

static void divide_by_powers(struct scale *scale, enum axis_kind kind)
{
    double base = kind == AXIS_LOG_SIZE ? 2 : 10;
    double powers = log(scale->high / scale->low) / log(base);
    int stride = (int)ceil(powers / (MOST_TICKS + 4));

    for (int power = (int)floor(log(scale->low) / log(base)); pow(base, power) <= scale->high; power += stride) {
        add_tick(scale, kind, pow(base, power), 0);
        if (base == 10 && powers < 3) {
            add_tick(scale, kind, 2 * pow(base, power), 0);
            add_tick(scale, kind, 5 * pow(base, power), 0);
        }
    }
}

/* gnuplot's own choice fails on a single value, and leaves a short logarithmic axis bare. */
static struct scale chart_scale(struct arena *arena, enum axis_kind kind, double least, double most)
{
    /* The narrowest range that still holds two ticks, and in which noise looks like noise. */
    static const double NARROWEST[] = {[AXIS_COUNT] = 8,        [AXIS_PERCENT] = 12,   [AXIS_DATE] = 4 * MINUTE_S,
                                       [AXIS_LOG_NUMBER] = 0.2, [AXIS_LOG_SIZE] = 1.4, [AXIS_LOG_SECONDS] = 0.2};
    bool is_log = axis_is_logarithmic(kind);
    double low = is_log ? log(least) : least;
    double high = is_log ? log(most) : most;
    double room = fmax((high - low) * PADDING, (NARROWEST[kind] - (high - low)) / 2);
    struct scale scale = {low - room, high + room, text_new(arena), 0};

    if (is_log) {
        scale.low = exp(scale.low);
        scale.high = exp(scale.high);
    }
    if (kind == AXIS_COUNT)
        scale.low = 0;

    if (kind == AXIS_LOG_SIZE || (is_log && scale.high > LEAST_RATIO_FOR_POWERS * scale.low))
        divide_by_powers(&scale, kind);
    else
        divide_evenly(&scale, kind);
    return scale;
}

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

    FOR_EACH_OF (line, chart->lines, chart->count) {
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
