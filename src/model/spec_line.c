#include "model/spec_line.h"

#include <ctype.h>

static bool is_plain(const char *name)
{
    for (const char *c = name; *c; c++) {
        if (!isalnum((unsigned char)*c) && !strchr("_-.", *c))
            return false;
    }
    return strlen(name) < SPEC_NAME_BYTES;
}

enum status spec_line_split(struct arena *arena, const char *text, const char *noun, const char *example,
                            struct spec_line *line)
{
    struct text spaced = text_new(arena);

    for (; *text && *text != '#' && *text != '\n'; text++)
        text_add_bytes(&spaced, *text == '=' ? " = " : text, *text == '=' ? 3 : 1);

    struct strings words = text_split(arena, spaced.bytes, " \t");
    *line = (struct spec_line){0};
    if (words.count == 0)
        return STATUS_OK;
    if (words.count == 1 || (words.count > 2 && text_equal(words.items[2], "=")))
        return FAIL(STATUS_BAD_INPUT, "%s is a name, a kind and keys, as in: %s", noun, example);
    if (!is_plain(words.items[0]))
        return FAIL(STATUS_BAD_INPUT, "'%s' cannot name %s; use up to %d letters, digits, '_', '-' and '.'",
                    words.items[0], noun, SPEC_NAME_BYTES - 1);

    *line = (struct spec_line){words.items[0], words.items[1], {words.items + 2, words.count - 2}};
    return STATUS_OK;
}

enum status spec_line_values(struct arena *arena, const struct spec_line *line, const char *const *keys,
                             const char **values)
{
    const char *what = text_format(arena, "a key of %s", text_lower(arena, line->kind));
    struct strings words = line->words;

    for (int key = 0; keys[key]; key++)
        values[key] = NULL;

    for (int i = 0; i < words.count; i += 3) {
        int key;

        TRY(text_choose(what, words.items[i], keys, &key));
        if (i + 2 >= words.count || !text_equal(words.items[i + 1], "="))
            return FAIL(STATUS_BAD_INPUT, "%s has no value; write %s=VALUE", keys[key], keys[key]);
        if (values[key])
            return FAIL(STATUS_BAD_INPUT, "%s is given twice; keep one", keys[key]);
        values[key] = words.items[i + 2];
    }
    return STATUS_OK;
}

enum status spec_read_number(const char *key, const char *value, int least, int most, int *number)
{
    long long parsed;

    if (!text_to_integer(value, &parsed) || parsed < least || parsed > most)
        return FAIL(STATUS_BAD_INPUT, "%s=%s: give a whole number from %d to %d", key, value, least, most);
    *number = (int)parsed;
    return STATUS_OK;
}

const char *spec_next_line(const char *text)
{
    text += strcspn(text, "\n");
    return text + (*text == '\n');
}
