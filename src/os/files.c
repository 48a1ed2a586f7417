#include "os/files.h"

#include <unistd.h>
#include <uv.h>

#include "base/unicode.h"
#include "os/host.h"
#include "os/system.h"

enum { CHUNK_BYTES = 1 << 16, LARGEST_WRITE_BYTES = 1 << 30, SYSTEM_FILE_BYTES = 1 << 24 };
enum { CURRENT_OFFSET = -1, RENAME_TRIES = 100 };

static const double RENAME_PAUSE_S = 0.02;

/* Calls uv_fs_NAME and waits. It yields a negative error, or leaves its answer in `request` until the next call. */
#define FS(name, ...) (uv_fs_req_cleanup(&request), uv_fs_##name(NULL, &request, __VA_ARGS__, NULL))
static _Thread_local uv_fs_t request;

bool file_is_regular(const char *path)
{
    return FS(stat, path) == 0 && S_ISREG(request.statbuf.st_mode);
}

bool file_is_folder(const char *path)
{
    return FS(stat, path) == 0 && S_ISDIR(request.statbuf.st_mode);
}

bool file_is_out_of_reach(const char *path)
{
    return FS(access, path, F_OK) == UV_EACCES;
}

bool file_exists(const char *path)
{
    return FS(access, path, F_OK) == 0;
}

bool file_is_program(const char *path)
{
    return file_is_regular(path) && FS(access, path, X_OK) == 0;
}

bool file_opens_for_writing(const char *path)
{
    int file = FS(open, path, UV_FS_O_RDWR, 0);
    return file >= 0 && FS(close, file) == 0;
}

struct file_facts file_facts(const char *path)
{
    const uv_stat_t *info = &request.statbuf;

    if (FS(stat, path) != 0)
        return (struct file_facts){0};
    return (struct file_facts){info->st_size, (double)info->st_mtim.tv_sec + (double)info->st_mtim.tv_nsec * 1e-9};
}

void file_touch(const char *path)
{
    double now_s = host_time_s();

    FS(utime, path, now_s, now_s);
}

enum status file_check_link(const char *path)
{
    if (file_exists(path) || FS(readlink, path) != 0)
        return STATUS_OK;
    return FAIL(STATUS_BAD_INPUT, "%s is a dangling link: it points to %s, which leads nowhere", path,
                (const char *)request.ptr);
}

/* Returns 0 or a libuv error, which is UV_EFBIG beyond the limit. */
static int read_all(const char *path, size_t limit_bytes, struct text *content)
{
    char chunk[CHUNK_BYTES];
    uv_buf_t buffer = uv_buf_init(chunk, sizeof chunk);
    int file = FS(open, path, UV_FS_O_RDONLY, 0);

    if (file < 0)
        return file;

    /* The size is only a hint: pipes and system files do not know theirs. */
    size_t expected_bytes = FS(fstat, file) == 0 && S_ISREG(request.statbuf.st_mode) ? request.statbuf.st_size : 0;
    int result = expected_bytes > limit_bytes ? UV_EFBIG : 0;
    if (result == 0)
        text_reserve(content, expected_bytes);

    while (result >= 0 && (result = FS(read, file, &buffer, 1, CURRENT_OFFSET)) > 0) {
        if (content->length + (size_t)result > limit_bytes)
            result = UV_EFBIG;
        else
            text_add_bytes(content, chunk, (size_t)result);
    }
    FS(close, file);
    return result;
}

enum status file_read(struct arena *arena, const char *path, size_t limit_bytes, struct text *content)
{
    *content = text_new(arena);

    int error = read_all(path, limit_bytes, content);
    if (error == UV_EFBIG)
        return FAIL(STATUS_BAD_INPUT, "%s is over the limit of %zu MiB for such a file", path, limit_bytes >> 20);
    return error ? FAIL(STATUS_BAD_INPUT, "cannot read %s: %s", path, host_error_text(error)) : STATUS_OK;
}

enum status file_read_text(struct arena *arena, const char *path, size_t limit_bytes, char **content)
{
    struct text raw;

    TRY(file_read(arena, path, limit_bytes, &raw));
    if (unicode_decode(arena, path, raw.bytes, raw.length, UNICODE_UTF8_FIRST, content) != STATUS_OK)
        return FAIL(STATUS_BAD_INPUT, "%s; save it as plain text in UTF-8", status_message());
    return STATUS_OK;
}

char *file_peek(struct arena *arena, const char *path)
{
    struct text content = text_new(arena);
    return read_all(path, SYSTEM_FILE_BYTES, &content) == 0 ? text_trim(content.bytes) : text_copy(arena, "");
}

char *file_temporary_name(struct arena *arena, const char *path)
{
    return text_format(arena, "%s/.%08x%08x.partial", path_folder(arena, path), host_random(), host_random());
}

int file_write_to_handle(int handle, const void *bytes, size_t length)
{
    for (size_t sent = 0; sent < length;) {
        uv_buf_t buffer = uv_buf_init((char *)bytes + sent, (unsigned)MIN(length - sent, (size_t)LARGEST_WRITE_BYTES));
        int written = FS(write, handle, &buffer, 1, CURRENT_OFFSET);

        if (written < 0)
            return written;
        sent += (size_t)written;
    }
    return 0;
}

/* Returns 0 or a libuv error. */
static int write_file(const char *path, int flags, const void *bytes, size_t length)
{
    int file = FS(open, path, UV_FS_O_WRONLY | UV_FS_O_CREAT | flags, 0666);
    if (file < 0)
        return file;

    /* A baseline is often followed by a reboot, not always a clean one. Some file systems cannot sync. */
    int error = file_write_to_handle(file, bytes, length);
    if (!error && FS(fsync, file) != UV_EINVAL)
        error = (int)request.result;

    int close_error = FS(close, file);
    return error ? error : close_error;
}

/* Windows renames nothing that is open: in a virus scanner or another run for a moment, or in Excel for good. */
static bool may_be_in_use(int error)
{
    return ON_WINDOWS && (error == UV_EPERM || error == UV_EACCES || error == UV_EBUSY);
}

static int rename_patiently(const char *from, const char *to)
{
    int error;

    for (int tries = 1; may_be_in_use(error = FS(rename, from, to)) && tries < RENAME_TRIES; tries++)
        host_sleep(RENAME_PAUSE_S);
    return error;
}

static enum status write_status(const char *path, int error)
{
    const char *hint = may_be_in_use(error) ? "; is it open in another program?" : "";

    return error ? FAIL(STATUS_FAILED, "cannot write %s: %s%s", path, host_error_text(error), hint) : STATUS_OK;
}

static enum status write_beside(const char *path, const void *bytes, size_t length, bool keep)
{
    if (file_exists(path) && !file_is_regular(path))
        return FAIL(STATUS_FAILED, "cannot write %s: something other than a file has that name", path);

    SCOPED_ARENA(arena);
    const char *target = path_resolve(&arena, path);
    const char *temporary = file_temporary_name(&arena, target);
    int error = write_file(temporary, UV_FS_O_EXCL, bytes, length);

    if (keep && !error)
        error = rename_patiently(temporary, target);
    file_remove(temporary);
    return write_status(path, error);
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

size_t file_size(const char *path)
{
    return FS(stat, path) == 0 ? request.statbuf.st_size : 0;
}

enum status file_append(const char *path, const void *bytes, size_t length)
{
    return write_status(path, write_file(path, UV_FS_O_APPEND, bytes, length));
}

enum status file_swap(const char *spare, const char *path)
{
    SCOPED_ARENA(arena);
    const char *old = file_temporary_name(&arena, path);

    FS(link, path, old);
    int error = rename_patiently(spare, path);
    if (!error)
        rename_patiently(old, spare);
    file_remove(old);
    return write_status(path, error);
}

enum status file_rename(const char *from, const char *to)
{
    return write_status(to, rename_patiently(from, to));
}

void file_remove(const char *path)
{
    if (FS(unlink, path) != 0)
        FS(rmdir, path);
}

enum status folder_make(const char *path)
{
    SCOPED_ARENA(arena);
    const char *parent = path_folder(&arena, path);

    if (file_is_folder(path))
        return STATUS_OK;
    if (!text_equal(parent, path))
        TRY(folder_make(parent));

    int error = FS(mkdir, path, 0777);
    if (error && !file_is_folder(path))
        return FAIL(STATUS_FAILED, "cannot make the folder %s: %s", path, host_error_text(error));
    return STATUS_OK;
}

struct strings folder_list(struct arena *arena, const char *path)
{
    struct strings names = {0};
    uv_dirent_t entry;

    FS(scandir, path, 0);
    while (uv_fs_scandir_next(&request, &entry) == 0) {
        if (entry.name[0] != '.')
            strings_add(arena, &names, text_copy(arena, entry.name));
    }
    strings_sort(&names);
    return names;
}

char *path_resolve(struct arena *arena, const char *path)
{
    return system_path_as_ours(arena, FS(realpath, path) == 0 ? request.ptr : path);
}

char *path_expand_home(struct arena *arena, const char *path)
{
    const char *home = host_home();
    return home && *path == '~' && strspn(path + 1, PATH_SLASHES) ? path_join(arena, home, path + 2)
                                                                  : text_copy(arena, path);
}

char *path_for_user(struct arena *arena, const char *variable, const char *under_home)
{
    const char *base = host_variable(variable) ? host_variable(variable) : system_user_folder(arena, under_home);

    return base ? path_join(arena, base, "lenet-bench") : NULL;
}
