/*
 * The estimate comes from the differences between successive runs on one stack, less what the noise between their
 * processes explains. Unlike a plain variance, it does not mistake a slow creep for noise.
 */
#include "analysis/noise.h"

enum { LEAST_STEPS = NOISE_LEAST_RUNS - 1, RECENT_STEPS = 30, DATE_LENGTH = sizeof "2026-01-31" - 1 };

static const double ASSUMED = 0.01;

/* A step that is this large, and this many times the usual one, is an event and not noise. */
static const double EVENT = 0.1;
static const double EVENT_MEDIANS = 5;

const char *const noise_source_names[] = {"assumed", "history", "interleaved"};

/* From one run to the next on the same stack. */
struct step {
    double size;
    double explained; /* the variance that the noise between processes gives it */
};

struct steps LIST_OF(struct step);

struct stack_log {
    const struct series *latest;
    int runs;
};

struct noise_log {
    MAP_OF(struct stack_log) stacks;
    int most_runs; /* on one stack */
    struct steps all;
    struct steps overnight;
};

struct noise_history *noise_history_new(struct arena *arena)
{
    struct noise_history *history = ARENA_NEW(arena, struct noise_history, 1);

    history->arena = arena;
    history->setting_columns =
        columns_with(arena, COLUMNS(COL(mode), COL(gpu), COL(gpu_uuid), COL(cpu)), ROLE_WORKLOAD | ROLE_METHOD);
    history->stack_columns = columns_with(arena, NO_COLUMNS, ROLE_SOFTWARE);
    return history;
}

static struct noise_log *find_log(struct noise_history *history, const struct series *series)
{
    return MAP_ITEM(history->arena, history->logs,
                    series_machine_key(history->arena, series, history->setting_columns));
}

static double variance_of_mean(const struct series *series)
{
    return series->log_times.count > 1 ? series->spread * series->spread / series->log_times.count : 0;
}

void noise_history_add(struct noise_history *history, const struct series *series)
{
    if (!series_is_good(series) || series_disturbance(series))
        return;

    struct arena *arena = history->arena;
    struct noise_log *own = find_log(history, series);
    struct stack_log *stack = MAP_ITEM(arena, own->stacks, series_key(arena, series, history->stack_columns));
    const struct series *latest = stack->latest;

    if (latest && latest->table == series->table)
        return;
    if (latest) {
        struct step step = {fabs(log(series->time_s / latest->time_s)),
                            variance_of_mean(latest) + variance_of_mean(series)};

        LIST_ADD(arena, own->all) = step;
        if (strncmp(series_get(latest, COL(started_utc)), series_get(series, COL(started_utc)), DATE_LENGTH) != 0)
            LIST_ADD(arena, own->overnight) = step;
    }
    stack->latest = series;
    stack->runs++;
    own->most_runs = MAX(own->most_runs, stack->runs);
}

struct noise_history *noise_history_of_runs(struct arena *arena, struct saved_runs runs, const char *utc)
{
    struct noise_history *history = noise_history_new(arena);

    FOR_EACH (run, runs) {
        if (*utc && strcmp(cell_get(run->timings, 0, COL(started_utc)), utc) >= 0)
            break;

        struct series_list list = series_collect(arena, run->timings, NO_COLUMNS);
        for (int i = 0; i < list.count; i++)
            noise_history_add(history, &list.items[i]);
    }
    return history;
}

static double deviation_of(struct steps steps)
{
    int count = MIN(steps.count, RECENT_STEPS);
    const struct step *recent = steps.items + steps.count - count;
    double sizes[RECENT_STEPS];
    double sum = 0;
    int used = 0;

    for (int i = 0; i < count; i++)
        sizes[i] = recent[i].size;

    double limit = fmax(EVENT, EVENT_MEDIANS * statistics_median((struct numbers){sizes, count}));
    for (int i = 0; i < count; i++) {
        if (recent[i].size <= limit) {
            sum += recent[i].size * recent[i].size - recent[i].explained;
            used++;
        }
    }
    return sqrt(fmax(sum, 0) / (2 * MAX(used, 1)));
}

/* Runs of one afternoon can show that a machine is noisier than assumed, but not that it is quieter. */
struct day_noise noise_history_estimate(struct noise_history *history, const struct series *series)
{
    const struct noise_log *own = find_log(history, series);

    if (own->most_runs >= NOISE_LEAST_RUNS && own->overnight.count >= LEAST_STEPS)
        return (struct day_noise){deviation_of(own->overnight), NOISE_HISTORY};
    if (own->most_runs >= NOISE_LEAST_RUNS && deviation_of(own->all) > ASSUMED)
        return (struct day_noise){deviation_of(own->all), NOISE_HISTORY};
    return (struct day_noise){ASSUMED, NOISE_ASSUMED};
}
