#include "results/store.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/string_set.h"
#include "os/files.h"
#include "results/csv/csv.h"
#include "results/dates.h"

static char *timings_path(struct arena *arena, const char *folder)
{
    return path_join(arena, folder, run_file_names[RUN_TIMINGS]);
}

/* What this program measured before it had the column, it measured with the only API that it knew. */
static void fill_in_cudnn_api(struct table *timings)
{
    if (table_column(timings, COL(cudnn_api)->name) >= 0)
        return;
    for (int row = 0; row < timings->row_count; row++) {
        struct strings read = timings->rows[row];

        if (!text_equal(cell_get(timings, row, COL(mode)), "cudnn") || !*cell_get(timings, row, COL(engine_revision)))
            continue;
        timings->rows[row] = (struct strings){0}; /* a row that was read has no room to grow */
        FOR_EACH (cell, read)
            strings_add(timings->arena, &timings->rows[row], *cell);
        table_put(timings, row, COL(cudnn_api)->name, "legacy");
    }
}

bool store_is_run_folder(struct arena *arena, const char *path)
{
    return file_exists(timings_path(arena, path)) ||
           (file_is_folder(path) && file_is_out_of_reach(timings_path(arena, path)));
}

enum status store_load(struct arena *arena, const char *path, struct saved_run *run)
{
    path = file_is_folder(path) ? timings_path(arena, path) : path;

    const char *name = path_name(path);
    const char *ending = strrchr(name, '.');

    *run = (struct saved_run){.path = path};
    if (text_equal(name, run_file_names[RUN_TIMINGS])) {
        run->folder = path_folder(arena, path);
        run->name = path_name(path_name(run->folder)[0] == '.' ? path_resolve(arena, run->folder) : run->folder);
    } else {
        run->name = ending && ending > name ? text_format(arena, "%.*s", (int)(ending - name), name) : name;
    }
    TRY(csv_read(arena, path, RUN_TIMINGS, &run->timings));
    fill_in_cudnn_api((struct table *)run->timings);
    return STATUS_OK;
}

void store_add_once(struct arena *arena, struct saved_runs *runs, struct saved_run run)
{
    for (int i = 0; i < runs->count; i++) {
        if (text_equal(runs->items[i].name, run.name) &&
            text_equal(path_resolve(arena, runs->items[i].path), path_resolve(arena, run.path)))
            return;
    }
    LIST_ADD(arena, *runs) = run;
}

const char *store_first_stated(const struct saved_run *run, const struct column *column)
{
    int number = table_column(run->timings, column->name);

    for (int row = 0; row < run->timings->row_count; row++) {
        if (*table_cell(run->timings, row, number))
            return table_cell(run->timings, row, number);
    }
    return "";
}

static void add_run(struct arena *arena, struct store *store, const char *name)
{
    const char *folder = path_join(arena, store->folder, name);
    struct saved_run run;

    /* Other things may live beside the runs, whose names start with their year. */
    if (!file_is_folder(folder) || (!isdigit((unsigned char)*name) && !file_is_regular(timings_path(arena, folder))))
        return;
    if (!store_is_run_folder(arena, folder)) {
        status_set_message("there is no file %s", timings_path(arena, folder));
    } else if (store_load(arena, folder, &run) == STATUS_OK) {
        LIST_ADD(arena, store->runs) = run;
        return;
    }
    LIST_ADD(arena, store->damaged) = (struct damaged_run){name, text_copy(arena, status_message())};
    if (!store->is_quiet)
        note("Skipped a damaged run: %s", status_message());
}

static int by_age(const void *one_pointer, const void *other_pointer)
{
    const struct saved_run *one = one_pointer;
    const struct saved_run *other = other_pointer;
    int order = strcmp(store_first_stated(one, COL(started_utc)), store_first_stated(other, COL(started_utc)));

    return order ? order : strcmp(one->folder, other->folder);
}

struct saved_runs store_runs(struct arena *arena, struct store *store)
{
    if (store->is_read)
        return store->runs;

    struct strings names = folder_list(arena, store->folder);
    FOR_EACH (name, names)
        add_run(arena, store, *name);
    if (store->runs.count)
        qsort(store->runs.items, (size_t)store->runs.count, sizeof *store->runs.items, by_age);
    store->is_read = true;
    return store->runs;
}

bool store_run_is(const struct saved_run *run, const char *name)
{
    return text_equal(run->name, name) || text_equal(cell_get(run->timings, 0, COL(run)), name);
}

struct saved_runs store_runs_since(struct arena *arena, struct store *store, double since_s)
{
    struct saved_runs all = store_runs(arena, store);
    struct saved_runs kept = {0};

    FOR_EACH (run, all) {
        if (!(date_seconds(store_first_stated(run, COL(started_utc))) < since_s))
            LIST_ADD(arena, kept) = *run;
    }
    return kept;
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

const struct table *store_join_file(struct arena *arena, struct saved_runs runs, enum run_file file,
                                    struct strings *damage)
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
        else if (damage)
            strings_add(arena, damage, text_copy(arena, status_message()));
        else
            note("Skipped a damaged file: %s", status_message());
    }
    return joint.table;
}
