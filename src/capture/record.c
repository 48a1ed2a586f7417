#include "capture/record.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

static const struct log_field MISSING[2] = {{0, "", "", ""}, {0, "", "", ""}};

void record_begin(struct log_record *record, const char *heading)
{
    size_t end = 0;
    const char *function = strstr(heading, " function ");

    /* cuBLAS gives the whole prototype, so the name is the last word before the parenthesis. */
    if (function)
        end = function - heading + strcspn(function, "(");
    size_t start = end;
    while (start && heading[start - 1] != ' ')
        start--;
    snprintf(record->function, sizeof record->function, "%.*s", (int)(end - start), heading + start);

    record->fields[0] = record->fields[1] = MISSING[0];
    record->field_count = 1;
    record->text_length = 0;
    record->too_long = false;
    record->footer = "";
}

/* What follows `label`, up to any of `ends`, where the text is cut. */
static const char *cut_out(char *text, const char *label, const char *ends)
{
    char *start = strstr(text, label);

    if (!start)
        return "";
    start += strlen(label);
    start[strcspn(start, ends)] = '\0';
    return start;
}

void record_add_line(struct log_record *record, const char *line)
{
    int indent = (int)strspn(line, " ");
    size_t bytes = strlen(line + indent) + 1;

    record->too_long |= record->field_count > RECORD_MOST_FIELDS || record->text_length + bytes > RECORD_TEXT_BYTES;
    if (record->too_long)
        return;

    char *copy = memcpy(record->text + record->text_length, line + indent, bytes);
    struct log_field *field = &record->fields[record->field_count++];

    /* From the right, since each cut ends the string. */
    field->value = cut_out(copy, strstr(copy, " val=") ? " val=" : " addr=", " (;");
    field->type = cut_out(copy, " type=", ":;");
    field->name = cut_out(copy, "", ":");
    field->depth = 1 + indent;
    field[1] = MISSING[0];
    record->text_length += bytes;
}

const struct log_field *field_child(const struct log_field *parent, const char *name)
{
    for (const struct log_field *field = parent + 1; field_is_under(field, parent); field++) {
        if (field->depth == parent[1].depth && text_equal(field->name, name))
            return field;
    }
    return MISSING;
}

const struct log_field *field_find(const struct log_field *parent, const char *name)
{
    for (const struct log_field *field = parent + 1; field_is_under(field, parent); field++) {
        if (text_equal(field->name, name))
            return field;
    }
    return MISSING;
}

bool field_is(const struct log_field *field, const char *value)
{
    return text_equal(field->value, value);
}

int record_number(const char *text)
{
    char *end;
    long long number = strtoll(text, &end, 10);

    return end != text && number >= 0 && number <= INT_MAX ? (int)number : -1;
}

int field_number(const struct log_field *parent, const char *name)
{
    return record_number(field_child(parent, name)->value);
}

int field_list(const struct log_field *parent, const char *name, long long *numbers, int most)
{
    const char *cursor = field_child(parent, name)->value;
    int count = 0;

    while (*cursor == (count ? ',' : '[')) {
        char *end;
        long long number = strtoll(cursor + 1, &end, 10);

        if (end == cursor + 1 || count == most)
            return 0;
        numbers[count++] = number;
        cursor = end;
    }
    return count;
}
