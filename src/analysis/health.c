#include "analysis/health.h"

/* Sums in another order move the error by a few times. Lower precision moves it by hundreds. */
static const double ERROR_GROWTH = 30;

static const double CRASH_CHANCE = 0.05;

/*
 * Between right runs with one seed, rounding moves an accuracy of 98% by a few tenths of a point, and a lower one by
 * more. So a real fall is this share of sqrt(p (1 - p)): 1.4 points from 98%, and 5 from 50%.
 */
static const double REAL_FALL = 0.1;
static const double LEAST_FALL = 0.01;
static const double OTHER_SEED_FACTOR = 3;

/* These are measured once a process, and the file cache has a say in the times. */
static const double LARGE_CHANGE = 0.25;
static const double LEAST_SETUP_S = 0.25;
static const double LEAST_EVALUATION_S = 0.005;
static const double LEAST_MEMORY_MB = 16;

/* The median of fewer may be the one process that filled the caches. */
enum { LEAST_TIMED_PROCESSES = 3 };

static bool has_moved(const struct series *before, const struct series *after, const struct column *column,
                      double least)
{
    double was = series_median(before, column);
    double is = series_median(after, column);

    return fabs(is - was) >= fmax(least, LARGE_CHANGE * fmin(was, is));
}

unsigned health_symptoms(const struct series *before, const struct series *after)
{
    bool has_times = MIN(before->log_times.count, after->log_times.count) >= LEAST_TIMED_PROCESSES;
    double old_error = series_median(before, COL(check_error));
    unsigned symptoms = 0;

    if (old_error > 0 && series_median(after, COL(check_error)) > ERROR_GROWTH * old_error)
        symptoms |= SYMPTOM_ERROR_GREW;
    if (before->accuracy - after->accuracy > LEAST_FALL)
        symptoms |= SYMPTOM_ACCURACY_DIPPED;
    if (has_moved(before, after, COL(gpu_memory_mb), LEAST_MEMORY_MB))
        symptoms |= SYMPTOM_MEMORY;
    if (has_times && has_moved(before, after, COL(eval_s), LEAST_EVALUATION_S))
        symptoms |= SYMPTOM_EVALUATION;
    if (has_times && has_moved(before, after, COL(setup_s), LEAST_SETUP_S))
        symptoms |= SYMPTOM_SETUP;
    if (series_disturbance(before) || series_disturbance(after))
        symptoms |= SYMPTOM_DISTURBED;
    return symptoms;
}

bool health_crashes_more(const struct series *before, const struct series *after)
{
    return (double)after->counts[HEALTH_FAILED] / series_processes(after) >
           (double)before->counts[HEALTH_FAILED] / series_processes(before);
}

bool health_crashes_surely_more(const struct series *before, const struct series *after)
{
    return health_crashes_more(before, after) &&
           statistics_fisher(after->counts[HEALTH_FAILED], series_processes(after), before->counts[HEALTH_FAILED],
                             series_processes(before)) < CRASH_CHANCE;
}

/* The accuracies at the last epoch that has any, up to `epoch`, which becomes that one. */
static struct numbers accuracies_at(struct arena *arena, const struct series *series, double *epoch)
{
    struct numbers accuracies = {0};
    double latest = 0;

    FOR_EACH (row, series->rows) {
        double accuracy = cell_number(series->table, *row, COL(test_accuracy));
        double own = fmax(cell_number(series->table, *row, COL(epoch)), 1);

        if (isnan(accuracy) || own > *epoch || own < latest)
            continue;
        if (own > latest)
            accuracies = (struct numbers){0};
        latest = own;
        numbers_add(arena, &accuracies, accuracy);
    }
    *epoch = latest;
    return accuracies;
}

static struct accuracy_fall fall_between(double was, double is, double factor)
{
    return (struct accuracy_fall){was - is > factor * fmax(LEAST_FALL, REAL_FALL * sqrt(was * (1 - was))), was, is};
}

/* The medians show a fall in most processes, and the worst of each side one in a few. */
struct accuracy_fall health_accuracy_fall(const struct series *before, const struct series *after)
{
    double factor = series_agree(before, after, COLUMNS(COL(seed), COL(shuffle))) ? 1 : OTHER_SEED_FACTOR;
    SCOPED_ARENA(arena);
    double epoch = INFINITY;

    (void)accuracies_at(&arena, before, &epoch);
    struct numbers is = accuracies_at(&arena, after, &epoch);
    struct numbers was = accuracies_at(&arena, before, &epoch);

    /* The medians sort them. */
    struct accuracy_fall fall = fall_between(statistics_median(was), statistics_median(is), factor);
    if (!fall.is_real && was.count && is.count)
        fall = fall_between(was.items[0], is.items[0], factor);
    return fall;
}
