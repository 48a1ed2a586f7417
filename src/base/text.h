/* Building, splitting and strictly parsing strings, on top of <string.h>. The program never leaves the C locale. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/arena.h"
#include "base/numbers.h"
#include "base/status.h"

/* A growing string, always NUL-terminated. It may hold NUL bytes too. */
struct text {
    struct arena *arena;
    char *bytes;
    size_t length;
    size_t capacity;
};

struct text text_new(struct arena *arena);
void text_reserve(struct text *text, size_t more);
void text_add_bytes(struct text *text, const void *bytes, size_t length);
PRINTF_LIKE(2) void text_add(struct text *text, const char *format, ...);

/* Adds an item to a list: `separator` goes first, unless the text is empty. */
PRINTF_LIKE(3) void text_add_item(struct text *text, const char *separator, const char *format, ...);

PRINTF_LIKE(2) char *text_format(struct arena *arena, const char *format, ...);
char *text_copy(struct arena *arena, const char *string);

struct strings {
    const char **items;
    int count;
};

void strings_add(struct arena *arena, struct strings *strings, const char *string);
void strings_sort(struct strings *strings);
bool strings_contain(struct strings strings, const char *string);
char *strings_join(struct arena *arena, struct strings strings, const char *separator);
char *strings_enumerate(struct arena *arena, struct strings strings); /* "a, b and c" */

/* The non-empty pieces between any of the separators. */
struct strings text_split(struct arena *arena, const char *string, const char *separators);

bool text_equal(const char *one, const char *other);
bool text_equal_ignoring_case(const char *one, const char *other);
bool text_starts_with(const char *string, const char *prefix);
bool text_ends_with(const char *string, const char *suffix);

/* Like strcmp, but runs of digits count as numbers: 9.10 comes after 9.9. */
int text_compare_naturally(const char *one, const char *other);

/* As one word for a shell. */
const char *text_quote_for_shell(struct arena *arena, const char *word);

/* As a command line. */
const char *strings_quote_for_shell(struct arena *arena, struct strings words);

/* Cuts blanks off both ends, in place. */
char *text_trim(char *string);

/* A copy, with its ASCII letters in lower case. */
char *text_lower(struct arena *arena, const char *string);

/* Both accept a decimal number and nothing else: no blank, no trailing letter, no NaN. */
bool text_to_integer(const char *string, long long *value);
bool text_to_real(const char *string, double *value);

/* The index of `word`, in any letter case, in a NULL-terminated list; or -1. */
int text_choice(const char *word, const char *const *choices);

/* The same, with a message that starts "'WORD' is not WHAT". */
enum status text_choose(const char *what, const char *word, const char *const *choices, int *choice);

/* "did you mean X?" if `word` looks like a typo for one of a NULL-terminated list, else "choose from ...". */
char *text_suggest(struct arena *arena, const char *word, const char *const *choices);

/* Paths as text: these look at no disk. */
char *path_join(struct arena *arena, const char *folder, const char *name);
char *path_folder(struct arena *arena, const char *path);
const char *path_name(const char *path);
bool path_is_absolute(const char *path);
bool path_has_folder(const char *path);

/* The shell pattern that matches this path alone. A backslash is no escape in it. */
const char *path_as_pattern(struct arena *arena, const char *path);
