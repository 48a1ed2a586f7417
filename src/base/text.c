#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { USUAL_BYTES = 512 }; /* of formatted text; only what is longer is formatted twice */
enum { LONGEST_TYPO = 40, MOST_TYPING_ERRORS = 2, SHORTEST_STEM = 4 };

struct text text_new(struct arena *arena)
{
    return (struct text){.arena = arena, .bytes = ARENA_NEW(arena, char, 1), .capacity = 1};
}

void text_reserve(struct text *text, size_t more)
{
    if (text->length + more < text->capacity)
        return;
    text->capacity = MAX(2 * text->capacity, text->length + more + 1);
    text->bytes = memcpy(ARENA_NEW(text->arena, char, text->capacity), text->bytes, text->length);
}

void text_add_bytes(struct text *text, const void *bytes, size_t length)
{
    text_reserve(text, length);
    memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

static void add_formatted(struct text *text, const char *format, va_list arguments)
{
    char line[USUAL_BYTES];
    va_list again;

    va_copy(again, arguments);
    size_t length = (size_t)vsnprintf(line, sizeof line, format, arguments);
    text_reserve(text, length);
    if (length < sizeof line)
        memcpy(text->bytes + text->length, line, length + 1);
    else
        vsnprintf(text->bytes + text->length, length + 1, format, again);
    va_end(again);
    text->length += length;
}

void text_add(struct text *text, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    add_formatted(text, format, arguments);
    va_end(arguments);
}

void text_add_item(struct text *text, const char *separator, const char *format, ...)
{
    va_list arguments;

    if (text->length)
        text_add_bytes(text, separator, strlen(separator));
    va_start(arguments, format);
    add_formatted(text, format, arguments);
    va_end(arguments);
}

char *text_format(struct arena *arena, const char *format, ...)
{
    struct text text = text_new(arena);
    va_list arguments;

    va_start(arguments, format);
    add_formatted(&text, format, arguments);
    va_end(arguments);
    return text.bytes;
}

char *text_copy(struct arena *arena, const char *string)
{
    size_t bytes = strlen(string) + 1;
    return memcpy(ARENA_NEW(arena, char, bytes), string, bytes);
}

void strings_add(struct arena *arena, struct strings *strings, const char *string)
{
    *ARENA_PUSH(arena, strings->items, strings->count) = string;
}

static int compare_strings(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

void strings_sort(struct strings *strings)
{
    if (strings->count)
        qsort(strings->items, (size_t)strings->count, sizeof *strings->items, compare_strings);
}

bool strings_contain(struct strings strings, const char *string)
{
    for (int i = 0; i < strings.count; i++) {
        if (text_equal(strings.items[i], string))
            return true;
    }
    return false;
}

char *strings_join(struct arena *arena, struct strings strings, const char *separator)
{
    struct text text = text_new(arena);

    for (int i = 0; i < strings.count; i++)
        text_add_item(&text, separator, "%s", strings.items[i]);
    return text.bytes;
}

char *strings_enumerate(struct arena *arena, struct strings strings)
{
    struct text text = text_new(arena);

    for (int i = 0; i < strings.count; i++)
        text_add_item(&text, i + 1 < strings.count ? ", " : " and ", "%s", strings.items[i]);
    return text.bytes;
}

struct strings text_split(struct arena *arena, const char *string, const char *separators)
{
    struct strings pieces = {0};
    char *rest = text_copy(arena, string);

    while (*(rest += strspn(rest, separators))) {
        strings_add(arena, &pieces, rest);
        rest += strcspn(rest, separators);
        if (*rest)
            *rest++ = '\0';
    }
    return pieces;
}

bool text_equal(const char *one, const char *other)
{
    return strcmp(one, other) == 0;
}

bool text_equal_ignoring_case(const char *one, const char *other)
{
    return strcasecmp(one, other) == 0;
}

bool text_starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string);
    return length >= strlen(suffix) && text_equal(string + length - strlen(suffix), suffix);
}

int text_compare_naturally(const char *one, const char *other)
{
    for (; *one && *other; one++, other++) {
        size_t digits = strspn(one, "0123456789");
        size_t other_digits = strspn(other, "0123456789");

        if (digits && other_digits && digits != other_digits)
            return digits < other_digits ? -1 : 1;
        if (*one != *other)
            break;
    }
    return (unsigned char)*one - (unsigned char)*other;
}

/* cmd.exe and PowerShell both take this. A backslash is special only before a quote. */
static const char *quote_for_windows(struct arena *arena, const char *word)
{
    struct text quoted = text_new(arena);

    for (const char *c = word; *c; c++) {
        char after = c[strspn(c, "\\")];

        text_add_bytes(&quoted, c, 1);
        if (*c == '"' || (*c == '\\' && (after == '"' || !after)))
            text_add_bytes(&quoted, c, 1);
    }
    return text_format(arena, "\"%s\"", quoted.bytes);
}

const char *text_quote_for_shell(struct arena *arena, const char *word)
{
    struct text quoted = text_new(arena);
    bool plain = *word;

    for (const char *c = word; *c; c++) {
        plain &= isalnum((unsigned char)*c) || strchr("_-+.,:=@%" PATH_SLASHES, *c);
        text_add(&quoted, *c == '\'' ? "'\\%c'" : "%c", *c);
    }
    return plain ? word : ON_WINDOWS ? quote_for_windows(arena, word) : text_format(arena, "'%s'", quoted.bytes);
}

const char *strings_quote_for_shell(struct arena *arena, struct strings words)
{
    struct text line = text_new(arena);

    for (int i = 0; i < words.count; i++)
        text_add_item(&line, " ", "%s", text_quote_for_shell(arena, words.items[i]));
    return line.bytes;
}

char *text_lower(struct arena *arena, const char *string)
{
    char *lower = text_copy(arena, string);

    for (char *c = lower; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return lower;
}

char *text_trim(char *string)
{
    size_t length = strlen(string);

    while (length && isspace((unsigned char)string[length - 1]))
        string[--length] = '\0';
    while (isspace((unsigned char)*string))
        string++;
    return string;
}

static bool consists_of(const char *string, const char *characters)
{
    return *string && !string[strspn(string, characters)];
}

bool text_to_integer(const char *string, long long *value)
{
    char *end;

    errno = 0;
    *value = strtoll(string, &end, 10);
    return consists_of(string, "+-0123456789") && !*end && errno == 0;
}

bool text_to_real(const char *string, double *value)
{
    char *end;

    *value = strtod(string, &end);
    return consists_of(string, "+-0123456789.eE") && !*end && isfinite(*value);
}

int text_choice(const char *word, const char *const *choices)
{
    for (int i = 0; choices[i]; i++) {
        if (text_equal_ignoring_case(word, choices[i]))
            return i;
    }
    return -1;
}

/* Levenshtein's distance, one row of the table at a time. */
static size_t typing_errors(const char *typed, const char *meant)
{
    size_t length = strlen(typed);
    size_t row[LONGEST_TYPO + 1];

    if (length > LONGEST_TYPO)
        return length;
    for (size_t i = 0; i <= length; i++)
        row[i] = i;

    for (; *meant; meant++) {
        size_t diagonal = row[0]++;

        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (tolower((unsigned char)typed[i - 1]) != *meant);

            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

/* Half of the word must be right. And of two errors, people seldom make one in the first letter. */
static bool is_plausible(const char *typed, const char *meant, size_t errors)
{
    typed += strspn(typed, "-");
    meant += strspn(meant, "-");
    return text_equal(typed, meant) || (2 * errors <= MAX(strlen(typed), strlen(meant)) &&
                                        (errors < 2 || tolower((unsigned char)*typed) == *meant));
}

char *text_suggest(struct arena *arena, const char *word, const char *const *choices)
{
    struct text all = text_new(arena);
    const char *closest = NULL;
    size_t fewest = MIN((size_t)MOST_TYPING_ERRORS + 1, strlen(word));

    for (; *choices; choices++) {
        size_t errors = typing_errors(word, *choices);

        if (!is_plausible(word, *choices, errors))
            errors = fewest;

        /* As in --batch-size for --batch, or --optim for --optimizer. */
        size_t shorter = MIN(strlen(word), strlen(*choices));
        if (shorter >= SHORTEST_STEM && strncmp(word, *choices, shorter) == 0)
            errors = MIN(errors, (size_t)MOST_TYPING_ERRORS);

        if (errors < fewest) {
            fewest = errors;
            closest = *choices;
        }
        text_add_item(&all, ", ", "%s", *choices);
    }
    return closest ? text_format(arena, "did you mean %s?", closest) : text_format(arena, "choose from %s", all.bytes);
}

enum status text_choose(const char *what, const char *word, const char *const *choices, int *choice)
{
    SCOPED_ARENA(arena);

    *choice = text_choice(word, choices);
    if (*choice < 0)
        return FAIL(STATUS_BAD_INPUT, "'%s' is not %s; %s", word, what, text_suggest(&arena, word, choices));
    return STATUS_OK;
}

static bool is_slash(char character)
{
    return character && strchr(PATH_SLASHES, character);
}

/* Of "/" or "C:/"; 0 for a relative path. */
static int root_length(const char *path)
{
    int drive = ON_WINDOWS && isalpha((unsigned char)*path) && path[1] == ':' ? 2 : 0;
    return is_slash(path[drive]) ? drive + 1 : 0;
}

bool path_is_absolute(const char *path)
{
    return root_length(path) > 0;
}

bool path_has_folder(const char *path)
{
    return path_name(path) != path;
}

char *path_join(struct arena *arena, const char *folder, const char *name)
{
    return text_format(arena, "%s%s%s", folder, *folder && !*path_name(folder) ? "" : "/", name);
}

const char *path_name(const char *path)
{
    const char *name = path + strlen(path);

    while (name > path && !is_slash(name[-1]))
        name--;
    return name;
}

char *path_folder(struct arena *arena, const char *path)
{
    int length = (int)(path_name(path) - path);
    return length ? text_format(arena, "%.*s", MAX(length - 1, root_length(path)), path) : text_copy(arena, ".");
}

const char *path_as_pattern(struct arena *arena, const char *path)
{
    struct text escaped = text_new(arena);

    for (; *path; path++)
        text_add(&escaped, strchr("*?[", *path) ? "[%c]" : "%c", *path);
    return escaped.bytes;
}
