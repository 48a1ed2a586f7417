/* A row is its message type as one letter, pairs of column and value, and an empty word. Words end in NUL. */
#include "worker/job.h"

#include "os/process.h"

static void add_word(struct text *text, const char *word)
{
    text_add_bytes(text, word, strlen(word) + 1);
}

enum status channel_send(enum message_type type, const struct table *rows)
{
    SCOPED_ARENA(arena);
    struct text text = text_new(&arena);

    for (int row = 0; row < rows->row_count; row++) {
        text_add(&text, "%c", 'a' + type);
        for (int column = 0; column < rows->columns.count; column++) {
            add_word(&text, rows->columns.items[column]);
            add_word(&text, table_cell(rows, row, column));
        }
        add_word(&text, "");
    }

    return process_report(text.bytes, text.length);
}

enum status channel_send_libraries(struct strings paths)
{
    SCOPED_ARENA(arena);
    struct table *rows = table_new(&arena, "");

    FOR_EACH (path, paths) {
        table_add_row(rows);
        cell_set(rows, COL(path), *path);
    }
    return channel_send(MESSAGE_LIBRARIES, rows);
}

/* Just past the word at `at`, or past `length` if that is cut off. */
static size_t skip_word(const char *bytes, size_t length, size_t at)
{
    return at < length ? at + strnlen(bytes + at, length - at) + 1 : length + 1;
}

void channel_receive(const char *bytes, size_t length, struct table *const tables[MESSAGE_TYPES])
{
    for (size_t start = 0, end; start < length; start = end + 1) {
        int type = bytes[start] - 'a';

        for (end = start + 1; end < length && bytes[end];)
            end = skip_word(bytes, length, skip_word(bytes, length, end));
        if (end >= length || type < 0 || type >= MESSAGE_TYPES)
            return;

        struct table *table = tables[type];
        int row = type == MESSAGE_METADATA && table->row_count ? 0 : table_add_row(table);
        for (size_t at = start + 1; at < end;) {
            size_t value_at = skip_word(bytes, length, at);

            table_put(table, row, bytes + at, bytes + value_at);
            at = skip_word(bytes, length, value_at);
        }
    }
}

/* In the other direction, a string is its list as one letter, and a word. An empty word ends them all. */
struct text job_pack_lists(struct arena *arena, const struct strings lists[COMMAND_LISTS])
{
    struct text text = text_new(arena);

    for (int list = 0; list < COMMAND_LISTS; list++) {
        FOR_EACH (string, lists[list])
            add_word(&text, text_format(arena, "%c%s", 'a' + list, *string));
    }
    add_word(&text, "");
    return text;
}

void job_get_lists(struct arena *arena, const struct job *job, struct strings lists[COMMAND_LISTS])
{
    memset(lists, 0, COMMAND_LISTS * sizeof *lists);
    for (const char *word = (const char *)(job + 1); *word; word += strlen(word) + 1)
        strings_add(arena, &lists[*word - 'a'], word + 1);
}
