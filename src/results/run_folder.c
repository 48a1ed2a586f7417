#include "results/run_folder.h"

#include <ctype.h>

#include "os/files.h"
#include "os/host.h"
#include "results/csv/csv.h"
#include "results/dates.h"

enum { NAME_PART_BYTES = 40 };

const char *const run_file_names[RUN_FILE_COUNT] = {"loss.csv", "calls.csv", "libraries.csv", "timings.csv"};

static struct columns run_file_columns(struct arena *arena, enum run_file file)
{
    static const unsigned roles[] = {IN_LOSS, IN_CALLS, IN_LIBRARIES, IN_TIMINGS};

    return columns_with(arena, file == RUN_TIMINGS ? NO_COLUMNS : RUN_PROCESS_COLUMNS, roles[file]);
}

/* Only what every file system, shell and mail program takes. The true text is in timings.csv. */
static char *name_part(struct arena *arena, const char *text)
{
    struct text part = text_new(arena);

    for (; *text && part.length < NAME_PART_BYTES; text++) {
        if (isalnum((unsigned char)*text) || (part.length && strchr(".-", *text)))
            text_add(&part, "%c", *text);
        else if (part.length && part.bytes[part.length - 1] != '_')
            text_add(&part, "_");
    }
    return part.bytes;
}

static char *make_name(struct arena *arena, const char *utc, const char *host, const char *label)
{
    struct text name = text_new(arena);

    for (; *utc != '.'; utc++) {
        if (isalnum((unsigned char)*utc))
            text_add(&name, "%c", *utc);
    }
    text_add(&name, "Z-%s", name_part(arena, host));
    if (*name_part(arena, label))
        text_add(&name, "-%s", name_part(arena, label));
    text_add(&name, "-%08x", host_random());
    return name.bytes;
}

enum status run_folder_begin(struct arena *arena, const char *results, const char *label, struct run *run)
{
    const char *utc = date_write(arena, host_time_s());
    const char *host = host_name(arena);
    const char *name = make_name(arena, utc, host, label);

    *run = (struct run){.arena = arena, .folder = path_join(arena, results, name), .identity = table_new(arena, "")};
    for (int file = 0; file < RUN_FILE_COUNT; file++)
        run->files[file] = columns_table(arena, run_file_columns(arena, file));

    table_add_row(run->identity);
    CELL_SET(run->identity, format, "%d", RESULTS_FORMAT);
    cell_set(run->identity, COL(run), name);
    cell_set(run->identity, COL(label), label);
    cell_set(run->identity, COL(started_utc), utc);
    cell_set(run->identity, COL(host), host);
    cell_set(run->identity, COL(cpu), host_cpu_name(arena));

    if (folder_make(results) != STATUS_OK || file_check_writable(run->folder) != STATUS_OK)
        return FAIL(STATUS_FAILED,
                    "the results could not be saved: %s. Make room, or give another folder with --results",
                    status_message());
    return STATUS_OK;
}

void run_folder_attach_workload(struct run *run, const struct net *net, const float *initial)
{
    float *copy = initial ? ARENA_NEW(run->arena, float, net->parameter_count) : NULL;

    if (initial)
        memcpy(copy, initial, net->parameter_count * sizeof *copy);
    *ARENA_PUSH(run->arena, run->workloads, run->workload_count) = (struct run_workload){net, copy};
}

void run_add_timing(struct run *run)
{
    table_add_row(run->files[RUN_TIMINGS]);
    table_merge_row(run->files[RUN_TIMINGS], run->identity, 0);
}

char *run_folder_net_path(struct arena *arena, const char *folder, const char *net_name, const char *net_hash)
{
    const char *name = name_part(arena, net_name);
    return text_format(arena, "%s/nets/%s/%s.net", folder,
                       name_part(arena, text_format(arena, "%.*s", DIGEST_SHORT_DIGITS, net_hash)),
                       *name ? name : "net");
}

char *run_folder_initial_path(struct arena *arena, const char *folder)
{
    return path_join(arena, folder, "initial.safetensors");
}

static enum status write_files(struct arena *arena, struct run *run, const char *folder)
{
    TRY(folder_make(folder));
    for (int i = run->saved ? run->workloads_saved : 0; i < run->workload_count; i++) {
        const struct run_workload *workload = &run->workloads[i];
        const char *path = run_folder_net_path(arena, folder, workload->net->name, workload->net->hash.hex);
        const char *text = net_write(arena, workload->net);

        TRY(folder_make(path_folder(arena, path)));
        TRY(file_write(path, text, strlen(text)));
        if (workload->initial)
            TRY(safetensors_write(run_folder_initial_path(arena, folder), workload->net, workload->initial));
    }

    /* timings.csv first, so that it is the one to get the last room on a disk. */
    for (int file = RUN_TIMINGS; file >= 0; file--) {
        struct text csv = csv_write(arena, run->files[file]);

        TRY(file_write(path_join(arena, folder, run_file_names[file]), csv.bytes, csv.length));
        if (!run->saved) {
            TRY(file_rename(folder, run->folder));
            folder = run->folder;
            run->saved = true;
        }
    }
    run->workloads_saved = run->workload_count;
    return STATUS_OK;
}

/* The folder is filled under a hidden name first, so that readers never meet one without its timings. */
enum status run_folder_save(struct run *run)
{
    if (!run->files[RUN_TIMINGS]->row_count)
        return STATUS_OK;

    /* Somebody may have tidied it away since. */
    run->saved = run->saved && file_is_folder(run->folder);

    SCOPED_ARENA(arena);
    const char *hidden = text_format(&arena, "%s/.%s", path_folder(&arena, run->folder), path_name(run->folder));
    return write_files(&arena, run, run->saved ? run->folder : hidden);
}
