/*
 * Makes another program, and all that it starts, load our choice of shared libraries, and tells which they loaded.
 *
 * The library path cannot do the first: a framework finds its own copies by RPATH, or opens them by their full paths.
 * Preloading leaves both copies in the process, and then nobody can tell which one ran.
 */
#pragma once

#include "base/string_set.h"
#include "os/shared_memory.h"

struct audit {
    struct shared_memory module;
    struct shared_memory log;
    struct arena *arena;
    struct string_set seen; /* by audit_poll() */
    double next_poll_s;
    struct audit_watcher *watcher; /* on Windows, in place of all those */
};

/*
 * Adds NAME=VALUE settings for the program to `environment`. Whenever it asks for a library of the same name and
 * version as one of `files`, from whatever folder, it gets that file. Close the audit whatever this returns.
 * On Windows the program loads what it likes, and the audit only tells.
 */
enum status audit_open(struct arena *arena, struct strings files, struct audit *audit, struct strings *environment);

/*
 * Call it often while the program runs. A process that was started with an environment of its own escapes the audit.
 * It cannot be steered, but this sees what it has loaded.
 */
void audit_poll(struct audit *audit);

/* The real paths of the libraries that were loaded under it, sorted. */
enum status audit_list_loaded(struct arena *arena, struct audit *audit, struct strings *paths);

void audit_close(struct audit *audit);
