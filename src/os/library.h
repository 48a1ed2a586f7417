/* Shared libraries that are opened at run time, and a record of those that the process has mapped. */
#pragma once

#include "base/text.h"

/* One entry point, and the place of its pointer in a table of functions. */
struct library_symbol {
    const char *name;
    size_t offset;
    bool required;
};

struct library {
    const char *const *names; /* of its versions, newest first, NULL-terminated */
    const struct library_symbol *symbols;
    int symbol_count;
};

/*
 * Opens a library for good, and fills in `functions`. The first folder on the library path that has any version wins;
 * then the first of the names that loads as it is, which may be a full path; then one in `last_resort`, unless that is
 * NULL.
 */
enum status library_load(const struct library *library, const char *last_resort, void *functions);

/* NAME=VALUE for a child's environment, which puts these folders first on its library path. */
char *library_path_setting(struct arena *arena, struct strings folders);

/* The folders on this process's library path: LD_LIBRARY_PATH; on Windows the program's, System32 and PATH. */
struct strings library_path_folders(struct arena *arena);

enum { LIBRARY_PATH_SYSTEM32 = 1 }; /* its place among them */

/* The paths of the libraries that the loader knows without that, in its order. */
struct strings library_list_registered(struct arena *arena);

/* The real paths of the shared libraries in this process, sorted. */
struct strings library_list_mapped(struct arena *arena);

/* "9.10.2" for libcudnn.so.9.10.2, "9" for cudnn64_9.dll, and "" for libcudnn.so. */
const char *library_version_in_name(const char *path);

/* The same, or else what the file says of itself, as a DLL does. */
const char *library_version_of_file(struct arena *arena, const char *path);
