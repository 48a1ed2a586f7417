#include "report/tables.h"

#include <limits.h>

#include "render/units.h"
#include "report/captions.h"
#include "stack/libraries.h"

/* Headings may repeat a mode's title or each other, and a table's columns must not. */
static const char *add_heading(struct table *table, const char *wanted)
{
    while (table_column(table, wanted) >= 0)
        wanted = text_format(table->arena, "%s ", wanted);
    strings_add(table->arena, &table->columns, wanted);
    return wanted;
}

void times_add_list(struct document *document, const struct pivot *pivot)
{
    struct arena *arena = document->arena;
    struct table *table = table_new(arena, "mode");

    for (int i = 0; i < pivot->key_columns.count; i++)
        add_heading(table, caption_heading(pivot->key_columns.items[i]));

    const char *time = caption_times_epochs(pivot->list) ? "s/epoch" : "seconds";
    const char *rate = *caption_command(arena, pivot->list) ? "rate" : "images/s";
    const char *numbers = text_format(arena, "%s,spread,%s,speed-up,accuracy", time, rate);
    struct strings more = text_split(arena, numbers, ",");
    for (int i = 0; i < more.count; i++)
        add_heading(table, more.items[i]);

    FOR_EACH_OF (cell, pivot->cells, pivot->list.count) {
        const struct series *series = cell->series;
        int line = table_add_row(table);
        bool good = series_is_good(series);

        table_put(table, line, "mode", series_get(series, COL(mode)));
        for (int i = 0; i < pivot->key_columns.count; i++)
            table_put(table, line, table->columns.items[1 + i], series_get(series, pivot->key_columns.items[i]));
        table_put(table, line, time, good ? units_digits(arena, series->time_s) : health_names[series_health(series)]);
        if (good) {
            table_put(table, line, "spread", units_spread(arena, series->spread));
            table_put(table, line, rate, units_digits(arena, series->images_per_s));
            table_put(table, line, "speed-up", units_factor(arena, cell->speed_up));
            table_put(table, line, "accuracy", units_accuracy(arena, series->accuracy));
        }
    }
    document_add_table(document, table, numbers);
}

static const char *grid_cell(struct arena *arena, const struct pivot *pivot, const struct pivot_row *row, int mode)
{
    const struct series *series = row->cells[mode];
    const char *details = mode > 0 ? units_factor(arena, pivot_speed_up(pivot, row, mode)) : "";

    if (!series)
        return "–";
    if (series_is_good(series))
        details = caption_join(arena, details, " · ", units_accuracy(arena, series->accuracy));
    if (!text_equal(series_get(series, COL(precision)), "fp32") && !columns_contain(pivot->key_columns, COL(precision)))
        details = caption_join(arena, details, " · ", series_get(series, COL(precision)));
    const char *spread = series_is_good(series) ? units_spread(arena, series->spread) : "";
    return caption_join(arena, caption_join(arena, caption_time(arena, series), " ", spread), "\n", details);
}

void times_add_grid(struct document *document, const struct pivot *pivot)
{
    struct arena *arena = document->arena;
    struct table *table = table_new(arena, "");
    struct text numbers = text_new(arena);
    int keys = pivot->key_columns.count;

    for (int i = 0; i < keys; i++)
        add_heading(table, caption_heading(pivot->key_columns.items[i]));
    for (int mode = 0; mode < pivot->modes.count; mode++)
        text_add_item(&numbers, ",", "%s", add_heading(table, mode_title(pivot->modes.items[mode])));

    FOR_EACH_OF (row, pivot->rows, pivot->row_count) {
        int line = table_add_row(table);

        for (int i = 0; i < table->columns.count; i++)
            table_put(table, line, table->columns.items[i],
                      i < keys ? series_get(row->key_series, pivot->key_columns.items[i])
                               : grid_cell(arena, pivot, row, i - keys));
    }
    document_add_table(document, table, numbers.bytes);
}

void times_add_legend(struct document *document, const struct pivot *pivot)
{
    struct arena *arena = document->arena;
    struct text legend = text_new(arena);
    bool has_speed_up = false;
    bool has_accuracy = false;
    int fewest = INT_MAX;
    int most = 0;

    FOR_EACH_OF (cell, pivot->cells, pivot->list.count) {
        int processes = cell->series->counts[HEALTH_OK];

        if (!series_is_good(cell->series))
            continue;
        has_speed_up |= isfinite(cell->speed_up) && mode_find(series_get(cell->series, COL(mode))) != MODE_CPU;
        has_accuracy |= isfinite(cell->series->accuracy) != 0;
        most = MAX(most, processes);
        fewest = processes > 1 ? MIN(fewest, processes) : fewest;
    }

    text_add(&legend, "%s", caption_time_title(arena, pivot->list));
    if (most > 1)
        text_add(&legend, " ± the standard deviation of %s%d processes",
                 fewest < most ? text_format(arena, "%d to ", fewest) : "", most);
    if (has_speed_up || has_accuracy)
        text_add(&legend, "; below it, %s",
                 caption_join(arena, has_speed_up ? "the speed-up over the CPU" : "", " and ",
                              has_accuracy ? "the test accuracy" : ""));
    DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "%s.", legend.bytes);
}

enum { MOST_EPOCH_ROWS = 20, MOST_EPOCH_COLUMNS = 6 };

void times_add_epochs(struct document *document, const struct pivot *pivot)
{
    struct arena *arena = document->arena;
    struct table *table = table_new(arena, "epoch");
    struct epochs columns[MOST_EPOCH_COLUMNS];
    int count = 0;
    int most = 0;

    FOR_EACH_OF (cell, pivot->cells, pivot->list.count) {
        const struct series *series = cell->series;
        bool has_several = series_is_good(series) && series->good_rows.count > series->counts[HEALTH_OK];
        struct epochs epochs = has_several ? series_epochs(arena, series) : (struct epochs){0};

        if (epochs.count < 2 || count++ >= MOST_EPOCH_COLUMNS)
            continue;
        add_heading(table, caption_join(arena, mode_title(series_get(series, COL(mode))), "\n",
                                        caption_series(arena, pivot, series, NO_COLUMNS)));
        columns[count - 1] = epochs;
        most = MAX(most, epochs.count);
    }
    if (!count)
        return;

    for (int epoch = 1; epoch <= most; epoch++) {
        if (epoch > 1 && epoch < most && epoch % CEIL_DIV(most, MOST_EPOCH_ROWS))
            continue;
        TABLE_ADD(table, text_format(arena, "%d", epoch));
        for (int i = 0; i < MIN(count, MOST_EPOCH_COLUMNS); i++) {
            if (epoch <= columns[i].count)
                TABLE_SET(table, table->columns.items[1 + i], "%s",
                          caption_join(arena, units_time(arena, columns[i].items[epoch - 1].time_s), " · ",
                                       units_accuracy(arena, columns[i].items[epoch - 1].accuracy)));
        }
    }
    DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "Time and test accuracy by epoch%s:",
                 count > MOST_EPOCH_COLUMNS ? text_format(arena, ", for %d of %d results", MOST_EPOCH_COLUMNS, count)
                                            : "");
    document_add(document, (struct block){BLOCK_TABLE, .table = table, .right_aligned = ~0U});
}

static const char *describe_disturbance(struct arena *arena, const struct series *series)
{
    return series_disturbance(series) ? text_format(arena, "timed with %s", caption_disturbance(series)) : NULL;
}

static const char *describe_trouble(struct arena *arena, const struct series *series)
{
    enum health worst = series->counts[HEALTH_WRONG] ? HEALTH_WRONG : HEALTH_FAILED;
    int all = series_processes(series);
    const char *trouble = health_names[worst];

    if (!series->counts[worst])
        return describe_disturbance(arena, series);
    if (all > 1)
        trouble = text_format(arena, "%s in %d of %d processes", trouble, series->counts[worst], all);
    return caption_join(arena, trouble, ": ", series->reason);
}

static void add_troubles(struct document *document, const struct pivot *pivot,
                         const char *(*describe)(struct arena *arena, const struct series *series))
{
    struct arena *arena = document->arena;
    struct strings troubles = {0};

    FOR_EACH (series, pivot->list) {
        const char *trouble = describe(arena, series);

        if (trouble)
            strings_add(arena, &troubles,
                        caption_join(arena, caption_mode_and_series(arena, pivot, series, NO_COLUMNS), ": ", trouble));
    }
    document_add_fact(document, "Trouble", caption_list(arena, troubles, "\n"));
}

void times_add_troubles(struct document *document, const struct pivot *pivot)
{
    add_troubles(document, pivot, describe_trouble);
}

void times_add_disturbances(struct document *document, const struct pivot *pivot)
{
    add_troubles(document, pivot, describe_disturbance);
}

/* Our own runs are pooled over these. In typed rows, a run may as well be called "before" or "after". */
static const char *describe_pooled(struct arena *arena, struct series_list list)
{
    struct columns columns = COLUMNS(COL(run), COL(started_utc), COL(seed));

    FOR_EACH (column, columns) {
        FOR_EACH (series, list) {
            int number = *series_get(series, COL(format)) ? -1 : table_column(series->table, (*column)->name);

            FOR_EACH (row, series->rows) {
                if (!text_equal(table_cell(series->table, *row, number),
                                table_cell(series->table, series->row, number)))
                    return text_format(arena, "rows that differ in %s; --by %s keeps them apart", (*column)->name,
                                       (*column)->name);
            }
        }
    }
    return "";
}

void times_add_differences(struct document *document, const struct pivot *pivot)
{
    struct arena *arena = document->arena;
    struct columns work = COLUMNS(COL(dataset), COL(batch), COL(optimizer), COL(lr), COL(epochs));
    struct columns all =
        columns_join(arena, columns_with(arena, work, ROLE_METHOD), COLUMNS(COL(cpu), COL(gpu), COL(driver_version)));
    struct columns unshown =
        columns_without(arena, columns_join(arena, all, series_own_columns(arena, pivot->list)), pivot->key_columns);
    struct strings lines = {0};
    const struct series *first = pivot->cells[0].series;

    FOR_EACH_OF (cell, pivot->cells, pivot->list.count) {
        const char *line = "";

        if (!text_equal(series_get(cell->series, COL(mode)), series_get(first, COL(mode))))
            first = cell->series;
        for (int i = 0; i < unshown.count; i++) {
            if (series_differ(first, cell->series, unshown.items[i]))
                line =
                    caption_join(arena, line, "; ",
                                 caption_contrast(arena, unshown.items[i], series_get(cell->series, unshown.items[i]),
                                                  series_get(first, unshown.items[i])));
        }
        if (*line)
            strings_add(
                arena, &lines,
                caption_join(arena, caption_mode_and_series(arena, pivot, cell->series, NO_COLUMNS), ": ", line));
    }
    document_add_fact(document, "Differences", caption_list(arena, lines, "\n"));
    document_add_fact(document, "Pooled", describe_pooled(arena, pivot->list));
}

#define STACK_VERSIONS COL(cuda_version), COL(cublas_version), COL(cudnn_version)

/* After the name of its stack, or failing that its label, if there are several to tell apart. */
static const char *describe_libraries(struct arena *arena, const struct series *series, bool names_stack,
                                      bool names_label)
{
    const char *stack = series_get(series, COL(stack));
    bool is_system = !*stack || text_equal(stack, "system");
    const char *name = caption_join(arena, names_stack || !is_system ? stack : "", ", ",
                                    names_label ? series_get(series, COL(label)) : "");
    const char *versions = caption_cells(arena, series, COLUMNS(STACK_VERSIONS, COL(cudnn_api), COL(frameworks)));

    return *versions ? caption_join(arena, name, ": ", versions) : "";
}

/* What a reader would not expect of a stack. */
static void add_caveats(struct arena *arena, struct string_set *caveats, const struct series *series)
{
    const char *stack = series_get(series, COL(stack));
    const char *target = series_get(series, COL(kernel_target));

    if (text_starts_with(target, "compute_"))
        string_set_add(arena, caveats,
                       caption_join(arena, stack, ": ", text_format(arena, "%s PTX, compiled by the driver", target)));
    for (int i = 0; i < STACK_LIBRARIES && !text_equal(stack, "system"); i++) {
        const char *borrowed = caption_cells(arena, series, COLUMNS(known_libraries[i].column));

        if (*borrowed && strstr(series_get(series, COL(stack_borrows)), known_libraries[i].name))
            string_set_add(arena, caveats,
                           text_format(arena, "%s: %s is the %s", stack, borrowed,
                                       *series_get(series, COL(command)) ? "program's own" : "system's"));
    }
}

struct peer_variant {
    const char *mode;
    struct string_set workloads;
};

/* A peer's fastest variant may depend on the workload. Then each variant names its workloads. */
static struct strings describe_peers(struct arena *arena, struct series_list list)
{
    struct columns workload = series_varying(arena, list, COLUMNS(COL(net), COL(batch), COL(precision)));
    MAP_OF(struct peer_variant) variants = {0};
    MAP_OF(int) variants_by_mode = {0};
    struct strings lines = {0};

    FOR_EACH (series, list) {
        const char *mode = series_get(series, COL(mode));

        if (!*series_get(series, COL(peer_version)) && !*series_get(series, COL(peer_variant)))
            continue;

        const char *details = caption_cells(arena, series, COLUMNS(COL(peer_version), COL(peer_variant)));
        struct peer_variant *variant = MAP_ITEM(arena, variants, caption_join(arena, mode_title(mode), " ", details));

        *MAP_ITEM(arena, variants_by_mode, mode) += !variant->mode;
        variant->mode = mode;
        string_set_add(arena, &variant->workloads, caption_cells(arena, series, workload));
    }
    for (int i = 0; i < variants.count; i++) {
        const struct peer_variant *variant = &variants.items[i];
        bool is_alone = *MAP_ITEM(arena, variants_by_mode, variant->mode) == 1;
        const char *workloads = is_alone ? "" : caption_list(arena, variant->workloads.keys, "; ");

        strings_add(arena, &lines, caption_join(arena, variants.keys.keys.items[i], ", for ", workloads));
    }
    return lines;
}

/* Whether one stack's name stands for different libraries, as it does before and after an upgrade. */
static bool has_upgrades(struct arena *arena, struct series_list list)
{
    struct string_set stacks = {0};
    struct string_set versions = {0};

    FOR_EACH (series, list) {
        string_set_add(arena, &stacks, series_key(arena, series, COLUMNS(COL(mode), COL(stack))));
        string_set_add(arena, &versions, series_key(arena, series, COLUMNS(COL(mode), COL(stack), STACK_VERSIONS)));
    }
    return versions.keys.count > stacks.keys.count;
}

/* A line that only starts another, as the cuda mode's does the cudnn mode's, says nothing new. */
static void add_lines(struct document *document, const char *name, struct strings lines)
{
    struct strings kept = {0};

    for (int i = 0; i < lines.count; i++) {
        const char *start = text_format(document->arena, "%s,", lines.items[i]);
        bool is_covered = !*lines.items[i];

        for (int other = 0; other < lines.count && lines.count <= 4 * CAPTION_MOST_LISTED; other++)
            is_covered |= text_starts_with(lines.items[other], start);
        if (!is_covered)
            strings_add(document->arena, &kept, lines.items[i]);
    }
    document_add_fact(document, name, caption_list(document->arena, kept, "\n"));
}

/* One of each that has other facts to tell. */
static struct series_list without_repeats(struct arena *arena, struct series_list list, bool names_label)
{
    struct columns told = COLUMNS(COL(mode), COL(stack), COL(cpu), COL(threads), COL(gpu), COL(stack_borrows),
                                  COL(cudnn_api), COL(ram_gib));
    struct columns columns =
        columns_with(arena, columns_join(arena, told, names_label ? COLUMNS(COL(label)) : NO_COLUMNS), ROLE_SOFTWARE);
    struct series_list kept = {0};
    struct string_set seen = {0};

    FOR_EACH (series, list) {
        if (string_set_add(arena, &seen, series_key(arena, series, columns)) == kept.count)
            LIST_ADD(arena, kept) = *series;
    }
    return kept;
}

void machine_add_facts(struct document *document, struct series_list list)
{
    struct arena *arena = document->arena;
    struct series_list unlabelled = without_repeats(arena, list, false);
    bool names_label = has_upgrades(arena, unlabelled) && series_vary(list, COL(label));
    struct series_list telling = names_label ? without_repeats(arena, list, true) : unlabelled;
    bool names_stack = series_vary(telling, COL(stack));
    struct string_set systems = {0};
    struct string_set cpus = {0};
    struct string_set gpus = {0};
    struct string_set libraries = {0};
    struct string_set caveats = {0};

    FOR_EACH (series, telling) {
        struct columns of_cpu = *series_get(series, COL(threads))
                                    ? COLUMNS(COL(cpu), COL(threads), COL(kernel_target), COL(openblas_version))
                                    : COLUMNS(COL(cpu));

        string_set_add(arena, &cpus, caption_cells(arena, series, of_cpu));
        string_set_add(arena, &gpus,
                       caption_cells(arena, series, COLUMNS(COL(gpu), COL(driver_version), COL(driver_model))));
        string_set_add(arena, &systems, caption_cells(arena, series, COLUMNS(COL(os), COL(ram_gib))));
        string_set_add(arena, &libraries, describe_libraries(arena, series, names_stack, names_label));
        add_caveats(arena, &caveats, series);
    }
    document_add_fact(document, "Host", caption_list(arena, series_values(arena, list, COL(host)), ", "));
    add_lines(document, "System", systems.keys);
    add_lines(document, "CPU", cpus.keys);
    add_lines(document, "GPU", gpus.keys);
    add_lines(document, "Libraries", libraries.keys);
    add_lines(document, "Caveats", caveats.keys);
    add_lines(document, "Peers", describe_peers(arena, list));
}
