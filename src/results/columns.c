#include "results/columns.h"

#include "results/modes.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

const struct column known_columns[COLUMN_COUNT] = {
#define COLUMN(name, type, ...) {#name, COLUMN_##type, .roles = __VA_ARGS__},
#include "results/columns.def"
#undef COLUMN
};

static const struct column *find_known(const char *name)
{
    for (int i = 0; i < COLUMN_COUNT; i++) {
        if (text_equal(known_columns[i].name, name))
            return &known_columns[i];
    }
    return NULL;
}

enum column_type column_type_of(const char *name)
{
    const struct column *known = find_known(name);

    if (known || strchr(name, ' '))
        return known ? known->type : COLUMN_TEXT;
    if (text_starts_with(name, "setup_") && text_ends_with(name, "_s"))
        return COLUMN_REAL;
    return text_ends_with(name, "_version") ? COLUMN_VERSION : COLUMN_TEXT;
}

struct columns columns_named(struct arena *arena, const char *names)
{
    struct strings words = text_split(arena, names, ",");
    const struct column **items = ARENA_NEW(arena, const struct column *, words.count);
    struct column *fresh = ARENA_NEW(arena, struct column, words.count);

    for (int i = 0; i < words.count; i++) {
        fresh[i] = (struct column){.name = words.items[i], .type = column_type_of(words.items[i])};
        items[i] = find_known(words.items[i]) ? find_known(words.items[i]) : &fresh[i];
    }
    return (struct columns){items, words.count};
}

const char *column_normalise_word(const char *word)
{
    for (int mode = 0; mode < MODE_PEERS; mode++) {
        if (text_equal_ignoring_case(word, known_modes[mode].name) ||
            text_equal_ignoring_case(word, known_modes[mode].title))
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
        if (list.items[i] == column)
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
