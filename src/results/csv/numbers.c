#include "results/csv/numbers.h"

#include <string.h>

enum { GROUP_DIGITS = 3 };

static size_t count_digits(const char *text)
{
    size_t count = 0;

    while (text[count] >= '0' && text[count] <= '9')
        count++;
    return count;
}

/* The bytes of the mark between thousands that starts `text`, or 0. */
static size_t grouping_bytes(const char *text, char decimal)
{
    static const char narrow_space[] = "\u202f";
    static const char apostrophe[] = "\u2019";

    if (*text == '.' || *text == ',' || *text == ' ' || *text == '\'')
        return *text != decimal;
    if (*text == narrow_space[0] && (text_starts_with(text, narrow_space) || text_starts_with(text, apostrophe)))
        return strlen(narrow_space);
    return 0;
}

static bool reads_with(const char *text, char decimal)
{
    text += *text == '-' || *text == '+';

    size_t digits = count_digits(text);
    bool may_group = digits && digits <= GROUP_DIGITS && *text != '0';
    text += digits;
    for (size_t bytes; may_group && (bytes = grouping_bytes(text, decimal)); text += bytes + GROUP_DIGITS) {
        if (count_digits(text + bytes) != GROUP_DIGITS)
            return false;
    }

    if (*text == decimal) {
        size_t decimals = count_digits(++text);

        digits += decimals;
        text += decimals;
    }
    if (*text == 'e' || *text == 'E') {
        text += 1 + (text[1] == '-' || text[1] == '+');
        return digits && count_digits(text) && !text[count_digits(text)];
    }
    return digits && !*text;
}

unsigned number_decimal_marks(const char *text)
{
    return (reads_with(text, '.') ? MARK_POINT : 0) | (reads_with(text, ',') ? MARK_COMMA : 0);
}

const char *number_normalise(struct arena *arena, const char *text, enum decimal_mark mark)
{
    char *plain = text_copy(arena, text);
    char *end = plain;

    for (; *text; text++) {
        if (*text == (mark == MARK_POINT ? '.' : ','))
            *end++ = '.';
        else if (strchr("0123456789+-eE", *text))
            *end++ = *text;
    }
    *end = '\0';
    return plain;
}
