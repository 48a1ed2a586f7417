/* The syntax that net files and operations files share: lines of NAME KIND KEY=VALUE..., and comments after "#". */
#pragma once

#include "base/text.h"

enum { SPEC_NAME_BYTES = 33 };

struct spec_line {
    const char *name; /* NULL for a line with nothing on it */
    const char *kind;
    struct strings words; /* those after the kind. Each "=" is a word. */
};

/* Reads up to the end of the line. `noun` ("a layer") and `example` go into messages. */
enum status spec_line_split(struct arena *arena, const char *text, const char *noun, const char *example,
                            struct spec_line *line);

/* Sets values[i] to what the line gives for keys[i], or to NULL. `keys` ends in NULL. */
enum status spec_line_values(struct arena *arena, const struct spec_line *line, const char *const *keys,
                             const char **values);

enum status spec_read_number(const char *key, const char *value, int least, int most, int *number);

/* The start of the line after this one, or the end of the text. */
const char *spec_next_line(const char *text);
