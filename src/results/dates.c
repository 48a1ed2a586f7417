#include "results/dates.h"

#include <ctype.h>
#include <time.h>

enum {
    MINUTE_S = 60,
    HOUR_S = 3600,
    DAY_S = 86400,
    FIRST_YEAR = 1970,
    LAST_YEAR = 2999,
    SERIAL_OF_1970 = 25569, /* spreadsheets count days from the end of 1899 */
    SERIAL_OF_2100 = 73051,
};

static const char *const MONTHS[] = {"january", "february",  "march",   "april",    "may",      "june", "july",
                                     "august",  "september", "october", "november", "december", NULL};

struct part {
    int value;
    int digits; /* 0 for a month's name */
};

static struct part take_digits(const char **text)
{
    struct part part = {0};

    for (; isdigit((unsigned char)**text) && part.digits < 4; part.digits++)
        part.value = 10 * part.value + *(*text)++ - '0';
    return part;
}

/* Steps over the blanks before it, and over `word` if it is there in any letter case. */
static bool take_word(const char **text, const char *word)
{
    *text += strspn(*text, " ");
    for (size_t i = 0; word[i]; i++) {
        if (tolower((unsigned char)(*text)[i]) != word[i])
            return false;
    }
    *text += strlen(word);
    return true;
}

/* Its value is 0 if there is none. */
static struct part take_part(const char **text)
{
    for (int month = 0; MONTHS[month] && isalpha((unsigned char)**text); month++) {
        const char brief[] = {MONTHS[month][0], MONTHS[month][1], MONTHS[month][2], '\0'};

        if (take_word(text, MONTHS[month]) || take_word(text, brief))
            return (struct part){month + 1, 0};
    }
    return take_digits(text);
}

static double midnight_s(int year, int month, int day)
{
    struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    double seconds = (double)timegm(&date);

    /* timegm() turns the 30th of February into a day of March. */
    return year >= FIRST_YEAR && year <= LAST_YEAR && date.tm_mon == month - 1 && date.tm_mday == day ? seconds : NAN;
}

static double take_day(const char **text, enum date_order order)
{
    struct part first = take_part(text);
    bool has_points = **text == '.';

    *text += strspn(*text, "-/., ");
    struct part second = take_part(text);
    *text += strspn(*text, "-/., ");
    struct part third = take_digits(text);

    if (first.digits == 4)
        return midnight_s(first.value, second.value, third.value);
    if ((third.digits != 2 && third.digits != 4) || (!first.digits && !second.digits))
        return NAN;

    int year = third.digits == 2 ? 2000 + third.value : third.value;
    if (!first.digits || (second.digits && !has_points && order == MONTH_FIRST))
        return midnight_s(year, first.value, second.value);
    return midnight_s(year, second.value, first.value);
}

static double take_clock(const char **text)
{
    struct part hour = take_digits(text);
    struct part minute = take_word(text, ":") ? take_digits(text) : (struct part){0};
    double second = take_word(text, ":") ? take_digits(text).value : 0;

    if (**text == '.' || **text == ',') {
        for (int place = 1; isdigit((unsigned char)*++*text); place++)
            second += (**text - '0') * pow(10, -place);
    }

    /* Newer spreadsheets put a narrow space before AM and PM. */
    take_word(text, "\u202f");
    bool is_afternoon = take_word(text, "pm");
    if ((is_afternoon || take_word(text, "am")) && hour.value <= 12)
        hour.value = hour.value % 12 + 12 * is_afternoon;

    if (hour.value > 23 || minute.digits != 2 || minute.value > 59 || second >= 61)
        return NAN;
    return hour.value * HOUR_S + minute.value * MINUTE_S + second;
}

/* How far the clock is ahead of UTC. */
static double take_zone(const char **text)
{
    if (!take_word(text, "z") && !take_word(text, "utc"))
        take_word(text, "gmt");

    int sign = take_word(text, "+") ? 1 : take_word(text, "-") ? -1 : 0;
    if (!sign)
        return 0;

    struct part part = take_digits(text);
    int hours = part.digits == 4 ? part.value / 100 : part.value;
    int minutes = part.digits == 4 ? part.value % 100 : take_word(text, ":") ? take_digits(text).value : 0;
    return part.digits && hours <= 14 && minutes <= 59 ? (double)sign * (hours * HOUR_S + minutes * MINUTE_S) : NAN;
}

double date_read(const char *text, enum date_order order)
{
    double serial;

    if (text_to_real(text, &serial))
        return serial >= SERIAL_OF_1970 && serial < SERIAL_OF_2100 ? (serial - SERIAL_OF_1970) * DAY_S : NAN;

    double seconds = take_day(&text, order);
    text += strspn(text, "Tt, ");
    if (*text) {
        seconds += take_clock(&text);
        seconds -= take_zone(&text);
    }
    return *text || seconds < 0 ? NAN : seconds;
}

double date_seconds(const char *utc)
{
    return date_read(utc, DAY_FIRST);
}

char *date_write(struct arena *arena, double seconds)
{
    long long milliseconds = llround(1000 * seconds);
    struct tm date;

    gmtime_r(&(time_t){milliseconds / 1000}, &date);
    return text_format(arena, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", date.tm_year + 1900, date.tm_mon + 1, date.tm_mday,
                       date.tm_hour, date.tm_min, date.tm_sec, (int)(milliseconds % 1000));
}

double date_read_since(const char *text, double now_s)
{
    SCOPED_ARENA(arena);
    size_t digits = strspn(text, "0123456789");
    const char *const units[] = {"d", "day", "days", NULL};
    double days;

    if (text_choice(text_trim(text_copy(&arena, text + digits)), units) >= 0)
        return text_to_real(text_format(&arena, "%.*s", (int)digits, text), &days) ? now_s - days * DAY_S : NAN;

    /* A bare number would be read as a spreadsheet's date. */
    double day_first = text[digits] ? date_read(text, DAY_FIRST) : NAN;
    double month_first = text[digits] ? date_read(text, MONTH_FIRST) : NAN;
    return day_first < month_first || day_first > month_first ? NAN : fmax(day_first, month_first);
}
