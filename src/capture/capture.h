/* From a program, or from the logs that its libraries wrote, to an operations file. */
#pragma once

#include "capture/log_reader.h"

struct capture_kind {
    enum op_kind kind;
    int operations;
    long long calls;
};

struct capture {
    struct arena *arena;
    struct log_reader *reader;
    struct strings notes; /* sentences on what is missing or doubtful */
    bool program_failed;

    /* Once it is finished: */
    struct op_file file;
    struct capture_kind kinds[4];
    struct strings left_out; /* "640 calls of autotuning's trials" */
};

struct capture capture_new(struct arena *arena);

/* Plain or gzip, from a pipe too; or a file that xz, bzip2 or zstd can unpack. */
enum status capture_read_log(struct capture *capture, const char *path);

/* The same, with no note if the log has no record. A program's helper processes leave such logs. */
enum status capture_read_quietly(struct capture *capture, const char *path);

/*
 * Runs a command with the logs on, and reads them. They lie in `folder` for the time. A command that
 * fails or is interrupted gives what it got to, with a note. `libraries` are the files of a stack that it must load, or
 * none.
 */
enum status capture_run(struct capture *capture, struct strings command, struct strings libraries, const char *folder);

void capture_finish(struct capture *capture);

/* The operations, under comments that say what was left out. With none, it fails and leaves `path` alone. */
enum status capture_save(const struct capture *capture, const char *path);
