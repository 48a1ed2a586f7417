/* Tables as JSON: an array with an object for each row. */
#pragma once

#include <jansson.h>

#include "base/table.h"

/* Empty cells are null. A column is numbers or text by its name, never by its look: 9.10 is a version. */
json_t *json_of_table(const struct table *table);

/* Valid even for bytes that are not UTF-8. */
json_t *json_of_text(const char *text);

/* Frees `json`. */
char *json_render(struct arena *arena, json_t *json);
