#include "base/path.h"

#include <string.h>

char *path_join(struct arena *arena, const char *folder, const char *name)
{
    return text_format(arena, "%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_folder(struct arena *arena, const char *path)
{
    int length = (int)(path_name(path) - path);
    return length ? text_format(arena, "%.*s", length > 1 ? length - 1 : 1, path) : text_copy(arena, ".");
}

const char *path_as_pattern(struct arena *arena, const char *path)
{
    struct text escaped = text_new(arena);

    for (; *path; path++)
        text_add(&escaped, strchr("*?[\\", *path) ? "\\%c" : "%c", *path);
    return escaped.bytes;
}
