#include "base/unicode.h"

#include <iconv.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "base/string_set.h"

enum { BYTE_ORDER_MARK = 0xfeff, NO_BREAK_SPACE = 0xa0, CHUNK_BYTES = 4096 };
enum { FIRST_FULL_WIDTH = 0xff01, LAST_FULL_WIDTH = 0xff5e };

static const char *stated_encoding;

uint32_t unicode_next(const char **cursor)
{
    utf8proc_int32_t character;
    utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)*cursor, -1, &character);

    *cursor += length > 0 ? length : 1;
    return length > 0 ? (uint32_t)character : UNICODE_REPLACEMENT;
}

/* How many of the first bytes are printable ASCII. Most are, and need no decoding. */
static size_t count_printable(const char *string)
{
    size_t count = 0;

    while (string[count] >= ' ' && string[count] <= '~')
        count++;
    return count;
}

bool unicode_is_valid(const char *string)
{
    while (*(string += count_printable(string))) {
        const char *start = string;

        if (unicode_next(&string) == UNICODE_REPLACEMENT && string == start + 1)
            return false;
    }
    return true;
}

int unicode_width(const char *string)
{
    int width = 0;

    while (*string)
        width += utf8proc_charwidth((utf8proc_int32_t)unicode_next(&string));
    return width;
}

const char *unicode_compose(struct arena *arena, const char *text)
{
    if (!text[count_printable(text)])
        return text;

    char *composed = (char *)utf8proc_NFC((const utf8proc_uint8_t *)text);
    text = composed ? text_copy(arena, composed) : text;
    free(composed);
    return text;
}

char *unicode_narrow(struct arena *arena, const char *text)
{
    char *narrow = ARENA_NEW(arena, char, strlen(text) + 1);

    for (char *end = narrow; *text;) {
        const char *start = text;
        uint32_t character = unicode_next(&text);

        if (character >= FIRST_FULL_WIDTH && character <= LAST_FULL_WIDTH)
            *end++ = (char)(character - FIRST_FULL_WIDTH + '!');
        else
            end = (char *)memcpy(end, start, (size_t)(text - start)) + (text - start);
    }
    return narrow;
}

char *unicode_clean(struct arena *arena, const char *text, const char *line_end)
{
    struct text clean = text_new(arena);

    while (*text) {
        const char *start = text;
        uint32_t character = unicode_next(&text);

        if (character == '\n')
            text_add(&clean, "%s", line_end);
        else if (character < ' ' || (character >= 0x7f && character < 0xa0))
            text_add_bytes(&clean, " ", 1);
        else if (character == UNICODE_REPLACEMENT)
            text_add_bytes(&clean, "?", 1);
        else
            text_add_bytes(&clean, start, (size_t)(text - start));
    }
    return clean.bytes;
}

/* In place: LF for CR and CRLF, a space for a no-break space, and no byte-order mark or DOS end-of-file byte. */
static void make_plain(char *string)
{
    const char *from = string;

    while (*from) {
        const char *start = from;
        uint32_t character = unicode_next(&from);

        if (character == '\r') {
            /* CR CR LF is CRLF that has been converted once more. */
            from += from[0] == '\r' && from[1] == '\n';
            from += *from == '\n';
            *string++ = '\n';
        } else if (character == NO_BREAK_SPACE) {
            *string++ = ' ';
        } else if (character != BYTE_ORDER_MARK && !(character == '\x1a' && !*from)) {
            from += count_printable(from);
            string = (char *)memmove(string, start, (size_t)(from - start)) + (from - start);
        }
    }
    *string = '\0';
}

/* The number of the line in which `text` ends. */
static int last_line(const struct text *text)
{
    char *plain = text_copy(text->arena, text->bytes);
    int line = 1;

    for (make_plain(plain); *plain; plain++)
        line += *plain == '\n';
    return line;
}

static enum status open_converter(const char *encoding, iconv_t *converter)
{
    /* iconv takes an empty name for the locale's encoding, and what follows a slash for options. */
    if (!*encoding || strchr(encoding, '/') || (intptr_t)(*converter = iconv_open("UTF-8", encoding)) == -1)
        return FAIL(STATUS_BAD_INPUT,
                    "'%s' is not an encoding that this system knows; give a name such as "
                    "utf-8, windows-1252, gbk and shift_jis",
                    encoding);
    return STATUS_OK;
}

/* Adds the bytes to `text` as UTF-8, up to the first that is invalid. Returns how many are left. */
static size_t convert(iconv_t converter, const char *bytes, size_t length, struct text *text)
{
    for (bool is_full = true; is_full;) {
        char chunk[CHUNK_BYTES];
        char *end = chunk;
        size_t room = sizeof chunk / 2;

        /* Not by errno, which on Windows is another C library's. An invalid byte stops the next round at once. */
        is_full = iconv(converter, (char **)&bytes, &length, &end, &room) == (size_t)-1 && end > chunk;

        /* Some encodings hold a letter back, in case an accent follows. The other half of the chunk is for that. */
        if (!is_full)
            iconv(converter, NULL, NULL, &end, &(size_t){sizeof chunk / 2});
        text_add_bytes(text, chunk, (size_t)(end - chunk));
    }
    return length;
}

/* Once for each file, though a command may read it several times. */
static void warn_of_windows_1252(const char *name, int line)
{
    static struct arena arena;
    static struct string_set warned;
    int known = warned.keys.count;

    if (string_set_add(&arena, &warned, name) == known)
        note("%s, line %d is not UTF-8, so such lines are read as Windows-1252. If the text looks wrong, name the "
             "file's encoding, as in --encoding gbk.",
             name, line);
}

/* Replaces `text` with a copy in which the lines that are not UTF-8 have been read as Windows-1252. */
static enum status repair_lines(const char *name, struct text *text)
{
    char *line = text->bytes;
    bool has_warned = false;
    iconv_t converter;

    TRY(open_converter("WINDOWS-1252", &converter));
    for (*text = text_new(text->arena); *line;) {
        char *end = line + strcspn(line, "\r\n");
        char line_end = *end;

        *end = '\0';
        if (unicode_is_valid(line)) {
            text_add_bytes(text, line, (size_t)(end - line));
        } else {
            if (!has_warned)
                warn_of_windows_1252(name, last_line(text));
            has_warned = true;

            /* Five bytes mean nothing in Windows-1252. */
            for (size_t left = (size_t)(end - line); (left = convert(converter, end - left, left, text)); left--)
                text_add(text, "\ufffd");
        }
        text_add_bytes(text, &line_end, line_end != '\0');
        line = end + (line_end != '\0');
    }
    iconv_close(converter);
    return STATUS_OK;
}

enum status unicode_set_encoding(const char *encoding)
{
    iconv_t converter;

    if (encoding) {
        TRY(open_converter(encoding, &converter));
        iconv_close(converter);
    }
    stated_encoding = encoding;
    return STATUS_OK;
}

/* NULL if nothing says. UTF-16 with no mark shows by the zero byte of its first character. */
static const char *encoding_of(const struct text *raw, enum unicode_preference preference)
{
    const char *bytes = raw->bytes;

    if (text_starts_with(bytes, "\xef\xbb\xbf"))
        return "UTF-8";
    if (text_starts_with(bytes, "\xff\xfe") || (!stated_encoding && raw->length >= 2 && bytes[0] && !bytes[1]))
        return "UTF-16LE";
    if (text_starts_with(bytes, "\xfe\xff") || (!stated_encoding && raw->length >= 2 && !bytes[0] && bytes[1]))
        return "UTF-16BE";
    if (preference == UNICODE_UTF8_FIRST && strlen(bytes) == raw->length && unicode_is_valid(bytes))
        return NULL;
    return stated_encoding;
}

enum status unicode_decode(struct arena *arena, const char *name, const char *bytes, size_t length,
                           enum unicode_preference preference, char **decoded)
{
    struct text text = text_new(arena);
    size_t invalid_bytes = 0;
    iconv_t converter;

    text_add_bytes(&text, bytes, length);
    const char *encoding = encoding_of(&text, preference);
    if (encoding) {
        /* A tool that knows no UTF-16 may have added one byte, for the end of the line or the file. */
        length -= text_starts_with(encoding, "UTF-16") ? length % 2 : 0;
        TRY(open_converter(encoding, &converter));
        text.length = 0;
        invalid_bytes = convert(converter, bytes, length, &text);
        iconv_close(converter);
    }

    if (strlen(text.bytes) != text.length)
        return FAIL(STATUS_BAD_INPUT, "%s: this is not a text file", name);
    if (invalid_bytes)
        return FAIL(STATUS_BAD_INPUT, "%s, line %d: this is not valid %s, which %s", name, last_line(&text), encoding,
                    encoding == stated_encoding ? "--encoding names" : "the file's first bytes stand for");
    if (!unicode_is_valid(text.bytes))
        TRY(repair_lines(name, &text));

    make_plain(text.bytes);
    *decoded = text.bytes;
    return STATUS_OK;
}
