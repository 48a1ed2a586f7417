/* Files and folders. A file is written whole or not at all. */
#pragma once

#include "base/text.h"

bool file_is_regular(const char *path);
bool file_is_folder(const char *path);
bool file_exists(const char *path);
bool file_is_out_of_reach(const char *path); /* by a folder that may not be entered, so that it may well exist */
bool file_is_program(const char *path);
bool file_opens_for_writing(const char *path);

struct file_facts {
    size_t bytes;
    double changed_s; /* since 1970 */
};

/* Zeros if it is not there. */
struct file_facts file_facts(const char *path);

/* Sets the time of its last change to now. */
void file_touch(const char *path);

/* Fails, as bad input, if it is a link that leads nowhere. */
enum status file_check_link(const char *path);

/* Failing is the input's fault: the file is missing, unreadable, or larger than `limit_bytes`. */
enum status file_read(struct arena *arena, const char *path, size_t limit_bytes, struct text *content);

/* The same for a text file of a kind that this program writes too. It comes as UTF-8 with LF line ends. */
enum status file_read_text(struct arena *arena, const char *path, size_t limit_bytes, char **content);

/* A small system file without its last line end, or "" if it cannot be read. */
char *file_peek(struct arena *arena, const char *path);

/* Writes beside `path`, then renames. */
enum status file_write(const char *path, const void *bytes, size_t length);

/* Writes all of it to an open file or pipe. Returns 0, or an error for host_error_text(). */
int file_write_to_handle(int handle, const void *bytes, size_t length);

/* Finds out early whether file_write() can work, and leaves nothing behind. */
enum status file_check_writable(const char *path);

/* A name beside `path` that no other process or machine uses. */
char *file_temporary_name(struct arena *arena, const char *path);

/* 0 if it is not there. */
size_t file_size(const char *path);

/* Makes the file if need be. A failure can leave a part of the bytes behind, so this is for files that nobody reads. */
enum status file_append(const char *path, const void *bytes, size_t length);

/* Renames `spare` to `path`. The file that was there becomes `spare`, if the file system has hard links. */
enum status file_swap(const char *spare, const char *path);

enum status file_rename(const char *from, const char *to);

/* Or an empty folder. */
void file_remove(const char *path);

/* Makes the parents too. */
enum status folder_make(const char *path);

/* Makes it for this user alone, and fails if it is there and somebody else could write to it. */
enum status folder_make_private(const char *path);

/* Sorted names, without the hidden ones; none if the folder cannot be read. */
struct strings folder_list(struct arena *arena, const char *path);

/* The sorted paths that match a shell pattern. */
struct strings path_glob(struct arena *arena, const char *pattern);

/* Absolute and without links, or unchanged if nothing is there. */
char *path_resolve(struct arena *arena, const char *path);

/* Expands a leading "~/", which shells leave alone after "=" or ":". */
char *path_expand_home(struct arena *arena, const char *path);

/*
 * This program's folder under an XDG base folder, such as ("XDG_CACHE_HOME", ".cache"); NULL with no home.
 * On Windows the default is %LOCALAPPDATA%.
 */
char *path_for_user(struct arena *arena, const char *variable, const char *under_home);

/*
 * cache.c: things that are slow to make and safe to lose, in a folder that only this user can write to. `key` must
 * spell out all that the value depends on. A damaged entry counts as missing.
 */
bool cache_get(struct arena *arena, const char *key, struct text *value);

/* Makes room by dropping what was used longest ago. With no usable cache folder, nothing is kept. */
void cache_put(const char *key, const void *value, size_t length);
