#include "os/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/unicode.h"
#include "os/host.h"

enum { CHUNK_BYTES = 1 << 16, SYSTEM_FILE_BYTES = 1 << 24 };

bool file_is_regular(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

bool file_is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool file_opens_for_writing(const char *path)
{
    int file = open(path, O_RDWR | O_CLOEXEC);
    return file >= 0 && close(file) == 0;
}

enum status file_read(struct arena *arena, const char *path, size_t limit_bytes, struct text *content)
{
    *content = text_new(arena);

    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return FAIL(STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));

    /* The size is only a hint: pipes and system files do not know theirs. */
    struct stat info;
    size_t expected_bytes = fstat(file, &info) == 0 && S_ISREG(info.st_mode) ? (size_t)info.st_size : 0;
    bool too_large = expected_bytes > limit_bytes;
    if (!too_large)
        text_reserve(content, expected_bytes);

    char chunk[CHUNK_BYTES];
    ssize_t length = 0;
    while (!too_large && (length = read(file, chunk, sizeof chunk)) > 0) {
        too_large = content->length + (size_t)length > limit_bytes;
        if (!too_large)
            text_add_bytes(content, chunk, (size_t)length);
    }
    int error = errno;
    close(file);

    if (length < 0)
        return FAIL(STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(error));
    if (too_large)
        return FAIL(STATUS_BAD_INPUT, "%s is over the limit of %zu MiB for such a file", path, limit_bytes >> 20);
    return STATUS_OK;
}

enum status file_read_text(struct arena *arena, const char *path, size_t limit_bytes, char **content)
{
    struct text raw;

    TRY(file_read(arena, path, limit_bytes, &raw));
    if (unicode_decode(arena, raw.bytes, raw.length, content) != STATUS_OK)
        return FAIL(STATUS_BAD_INPUT, "%s: %s", path, status_message());
    return STATUS_OK;
}

char *file_peek(struct arena *arena, const char *path)
{
    struct text content = text_new(arena);

    if (access(path, R_OK) != 0 || file_read(arena, path, SYSTEM_FILE_BYTES, &content) != STATUS_OK)
        content.bytes[0] = '\0';
    return text_trim(content.bytes);
}

char *file_temporary_name(struct arena *arena, const char *path)
{
    return text_format(arena, "%s/.%08x%08x.partial", path_folder(arena, path), host_random(), host_random());
}

/* Returns 0 or an errno. */
static int write_new(const char *path, const char *bytes, size_t length)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return errno;

    int error = 0;
    while (length && !error) {
        ssize_t written = write(file, bytes, length);

        if (written >= 0) {
            bytes += written;
            length -= (size_t)written;
        } else if (errno != EINTR) {
            error = errno;
        }
    }

    /* A baseline is often followed by a reboot, not always a clean one. */
    if (!error && fsync(file) != 0 && errno != EINVAL)
        error = errno;
    if (close(file) != 0 && !error)
        error = errno;
    return error;
}

static enum status write_beside(const char *path, const void *bytes, size_t length, bool keep)
{
    if (file_exists(path) && !file_is_regular(path))
        return FAIL(STATUS_FAILED, "cannot write %s: something other than a file has that name", path);

    struct arena arena = {0};
    const char *target = path_resolve(&arena, path);
    const char *temporary = file_temporary_name(&arena, target);
    int error = write_new(temporary, bytes, length);

    if (keep && !error && rename(temporary, target) != 0)
        error = errno;
    file_remove(temporary);
    arena_free(&arena);
    return error ? FAIL(STATUS_FAILED, "cannot write %s: %s", path, strerror(error)) : STATUS_OK;
}

enum status file_write(const char *path, const void *bytes, size_t length)
{
    return write_beside(path, bytes, length, true);
}

enum status file_check_writable(const char *path)
{
    static const char some_room[CHUNK_BYTES];
    return write_beside(path, some_room, sizeof some_room, false);
}

enum status file_rename(const char *from, const char *to)
{
    if (rename(from, to) != 0)
        return FAIL(STATUS_FAILED, "cannot write %s: %s", to, strerror(errno));
    return STATUS_OK;
}

void file_remove(const char *path)
{
    (void)remove(path);
}

static enum status make_folders(const char *path, mode_t permissions)
{
    char partial[PATH_MAX];
    size_t length = strlen(path);

    if (length >= sizeof partial)
        return FAIL(STATUS_FAILED, "cannot make the folder %s: %s", path, strerror(ENAMETOOLONG));
    for (size_t end = 1; end <= length; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        memcpy(partial, path, end);
        partial[end] = '\0';

        int error = mkdir(partial, permissions) == 0 ? 0 : errno;
        if (error && !file_is_folder(partial))
            return FAIL(STATUS_FAILED, "cannot make the folder %s: %s", partial, strerror(error));
    }
    return STATUS_OK;
}

enum status folder_make(const char *path)
{
    return make_folders(path, 0777);
}

enum status folder_make_private(const char *path)
{
    struct stat info;

    TRY(make_folders(path, 0700));
    if (stat(path, &info) != 0 || info.st_uid != geteuid() || info.st_mode & (S_IWGRP | S_IWOTH))
        return FAIL(STATUS_FAILED, "other users can write to %s", path);
    return STATUS_OK;
}

struct strings folder_list(struct arena *arena, const char *path)
{
    struct strings names = {0};
    DIR *folder = opendir(path);

    if (!folder)
        return names;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] != '.')
            strings_add(arena, &names, text_copy(arena, entry->d_name));
    }
    closedir(folder);
    strings_sort(&names);
    return names;
}

struct strings path_glob(struct arena *arena, const char *pattern)
{
    struct strings paths = {0};
    glob_t found = {0};

    if (glob(pattern, 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            strings_add(arena, &paths, text_copy(arena, found.gl_pathv[i]));
    }
    globfree(&found);
    return paths;
}

const char *path_as_pattern(struct arena *arena, const char *path)
{
    struct text escaped = text_new(arena);

    for (; *path; path++)
        text_add(&escaped, strchr("*?[\\", *path) ? "\\%c" : "%c", *path);
    return escaped.bytes;
}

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

char *path_resolve(struct arena *arena, const char *path)
{
    char resolved[PATH_MAX];
    return text_copy(arena, realpath(path, resolved) ? resolved : path);
}

char *path_expand_home(struct arena *arena, const char *path)
{
    const char *home = host_variable("HOME");
    return home && text_starts_with(path, "~/") ? path_join(arena, home, path + 2) : text_copy(arena, path);
}

char *path_for_user(struct arena *arena, const char *variable, const char *under_home)
{
    if (host_variable(variable))
        return path_join(arena, host_variable(variable), "lenet-bench");
    if (host_variable("HOME"))
        return text_format(arena, "%s/%s/lenet-bench", host_variable("HOME"), under_home);
    return NULL;
}
