/* Text as editors and spreadsheets save it, and as terminals show it. */
#pragma once

#include <stdint.h>

#include "base/text.h"

enum { UNICODE_REPLACEMENT = 0xfffd };

enum unicode_preference {
    UNICODE_AS_STATED,
    UNICODE_UTF8_FIRST, /* for a file that this program may have written: if it is valid UTF-8, it is read as that */
};

/* States the encoding of the files that this process reads, by a name that iconv knows and that lasts; or NULL. */
enum status unicode_set_encoding(const char *encoding);

/*
 * Turns a file's bytes into UTF-8 with LF line ends. A byte-order mark goes before the stated encoding. With neither,
 * lines that are not UTF-8 are read as Windows-1252, with a warning. `name` is for messages.
 */
enum status unicode_decode(struct arena *arena, const char *name, const char *bytes, size_t length,
                           enum unicode_preference preference, char **decoded);

bool unicode_is_valid(const char *string);

/* Steps over one character. A byte that starts none comes back as U+FFFD. */
uint32_t unicode_next(const char **cursor);

/* Columns on a terminal: two for Chinese, Japanese, Korean and emoji, none for a combining mark. */
int unicode_width(const char *string);

/* An accent and its letter as one character, as most keyboards give them: NFC. It may return `text` itself. */
const char *unicode_compose(struct arena *arena, const char *text);

/* A copy, with ASCII in place of the full-width forms of Chinese and Japanese keyboards. */
char *unicode_narrow(struct arena *arena, const char *text);

/* Without control characters, and valid UTF-8. Line ends become `line_end`. */
char *unicode_clean(struct arena *arena, const char *text, const char *line_end);
