#include "model/op_file.h"

#include "base/embedded.h"
#include "base/string_set.h"
#include "os/files.h"

enum { FILE_LIMIT_BYTES = 4 << 20 };

static const char EXAMPLE[] = "stem conv input=64x3x224x224 filters=64 size=7";

static enum status parse_line(struct arena *arena, const char *text, struct string_set *names, struct op_file *file)
{
    SCOPED_ARENA(scratch);
    struct spec_line line;

    TRY(spec_line_split(&scratch, text, "an operation", EXAMPLE, &line));
    if (!line.name)
        return STATUS_OK;
    if (file->count == OP_FILE_MOST_ENTRIES)
        return FAIL(STATUS_BAD_INPUT, "there are over %d operations, which is the limit; split the file",
                    OP_FILE_MOST_ENTRIES);
    if (string_set_add(arena, names, line.name) < file->count)
        return FAIL(STATUS_BAD_INPUT, "there is an operation named %s already; rename one", line.name);
    return op_keys_read(&scratch, &line, ARENA_PUSH(arena, file->entries, file->count));
}

enum status op_file_parse(struct arena *arena, const char *text, const char *origin, struct op_file *file)
{
    const char *name = path_name(origin);
    int name_length = (int)(strlen(name) - (text_ends_with(name, ".ops") ? strlen(".ops") : 0));
    struct string_set names = {0};

    *file = (struct op_file){.name = text_format(arena, "%.*s", name_length, name)};
    for (int number = 1; *text; number++, text = spec_next_line(text)) {
        enum status status = parse_line(arena, text, &names, file);

        if (status != STATUS_OK)
            return FAIL(status, "%s, line %d: %s", origin, number, status_message());
    }
    if (!file->count)
        return FAIL(STATUS_BAD_INPUT, "%s has no operation; add one, as in: %s", origin, EXAMPLE);

    /* Saved results carry this hash, so what op_file_write() writes is part of their format. */
    const char *written = op_file_write(arena, file);
    file->hash = digest_of(written, strlen(written));
    return STATUS_OK;
}

enum status op_file_load(struct arena *arena, const char *source, struct op_file *file)
{
    struct strings shipped = {0};
    char *text;

    for (const struct embedded_file *each = embedded_ops; each->name; each++) {
        strings_add(arena, &shipped, text_split(arena, each->name, ".").items[0]);
        if (text_equal(source, shipped.items[shipped.count - 1]))
            return op_file_parse(arena, each->content, source, file);
    }
    strings_add(arena, &shipped, NULL);

    if (!file_exists(source))
        return FAIL(STATUS_BAD_INPUT, "--ops %s is neither a file nor a shipped one; %s", source,
                    text_suggest(arena, source, shipped.items));
    TRY(file_read_text(arena, source, FILE_LIMIT_BYTES, &text));
    return op_file_parse(arena, text, source, file);
}

char *op_file_line(struct arena *arena, const struct op_entry *entry)
{
    return text_format(arena, "%s %s", entry->name, op_keys_write(arena, &entry->op, entry->count));
}

char *op_file_write(struct arena *arena, const struct op_file *file)
{
    struct text text = text_new(arena);

    for (int i = 0; i < file->count; i++) {
        SCOPED_ARENA(scratch);

        text_add(&text, "%s\n", op_file_line(&scratch, &file->entries[i]));
    }
    return text.bytes;
}
