#include "render/units.h"

static double three_digits(double value)
{
    double scale = pow(10, 2 - floor(log10(fabs(value))));
    return isfinite(scale) ? round(value * scale) / scale : 0;
}

const char *units_round_number(struct arena *arena, double value)
{
    if (value < 1000 || value >= 1e12)
        return text_format(arena, "%g", value);

    const char *plain = text_format(arena, "%.0f", value);
    struct text grouped = text_new(arena);
    for (size_t left = strlen(plain); left; left--)
        text_add(&grouped, left % 3 == 1 && left > 1 ? "%c," : "%c", *plain++);
    return grouped.bytes;
}

const char *units_digits(struct arena *arena, double value)
{
    if (!isfinite(value))
        return "";

    double rounded = three_digits(value);
    if (fabs(rounded) >= 1e12 || (rounded != 0 && fabs(rounded) < 1e-6))
        return text_format(arena, "%.2e", value);
    if (rounded < 1000)
        return text_format(arena, "%.*f", rounded == 0 ? 0 : (int)fmax(2 - floor(log10(fabs(rounded))), 0), rounded);

    return units_round_number(arena, rounded);
}

static const char *with_time_unit(struct arena *arena, double seconds, const char *(*write)(struct arena *, double))
{
    double rounded = fabs(three_digits(seconds));

    if (rounded >= 1)
        return text_format(arena, "%s s", write(arena, seconds));
    if (rounded >= 1e-3)
        return text_format(arena, "%s ms", write(arena, seconds * 1e3));
    return text_format(arena, "%s µs", write(arena, seconds * 1e6));
}

const char *units_time(struct arena *arena, double seconds)
{
    return isfinite(seconds) ? with_time_unit(arena, seconds, units_digits) : "";
}

const char *units_round_time(struct arena *arena, double seconds)
{
    return with_time_unit(arena, seconds, units_round_number);
}

const char *units_factor(struct arena *arena, double ratio)
{
    return isfinite(ratio) ? text_format(arena, "%s×", units_digits(arena, ratio)) : "";
}

const char *units_format(struct arena *arena, const char *format, double value)
{
    return isfinite(value) ? text_format(arena, format, value) : "";
}

const char *units_change(struct arena *arena, double ratio)
{
    /* Adding zero turns -0 into 0. */
    return units_format(arena, "%+.1f%%", round(1000 * (ratio - 1)) / 10 + 0.0);
}

const char *units_accuracy(struct arena *arena, double fraction)
{
    return units_format(arena, "%.2f%%", 100 * fraction);
}

const char *units_spread(struct arena *arena, double fraction)
{
    return units_format(arena, fraction < 0.001 ? "±%.2f%%" : "±%.1f%%", 100 * fraction);
}
