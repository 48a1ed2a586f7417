#include "dataset/dataset.h"

#include <stdio.h>

#include "dataset/known.h"
#include "dataset/locate.h"
#include "dataset/unpacked.h"
#include "os/files.h"
#include "os/host.h"
#include "os/process.h"

static const double DOWNLOAD_TIMEOUT_S = 1800;

/* The download folder has files that are known by their checksums, and fetched when missing or damaged. */
struct download {
    struct arena *arena;
    const struct known_dataset *known;
    struct strings mirrors;
    int mirror; /* the last one that delivered, so that a dead one is waited for only once */
};

static enum status read_checked(const char *path, const struct known_dataset *known, enum dataset_file file,
                                struct idx *idx)
{
    TRY(unpacked_read(path, file, idx));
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

    return process_run(arena, &(struct process_launch){.arguments = arguments}, DOWNLOAD_TIMEOUT_S, &process);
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

/* Unavailable if a file is not there whole and cannot be fetched. The caller frees `files` either way. */
static enum status download_read(struct arena *arena, const struct known_dataset *known, bool offline,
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

/* The four files as read, before they are known to belong together. */
struct parts {
    struct idx files[DATASET_FILES];
    const char *paths[DATASET_FILES];
    const char *prefix;
};

static void free_parts(struct parts *parts)
{
    for (int file = 0; file < DATASET_FILES; file++)
        shared_memory_free(&parts->files[file].memory);
}

/* Such as the .xz file that stays behind when it is unpacked. If there is nothing else, reading will explain. */
static struct strings drop_wrong_formats(struct arena *arena, struct strings paths)
{
    struct strings kept = {0};

    for (int i = 0; i < paths.count; i++) {
        if (!idx_glance(paths.items[i]).wrong_format)
            strings_add(arena, &kept, paths.items[i]);
    }
    return kept.count ? kept : paths;
}

static enum status read_copies(struct strings paths, enum dataset_file file, struct idx *idx)
{
    TRY(unpacked_read(paths.items[0], file, idx));
    if (idx->gzip_layers > 1)
        note("%s was compressed twice; that does no harm.", paths.items[0]);

    for (int i = 1; i < paths.count; i++) {
        struct idx copy;

        TRY(idx_read(paths.items[i], idx_content_of(file), &copy));
        shared_memory_free(&copy.memory);
        if (!text_equal(copy.sum.hex, idx->sum.hex))
            return FAIL(STATUS_BAD_INPUT, "%s and %s differ. Which one do you mean? Move the other away.",
                        paths.items[0], paths.items[i]);
    }
    return STATUS_OK;
}

static enum status read_folder(struct arena *arena, const char *folder, const char *name, struct parts *parts)
{
    struct location location;

    TRY(locate_dataset(arena, folder, name, &location));
    if (!text_equal(location.folder, folder))
        note("Using the data in %s", location.folder);

    parts->prefix = location.prefix;
    for (int file = 0; file < DATASET_FILES; file++) {
        struct strings paths = drop_wrong_formats(arena, location.paths[file]);

        parts->paths[file] = paths.items[0];
        TRY(read_copies(paths, file, &parts->files[file]));
    }
    return STATUS_OK;
}

/* NULL unless a distribution's package has installed the data set. */
static const char *installed_folder(struct arena *arena, const struct known_dataset *known)
{
    const char *folder = known->system_folder ? host_system_path(arena, known->system_folder) : NULL;
    return folder && file_is_folder(folder) ? folder : NULL;
}

static enum status read_known(struct arena *arena, const struct known_dataset *known, bool offline, struct parts *parts)
{
    const char *installed = installed_folder(arena, known);

    if (installed)
        return read_folder(arena, installed, known->name, parts);
    if (download_read(arena, known, offline, parts->files) != STATUS_OK)
        return FAIL(STATUS_UNAVAILABLE, "%s is not available: %s", known->name, status_message());
    return STATUS_OK;
}

static enum status read_requested(struct arena *arena, const struct dataset_request *request, struct parts *parts)
{
    if (request->folder)
        return read_folder(arena, request->folder, request->name, parts);

    const struct known_dataset *known = known_by_name(request->name ? request->name : "mnist");
    const struct known_dataset *stand_in = known_by_name("fashion-mnist");
    if (!known)
        return FAIL(STATUS_BAD_INPUT, "--dataset %s needs --data FOLDER; only mnist and fashion-mnist are downloaded",
                    request->name);

    enum status status = read_known(arena, known, request->offline, parts);
    if (status != STATUS_UNAVAILABLE)
        return status;
    if (request->name || !installed_folder(arena, stand_in))
        return FAIL(status, "%s. Copy its four files to this machine, and give --data FOLDER", status_message());

    note("%s.\nTraining on Fashion-MNIST instead. It costs the same to train, and its accuracy is lower.",
         status_message());
    free_parts(parts);
    return read_known(arena, stand_in, true, parts);
}

static enum status check_fit(const struct parts *parts)
{
    const struct idx *files = parts->files;

    for (int images = TRAIN_IMAGES; images < DATASET_FILES; images += 2) {
        const struct idx *labels = &files[images + 1];

        if (labels->count != files[images].count)
            return FAIL(STATUS_BAD_INPUT, "%s has %s labels than %s has images, %d and %d; they are not a pair",
                        parts->paths[images + 1], labels->count < files[images].count ? "fewer" : "more",
                        parts->paths[images], labels->count, files[images].count);
    }
    if (files[TEST_IMAGES].height != files[TRAIN_IMAGES].height ||
        files[TEST_IMAGES].width != files[TRAIN_IMAGES].width)
        return FAIL(STATUS_BAD_INPUT, "%s has images of %d x %d, and %s of %d x %d; they are not a pair",
                    parts->paths[TEST_IMAGES], files[TEST_IMAGES].height, files[TEST_IMAGES].width,
                    parts->paths[TRAIN_IMAGES], files[TRAIN_IMAGES].height, files[TRAIN_IMAGES].width);
    return STATUS_OK;
}

static enum status identify(const struct parts *parts, struct dataset *dataset)
{
    const struct known_dataset *first = NULL;
    const char *first_path = NULL;
    const char *unknown_path = NULL;
    char sums[DATASET_FILES][DIGEST_DIGITS];
    int recognised = 0;

    for (int file = 0; file < DATASET_FILES; file++) {
        const struct known_dataset *known = known_by_sum(file, &parts->files[file].sum);

        if (known && first && known != first)
            return FAIL(STATUS_BAD_INPUT, "the files are mixed: %s is from %s, and %s from %s", first_path, first->name,
                        parts->paths[file], known->name);
        if (known && !recognised++) {
            first = known;
            first_path = parts->paths[file];
        }
        if (!known)
            unknown_path = parts->paths[file];
        memcpy(sums[file], parts->files[file].sum.hex, DIGEST_DIGITS);
    }

    const char *name = recognised == DATASET_FILES ? first->name : known_name_or_custom(parts->prefix);
    if (first && unknown_path)
        note("%s is from %s, but %s is not. This data is recorded as %s.", first_path, first->name, unknown_path, name);
    snprintf(dataset->name, sizeof dataset->name, "%s", name);
    dataset->hash = digest_of(sums, sizeof sums);
    return STATUS_OK;
}

static void point_at_memory(struct dataset *dataset)
{
    dataset->train.images = dataset->memory[TRAIN_IMAGES].bytes;
    dataset->train.labels = dataset->memory[TRAIN_LABELS].bytes;
    dataset->test.images = dataset->memory[TEST_IMAGES].bytes;
    dataset->test.labels = dataset->memory[TEST_LABELS].bytes;
}

static int largest_label(const struct split *split)
{
    int largest = 1;

    for (int i = 0; i < split->count; i++)
        largest = MAX(largest, split->labels[i]);
    return largest;
}

static void warn_of_blank_images(const struct dataset *dataset)
{
    size_t pixels = (size_t)shape_pixels(dataset->shape);
    int blank = 0;

    for (int i = 0; i < dataset->train.count; i++) {
        const uint8_t *image = dataset->train.images + i * pixels;

        blank += image[0] == 0 && memcmp(image, image + 1, pixels - 1) == 0;
    }
    if (blank)
        note("%d of the %d training images are blank; the file may be damaged.", blank, dataset->train.count);
}

static enum status assemble(struct arena *arena, const struct dataset_request *request, struct parts *parts,
                            struct dataset *dataset)
{
    TRY(read_requested(arena, request, parts));
    TRY(check_fit(parts));
    TRY(identify(parts, dataset));
    if (request->name && !text_equal_ignoring_case(request->name, dataset->name))
        return FAIL(STATUS_BAD_INPUT, "the files beside %s are not all those of %s; drop --dataset to train on them",
                    parts->paths[TRAIN_LABELS], request->name);

    for (int file = 0; file < DATASET_FILES; file++)
        dataset->memory[file] = parts->files[file].memory;
    point_at_memory(dataset);
    dataset->train.count = parts->files[TRAIN_IMAGES].count;
    dataset->test.count = parts->files[TEST_IMAGES].count;
    dataset->shape = (struct shape){1, parts->files[TRAIN_IMAGES].height, parts->files[TRAIN_IMAGES].width};
    dataset->classes = 1 + MAX(largest_label(&dataset->train), largest_label(&dataset->test));
    warn_of_blank_images(dataset);
    return STATUS_OK;
}

enum status dataset_open(const struct dataset_request *request, struct dataset *dataset)
{
    SCOPED_ARENA(arena);
    struct parts parts = {.prefix = ""};

    *dataset = (struct dataset){0};
    enum status status = assemble(&arena, request, &parts, dataset);
    if (status != STATUS_OK)
        free_parts(&parts);
    return status;
}

enum status dataset_attach(struct dataset *dataset)
{
    for (int file = 0; file < DATASET_FILES; file++)
        TRY(shared_memory_attach(&dataset->memory[file], dataset->memory[file].handle));
    point_at_memory(dataset);
    return STATUS_OK;
}

void dataset_close(struct dataset *dataset)
{
    for (int file = 0; file < DATASET_FILES; file++)
        shared_memory_free(&dataset->memory[file]);
}
