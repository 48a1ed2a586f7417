/* Lines over two axes. The key and the marks' words go underneath, where nothing can collide with them. */
#include "render/canvas.h"
#include "render/units.h"
#include "results/dates.h"

enum { LEAST_RATIO_FOR_POWERS = 5, MINUTE_S = 60, HOUR_S = 3600, DAY_S = 86400 };

/* Of the range, at either end, so that no point sits on the border. */
static const double PADDING = 0.04;

struct scale {
    double low;
    double high;
    int most_ticks;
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
    scale->label_width = MAX(scale->label_width, canvas_text_width(label));
}

static void divide_evenly(struct scale *scale, enum axis_kind kind)
{
    double span = scale->high - scale->low;
    double step = kind == AXIS_DATE ? date_step(span / scale->most_ticks) : round_step(span / scale->most_ticks);
    double first = floor(scale->low / step);

    for (int i = 0; i <= scale->most_ticks + 1; i++)
        add_tick(scale, kind, (first + i) * step, step);
}

static void divide_by_powers(struct scale *scale, enum axis_kind kind)
{
    double base = kind == AXIS_LOG_SIZE ? 2 : 10;
    double powers = log(scale->high / scale->low) / log(base);
    int stride = (int)ceil(powers / scale->most_ticks);

    for (int power = (int)floor(log(scale->low) / log(base)); pow(base, power) <= scale->high; power += stride) {
        add_tick(scale, kind, pow(base, power), 0);
        if (base == 10 && 3 * powers < scale->most_ticks + 1) {
            add_tick(scale, kind, 2 * pow(base, power), 0);
            add_tick(scale, kind, 5 * pow(base, power), 0);
        }
    }
}

/* gnuplot's own choice fails on a single value, and leaves a short logarithmic axis bare. */
static struct scale chart_scale(struct arena *arena, enum axis_kind kind, double least, double most, int most_ticks)
{
    /* The narrowest range that still holds two ticks, and in which noise looks like noise. */
    static const double NARROWEST[] = {[AXIS_COUNT] = 8,        [AXIS_PERCENT] = 12,   [AXIS_DATE] = 4 * MINUTE_S,
                                       [AXIS_LOG_NUMBER] = 0.2, [AXIS_LOG_SIZE] = 1.4, [AXIS_LOG_SECONDS] = 0.2};
    bool is_log = axis_is_logarithmic(kind);
    double low = is_log ? log(least) : least;
    double high = is_log ? log(most) : most;
    double room = fmax((high - low) * PADDING, (NARROWEST[kind] - (high - low)) / 2);
    struct scale scale = {low - room, high + room, most_ticks, text_new(arena), 0};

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
    PLOT_HEIGHT = 290,
    TICK_HEIGHT = 30,
    TICK_WIDTH = 70,
    DATE_WIDTH = 110,
    Y_TICKS = 8,
    GAP = 12,
    SAMPLE_WIDTH = 42, /* of a line's sample in the key, with its gap */
    TAG_WIDTH = 200,
    TAG_DISTANCE = 28,
    MARK_WIDTH = 20, /* marks that are closer share a number */
    MOST_MARKS = 12,
    MOST_DOTS = 100, /* on one line: more would hide it */
};

struct drawing {
    const struct line_chart *chart;
    struct canvas canvas;
    struct scale x;
    struct scale y;
    int left; /* the plot's edges */
    int right;
    int top;
};

static struct scale add_axis(struct drawing *drawing, char name, enum axis_kind kind, int most_ticks)
{
    const struct line_chart *chart = drawing->chart;
    double least = INFINITY;
    double most = -INFINITY;

    FOR_EACH_OF (line, chart->lines, chart->count) {
        struct numbers values = name == 'x' ? line->x : line->y;

        for (int i = 0; i < values.count; i++) {
            least = fmin(least, values.items[i]);
            most = fmax(most, values.items[i]);
        }
    }

    struct scale scale = chart_scale(drawing->canvas.arena, kind, least, most, most_ticks);
    if (axis_is_logarithmic(kind))
        text_add(&drawing->canvas.body, "set logscale %c\n", name);
    text_add(&drawing->canvas.body, "set %crange [%.12g:%.12g]\nset %ctics nomirror scale 0 (%s)\n", name, scale.low,
             scale.high, name, scale.ticks.bytes);
    return scale;
}

/* The y axis has its name above it, which leaves a narrow chart its width. */
static void add_axes(struct drawing *drawing)
{
    const struct line_chart *chart = drawing->chart;
    struct canvas *canvas = &drawing->canvas;

    canvas_paragraph(canvas, chart->y.label, PEN_PLAIN, canvas->margin);
    drawing->top = canvas->depth + (chart->mark_count ? CANVAS_LINE : 0) + GAP / 2;
    drawing->y = add_axis(drawing, 'y', chart->y.kind, Y_TICKS);
    drawing->left = canvas->margin + drawing->y.label_width + GAP;

    int tick_width = chart->x.kind == AXIS_DATE ? DATE_WIDTH : TICK_WIDTH;
    drawing->x = add_axis(drawing, 'x', chart->x.kind, CEIL_DIV(canvas->width - drawing->left, tick_width));
    drawing->right = canvas->width - canvas->margin - drawing->x.label_width / 2;

    text_add(&canvas->body,
             "set lmargin at screen %d/width\nset rmargin at screen %d/width\n"
             "set tmargin at screen 1 - %d/height\nset bmargin at screen 1 - %d/height\n"
             "set border 3 linecolor '#888888'\nset tics textcolor '#333333'\n"
             "set grid linetype 1 linecolor '#e6e6e6'\nunset key\n",
             drawing->left, drawing->right, drawing->top, drawing->top + PLOT_HEIGHT);

    canvas->depth = drawing->top + PLOT_HEIGHT + TICK_HEIGHT;
    canvas_label(canvas, chart->x.label, PEN_PLAIN,
                 text_format(canvas->arena, "%s center",
                             canvas_point(canvas, (drawing->left + drawing->right) / 2, canvas->depth + GAP)));
    canvas->depth += CANVAS_LINE + GAP;
}

/* By hand, since gnuplot guesses the widths of its own key's columns differently for SVG and for PNG. */
static void add_key(struct drawing *drawing)
{
    const struct line_chart *chart = drawing->chart;
    struct canvas *canvas = &drawing->canvas;
    int widest = SAMPLE_WIDTH;

    FOR_EACH_OF (line, chart->lines, chart->count)
        widest = MAX(widest, SAMPLE_WIDTH + canvas_text_width(line->label) + 2 * GAP);

    int down = CEIL_DIV(chart->count, MAX((canvas->width - 2 * canvas->margin) / widest, 1));
    int top = canvas->depth;
    int bottom = top;
    for (int i = 0; i < chart->count; i++) {
        const struct line *line = &chart->lines[i];
        int x = canvas->margin + i / down * widest;

        canvas->depth = i % down ? canvas->depth : top;
        text_add(&canvas->body,
                 "set style line %d linecolor '#%06x' linewidth %d dashtype %d pointtype %d pointsize 0.7\n", i + 1,
                 line->colour, 2 + line->extra_width, 1 + line->dashes % 5, 7 + 2 * (line->dashes % 4));
        text_add(&canvas->body, "set arrow from %s rto screen %d/width, 0 nohead linestyle %d\n",
                 canvas_point(canvas, x, canvas->depth + CANVAS_LINE / 2), SAMPLE_WIDTH - GAP, i + 1);
        canvas_paragraph(canvas, line->label, PEN_PLAIN, x + SAMPLE_WIDTH);
        bottom = MAX(bottom, canvas->depth);
    }
    canvas->depth = bottom;
}

/* Of many, the last ones get a number and their words. */
static void add_marks(struct drawing *drawing)
{
    const struct line_chart *chart = drawing->chart;
    struct canvas *canvas = &drawing->canvas;
    struct arena *arena = canvas->arena;
    double closest = (drawing->x.high - drawing->x.low) * MARK_WIDTH / (drawing->right - drawing->left);
    int first = MAX(chart->mark_count - MOST_MARKS, 0);
    double numbered_x = -INFINITY;
    int number = 0;

    if (first)
        canvas_paragraph(canvas, text_format(arena, "The last %d of %d changes:", MOST_MARKS, chart->mark_count),
                         PEN_GREY, canvas->margin);
    for (const struct mark *mark = chart->marks + first; mark < chart->marks + chart->mark_count; mark++) {
        text_add(&canvas->body, "set arrow from %.12g, graph 0 rto 0, graph 1 nohead dashtype 3 linecolor '#555555'\n",
                 mark->x);
        if (mark->x - numbered_x >= closest) {
            numbered_x = mark->x;
            canvas_label(canvas, text_format(arena, "%d", ++number), PEN_PLAIN,
                         text_format(arena, "%.12g, graph 1 center offset 0,0.6", mark->x));
        }
        canvas_paragraph(canvas, text_format(arena, "%d: %s", number, mark->label), PEN_GREY, canvas->margin);
    }
}

/* In a column left of their points, each as near to its point's height as the one above it allows. */
static void add_tags(struct drawing *drawing)
{
    struct canvas *canvas = &drawing->canvas;
    int x = drawing->right - 2 * TAG_DISTANCE;
    int y = 0;

    FOR_EACH_OF (tag, drawing->chart->tags.items, MIN(drawing->chart->tags.count, CHART_MOST_TAGS)) {
        double depth = (drawing->y.high - tag->y) / (drawing->y.high - drawing->y.low);

        y = MAX(y + CANVAS_LINE, drawing->top + (int)(depth * PLOT_HEIGHT));
        if (y > drawing->top + PLOT_HEIGHT - CANVAS_LINE / 2)
            return;
        canvas_label(canvas, canvas_wrap(canvas->arena, tag->label, TAG_WIDTH, 1).items[0], PEN_PLAIN,
                     text_format(canvas->arena, "%s right", canvas_point(canvas, x - GAP / 2, y)));
        text_add(&canvas->body, "set arrow from %s to first %.12g, %.6g nohead linecolor '#888888'\n",
                 canvas_point(canvas, x, y), tag->x, tag->y);
    }
}

static void add_lines(struct drawing *drawing)
{
    const struct line_chart *chart = drawing->chart;
    struct canvas *canvas = &drawing->canvas;

    for (int i = 0; i < chart->count; i++) {
        const struct line *line = &chart->lines[i];
        bool has_dots = line->x.count == 1 || (chart->has_points && line->x.count <= MOST_DOTS);

        text_add(&canvas->body, "%s data index %d with %s linestyle %d", i ? ", \\\n    " : "plot", i,
                 has_dots ? "linespoints" : "lines", i + 1);
        text_add_item(&canvas->data, "\n\n", "# %s\n", unicode_clean(canvas->arena, line->label, " "));
        for (int point = 0; point < line->x.count; point++)
            text_add(&canvas->data, "%.12g %.6g\n", line->x.items[point], line->y.items[point]);
    }
    text_add(&canvas->body, "\n");
}

static struct canvas lay_out(const struct chart_writer *writer, const struct line_chart *chart, int width)
{
    struct drawing drawing = {chart, .canvas = canvas_new(writer, &chart->chart, width)};

    add_axes(&drawing);
    add_key(&drawing);
    add_marks(&drawing);
    add_tags(&drawing);
    add_lines(&drawing);
    return drawing.canvas;
}

void chart_draw_lines(struct chart_writer *writer, const struct line_chart *chart)
{
    if (!chart->count || !writer->folder)
        return;

    struct canvas wide = lay_out(writer, chart, CANVAS_WIDE);
    struct canvas narrow = lay_out(writer, chart, CANVAS_NARROW);
    gnuplot_draw(writer, &chart->chart, &wide, writer->is_for_page ? &narrow : NULL);
}
