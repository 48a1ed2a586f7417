#include "results/csv/markdown.h"

#include <ctype.h>

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

static bool has_any(const char *line, const char *characters)
{
    for (; *line && *line != '\n'; line++) {
        if (strchr(characters, *line))
            return true;
    }
    return false;
}

/* Also those of Org, reStructuredText and database shells. */
static bool is_rule(const char *line)
{
    return strspn(line, "|+-=: \t") == strcspn(line, "\n") && has_any(line, "-=") && has_any(line, "|+");
}

bool markdown_is_header(const char *line)
{
    const char *below = next_line(line);

    return has_any(line, "|") && !is_rule(line) && is_rule(below + strspn(below, "\n"));
}

char *markdown_strip(char *cell)
{
    cell = text_trim(cell);
    for (size_t length; (length = strlen(cell)) > 2;) {
        char *address = *cell == '[' && cell[length - 1] == ')' ? strstr(cell, "](") : NULL;

        if (!address && !(strchr("*_`", *cell) && cell[length - 1] == *cell))
            break;
        *(address ? address : cell + length - 1) = '\0';
        cell++;
    }

    char *end = cell;
    for (const char *from = cell; *from; from++)
        *end++ = *(from += *from == '\\' && ispunct((unsigned char)from[1]));
    *end = '\0';
    return cell;
}

static void add_row(struct text *csv, char *line)
{
    for (bool is_last = false; !is_last;) {
        char *end = line;

        while (*end && *end != '|')
            end += 1 + (*end == '\\' && end[1]);
        is_last = !*end;
        *end = '\0';

        text_add_bytes(csv, "\"", 1);
        for (const char *c = markdown_strip(line); *c; c++)
            text_add_bytes(csv, *c == '"' ? "\"\"" : c, 1 + (*c == '"'));
        text_add_bytes(csv, "\"|", 2 - is_last);
        line = end + 1;
    }
}

char *markdown_to_csv(struct arena *arena, const char *text, const char *needed, const char *name, int first_line)
{
    struct text csv = text_new(arena);
    bool is_wanted = true;
    bool is_in_table = false;

    for (int number = first_line; *text; text = next_line(text), number++) {
        char *line = text_trim(text_format(arena, "%.*s", (int)strcspn(text, "\n"), text));

        /* Some tables have a rule under every row. */
        if (!is_in_table && markdown_is_header(text)) {
            is_wanted = strstr(text_lower(arena, line), needed);
            if (!is_wanted)
                note("%s, line %d: this table has no column %s, and is left out.", name, number, needed);
        }

        /* A line right under a row is a row, even one that has lost its bars. */
        is_in_table = strchr(line, '|') || (is_in_table && *line && !strchr("`~#", *line));
        if (is_in_table && is_wanted && !is_rule(line))
            add_row(&csv, line);
        text_add_bytes(&csv, "\n", 1);
    }
    return csv.bytes;
}
