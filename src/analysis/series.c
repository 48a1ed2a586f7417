#include "analysis/series.h"

#include <stdlib.h>

#include "base/string_set.h"

enum { USUAL_CELL_BYTES = 12 };

const char *const health_names[] = {"ok", "failed", "wrong", NULL};

/* One worker: its epochs' rows. */
struct process {
    struct indices rows;
    enum health health;
    int worst_row;
};

struct processes LIST_OF(struct process);

static struct indices find_columns(struct arena *arena, const struct table *table, struct columns wanted)
{
    struct indices columns = {0};

    for (int i = 0; i < wanted.count; i++) {
        int number = table_column(table, wanted.items[i]->name);

        if (number >= 0)
            LIST_ADD(arena, columns) = number;
    }
    return columns;
}

/* A unit separator keeps the cell apart from the next. */
static void add_to_key(struct text *key, const char *cell)
{
    text_add_bytes(key, cell, strlen(cell) + 1);
    key->bytes[key->length - 1] = '\x1f';
}

static const char *key_of(struct text *key, const struct table *table, int row, struct indices columns)
{
    key->length = 0;
    text_add_bytes(key, "", 0);
    for (int i = 0; i < columns.count; i++)
        add_to_key(key, table_cell(table, row, columns.items[i]));
    return key->bytes;
}

/* A row with no `repeat` is a process of its own. */
static struct processes find_processes(struct arena *arena, const struct table *table, struct columns columns)
{
    struct indices identity = find_columns(arena, table, columns_join(arena, columns, COLUMNS(COL(run), COL(repeat))));
    int repeat = table_column(table, COL(repeat)->name);
    int status = table_column(table, COL(status)->name);
    int steps = table_column(table, COL(steps)->name);
    MAP_OF(struct process) processes = {0};
    struct text key = text_new(arena);

    /* A process's last epoch may be cut short, or lost. */
    for (int i = 0; i < identity.count; i++) {
        if (identity.items[i] == steps)
            identity.items[i] = repeat;
    }

    for (int row = 0; row < table->row_count; row++) {
        const char *name =
            *table_cell(table, row, repeat) ? key_of(&key, table, row, identity) : text_format(arena, "%d", row);
        struct process *process = MAP_ITEM(arena, processes, name);
        int health = text_choice(table_cell(table, row, status), health_names);

        LIST_ADD(arena, process->rows) = row;
        if (health > (int)process->health) {
            process->health = (enum health)health;
            process->worst_row = row;
        }
    }
    return (struct processes){processes.items, processes.count};
}

struct tally {
    struct numbers accuracies;
    struct numbers log_rates;
    double hiccup; /* the most that one epoch adds to the logarithm of its process's mean */
    int hiccup_process;
};

static void add_process(struct arena *arena, struct arena *scratch, struct series *series, struct tally *tally,
                        const struct process *process)
{
    const struct table *table = series->table;
    const char *steps = cell_get(table, process->rows.items[0], COL(steps));
    struct numbers times = {0};

    for (int i = 0; i < process->rows.count; i++)
        LIST_ADD(arena, series->rows) = process->rows.items[i];
    if (process->health != HEALTH_OK && (!series->reason || process->health > series_health(series)))
        series->reason = cell_get(table, process->worst_row, COL(reason));
    series->counts[process->health]++;
    if (process->health != HEALTH_OK)
        return;

    FOR_EACH (row, process->rows)
        LIST_ADD(arena, series->good_rows) = *row;

    /* Epochs that --steps has cut short are no measure of the whole ones. */
    for (int i = 0; i < process->rows.count; i++) {
        if (i == 0 || text_equal(cell_get(table, process->rows.items[i], COL(steps)), steps))
            numbers_add(scratch, &times, cell_number(table, process->rows.items[i], COL(train_s)));
    }
    double images = times.items[0] * cell_number(table, process->rows.items[0], COL(images_per_s));
    double time_s = statistics_median(times);
    double accuracy = cell_number(table, process->rows.items[process->rows.count - 1], COL(test_accuracy));

    /* The times are sorted now. */
    double mean_s = statistics_mean(times);
    double hiccup = -log1p(-(times.items[times.count - 1] - time_s) / times.count / mean_s);
    if (hiccup > tally->hiccup) {
        tally->hiccup = hiccup;
        tally->hiccup_process = series->log_means.count;
    }

    numbers_add(arena, &series->log_means, log(mean_s));
    numbers_add(arena, &series->log_times, log(time_s));
    if (images > 0)
        numbers_add(scratch, &tally->log_rates, log(images / time_s));
    if (!isnan(accuracy))
        numbers_add(scratch, &tally->accuracies, accuracy);
}

/* A worker that died early has stated less than its good siblings. It belongs with them, if it has any. */
static int find_siblings(const struct series_list *list, const struct series *orphan, struct columns columns)
{
    for (int i = list->count - 1; i >= 0; i--) {
        const struct series *series = &list->items[i];

        if (text_equal(series_get(series, COL(label)), series_get(orphan, COL(label))) &&
            text_equal(series_get(series, COL(device)), series_get(orphan, COL(device))) &&
            series_agree(series, orphan, columns))
            return i;
    }
    return -1;
}

static int by_first_row(const void *one, const void *other)
{
    return ((const struct series *)one)->row - ((const struct series *)other)->row;
}

struct series_list series_collect(struct arena *arena, const struct table *timings, struct columns more)
{
    SCOPED_ARENA(scratch);
    struct columns names = columns_join(&scratch, COLUMNS(COL(mode), COL(stack), COL(label)), more);
    struct columns own = columns_of_user(arena, timings);
    struct columns columns = columns_join(&scratch, columns_with(&scratch, names, ROLE_IDENTITY), own);
    struct indices identity = find_columns(&scratch, timings, columns);
    struct processes processes = find_processes(&scratch, timings, columns);
    int count = processes.count;
    struct tally *tallies = ARENA_NEW(&scratch, struct tally, count);
    int *numbers = ARENA_NEW(&scratch, int, count);
    struct series_list list = {0};
    struct string_set index = {0};
    struct text key = text_new(&scratch);

    /* The good ones first, so that the bad ones find them. */
    for (int turn = 0; turn < 2 * count; turn++) {
        const struct process *process = &processes.items[turn % count];
        struct series fresh = {.table = timings, .row = process->rows.items[0], .own = own};
        int known = index.keys.count;

        if ((process->health == HEALTH_OK) != (turn < count))
            continue;

        int *number = &numbers[string_set_add(&scratch, &index, key_of(&key, timings, fresh.row, identity))];
        if (index.keys.count > known)
            *number = process->health == HEALTH_OK ? -1 : find_siblings(&list, &fresh, columns);
        if (*number < 0) {
            *number = list.count;
            LIST_ADD(arena, list) = fresh;
        }
        add_process(arena, &scratch, &list.items[*number], &tallies[*number], process);
    }

    for (int i = 0; i < list.count; i++) {
        struct series *series = &list.items[i];

        if (series->log_means.count)
            series->log_means.items[tallies[i].hiccup_process] -= tallies[i].hiccup;
        series->time_s = exp(statistics_mean(series->log_times));
        series->spread = sqrt(statistics_variance(series->log_times));
        series->images_per_s = exp(statistics_mean(tallies[i].log_rates));
        series->accuracy = statistics_mean(tallies[i].accuracies);
    }
    if (list.count)
        qsort(list.items, (size_t)list.count, sizeof *list.items, by_first_row);
    return list;
}

enum health series_health(const struct series *series)
{
    if (series->counts[HEALTH_WRONG])
        return HEALTH_WRONG;
    return series->counts[HEALTH_OK] ? HEALTH_OK : HEALTH_FAILED;
}

double series_median(const struct series *series, const struct column *column)
{
    SCOPED_ARENA(arena);
    struct numbers values = {0};

    for (int i = 0; i < series->rows.count; i++) {
        double value = cell_number(series->table, series->rows.items[i], column);

        if (!isnan(value))
            numbers_add(&arena, &values, value);
    }

    return statistics_median(values);
}

struct epochs series_epochs(struct arena *arena, const struct series *series)
{
    int most = series->good_rows.count;
    struct numbers *log_times = ARENA_NEW(arena, struct numbers, most);
    struct numbers *accuracies = ARENA_NEW(arena, struct numbers, most);
    struct epochs epochs = {0};

    FOR_EACH (row, series->good_rows) {
        double epoch = cell_number(series->table, *row, COL(epoch));

        if (!(epoch >= 1 && epoch <= most))
            continue;
        numbers_add(arena, &log_times[(int)epoch - 1], log(cell_number(series->table, *row, COL(train_s))));
        numbers_add(arena, &accuracies[(int)epoch - 1], cell_number(series->table, *row, COL(test_accuracy)));
    }
    for (int i = 0; i < most && log_times[i].count; i++)
        LIST_ADD(arena, epochs) = (struct epoch){exp(statistics_mean(log_times[i])), statistics_mean(accuracies[i])};
    return epochs;
}

const char *series_key(struct arena *arena, const struct series *series, struct columns columns)
{
    struct text key = text_new(arena);

    text_reserve(&key, USUAL_CELL_BYTES * (size_t)columns.count);
    for (int i = 0; i < columns.count; i++)
        add_to_key(&key, series_get(series, columns.items[i]));
    return key.bytes;
}

const char *series_machine_key(struct arena *arena, const struct series *series, struct columns columns)
{
    const char *host = *series_get(series, COL(gpu_uuid)) ? "" : series_get(series, COL(host));
    return text_format(arena, "%s%s", series_key(arena, series, columns), host);
}

bool series_owns_row(const struct series *series, const struct table *table, int row, struct columns columns)
{
    for (int i = 0; i < columns.count; i++) {
        const char *cell = cell_get(table, row, columns.items[i]);

        if (*cell && !text_equal(cell, series_get(series, columns.items[i])))
            return false;
    }
    return true;
}

bool series_ever_has(const struct series *series, const struct column *column, const char *word)
{
    int number = table_column(series->table, column->name);

    for (int i = 0; i < series->rows.count; i++) {
        const char *cell = table_cell(series->table, series->rows.items[i], number);
        double value;

        if (word ? strstr(cell, word) != NULL : text_to_real(cell, &value) && value > 0)
            return true;
    }
    return false;
}

enum disturbance series_disturbance(const struct series *series)
{
    if (series_ever_has(series, COL(throttle), "thermal"))
        return DISTURBED_BY_HEAT;
    if (series_ever_has(series, COL(throttle), "hardware"))
        return DISTURBED_BY_HARDWARE;
    return series_ever_has(series, COL(other_compute_processes), NULL) ? DISTURBED_BY_PROCESS : UNDISTURBED;
}

bool series_bears_verdict(const struct series *series)
{
    return series_is_good(series) && series->log_times.count >= RULE_LEAST_PROCESSES && !series_disturbance(series);
}

bool series_differ(const struct series *one, const struct series *other, const struct column *column)
{
    const char *ones = series_get(one, column);
    const char *others = *ones ? series_get(other, column) : "";

    return *others && !text_equal(ones, others);
}

bool series_agree(const struct series *one, const struct series *other, struct columns columns)
{
    for (int i = 0; i < columns.count; i++) {
        if (series_differ(one, other, columns.items[i]))
            return false;
    }
    return true;
}

double series_margin(const struct series *series)
{
    int count = series->log_times.count;
    return count > 1 ? statistics_t_quantile(0.975, count - 1) * series->spread / sqrt(count) : NAN;
}

struct strings series_values(struct arena *arena, struct series_list list, const struct column *column)
{
    struct string_set values = {0};
    const char *last = "";
    int number = -1;

    FOR_EACH (series, list) {
        if (series == list.items || series->table != series[-1].table)
            number = table_column(series->table, column->name);

        const char *value = table_cell(series->table, series->row, number);
        if (*value && !text_equal(value, last))
            string_set_add(arena, &values, last = value);
    }
    return values.keys;
}

bool series_vary(struct series_list list, const struct column *column)
{
    const char *first = "";

    for (int i = 0; i < list.count; i++) {
        const char *value = series_get(&list.items[i], column);

        if (*first && *value && !text_equal(first, value))
            return true;
        first = *first ? first : value;
    }
    return false;
}

struct columns series_varying(struct arena *arena, struct series_list list, struct columns columns)
{
    struct columns varying = {0};

    FOR_EACH (column, columns) {
        if (series_vary(list, *column))
            varying = columns_join(arena, varying, COLUMNS(*column));
    }
    return varying;
}

struct columns series_own_columns(struct arena *arena, struct series_list list)
{
    struct columns own = {0};

    FOR_EACH (series, list) {
        if (series->own.count && (series == list.items || series->table != series[-1].table))
            own = columns_join(arena, own, series->own);
    }
    return own;
}

void series_copy_cells(struct table *table, const struct series *series, struct columns columns)
{
    for (int i = 0; i < columns.count; i++)
        cell_set(table, columns.items[i], series_get(series, columns.items[i]));
}
