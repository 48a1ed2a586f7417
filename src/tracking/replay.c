#include "tracking/replay.h"

#include <string.h>

#include "base/numbers.h"
#include "engines/engine.h"
#include "os/files.h"
#include "report/context.h"

static bool states(const struct saved_run *run, const char *column, const char *value)
{
    for (int row = 0; row < run->timings->row_count && *value; row++) {
        if (text_equal(table_get(run->timings, row, column), value))
            return true;
    }
    return false;
}

static int closeness(const struct saved_run *run, const struct place *place)
{
    if (states(run, "gpu_uuid", place->gpu_uuid))
        return 3;
    return states(run, "host", place->host) ? 1 + states(run, "device", place->device) : 0;
}

/* A container has a new host name each time, so the GPU decides where there is one. */
static bool is_one_machine(struct arena *arena, struct saved_runs runs)
{
    struct series_list list = comparison_side_of(arena, "", runs).list;
    int gpus = context_values(arena, list, "gpu_uuid").count;

    return gpus ? gpus == 1 : context_values(arena, list, "host").count <= 1;
}

enum status replay_choose(struct arena *arena, const char *name, struct saved_runs runs, const struct place *place,
                          struct comparison_side *baseline)
{
    struct saved_run *run = runs.items;

    for (struct saved_run *newer = run + 1; newer < runs.items + runs.count; newer++)
        run = closeness(newer, place) >= closeness(run, place) ? newer : run;
    if (!closeness(run, place) && !is_one_machine(arena, runs))
        return FAIL(STATUS_INCONCLUSIVE,
                    "%s has %d runs, and none is from this host, %s; make a baseline here, or name one of those runs",
                    name, runs.count, place->host);

    *baseline = comparison_side_of(arena, name, (struct saved_runs){run, 1});

    struct series_list all = baseline->list;
    baseline->list.count = 0;
    for (int i = 0; i < all.count; i++) {
        if (text_choice(series_get(&all.items[i], "mode"), mode_names) >= 0 &&
            series_health(&all.items[i]) == HEALTH_OK)
            baseline->list.items[baseline->list.count++] = all.items[i];
    }
    if (!baseline->list.count)
        return FAIL(STATUS_INCONCLUSIVE, "%s is no baseline: it has no good times of cpu, cuda or cudnn", name);
    return STATUS_OK;
}

struct replay {
    struct arena *arena;
    struct series_list list;
    const char *folder; /* NULL for a lone file */
    struct flags flags;
};

/* Leaves the default in place if the value is empty. */
static void add(struct replay *replay, const char *name, const char *value)
{
    if (*value)
        *ARENA_PUSH(replay->arena, replay->flags.items, replay->flags.count) = (struct flag){name, value};
}

static const char *first_value(const struct replay *replay, const char *column)
{
    struct strings values = context_values(replay->arena, replay->list, column);
    return values.count ? values.items[0] : "";
}

static bool any_states(const struct replay *replay, const char *column, const char *value)
{
    return strings_contain(context_values(replay->arena, replay->list, column), value);
}

/* The run's own copy of a net outlives the user's file, and any change to a shipped net. */
static void add_nets(struct replay *replay)
{
    struct string_set nets = {0};

    for (const struct series *series = replay->list.items; series < replay->list.items + replay->list.count; series++) {
        const char *name = series_get(series, "net");
        const char *copy =
            replay->folder ? run_folder_net_path(replay->arena, replay->folder, name, series_get(series, "net_hash"))
                           : "";

        string_set_add(replay->arena, &nets, file_is_regular(copy) ? copy : name);
    }
    add(replay, "--net", strings_join(replay->arena, nets.keys, ","));
    if (replay->folder && file_is_regular(run_folder_initial_path(replay->arena, replay->folder)))
        add(replay, "--init", run_folder_initial_path(replay->arena, replay->folder));
}

static void add_stacks(struct replay *replay)
{
    struct string_set stacks = {0};

    for (const struct series *series = replay->list.items; series < replay->list.items + replay->list.count; series++) {
        const char *name = series_get(series, "stack");
        const char *folders = series_get(series, "stack_folders");
        const char *place = *folders ? folders : "system";

        if (*name)
            string_set_add(replay->arena, &stacks,
                           strpbrk(name, "=/") ? place : text_format(replay->arena, "%s=%s", name, place));
    }
    for (int i = 0; i < stacks.keys.count; i++) {
        if (stacks.keys.count > 1 || !text_equal(stacks.keys.items[i], "system=system"))
            add(replay, "--stack", stacks.keys.items[i]);
    }
}

struct flags replay_flags(struct arena *arena, const struct comparison_side *baseline, const struct settings *given)
{
    static const struct flag COPIED[] = {
        {"--epochs", "epochs"}, {"--steps", "step_limit"}, {"--optimizer", "optimizer"}, {"--lr", "lr"},
        {"--seed", "seed"},     {"--algo", "algo"},        {"--threads", "threads"},
    };
    struct replay replay = {.arena = arena, .list = baseline->list, .folder = baseline->runs.items[0].folder};
    int repeats = 1;

    for (int i = 0; i < COUNT_OF(COPIED); i++)
        add(&replay, COPIED[i].name, first_value(&replay, COPIED[i].value));
    for (int i = 0; i < replay.list.count; i++)
        repeats = MAX(repeats, replay.list.items[i].counts[HEALTH_OK] + replay.list.items[i].counts[HEALTH_FAILED]);

    add(&replay, "--repeat", text_format(arena, "%d", repeats));
    add(&replay, "--mode", strings_join(arena, context_values(arena, replay.list, "mode"), ","));
    add(&replay, "--batch", strings_join(arena, context_values(arena, replay.list, "batch"), ","));
    add(&replay, "--precision", any_states(&replay, "precision", "tf32") ? "tf32" : "");
    add(&replay, "--graphs", any_states(&replay, "graphs", "off") && !any_states(&replay, "graphs", "on") ? "off" : "");
    add(&replay, "--no-shuffle", any_states(&replay, "shuffle", "no") ? "yes" : "");
    add(&replay, "--dataset", any_states(&replay, "dataset", "custom") ? "" : first_value(&replay, "dataset"));
    add_nets(&replay);
    if (!given->data && file_is_folder(first_value(&replay, "data_folder")))
        add(&replay, "--data", first_value(&replay, "data_folder"));
    if (!given->stacks.count)
        add_stacks(&replay);
    return replay.flags;
}
