#include "results/durations.h"

#define DIGITS "0123456789"

enum { MINUTE_S = 60, HOUR_S = 3600, MOST_SPELLINGS = 8 };

static const char NARROW_SPACE[] = "\u202f";

static const struct unit {
    double seconds;
    const char *spellings[MOST_SPELLINGS];
} UNITS[] = {
    {HOUR_S, {"h", "hr", "hrs", "hour", "hours", "小时", "時間"}},
    {MINUTE_S, {"m", "min", "mins", "minute", "minutes", "分", "分钟"}},
    {1, {"s", "sec", "secs", "second", "seconds", "秒"}},
    {1e-3, {"ms", "msec", "msecs", "millisecond", "milliseconds", "毫秒"}},
    {1e-6, {"us", "\u00b5s", "\u03bcs", "usec", "microsecond", "microseconds"}},
    {1e-9, {"ns", "nanosecond", "nanoseconds"}},
};

/* 0 for what is no unit of time. */
static double seconds_in(struct arena *arena, const char *text, bool is_last)
{
    struct strings words = text_split(arena, text, " .,/");
    bool is_per_epoch = is_last && words.count > 1 && text_equal_ignoring_case(words.items[words.count - 1], "epoch");

    words.count -= is_per_epoch;
    words.count -= is_per_epoch && text_equal_ignoring_case(words.items[words.count - 1], "per");
    FOR_EACH_OF (unit, UNITS, COUNT_OF(UNITS)) {
        if (words.count == 1 && text_choice(words.items[0], unit->spellings) >= 0)
            return unit->seconds;
    }
    return 0;
}

/* With its marks between thousands, and its exponent. */
static size_t number_length(const char *text)
{
    const char *end = text + strspn(text, DIGITS ".,' ");

    while (text_starts_with(end, NARROW_SPACE))
        end += strlen(NARROW_SPACE) + strspn(end + strlen(NARROW_SPACE), DIGITS ".,");
    if (*end == 'e' || *end == 'E')
        end += 1 + strspn(end + 1, DIGITS "+-");
    return (size_t)(end - text);
}

/* H:MM:SS, or M:SS with a fraction. */
static struct duration split_clock(struct arena *arena, const char *text)
{
    struct strings fields = text_split(arena, text, ":");
    struct duration duration = {0};
    bool is_clear = fields.count == 3 || (fields.count == 2 && strpbrk(fields.items[1], ".,"));

    for (int i = 0; i < fields.count && is_clear; i++) {
        if (i > 0 && (strspn(fields.items[i], DIGITS) != 2 || *fields.items[i] > '5'))
            return (struct duration){0};
        LIST_ADD(arena, duration) = (struct duration_part){fields.items[i], pow(MINUTE_S, fields.count - 1 - i)};
    }
    return duration;
}

struct duration duration_split(struct arena *arena, const char *text)
{
    struct duration duration = {0};

    if (strchr(text, ':') && !text[strspn(text, DIGITS ":.,")])
        return split_clock(arena, text);

    for (double larger_s = INFINITY; *text;) {
        size_t digits = number_length(text);
        size_t letters = strcspn(text + digits, DIGITS);

        if (!digits || !letters)
            return (struct duration){0};

        char *number = text_format(arena, "%.*s", (int)digits, text);
        const char *unit = text_format(arena, "%.*s", (int)letters, text + digits);
        text += digits + letters;

        double unit_s = seconds_in(arena, unit, !*text);
        if (unit_s == 0 || unit_s >= larger_s)
            return (struct duration){0};
        if (text_ends_with(number, NARROW_SPACE))
            number[digits - strlen(NARROW_SPACE)] = '\0';
        LIST_ADD(arena, duration) = (struct duration_part){text_trim(number), unit_s};
        larger_s = unit_s;
    }
    return duration;
}
