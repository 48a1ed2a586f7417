#include "results/run_folder.h"

#include <ctype.h>

#include "os/files.h"
#include "os/host.h"
#include "results/csv/csv.h"
#include "results/dates.h"

enum { NAME_PART_BYTES = 40, ROWS_AT_ONCE = 4096 };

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
    cell_set(run->identity, COL(os), host_system_name(arena));
    CELL_SET(run->identity, ram_gib, "%.0f", host_ram_bytes() / (1 << 30));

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
    *ARENA_PUSH(run->arena, run->workloads, run->workload_count) = (struct run_workload){net, copy, NULL};
}

void run_folder_attach_ops(struct run *run, const struct op_file *ops)
{
    ARENA_PUSH(run->arena, run->workloads, run->workload_count)->ops = ops;
}

void run_add_timing(struct run *run)
{
    table_add_row(run->files[RUN_TIMINGS]);
    table_merge_row(run->files[RUN_TIMINGS], run->identity, 0);
}

void run_add_curve(struct run *run, struct run_curve curve)
{
    struct table *process = table_new(run->arena, "");
    float *losses = ARENA_NEW(run->arena, float, curve.count);

    table_add_row(process);
    table_merge_row(process, curve.process, 0);
    curve.process = process;
    curve.losses = memcpy(losses, curve.losses, curve.count * sizeof *losses);
    curve.first_row = run->loss_rows;
    run->loss_rows += curve.count;
    *ARENA_PUSH(run->arena, run->curves, run->curve_count) = curve;
}

static char *workload_path(struct arena *arena, const char *folder, const char *name, const char *hash,
                           const char *ending)
{
    const char *part = name_part(arena, name);
    return text_format(arena, "%s/nets/%s/%s.%s", folder,
                       name_part(arena, text_format(arena, "%.*s", DIGEST_SHORT_DIGITS, hash)), *part ? part : ending,
                       ending);
}

char *run_folder_net_path(struct arena *arena, const char *folder, const char *net_name, const char *net_hash)
{
    return workload_path(arena, folder, net_name, net_hash, "net");
}

char *run_folder_ops_path(struct arena *arena, const char *folder, const char *name, const char *hash)
{
    return workload_path(arena, folder, name, hash, "ops");
}

char *run_folder_passed_path(struct arena *arena, const char *folder)
{
    return path_join(arena, folder, "passed");
}

const char *run_folder_host_if_labelled(struct arena *arena, const char *name, const char *label)
{
    const char *time_end = strstr(name, "Z-");
    const char *digits = strrchr(name, '-');

    if (!time_end || digits <= time_end + 1)
        return NULL;

    const char *middle = text_format(arena, "%.*s", (int)(digits - time_end - 2), time_end + 2);
    const char *ending = *name_part(arena, label) ? text_format(arena, "-%s", name_part(arena, label)) : "";
    return text_ends_with(middle, ending) ? text_format(arena, "%.*s", (int)(strlen(middle) - strlen(ending)), middle)
                                          : NULL;
}

char *run_folder_initial_path(struct arena *arena, const char *folder)
{
    return path_join(arena, folder, "initial.safetensors");
}

char *run_folder_output_path(struct arena *arena, const char *folder, const char *stack, int stack_number, int repeat)
{
    return text_format(arena, "%s/output/%d-%s-repeat-%d.txt", folder, stack_number, name_part(arena, stack), repeat);
}

static int row_count(const struct run *run, enum run_file file)
{
    return file == RUN_LOSS ? run->loss_rows : run->files[file]->row_count;
}

/* Up to `most` of a file's rows from `first` on, and at least one if there is one. */
static struct table next_rows(struct arena *arena, const struct run *run, enum run_file file, int first, int most)
{
    const struct table *all = run->files[file];
    struct table rows = {.arena = arena, .columns = all->columns};

    if (first == row_count(run, file))
        return rows;
    if (file != RUN_LOSS)
        return (struct table){arena, all->columns, all->rows + first, MIN(most, all->row_count - first)};

    const struct run_curve *curve = &run->curves[run->curve_count - 1];
    while (curve->first_row > first)
        curve--;
    for (int i = first - curve->first_row; i < curve->count && rows.row_count < most; i++) {
        long long steps_before = (long long)i * curve->stride;

        table_add_row(&rows);
        table_merge_row(&rows, curve->process, 0);
        CELL_SET(&rows, epoch, "%lld", steps_before / curve->epoch_steps + 1);
        CELL_SET(&rows, step, "%lld", steps_before + 1);
        cell_set_real(&rows, COL(loss), curve->losses[i]);
    }
    return rows;
}

static bool can_be_read(struct run_extent extent)
{
    return extent.rows <= CSV_MOST_ROWS && extent.bytes <= CSV_MOST_BYTES &&
           (long long)extent.rows * extent.columns <= CSV_MOST_CELLS;
}

/* Appends the rows that the spare copy lacks, as far as the file could still be read. */
static enum status fill_spare(struct run *run, enum run_file file, const char *path)
{
    struct run_extent *spare = &run->spare[file];
    enum status status = STATUS_OK;

    for (int most = ROWS_AT_ONCE;
         most && status == STATUS_OK && (!spare->bytes || spare->rows < row_count(run, file));) {
        SCOPED_ARENA(arena);
        struct table rows = next_rows(&arena, run, file, spare->rows, most);
        struct text csv = spare->bytes ? csv_write_more(&arena, &rows) : csv_write(&arena, &rows);
        struct run_extent grown = {spare->rows + rows.row_count, rows.columns.count, spare->bytes + csv.length};

        if (can_be_read(grown)) {
            status = file_append(path, csv.bytes, csv.length);
            *spare = grown;
        } else {
            most = rows.row_count / 2;
        }
    }
    return status;
}

static const char *spare_path(struct arena *arena, const char *folder, enum run_file file)
{
    return text_format(arena, "%s/.%s.spare", folder, run_file_names[file]);
}

static bool holds(const char *path, struct run_extent extent, const struct table *table)
{
    return extent.columns == table->columns.count && extent.bytes == file_size(path);
}

/*
 * Appending to a file that can be seen would leave half a row after a kill, and writing it anew each time would be
 * quadratic. So it is double-buffered: a hidden copy, one save behind, gets the new rows, and the two change places.
 */
static enum status save_file(struct arena *arena, struct run *run, const char *folder, enum run_file file)
{
    const char *path = path_join(arena, folder, run_file_names[file]);
    const char *spare = spare_path(arena, folder, file);
    struct run_extent before = run->visible[file];

    if (before.rows == row_count(run, file) && holds(path, before, run->files[file]))
        return STATUS_OK;
    if (!holds(spare, run->spare[file], run->files[file])) {
        file_remove(spare);
        run->spare[file] = (struct run_extent){0};
    }
    if (fill_spare(run, file, spare) != STATUS_OK || file_swap(spare, path) != STATUS_OK) {
        file_remove(spare);
        return STATUS_FAILED;
    }
    run->visible[file] = run->spare[file];
    run->spare[file] = before;
    return STATUS_OK;
}

static enum status check_room(struct run *run)
{
    for (int file = 0; file < RUN_FILE_COUNT; file++) {
        if (run->visible[file].rows == row_count(run, file))
            continue;
        run->is_full = true;
        return status_fix(FAIL(STATUS_FAILED, "%s is full: with more than %d rows it could not be read back",
                               run_file_names[file], run->visible[file].rows),
                          "split the work into several runs");
    }
    return STATUS_OK;
}

static enum status write_files(struct arena *arena, struct run *run, const char *folder)
{
    TRY(folder_make(folder));
    for (int i = run->exists ? run->workloads_saved : 0; i < run->workload_count; i++) {
        const struct run_workload *workload = &run->workloads[i];
        const struct op_file *ops = workload->ops;
        const char *path = ops ? run_folder_ops_path(arena, folder, ops->name, ops->hash.hex)
                               : run_folder_net_path(arena, folder, workload->net->name, workload->net->hash.hex);
        const char *text = ops ? op_file_write(arena, ops) : net_write(arena, workload->net);

        TRY(folder_make(path_folder(arena, path)));
        TRY(file_write(path, text, strlen(text)));
        if (workload->initial)
            TRY(safetensors_write(run_folder_initial_path(arena, folder), workload->net, workload->initial));
    }

    /* timings.csv first, so that it is the one to get the last room on a disk. */
    for (int file = RUN_TIMINGS; file >= 0; file--) {
        TRY(save_file(arena, run, folder, file));
        if (!run->exists) {
            TRY(file_rename(folder, run->folder));
            folder = run->folder;
            run->exists = true;
        }
    }
    run->workloads_saved = run->workload_count;
    return check_room(run);
}

/* The folder is filled under a hidden name first, so that readers never meet one without its timings. */
enum status run_folder_save(struct run *run)
{
    if (!run->files[RUN_TIMINGS]->row_count)
        return STATUS_OK;

    /* Somebody may have tidied it away since. */
    run->exists = run->exists && file_is_folder(run->folder);

    SCOPED_ARENA(arena);
    const char *hidden = text_format(&arena, "%s/.%s", path_folder(&arena, run->folder), path_name(run->folder));
    enum status status = write_files(&arena, run, run->exists ? run->folder : hidden);

    run->saved = status == STATUS_OK;
    return status;
}

void run_folder_end(struct run *run)
{
    for (int file = 0; file < RUN_FILE_COUNT; file++)
        file_remove(spare_path(run->arena, run->folder, file));
}
