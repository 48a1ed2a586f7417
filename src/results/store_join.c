/* Puts the tables of several runs under one header. Cells are shared, and whole rows too wherever they line up. */
#include "results/store.h"

#include "base/string_set.h"
#include "os/files.h"
#include "results/csv/csv.h"

struct joint {
    struct table *table;
    struct string_set columns;
};

/* What a row gets in a column in which it states nothing. */
struct filler {
    const char *column;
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
        filled[i] = string_set_add(arena, &joint->columns, fillers[i].column);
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

    for (const struct saved_run *run = runs.items; run < runs.items + runs.count; run++) {
        const struct filler fillers[] = {{"run", run->name}, {"label", run->name}};

        append(&joint, run->timings, fillers, runs.count > 1 && !run->folder ? 2 : 1);
    }
    return joint.table;
}

const struct table *store_join_file(struct arena *arena, struct saved_runs runs, enum run_file file)
{
    struct joint joint = {.table = table_new(arena, "")};

    for (const struct saved_run *run = runs.items; run < runs.items + runs.count; run++) {
        const char *path = run->folder ? path_join(arena, run->folder, run_file_names[file]) : "";
        const char *stated = cell_get(run->timings, 0, COL(run));
        const struct table *table;

        if (!file_is_regular(path))
            continue;
        if (csv_read(arena, path, file, &table) == STATUS_OK)
            append(&joint, table, &(struct filler){"run", *stated ? stated : run->name}, 1);
        else
            note("Skipped a damaged file: %s", status_message());
    }
    return joint.table;
}
