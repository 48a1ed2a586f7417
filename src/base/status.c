#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = 4096 };

static _Thread_local char cause[MESSAGE_BYTES];
static _Thread_local char remedy[MESSAGE_BYTES];
static _Thread_local char cause_and_remedy[MESSAGE_BYTES + sizeof ". Fix: " + MESSAGE_BYTES];

/* Messages quote users' files, which must not get to steer the terminal. */
static void format_printable(char *line, const char *format, va_list arguments)
{
    vsnprintf(line, MESSAGE_BYTES, format, arguments);
    for (char *c = line; *c; c++) {
        if (((unsigned char)*c < ' ' && *c != '\n') || *c == '\x7f')
            *c = '?';
    }
}

void status_set_message(const char *format, ...)
{
    char line[MESSAGE_BYTES];
    va_list arguments;

    va_start(arguments, format);
    format_printable(line, format, arguments);
    va_end(arguments);
    memcpy(cause, line, strlen(line) + 1);
    remedy[0] = '\0';
}

enum status status_fix(enum status status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    format_printable(remedy, format, arguments);
    va_end(arguments);
    snprintf(cause_and_remedy, sizeof cause_and_remedy, "%s. Fix: %s", cause, remedy);
    return status;
}

const char *status_message(void)
{
    return *remedy ? cause_and_remedy : cause;
}

const char *status_cause(void)
{
    return cause;
}

const char *status_remedy(void)
{
    return remedy;
}

enum status status_worst(enum status one, enum status other)
{
    static const int rank[] = {
        [STATUS_OK] = 0,     [STATUS_INCONCLUSIVE] = 1, [STATUS_UNAVAILABLE] = 2,
        [STATUS_FAILED] = 3, [STATUS_REGRESSION] = 4,   [STATUS_BAD_INPUT] = 5,
    };
    return rank[one] >= rank[other] ? one : other;
}

void note(const char *format, ...)
{
    char line[MESSAGE_BYTES];
    va_list arguments;

    va_start(arguments, format);
    format_printable(line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s\n", line);
    (void)fflush(stderr); /* which has a buffer on Windows */
}
