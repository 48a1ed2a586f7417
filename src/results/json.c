#include "results/json.h"

#include "base/unicode.h"

#include "results/columns.h"

json_t *json_of_text(const char *text)
{
    struct arena arena = {0};
    json_t *json = json_string(unicode_is_valid(text) ? text : unicode_clean(&arena, text, "\n"));

    arena_free(&arena);
    return json;
}

static json_t *json_of_cell(const char *cell, enum column_type type)
{
    long long whole;
    double real;

    if (!*cell)
        return json_null();
    if (type == COLUMN_WHOLE && text_to_integer(cell, &whole))
        return json_integer(whole);
    if (type == COLUMN_WHOLE || type == COLUMN_REAL)
        return text_to_real(cell, &real) ? json_real(real) : json_null();
    return json_of_text(cell);
}

json_t *json_of_table(const struct table *table)
{
    json_t *rows = json_array();

    for (int row = 0; row < table->row_count; row++)
        json_array_append_new(rows, json_object());

    for (int column = 0; column < table->columns.count; column++) {
        const char *name = table->columns.items[column];
        enum column_type type = column_type_of(name);

        for (int row = 0; row < table->row_count; row++)
            json_object_set_new(json_array_get(rows, row), name, json_of_cell(table_cell(table, row, column), type));
    }
    return rows;
}

static int add_to_text(const char *bytes, size_t length, void *text)
{
    text_add_bytes(text, bytes, length);
    return 0;
}

char *json_render(struct arena *arena, json_t *json)
{
    struct text text = text_new(arena);

    json_dump_callback(json, add_to_text, &text, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    json_decref(json);
    text_add(&text, "\n");
    return text.bytes;
}
