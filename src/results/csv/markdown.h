/* Tables as they are pasted from a post: bars between cells, a rule under the header, emphasis, and prose around. */
#pragma once

#include "base/text.h"

/* Whether the line that starts here is a table's header, by the rule under it. */
bool markdown_is_header(const char *line);

/* A cell without its emphasis, its link's address and its backslashes. In place. */
char *markdown_strip(char *cell);

/*
 * From a header on, as CSV with bars that has the same lines. Rules and prose become blank lines. So does a table whose
 * header lacks the word `needed`, with a note that gives `name` and a line, counted from `first_line`.
 */
char *markdown_to_csv(struct arena *arena, const char *text, const char *needed, const char *name, int first_line);
