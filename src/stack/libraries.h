/* The table of libraries: the one place that knows what each is called, in messages, in results and on disk. */
#pragma once

#include "results/columns.h"

enum library_id {
    LIBRARY_NVRTC,
    LIBRARY_CUBLAS,
    LIBRARY_CUDNN,
    STACK_LIBRARIES, /* those before this make a stack; the others belong to the machine */
    LIBRARY_DRIVER = STACK_LIBRARIES,
    LIBRARY_NVML,
    LIBRARY_OPENBLAS,
    LIBRARY_COUNT,
};

enum { MOST_LIBRARY_NAMES = 16 };

/* A library's files on one operating system. */
struct library_files {
    const char *prefix;                    /* of the real file's name */
    const char *part_prefix;               /* of the files that it loads by itself, or NULL */
    const char *names[MOST_LIBRARY_NAMES]; /* for the loader, newest first, NULL-terminated */
};

struct known_library {
    const char *name; /* as in the column stack_borrows */
    const char *title;
    const struct column *column; /* of its version, or NULL */
    const char *variable;        /* in which a worker is told which file to load, or NULL */
    struct library_files on_linux;
    struct library_files on_windows;
    struct library_files on_macos; /* only OpenBLAS has any */
    bool parts_share_version;
};

extern const struct known_library known_libraries[LIBRARY_COUNT];

/* On the system that the program was built for. */
const struct library_files *libraries_files(enum library_id library);

/* Whether a path is that of its main file, under any of its names. */
bool libraries_is_file_of(const char *path, enum library_id library);

/* Where NVIDIA's installer leaves a toolkit without telling the loader. */
#define LIBRARIES_LAST_RESORT "/usr/local/cuda/lib64"

/* The paths of its versions, newest first. They may have hashed names, or be links that dangle. */
struct strings libraries_in_folder(struct arena *arena, const char *folder, enum library_id library);

/* The path that the loader would take for each of its names, in the order in which library_load() tries them. */
struct strings libraries_of_system(struct arena *arena, enum library_id library);

/* The real path of its file in this process, or "" if it is not loaded. */
const char *libraries_path(struct arena *arena, enum library_id library);

/* Likewise, of the first of the files that it loads by itself. */
const char *libraries_part_path(struct arena *arena, enum library_id library);

/* Of any shared library: the version that a worker's metadata give it, or else the one in the file's name. */
const char *libraries_version(const char *path, const struct table *metadata);
