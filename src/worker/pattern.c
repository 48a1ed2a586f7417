#include "worker/pattern.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/numbers.h"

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

/* POSIX lacks the \d and \s that most people write, and would read them as letters. */
static const char *to_posix(struct arena *arena, const char *expression)
{
    struct text posix = text_new(arena);
    bool in_brackets = false;

    for (const char *c = expression; *c; c++) {
        if (*c == '\\' && (c[1] == 'd' || c[1] == 's')) {
            text_add(&posix, in_brackets ? "%s" : "[%s]", *++c == 'd' ? "0-9" : " \t");
        } else if (*c == '\\' && c[1]) {
            text_add(&posix, in_brackets ? "%c" : "\\%c", *++c);
        } else {
            in_brackets = *c == '[' || (in_brackets && *c != ']');
            text_add(&posix, "%c", *c);
        }
    }
    return posix.bytes;
}

enum status pattern_open(struct arena *arena, enum timing timing, const char *expression, struct pattern *pattern)
{
    const char *flag = known_timings[timing].flag;
    char complaint[128];

    *pattern = (struct pattern){.timing = timing, .has_commas = strchr(expression, ','), .line = text_new(arena)};
    if (strlen(expression) > MOST_EXPRESSION_BYTES)
        return FAIL(STATUS_BAD_INPUT, "%s is over the limit of %d bytes", flag, MOST_EXPRESSION_BYTES);

    int error = regcomp(&pattern->regex, to_posix(arena, expression), REG_EXTENDED);
    if (error) {
        regerror(error, &pattern->regex, complaint, sizeof complaint);
        return FAIL(STATUS_BAD_INPUT, "%s '%s' is no POSIX extended regular expression: %s", flag, expression,
                    complaint);
    }
    if (pattern->regex.re_nsub == 0) {
        pattern_close(pattern);
        return FAIL(STATUS_BAD_INPUT, "%s '%s' needs parentheses round the number, as in 'took ([0-9.]+) ms'", flag,
                    expression);
    }
    return STATUS_OK;
}

void pattern_close(struct pattern *pattern)
{
    regfree(&pattern->regex);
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
    return text_to_real(number, value) && *value > 0;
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

/* The whole number that the group touches, since a greedy .* before the group leaves it only the last digit. */
static bool read_match(const struct pattern *pattern, const char *line, regmatch_t group, double *value)
{
    SCOPED_ARENA(arena);
    const char *start = line + group.rm_so;

    while (start < line + group.rm_eo && isspace((unsigned char)*start))
        start++;
    if (!is_in_number(pattern, line, start))
        return false;

    const char *end = start;
    while (start > line && is_in_number(pattern, line, start - 1))
        start--;
    while (is_in_number(pattern, line, end) ||
           (*end == ',' && end + 1 < line + group.rm_eo && isdigit((unsigned char)end[1])))
        end++;

    /* A part of 01:30 or of 1m30s is no time. */
    bool is_part = (*end == ':' || *end == 'm' || *end == 'h') && isdigit((unsigned char)end[1]);
    if (is_part || !parse_number(text_format(&arena, "%.*s", (int)(end - start), start), value))
        return false;
    *value *= pattern->timing == TIMING_TIME ? unit_s(&arena, end) : 1;
    return true;
}

static void end_line(struct pattern *pattern)
{
    struct text *line = &pattern->line;
    regmatch_t groups[2];
    double value;

    remove_colours(line->bytes);
    if (line->length <= MOST_LINE_BYTES && pattern->readings.count < MOST_READINGS &&
        regexec(&pattern->regex, line->bytes, COUNT_OF(groups), groups, 0) == 0 && groups[1].rm_so >= 0) {
        if (read_match(pattern, line->bytes, groups[1], &value))
            LIST_ADD(line->arena, pattern->readings) = value;
        else if (!pattern->fault)
            pattern->fault = text_format(line->arena, "%.*s", QUOTED_BYTES, line->bytes);
    }
    line->length = 0;
    line->bytes[0] = '\0';
}

void pattern_feed(struct pattern *pattern, const char *bytes, size_t length)
{
    FOR_EACH_OF (byte, bytes, (ptrdiff_t)length) {
        if (*byte == '\n' || *byte == '\r' || *byte == '\0')
            end_line(pattern);
        else if (pattern->line.length <= MOST_LINE_BYTES)
            text_add_bytes(&pattern->line, byte, 1);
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
        return FAIL(STATUS_FAILED, "%s matched, but found no single number above 0 in: %s", flag, pattern->fault);
    if (!readings->count)
        return FAIL(STATUS_FAILED, "%s matched no line of the program's output", flag);

    qsort(readings->items, (size_t)readings->count, sizeof *readings->items, ascending);
    *median = (readings->items[(readings->count - 1) / 2] + readings->items[readings->count / 2]) / 2;
    return STATUS_OK;
}
