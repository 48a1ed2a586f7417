#include "results/csv/csv.h"

#include "base/unicode.h"

bool csv_is_guarded(char first)
{
    return first && strchr("=+-@\t\r'", first);
}

static void add_cell(struct text *text, const char *cell)
{
    size_t length = strlen(cell);
    bool quoted = cell[strcspn(cell, ",;\t\"\r\n")] || (length && (cell[0] == ' ' || cell[length - 1] == ' '));
    double number;

    if (quoted)
        text_add_bytes(text, "\"", 1);
    if (csv_is_guarded(cell[0]) && !text_to_real(cell, &number))
        text_add_bytes(text, "'", 1);

    if (!quoted && unicode_is_valid(cell)) {
        text_add_bytes(text, cell, length);
        return;
    }
    while (*cell) {
        const char *start = cell;
        uint32_t character = unicode_next(&cell);

        if (character == '"')
            text_add_bytes(text, "\"\"", 2);
        else if (character == UNICODE_REPLACEMENT)
            text_add(text, "\xef\xbf\xbd");
        else
            text_add_bytes(text, start, (size_t)(cell - start));
    }
    if (quoted)
        text_add_bytes(text, "\"", 1);
}

/* Row -1 is the header. */
static struct text write_from(struct arena *arena, const struct table *table, int first_row)
{
    struct text text = text_new(arena);

    for (int row = first_row; row < table->row_count; row++) {
        for (int column = 0; column < table->columns.count; column++) {
            if (column)
                text_add_bytes(&text, ",", 1);
            add_cell(&text, row < 0 ? table->columns.items[column] : table_cell(table, row, column));
        }
        text_add_bytes(&text, "\r\n", 2);
    }
    return text;
}

struct text csv_write(struct arena *arena, const struct table *table)
{
    return write_from(arena, table, -1);
}

struct text csv_write_more(struct arena *arena, const struct table *table)
{
    return write_from(arena, table, 0);
}
