#include "dataset/download.h"

#include <string.h>

#include "dataset/locate.h"
#include "os/files.h"
#include "os/host.h"
#include "os/process.h"

static const double TIMEOUT_S = 1800;

struct download {
    struct arena *arena;
    const struct known_dataset *known;
    struct strings mirrors;
    int mirror; /* the last one that delivered, so that a dead one is waited for only once */
};

static enum status read_checked(const char *path, const struct known_dataset *known, enum dataset_file file,
                                struct idx *idx)
{
    TRY(idx_read(path, idx_content_of(file), idx));
    if (text_equal(idx->sum.hex, known->sums[file]))
        return STATUS_OK;
    shared_memory_free(&idx->memory);
    return FAIL(STATUS_BAD_INPUT, "%s: its SHA-256 is not that of %s", path, known->name);
}

/* A reader's message is "PATH: CAUSE; ADVICE", and advice is no use to somebody who need do nothing. */
static char *cause_of_failure(struct arena *arena, const char *path)
{
    const char *message = status_message();
    const char *place = text_format(arena, "%s: ", path);

    message += text_starts_with(message, place) ? strlen(place) : 0;
    return text_format(arena, "%.*s", (int)strcspn(message, ";"), message);
}

static enum status curl(struct arena *arena, const char *address, const char *path)
{
    /* clang-format off */
    const char *const arguments[] = {
        "curl", "--silent", "--show-error", "--fail", "--location",
        "--connect-timeout", "10",
        "--speed-limit", "1000", "--speed-time", "30",
        "--max-filesize", "100M",
        "--output", path,
        "--url", address,
        NULL,
    };
    /* clang-format on */
    struct process process;

    return process_run(arena, &(struct process_launch){.arguments = arguments}, TIMEOUT_S, &process);
}

/* Runs that fetch at once each have a temporary file, and rename equal content into place. */
static enum status fetch_from(const struct download *download, const char *address, const char *path,
                              enum dataset_file file, struct idx *idx)
{
    const char *temporary = file_temporary_name(download->arena, path);

    note("Downloading %s", address);
    process_defer_interrupts();
    enum status status = curl(download->arena, address, temporary);
    if (status == STATUS_OK)
        status = read_checked(temporary, download->known, file, idx);
    if (status == STATUS_OK && (status = file_rename(temporary, path)) != STATUS_OK)
        shared_memory_free(&idx->memory);
    file_remove(temporary);
    process_honour_interrupt();

    if (status != STATUS_OK)
        note("  That failed: %s", cause_of_failure(download->arena, temporary));
    return status;
}

static enum status fetch(struct download *download, const char *path, enum dataset_file file, struct idx *idx)
{
    TRY(folder_make(path_folder(download->arena, path)));
    TRY(file_check_writable(path));
    for (int tried = 0; tried < download->mirrors.count; tried++) {
        const char *mirror = download->mirrors.items[download->mirror];
        const char *address = path_join(download->arena, mirror, dataset_file_names[file]);

        if (fetch_from(download, address, path, file, idx) == STATUS_OK)
            return STATUS_OK;
        download->mirror = (download->mirror + 1) % download->mirrors.count;
    }
    return FAIL(STATUS_UNAVAILABLE, "no mirror delivered %s", dataset_file_names[file]);
}

/* People also put the files there themselves, under whatever names they came with. */
static bool read_own_copy(const struct download *download, const char *root, enum dataset_file file, struct idx *idx)
{
    struct location location;

    return locate_dataset(download->arena, root, download->known->name, &location) == STATUS_OK &&
           read_checked(location.paths[file].items[0], download->known, file, idx) == STATUS_OK;
}

enum status download_read(struct arena *arena, const struct known_dataset *known, bool offline,
                          struct idx files[DATASET_FILES])
{
    const char *mirrors = host_variable("BENCH_MIRRORS") ? host_variable("BENCH_MIRRORS") : known->mirrors;
    const char *root = host_variable("BENCH_DOWNLOADS");
    struct download download = {arena, known, text_split(arena, mirrors, " "), 0};

    if (!root)
        root = path_for_user(arena, "XDG_CACHE_HOME", ".cache");
    if (!root)
        return FAIL(STATUS_UNAVAILABLE, "there is no folder for downloads, since HOME is not set");

    for (int file = 0; file < DATASET_FILES; file++) {
        const char *path = text_format(arena, "%s/%s/%s", root, known->name, dataset_file_names[file]);
        bool is_there = file_exists(path);

        if (is_there ? read_checked(path, known, file, &files[file]) == STATUS_OK
                     : read_own_copy(&download, root, file, &files[file]))
            continue;
        if (is_there)
            note("%s is damaged: %s.", path, cause_of_failure(arena, path));
        if (offline)
            return FAIL(STATUS_UNAVAILABLE, "it is not %sin %s, and this run is offline", is_there ? "whole " : "",
                        path_folder(arena, path));
        TRY(fetch(&download, path, file, &files[file]));
    }
    return STATUS_OK;
}
