/* How functions fail: they return a status, and leave a message for the person who ran the program. */
#pragma once

#include "base/conventions.h"

#define PRINTF_LIKE(format_index) __attribute__((format(PRINTF_DIALECT, format_index, (format_index) + 1)))

enum status {
    STATUS_OK,
    STATUS_UNAVAILABLE,  /* this machine lacks the means: no GPU, no library */
    STATUS_FAILED,       /* the means are there, and broke */
    STATUS_BAD_INPUT,    /* a flag or a file of the user's */
    STATUS_REGRESSION,   /* wrong numbers, a slowdown, or a mode that no longer runs */
    STATUS_INCONCLUSIVE, /* a regression cannot be ruled out */
};

/* Passes a failure on to the caller. */
#define TRY(call)                     \
    do {                              \
        enum status failure = (call); \
        if (failure != STATUS_OK)     \
            return failure;           \
    } while (0)

/* Sets this thread's message and yields `status`. The arguments may include status_message(), to add context. */
#define FAIL(status, ...) (status_set_message(__VA_ARGS__), (status))

PRINTF_LIKE(1) void status_set_message(const char *format, ...);

/* Adds what the user can do about a failure, and yields its status: status_fix(FAIL(...), "reboot"). */
PRINTF_LIKE(2) enum status status_fix(enum status status, const char *format, ...);

/* Of this thread's last failure. The message is "CAUSE. Fix: REMEDY", or only the cause if the remedy is "". */
const char *status_message(void);
const char *status_cause(void);
const char *status_remedy(void);

/* Of two outcomes, the one that the user must hear about. */
enum status status_worst(enum status one, enum status other);

/* Prints one line on standard error. */
PRINTF_LIKE(1) void note(const char *format, ...);
