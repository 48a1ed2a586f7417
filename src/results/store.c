#include "results/store.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/string_set.h"
#include "os/files.h"
#include "results/csv/csv.h"

enum { MOST_LABELS_LISTED = 20 };

static char *timings_path(struct arena *arena, const char *folder)
{
    return path_join(arena, folder, run_file_names[RUN_TIMINGS]);
}

static enum status load(struct arena *arena, const char *path, struct saved_run *run)
{
    const char *name = path_name(path);
    const char *ending = strrchr(name, '.');

    *run = (struct saved_run){.path = path};
    if (text_equal(name, run_file_names[RUN_TIMINGS])) {
        run->folder = path_folder(arena, path);
        run->name = path_name(path_name(run->folder)[0] == '.' ? path_resolve(arena, run->folder) : run->folder);
    } else {
        run->name = ending && ending > name ? text_format(arena, "%.*s", (int)(ending - name), name) : name;
    }
    return csv_read(arena, path, RUN_TIMINGS, &run->timings);
}

static void add_once(struct arena *arena, struct saved_runs *runs, struct saved_run run)
{
    for (int i = 0; i < runs->count; i++) {
        if (text_equal(runs->items[i].name, run.name) &&
            text_equal(path_resolve(arena, runs->items[i].path), path_resolve(arena, run.path)))
            return;
    }
    LIST_ADD(arena, *runs) = run;
}

static enum status add_file(struct arena *arena, const char *path, struct saved_runs *runs)
{
    struct saved_run run;

    TRY(load(arena, path, &run));
    add_once(arena, runs, run);
    return STATUS_OK;
}

/* Rows of the cpu mode name no GPU. */
static const char *first_stated(const struct saved_run *run, const struct column *wanted)
{
    int column = table_column(run->timings, wanted->name);

    for (int row = 0; row < run->timings->row_count; row++) {
        if (*table_cell(run->timings, row, column))
            return table_cell(run->timings, row, column);
    }
    return "";
}

/* Once, though a command may go through the runs several times. */
static void note_damage(const char *damage)
{
    static struct arena arena;
    static struct string_set noted;
    int known = noted.keys.count;

    if (string_set_add(&arena, &noted, damage) == known)
        note("Skipped a damaged run: %s", damage);
}

static int by_age(const void *one_pointer, const void *other_pointer)
{
    const struct saved_run *one = one_pointer;
    const struct saved_run *other = other_pointer;
    int order = strcmp(first_stated(one, COL(started_utc)), first_stated(other, COL(started_utc)));

    return order ? order : strcmp(one->folder, other->folder);
}

struct saved_runs store_list(struct arena *arena, const char *results)
{
    struct strings names = folder_list(arena, results);
    struct saved_runs runs = {0};

    FOR_EACH (name, names) {
        const char *folder = path_join(arena, results, *name);
        const char *path = timings_path(arena, folder);
        struct saved_run run;

        /* Other things may live beside the runs, whose names start with their year. */
        if (!file_is_regular(path)) {
            if (isdigit((unsigned char)**name) && file_is_folder(folder))
                note_damage(text_format(arena, "there is no file %s", path));
        } else if (load(arena, path, &run) == STATUS_OK) {
            LIST_ADD(arena, runs) = run;
        } else {
            note_damage(status_message());
        }
    }
    if (runs.count)
        qsort(runs.items, (size_t)runs.count, sizeof *runs.items, by_age);
    return runs;
}

enum status store_find_newest(struct arena *arena, const char *results, struct saved_runs *runs)
{
    struct saved_runs all = store_list(arena, results);

    if (!all.count)
        return FAIL(STATUS_BAD_INPUT, "there are no saved runs in %s; make one, or name their folder with --results",
                    results);
    add_once(arena, runs, all.items[all.count - 1]);
    return STATUS_OK;
}

static const char *gpu_of(const struct saved_run *run)
{
    return first_stated(run, *first_stated(run, COL(gpu_uuid)) ? COL(gpu_uuid) : COL(gpu));
}

/*
 * A GPU's UUID outlasts a container's host name. A run without a GPU stands for the device that it asked for, or older
 * figures would hide that the GPU has stopped working.
 */
static bool is_same_place(const struct saved_run *one, const struct saved_run *other)
{
    const char *devices[] = {first_stated(one, COL(device)), first_stated(other, COL(device))};
    bool is_same_host = text_equal(first_stated(one, COL(host)), first_stated(other, COL(host)));

    if (*gpu_of(one) && *gpu_of(other))
        return text_equal(gpu_of(one), gpu_of(other)) && (is_same_host || text_starts_with(gpu_of(one), "GPU-"));
    return is_same_host && (!*devices[0] || !*devices[1] || text_equal(devices[0], devices[1]));
}

/* Newest first. */
static struct saved_runs choose_by_label(struct arena *arena, struct saved_runs all, const char *label)
{
    struct saved_runs chosen = {0};

    for (int i = all.count - 1; i >= 0 && *label; i--) {
        bool is_wanted = text_equal(first_stated(&all.items[i], COL(label)), label);

        for (int newer = 0; newer < chosen.count && is_wanted; newer++)
            is_wanted = !is_same_place(&all.items[i], &chosen.items[newer]);
        if (is_wanted)
            LIST_ADD(arena, chosen) = all.items[i];
    }
    return chosen;
}

static enum status add_path(struct arena *arena, const char *path, struct saved_runs *runs)
{
    if (!file_is_folder(path))
        return add_file(arena, path, runs);
    if (file_exists(timings_path(arena, path)))
        return add_file(arena, timings_path(arena, path), runs);

    struct saved_runs inside = store_list(arena, path);
    if (!inside.count)
        return FAIL(STATUS_BAD_INPUT, "%s holds neither %s nor runs; name a run's folder, a label or a CSV file", path,
                    run_file_names[RUN_TIMINGS]);
    for (int i = 0; i < inside.count; i++)
        add_once(arena, runs, inside.items[i]);
    return STATUS_OK;
}

static enum status fail_to_find(struct arena *arena, const char *results, const char *wanted, struct saved_runs all)
{
    struct string_set labels = {0};

    for (int i = all.count - 1; i >= 0 && labels.keys.count < MOST_LABELS_LISTED; i--) {
        if (*first_stated(&all.items[i], COL(label)))
            string_set_add(arena, &labels, first_stated(&all.items[i], COL(label)));
    }
    strings_add(arena, &labels.keys, NULL);
    return FAIL(STATUS_BAD_INPUT, "'%s' is neither a file nor the label or name of a run in %s; %s", wanted, results,
                labels.keys.count > 1 ? text_suggest(arena, wanted, labels.keys.items)
                                      : "label a run with --label, or name another folder with --results");
}

/* A bare word is a label before it is a path, so that a stray file of that name does not get in the way. */
enum status store_find(struct arena *arena, const char *results, const char *wanted, struct saved_runs *runs)
{
    const char *named = timings_path(arena, path_join(arena, results, wanted));

    if ((strchr(wanted, '/') || text_ends_with(wanted, ".csv")) && file_exists(wanted))
        return add_path(arena, wanted, runs);
    if (file_exists(named))
        return add_file(arena, named, runs);

    struct saved_runs all = store_list(arena, results);
    struct saved_runs chosen = choose_by_label(arena, all, wanted);
    if (!chosen.count)
        return file_exists(wanted) ? add_path(arena, wanted, runs) : fail_to_find(arena, results, wanted, all);

    for (int i = chosen.count - 1; i >= 0; i--)
        add_once(arena, runs, chosen.items[i]);
    return STATUS_OK;
}

bool store_run_is(const struct saved_run *run, const char *name)
{
    return text_equal(run->name, name) || text_equal(cell_get(run->timings, 0, COL(run)), name);
}

struct saved_runs store_view(struct arena *arena, const struct run *run)
{
    struct saved_run *saved = ARENA_NEW(arena, struct saved_run, 1);

    *saved = (struct saved_run){path_name(run->folder), timings_path(arena, run->folder), run->folder,
                                run->files[RUN_TIMINGS]};
    return (struct saved_runs){saved, 1};
}

/* Several runs' tables under one header. Cells are shared, and whole rows too wherever they line up. */
struct joint {
    struct table *table;
    struct string_set columns;
};

/* What a row gets in a column in which it states nothing. */
struct filler {
    const struct column *column;
    const char *value;
};

static struct strings move_cells(struct arena *arena, struct strings cells, const int *places, int width)
{
    struct strings moved = {ARENA_NEW(arena, const char *, width), width};

    for (int i = 0; i < width; i++)
        moved.items[i] = "";
    for (int i = 0; i < cells.count; i++)
        moved.items[places[i]] = cells.items[i];
    return moved;
}

static void append(struct joint *joint, const struct table *source, const struct filler *fillers, int filler_count)
{
    struct table *table = joint->table;
    struct arena *arena = table->arena;
    int *places = ARENA_NEW(arena, int, source->columns.count);
    int *filled = ARENA_NEW(arena, int, filler_count);
    bool lines_up = true;

    for (int i = 0; i < source->columns.count; i++) {
        places[i] = string_set_add(arena, &joint->columns, source->columns.items[i]);
        lines_up &= places[i] == i;
    }
    for (int i = 0; i < filler_count; i++)
        filled[i] = string_set_add(arena, &joint->columns, fillers[i].column->name);
    table->columns = joint->columns.keys;

    for (int from = 0; from < source->row_count; from++) {
        int row = table_add_row(table);
        bool is_shared = lines_up;

        for (int i = 0; i < filler_count && is_shared; i++)
            is_shared = filled[i] < source->columns.count && *table_cell(source, from, filled[i]);
        table->rows[row] =
            is_shared ? source->rows[from] : move_cells(arena, source->rows[from], places, table->columns.count);

        for (int i = 0; i < filler_count; i++) {
            if (!*table_cell(table, row, filled[i]))
                table->rows[row].items[filled[i]] = fillers[i].value;
        }
    }
}

const struct table *store_join_timings(struct arena *arena, struct saved_runs runs)
{
    struct joint joint = {.table = table_new(arena, "")};

    FOR_EACH (run, runs) {
        const struct filler fillers[] = {{COL(run), run->name}, {COL(label), run->name}};

        append(&joint, run->timings, fillers, runs.count > 1 && !run->folder ? 2 : 1);
    }
    return joint.table;
}

const struct table *store_join_file(struct arena *arena, struct saved_runs runs, enum run_file file)
{
    struct joint joint = {.table = table_new(arena, "")};

    FOR_EACH (run, runs) {
        const char *path = run->folder ? path_join(arena, run->folder, run_file_names[file]) : "";
        const char *stated = cell_get(run->timings, 0, COL(run));
        const struct table *table;

        if (!file_is_regular(path))
            continue;
        if (csv_read(arena, path, file, &table) == STATUS_OK)
            append(&joint, table, &(struct filler){COL(run), *stated ? stated : run->name}, 1);
        else
            note("Skipped a damaged file: %s", status_message());
    }
    return joint.table;
}
