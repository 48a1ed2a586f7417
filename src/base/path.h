/* Paths as text. Nothing here looks at a disk. */
#pragma once

#include "base/text.h"

char *path_join(struct arena *arena, const char *folder, const char *name);
char *path_folder(struct arena *arena, const char *path);
const char *path_name(const char *path);

/* The shell pattern that matches this path alone. */
const char *path_as_pattern(struct arena *arena, const char *path);
