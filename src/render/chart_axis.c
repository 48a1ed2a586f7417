/* An axis's range and ticks. gnuplot's own choice fails on a single value, and leaves a short logarithmic axis bare. */
#include "render/chart.h"

#include <math.h>

#include "base/numbers.h"
#include "render/units.h"
#include "results/dates.h"

enum { MOST_TICKS = 8, MOST_DATES = 5, LEAST_RATIO_FOR_POWERS = 5, MINUTE_S = 60, HOUR_S = 3600, DAY_S = 86400 };

/* Of the range, at either end, so that no point sits on the border. */
static const double PADDING = 0.04;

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

struct scale chart_scale(struct arena *arena, enum axis_kind kind, double least, double most)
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
