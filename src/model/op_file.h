/* An operations file: the library calls of a program, one a line, each with how often it ran. */
#pragma once

#include "base/digest.h"
#include "model/op_keys.h"

enum { OP_FILE_MOST_ENTRIES = 4096 };

struct op_file {
    const char *name;
    struct digest hash; /* of the operations, their names and their counts; comments and spelling do not change it */
    struct op_entry *entries;
    int count;
};

/* `origin` is the file's path, for its name and for messages. */
enum status op_file_parse(struct arena *arena, const char *text, const char *origin, struct op_file *file);

/* `source` is the name of a shipped file, or a path. */
enum status op_file_load(struct arena *arena, const char *source, struct op_file *file);

/* An entry's line, without a line end. */
char *op_file_line(struct arena *arena, const struct op_entry *entry);

char *op_file_write(struct arena *arena, const struct op_file *file);
