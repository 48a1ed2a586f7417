#include "worker/pattern.h"

#include <ctype.h>
#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/unicode.h"

enum { MOST_EXPRESSION_BYTES = 1000, MOST_LINE_BYTES = 1 << 14, MOST_READINGS = 1000000, QUOTED_BYTES = 200 };

static const char DIGITS[] = "0123456789";

const struct timing_info known_timings[TIMING_COUNT] = {
    [TIMING_WALL] = {"wall", NULL},
    [TIMING_TIME] = {"time", "--time-from"},
    [TIMING_RATE] = {"rate", "--rate-from"},
};

static const struct {
    const char *names;
    double seconds;
} UNITS[] = {
    {"ns nsec nanoseconds", 1e-9},
    {"us µs μs usec microseconds", 1e-6},
    {"ms msec msecs millisecond milliseconds", 1e-3},
    {"m min mins minute minutes", 60},
    {"h hour hours", 3600},
};

static const char *describe_error(struct arena *arena, int error)
{
    PCRE2_UCHAR text[128];

    pcre2_get_error_message(error, text, sizeof text);
    return text_copy(arena, (char *)text);
}

enum status pattern_open(struct arena *arena, enum timing timing, const char *expression, struct pattern *pattern)
{
    const char *flag = known_timings[timing].flag;
    uint32_t groups;
    size_t error_at;
    int error;

    *pattern = (struct pattern){.timing = timing, .has_commas = strchr(expression, ','), .line = text_new(arena)};
    if (strlen(expression) > MOST_EXPRESSION_BYTES)
        return FAIL(STATUS_BAD_INPUT, "%s is over the limit of %d bytes", flag, MOST_EXPRESSION_BYTES);

    pattern->regex = pcre2_compile((PCRE2_SPTR)expression, PCRE2_ZERO_TERMINATED, PCRE2_UTF | PCRE2_MATCH_INVALID_UTF,
                                   &error, &error_at, NULL);
    if (!pattern->regex)
        return FAIL(STATUS_BAD_INPUT, "%s '%s' is no regular expression: %s", flag, expression,
                    describe_error(arena, error));

    pcre2_pattern_info(pattern->regex, PCRE2_INFO_CAPTURECOUNT, &groups);
    if (!groups) {
        pattern_close(pattern);
        return FAIL(STATUS_BAD_INPUT, "%s '%s' needs parentheses around the number, as in 'took ([0-9.]+) ms'", flag,
                    expression);
    }
    pattern->match = pcre2_match_data_create_from_pattern(pattern->regex, NULL);
    return STATUS_OK;
}

void pattern_close(struct pattern *pattern)
{
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->regex);
}

static void remove_colours(char *line)
{
    char *to = line;

    for (const char *from = line; *from;) {
        size_t code = text_starts_with(from, "\033[") ? 2 + strspn(from + 2, "0123456789;?") : 0;

        if (code && from[code])
            from += code + 1;
        else
            *to++ = *from++;
    }
    *to = '\0';
}

static bool is_in_number(const struct pattern *pattern, const char *line, const char *at)
{
    bool follows_digit = at > line && isdigit((unsigned char)at[-1]);

    if (*at == ',')
        return !pattern->has_commas && follows_digit && isdigit((unsigned char)at[1]);
    if (*at == '.')
        return isdigit((unsigned char)at[1]) && !(at > line && at[-1] == '.');
    if (*at == 'e' || *at == 'E')
        return follows_digit && isdigit((unsigned char)at[1 + (at[1] == '-' || at[1] == '+')]);
    if (*at == '-' || *at == '+')
        return at > line && tolower((unsigned char)at[-1]) == 'e' && is_in_number(pattern, line, at - 1);
    return isdigit((unsigned char)*at);
}

/* Commas that each have three digits after them part thousands. Any other is a decimal comma. */
static bool parse_number(char *number, double *value)
{
    bool has_thousands = *number != '0';
    char *to = number;

    for (const char *comma = strchr(number, ','); comma; comma = strchr(comma + 1, ','))
        has_thousands &= strspn(comma + 1, DIGITS) == 3;
    for (const char *from = number; *from; from++) {
        if (*from != ',' || !has_thousands)
            *to++ = *from == ',' ? '.' : *from;
    }
    *to = '\0';
    return text_to_real(number, value);
}

static double unit_s(struct arena *arena, const char *after)
{
    struct strings words = text_split(arena, after, " \t/.,;:)]|\"'0123456789");

    for (int i = 0; words.count && i < COUNT_OF(UNITS); i++) {
        if (text_starts_with(after + strspn(after, " \t"), words.items[0]) &&
            strings_contain(text_split(arena, UNITS[i].names, " "), words.items[0]))
            return UNITS[i].seconds;
    }
    return 1;
}

/* A progress bar goes from 950it/s to 1.05kit/s. */
static double multiplier(const char *after)
{
    return *after == 'k' || *after == 'K' ? 1e3 : *after == 'M' ? 1e6 : *after == 'G' ? 1e9 : 1;
}

/* As in 1:02:03 and 1m30s. */
static bool parts_a_duration(const char *line, const char *at)
{
    return at > line && isdigit((unsigned char)at[-1]) && (*at == ':' || *at == 'm' || *at == 'h') &&
           isdigit((unsigned char)at[1]);
}

/* The whole number that the group touches, since a greedy .* before the group leaves it only the last digit. */
static bool read_match(const struct pattern *pattern, const char *line, const size_t group[2], double *value)
{
    SCOPED_ARENA(arena);
    const char *start = line + group[0];
    const char *group_end = line + group[1];
    double earlier_parts_s = 0;

    while (start < group_end && isspace((unsigned char)*start))
        start++;
    if (!is_in_number(pattern, line, start))
        return false;
    while (start > line && is_in_number(pattern, line, start - 1))
        start--;
    if (start > line && parts_a_duration(line, start - 1))
        return false;

    for (const char *end = start;; start = ++end) {
        while (is_in_number(pattern, line, end) ||
               (*end == ',' && end + 1 < group_end && isdigit((unsigned char)end[1])))
            end++;
        if (!parse_number(text_format(&arena, "%.*s", (int)(end - start), start), value))
            return false;
        if (!parts_a_duration(line, end)) {
            *value =
                earlier_parts_s + *value * (pattern->timing == TIMING_TIME ? unit_s(&arena, end) : multiplier(end));
            return isnormal(*value);
        }
        if (end + 1 >= group_end || pattern->timing != TIMING_TIME)
            return false;
        earlier_parts_s =
            *end == ':' ? (earlier_parts_s + *value) * 60 : earlier_parts_s + *value * unit_s(&arena, end);
    }
}

/* From the first group that took part, so that each side of a | may have its own. */
static void read_line(struct pattern *pattern, const char *line)
{
    struct arena *arena = pattern->line.arena;
    int groups = pcre2_match(pattern->regex, (PCRE2_SPTR)line, PCRE2_ZERO_TERMINATED, 0, 0, pattern->match, NULL);
    const size_t *bounds = pcre2_get_ovector_pointer(pattern->match);
    size_t group = 1;
    double value;

    if (groups == PCRE2_ERROR_NOMATCH)
        return;
    while ((int)group < groups && bounds[2 * group] == PCRE2_UNSET)
        group++;
    if ((int)group < groups && read_match(pattern, line, bounds + 2 * group, &value))
        LIST_ADD(arena, pattern->readings) = value;
    else if (!pattern->fault)
        pattern->fault = unicode_clean(arena, text_format(arena, "%.*s", QUOTED_BYTES, line), " ");
}

static void end_line(struct pattern *pattern)
{
    struct text *line = &pattern->line;

    if (line->length && line->length <= MOST_LINE_BYTES && pattern->readings.count < MOST_READINGS) {
        remove_colours(line->bytes);
        read_line(pattern, line->bytes);
    }
    line->length = 0;
    line->bytes[0] = '\0';
}

/* A progress bar redraws its line after a carriage return, or after backspaces. */
static bool ends_line(char byte)
{
    return byte == '\n' || byte == '\r' || byte == '\b' || byte == '\0';
}

void pattern_feed(struct pattern *pattern, const char *bytes, size_t length)
{
    for (size_t start = 0, end; start < length; start = end + 1) {
        for (end = start; end < length && !ends_line(bytes[end]);)
            end++;
        if (pattern->line.length <= MOST_LINE_BYTES)
            text_add_bytes(&pattern->line, bytes + start, end - start);
        if (end < length)
            end_line(pattern);
    }
}

static int ascending(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

enum status pattern_finish(struct pattern *pattern, double *median)
{
    const char *flag = known_timings[pattern->timing].flag;
    struct readings *readings = &pattern->readings;

    end_line(pattern);
    if (!readings->count && pattern->fault)
        return FAIL(STATUS_FAILED, "%s found no complete number or duration above 0 in: %s", flag, pattern->fault);
    if (!readings->count)
        return FAIL(STATUS_FAILED, "%s matched no line of the program's output", flag);

    qsort(readings->items, (size_t)readings->count, sizeof *readings->items, ascending);
    *median = readings->items[(readings->count - 1) / 2] / 2 + readings->items[readings->count / 2] / 2;
    return STATUS_OK;
}
