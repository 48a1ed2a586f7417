#include "run/rerun.h"

#include "base/embedded.h"
#include "base/string_set.h"
#include "dataset/known.h"
#include "model/optimizer.h"
#include "os/files.h"
#include "results/modes.h"
#include "run/user_command.h"

struct rerun {
    struct arena *arena;
    struct series_list list;
    struct saved_runs runs;
    bool is_short;
    bool is_command;
    bool is_ops;
    struct flags flags;
};

/* An empty value leaves the flag out. */
static void add(struct rerun *rerun, const char *name, const char *value)
{
    if (!value || *value)
        LIST_ADD(rerun->arena, rerun->flags) = (struct flag){name, value};
}

static bool any_states(const struct rerun *rerun, const struct column *column, const char *value)
{
    return strings_contain(series_values(rerun->arena, rerun->list, column), value);
}

static const char *usual_value(const struct rerun *rerun, const struct column *column)
{
    int optimizer = text_choice(series_get(rerun->list.items, COL(optimizer)), optimizer_names);

    if (column == COL(lr))
        return text_format(rerun->arena, "%.15g", optimizer_default_rate((enum optimizer_kind)MAX(optimizer, 0)));
    return column->usual ? column->usual : "";
}

/* A mode that ignores a flag states the usual value, so any other goes first. */
static const char *flag_value(const struct rerun *rerun, const struct column *column)
{
    struct strings values = series_values(rerun->arena, rerun->list, column);

    if (column->roles & ROLE_LIST)
        return strings_join(rerun->arena, values, ",");
    for (int i = 0; i < values.count; i++) {
        if (!text_equal(values.items[i], usual_value(rerun, column)))
            return values.items[i];
    }
    return values.count && !rerun->is_short ? values.items[0] : "";
}

static bool is_shipped(const struct rerun *rerun, const char *file_name)
{
    const struct embedded_file *file = rerun->is_ops ? embedded_ops : embedded_nets;

    while (file->name && !text_equal(file->name, file_name))
        file++;
    return file->name;
}

/* The run's own copy outlives the user's file. Its file's name is simplified, so the net's may have to be given. */
static const char *net_source(const struct rerun *rerun, const struct series *series)
{
    const char *name = series_get(series, COL(net));
    const char *file_name = text_format(rerun->arena, rerun->is_ops ? "%s.ops" : "%s.net", name);
    const char *copy = "";

    for (int i = 0; i < rerun->runs.count && !file_is_regular(copy); i++) {
        if (rerun->runs.items[i].folder)
            copy = (rerun->is_ops ? run_folder_ops_path : run_folder_net_path)(
                rerun->arena, rerun->runs.items[i].folder, name, series_get(series, COL(net_hash)));
    }

    bool has_copy = file_is_regular(copy);

    if (!*name || (is_shipped(rerun, file_name) && (rerun->is_short || !has_copy)))
        return name;
    if (!has_copy)
        return rerun->is_short ? file_name : name;
    return text_equal(path_name(copy), file_name) ? copy : text_format(rerun->arena, "%s=%s", name, copy);
}

static void add_nets(struct rerun *rerun)
{
    const char *folder = rerun->runs.items[0].folder;
    struct string_set sources = {0};
    struct text list = text_new(rerun->arena);

    for (int i = 0; i < rerun->list.count; i++)
        string_set_add(rerun->arena, &sources, net_source(rerun, &rerun->list.items[i]));
    for (int i = 0; i < sources.keys.count; i++) {
        text_add_item(&list, ",", "%s", "");
        for (const char *c = sources.keys.items[i]; *c; c++)
            text_add(&list, *c == ',' ? "\\%c" : "%c", *c);
    }
    add(rerun, rerun->is_ops ? "--ops" : "--net", list.bytes);
    if (folder && file_is_regular(run_folder_initial_path(rerun->arena, folder)))
        add(rerun, "--init", run_folder_initial_path(rerun->arena, folder));
}

static void add_stacks(struct rerun *rerun)
{
    struct string_set stacks = {0};

    FOR_EACH (series, rerun->list) {
        const char *name = series_get(series, COL(stack));
        const char *place = *series_get(series, COL(stack_folders)) ? series_get(series, COL(stack_folders)) : "system";
        bool needs_name = !text_equal(name, place) && !strpbrk(name, "=/");

        if (*name)
            string_set_add(rerun->arena, &stacks, needs_name ? text_format(rerun->arena, "%s=%s", name, place) : place);
    }
    for (int i = 0; i < stacks.keys.count; i++) {
        if (stacks.keys.count > 1 || !text_equal(stacks.keys.items[i], rerun->is_command ? OWN_STACK : "system"))
            add(rerun, "--stack", stacks.keys.items[i]);
    }
}

/* The command itself is no flag: it is never taken from a file. */
static void add_pattern(struct rerun *rerun)
{
    FOR_EACH_OF (timing, known_timings, TIMING_COUNT) {
        if (timing->flag && any_states(rerun, COL(timing), timing->name))
            add(rerun, timing->flag, flag_value(rerun, COL(pattern)));
    }
}

struct flags rerun_flags(struct arena *arena, struct series_list list, struct saved_runs runs, enum rerun_style style)
{
    struct rerun rerun = {.arena = arena, .list = list, .runs = runs, .is_short = style == RERUN_SHORT};
    struct columns first = COLUMNS(COL(mode), COL(batch), COL(epochs), COL(step_limit));
    struct columns columns = columns_with(arena, first, IN_TIMINGS);
    int repeats = 1;

    rerun.is_ops = any_states(&rerun, COL(mode), known_modes[MODE_OPS].name);
    rerun.is_command = any_states(&rerun, COL(mode), known_modes[MODE_COMMAND].name);
    for (int i = 0; i < columns.count; i++) {
        if (columns.items[i]->flag && columns.items[i] != COL(lr) &&
            !((rerun.is_command || rerun.is_ops) && columns.items[i] == COL(mode)))
            add(&rerun, columns.items[i]->flag, flag_value(&rerun, columns.items[i]));
    }
    FOR_EACH (series, list)
        repeats = MAX(repeats, series_processes(series));

    /* A stack that cannot use graphs turns them off in its own mode, and will do so again. */
    if (any_states(&rerun, COL(graphs), "off") && !any_states(&rerun, COL(graphs), "on"))
        add(&rerun, "--graphs", "off");

    add(&rerun, COL(lr)->flag, flag_value(&rerun, COL(lr)));
    if (any_states(&rerun, COL(shuffle), "no"))
        add(&rerun, "--no-shuffle", NULL);
    if (repeats > 1)
        add(&rerun, "--repeat", text_format(arena, "%d", repeats));
    if (rerun.is_command)
        add_pattern(&rerun);
    else
        add_nets(&rerun);
    if (!rerun.is_short || !known_by_name(series_get(list.items, COL(dataset))))
        add(&rerun, "--data", flag_value(&rerun, COL(data_folder)));
    add_stacks(&rerun);
    return rerun.flags;
}
