#include "results/columns.h"

#include "results/modes.h"
#include "version.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

const struct column known_columns[COLUMN_COUNT] = {
#define COLUMN(name, type, ...) {#name, COLUMN_##type, .roles = __VA_ARGS__},
#include "results/columns.def"
#undef COLUMN
};

const struct column *column_find(const char *name)
{
    for (int i = 0; i < COLUMN_COUNT; i++) {
        if (text_equal(known_columns[i].name, name))
            return &known_columns[i];
    }
    return NULL;
}

enum column_type column_type_of(const char *name)
{
    const struct column *known = column_find(name);

    if (known || strchr(name, ' '))
        return known ? known->type : COLUMN_TEXT;
    if (text_starts_with(name, "setup_") && text_ends_with(name, "_s"))
        return COLUMN_REAL;
    return text_ends_with(name, "_version") ? COLUMN_VERSION : COLUMN_TEXT;
}

const struct column *column_version_called(const char *name)
{
    FOR_EACH_OF (column, known_columns, COLUMN_COUNT) {
        if (column->change & CHANGE_STACK && text_starts_with(column->name, name) &&
            text_equal(column->name + strlen(name), "_version"))
            return column;
    }
    return NULL;
}

/* Whether a row that somebody may have typed states it. What a later release of ours has added is not theirs. */
static bool is_stated_by_user(const struct table *timings, int column, bool is_ours)
{
    const struct column *twin = column_version_called(timings->columns.items[column]);
    int version = twin ? table_column(timings, twin->name) : -1;
    int format = table_column(timings, COL(format)->name);
    int release = table_column(timings, COL(bench_version)->name);

    for (int row = 0; row < timings->row_count; row++) {
        const char *cell = table_cell(timings, row, column);

        if (!*cell || text_equal(cell, table_cell(timings, row, version)))
            continue;
        if (!*table_cell(timings, row, format) ||
            (!is_ours && text_compare_naturally(table_cell(timings, row, release), BENCH_VERSION) <= 0))
            return true;
    }
    return false;
}

struct columns columns_of_user(struct arena *arena, const struct table *timings)
{
    /* We only record these. Whoever types one has set it on purpose. */
    struct columns settings =
        COLUMNS(COL(device), COL(epochs), COL(step_limit), COL(shuffle), COL(data_folder), COL(stack_folders),
                COL(bench_version), COL(environment), COL(openblas_core), COL(openblas_threading), COL(cpu_affinity),
                COL(cpu_quota), COL(persistence), COL(power_limit_w), COL(sm_clock_mhz), COL(memory_clock_mhz));
    struct columns of_peers = COLUMNS(COL(peer_version), COL(peer_variant), COL(peer_times_s));
    struct LIST_OF(const struct column *) own = {0};

    for (int i = 0; i < timings->columns.count; i++) {
        const char *name = timings->columns.items[i];
        const struct column *known = column_find(name);
        bool is_ours = known ? known->roles & IN_TIMINGS : column_type_of(name) == COLUMN_REAL;

        if (!*name || (is_ours && !columns_contain(settings, known)) || columns_contain(of_peers, known) ||
            !is_stated_by_user(timings, i, is_ours))
            continue;

        struct column *fresh = ARENA_NEW(arena, struct column, 1);
        *fresh = (struct column){name, column_type_of(name), .title = name, .change = CHANGE_ASIDE};
        LIST_ADD(arena, own) = is_ours ? known : fresh;
    }
    return (struct columns){own.items, own.count};
}

struct columns columns_named(struct arena *arena, const char *names)
{
    struct strings words = text_split(arena, names, ",");
    const struct column **items = ARENA_NEW(arena, const struct column *, words.count);
    struct column *fresh = ARENA_NEW(arena, struct column, words.count);

    for (int i = 0; i < words.count; i++) {
        fresh[i] = (struct column){.name = words.items[i], .type = column_type_of(words.items[i])};
        items[i] = column_find(words.items[i]) ? column_find(words.items[i]) : &fresh[i];
    }
    return (struct columns){items, words.count};
}

/* "CUDA + cuDNN", "cuda/cudnn" and "CUDA with cuDNN" come out as "CUDA+cuDNN" does. */
static const char *join_with_plus(struct arena *arena, const char *title)
{
    static const char *const joiners[] = {"and", "with", NULL};
    struct strings words = text_split(arena, title, " +&/");

    if (words.count == 3 && text_choice(words.items[1], joiners) >= 0)
        words.items[1] = words.items[--words.count];
    return words.count == 2 ? strings_join(arena, words, "+") : title;
}

const char *column_normalise_word(const char *word)
{
    SCOPED_ARENA(arena);
    const char *title = strpbrk(word, " &/") ? join_with_plus(&arena, word) : word;

    for (int mode = 0; mode < MODE_PEERS; mode++) {
        if (text_equal_ignoring_case(word, known_modes[mode].name) ||
            text_equal_ignoring_case(title, known_modes[mode].title))
            return known_modes[mode].name;
    }
    for (int i = 0; i < COLUMN_COUNT; i++) {
        int known = known_columns[i].words ? text_choice(word, known_columns[i].words) : -1;

        if (known >= 0)
            return known_columns[i].words[known];
    }
    return word;
}

bool columns_contain(struct columns list, const struct column *column)
{
    for (int i = 0; i < list.count; i++) {
        /* A user's column is made anew for each table. */
        if (list.items[i] == column ||
            (column && !column->roles && !list.items[i]->roles && text_equal(list.items[i]->name, column->name)))
            return true;
    }
    return false;
}

struct columns columns_without(struct arena *arena, struct columns list, struct columns left_out)
{
    const struct column **items = ARENA_NEW(arena, const struct column *, list.count);
    struct columns kept = {items, 0};

    for (int i = 0; i < list.count; i++) {
        if (!columns_contain(left_out, list.items[i]) && !columns_contain(kept, list.items[i]))
            items[kept.count++] = list.items[i];
    }
    return kept;
}

struct columns columns_join(struct arena *arena, struct columns list, struct columns more)
{
    const struct column **items = ARENA_NEW(arena, const struct column *, list.count + more.count);

    for (int i = 0; i < list.count + more.count; i++)
        items[i] = i < list.count ? list.items[i] : more.items[i - list.count];
    return columns_without(arena, (struct columns){items, list.count + more.count}, NO_COLUMNS);
}

struct columns columns_with(struct arena *arena, struct columns list, unsigned roles)
{
    const struct column **items = NULL;
    int count = 0;

    for (unsigned role = 1; role <= roles; role *= 2) {
        for (int i = 0; i < COLUMN_COUNT; i++) {
            if (known_columns[i].roles & roles & role)
                *ARENA_PUSH(arena, items, count) = &known_columns[i];
        }
    }
    return columns_join(arena, list, (struct columns){items, count});
}

struct table *columns_table(struct arena *arena, struct columns header)
{
    struct table *table = table_new(arena, "");

    for (int i = 0; i < header.count; i++)
        strings_add(arena, &table->columns, header.items[i]->name);
    return table;
}

const char *cell_get(const struct table *table, int row, const struct column *column)
{
    return table_get(table, row, column->name);
}

double cell_number(const struct table *table, int row, const struct column *column)
{
    return table_number(table, row, column->name);
}

void cell_set(struct table *table, const struct column *column, const char *text)
{
    table_put(table, table->row_count - 1, column->name, text);
}

void cell_set_real(struct table *table, const struct column *column, double value)
{
    if (isfinite(value))
        cell_set(table, column, text_format(table->arena, "%.6g", value));
}
