#include "capture/capture.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <zlib.h>

#include "base/magic.h"
#include "os/files.h"
#include "os/process.h"

enum { CHUNK_BYTES = 1 << 18 };

static const double POLL_S = 0.1;

struct capture capture_new(struct arena *arena)
{
    return (struct capture){
        .arena = arena,
        .reader = log_reader_new(arena),
        .kinds = {{.kind = OP_CONV}, {.kind = OP_MATMUL}, {.kind = OP_BATCHNORM}, {.kind = OP_ATTENTION}},
    };
}

static void add_note(struct capture *capture, const char *format, const char *detail)
{
    strings_add(capture->arena, &capture->notes, text_format(capture->arena, format, detail));
}

static void feed_reader(void *reader, const char *bytes, size_t length)
{
    log_reader_feed(reader, bytes, length);
}

/* Logs shrink a hundredfold, so they travel packed, and may not fit on the disk unpacked. */
static enum status feed_unpacked(struct capture *capture, const char *unpacker, const char *path, bool *ends_early)
{
    SCOPED_ARENA(scratch);
    const char *const arguments[] = {unpacker, "-dc", "--", path_resolve(&scratch, path), NULL};
    struct process_launch launch = {arguments, .listener = {feed_reader, capture->reader}};
    struct process process;

    if (!file_is_regular(path) || process_start(&scratch, &launch, &process) != STATUS_OK)
        return FAIL(STATUS_BAD_INPUT, "%s is compressed with %s; unpack it with %s -d", path, unpacker, unpacker);
    while (!process.ended)
        process_listen(&process, POLL_S);
    *ends_early = process.exit_code || process.signal;
    return STATUS_OK;
}

/* A packed file that ends early is like any log that was cut off. */
static enum status feed(struct capture *capture, const char *path, gzFile file, bool *ends_early)
{
    static const char *const unpackers[MAGIC_COUNT] = {
        [MAGIC_XZ] = "xz", [MAGIC_BZIP2] = "bzip2", [MAGIC_ZSTD] = "zstd"};
    SCOPED_ARENA(scratch);
    char *chunk = ARENA_NEW(&scratch, char, CHUNK_BYTES);
    int length = gzread(file, chunk, CHUNK_BYTES);
    enum magic magic = magic_of(chunk, MAX(length, 0));
    int error;

    if (unpackers[magic])
        return feed_unpacked(capture, unpackers[magic], path, ends_early);
    if (magic == MAGIC_ZIP || magic == MAGIC_7Z)
        return FAIL(STATUS_BAD_INPUT, "%s is an archive; unpack it, and name the logs in it", path);
    if (length >= 2 && (!memcmp(chunk, "\xff\xfe", 2) || !memcmp(chunk, "\xfe\xff", 2)))
        return FAIL(STATUS_BAD_INPUT, "%s is in UTF-16, as PowerShell saves output; save it as UTF-8", path);

    for (; length > 0; length = gzread(file, chunk, CHUNK_BYTES))
        log_reader_feed(capture->reader, chunk, length);

    const char *cause = gzerror(file, &error);
    *ends_early = error == Z_BUF_ERROR;
    return error == Z_OK || *ends_early ? STATUS_OK : FAIL(STATUS_BAD_INPUT, "cannot read %s", cause);
}

static enum status read_file(struct capture *capture, const char *path, struct log_progress *progress)
{
    gzFile file = gzopen(path, "rb");
    int error = errno;
    bool ends_early = false;

    if (!file)
        return FAIL(STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(file_is_folder(path) ? EISDIR : error));

    enum status status = feed(capture, path, file, &ends_early);
    gzclose(file);

    *progress = log_reader_end(capture->reader);
    if (progress->cut_off || ends_early)
        add_note(capture, "%s is cut off, and only its whole records count.", path_name(path));
    return status;
}

enum status capture_read_log(struct capture *capture, const char *path)
{
    struct log_progress progress;

    TRY(read_file(capture, path, &progress));
    if (!progress.records)
        add_note(capture, "%s has no record of cuDNN or cuBLAS.", path_name(path));
    return STATUS_OK;
}

enum status capture_read_quietly(struct capture *capture, const char *path)
{
    struct log_progress progress;

    return read_file(capture, path, &progress);
}

static void add_left_out(struct capture *capture, long long calls, const char *what, const char *detail)
{
    if (calls)
        strings_add(capture->arena, &capture->left_out,
                    text_format(capture->arena, "%lld %s %s%s", calls, calls == 1 ? "call" : "calls", what, detail));
}

static void add_operation(struct capture *capture, const struct tally_entry *counted)
{
    struct op_entry *entry = ARENA_PUSH(capture->arena, capture->file.entries, capture->file.count);
    struct capture_kind *kind = capture->kinds;

    while (kind->kind != counted->op.kind)
        kind++;
    kind->operations++;
    kind->calls += counted->calls;

    *entry = (struct op_entry){.op = counted->op, .count = (int)MIN(counted->calls, INT_MAX)};
    snprintf(entry->name, sizeof entry->name, "%s%d", op_kind_name(kind->kind), kind->operations);
}

static void add_tally(struct capture *capture, struct tally *tally)
{
    long long trials = 0;
    long long inner = 0;
    long long over_limit = 0;

    tally_finish(tally);
    for (int i = 0; i < tally->lines.keys.count; i++) {
        const struct tally_entry *entry = &tally->entries[i];

        trials += entry->trials;
        inner += entry->inner;
        if (capture->file.count == OP_FILE_MOST_ENTRIES)
            over_limit += entry->calls;
        else if (entry->calls)
            add_operation(capture, entry);
    }

    add_left_out(capture, trials, "of autotuning's trials", "");
    add_left_out(capture, inner, "of cuBLASLt by cuDNN, whose time is in its convolutions", "");
    add_left_out(capture, over_limit, "that the file has no room for", "");
    for (int i = 0; i < tally->reasons.keys.count; i++)
        add_left_out(capture, tally->unknown_calls[i], "not understood: ", tally->reasons.keys.items[i]);
}

void capture_finish(struct capture *capture)
{
    struct log_reader *reader = capture->reader;

    add_tally(capture, &reader->tally);
    if (!reader->has_trace)
        add_tally(capture, &reader->cublas_tally);

    if (reader->uses_cuda_graphs)
        strings_add(capture->arena, &capture->notes,
                    "The program uses CUDA graphs. A call in one counts once, however often the graph ran. In JAX, "
                    "XLA_FLAGS=--xla_gpu_enable_command_buffer= turns them off.");
    if (reader->tally.out_of_addresses && reader->tally.conv_addresses.keys.count)
        strings_add(capture->arena, &capture->notes,
                    "The logs have too many addresses to tell all of cuDNN's own products; capture fewer steps.");
}

enum status capture_save(const struct capture *capture, const char *path)
{
    struct text text = text_new(capture->arena);

    if (!capture->file.count)
        return status_fix(
            FAIL(STATUS_FAILED, "no operation was found, so %s was not written", path),
            "check that the program calls cuDNN or cuBLAS, and that logs were made as docs/operations.md shows");

    text_add(&text, "# Made by lenet-bench capture.\n");
    for (int i = 0; i < capture->left_out.count; i++)
        text_add(&text, "# Left out: %s.\n", capture->left_out.items[i]);

    /* A note may hold a file's name, and that may hold a line end. */
    for (int i = 0; i < capture->notes.count; i++)
        text_add(&text, "# %s\n",
                 strings_join(capture->arena, text_split(capture->arena, capture->notes.items[i], "\r\n"), " "));
    text_add(&text, "\n%s", op_file_write(capture->arena, &capture->file));
    return file_write(path, text.bytes, text.length);
}
