#include "analysis/baseline.h"

#include <math.h>

enum { MOST_REPEATS = 100 };

/* How a later run that is just as noisy would compare, if it came out one standard error slower by chance. */
static struct estimate unlucky_twin(const struct series *series, int processes, struct day_noise noise)
{
    double variance = 2 * series->spread * series->spread / processes;

    return (struct estimate){
        .change = sqrt(variance + 2 * noise.deviation * noise.deviation),
        .variance = variance,
        .degrees = 2 * (processes - 1),
        .day_noise = noise.deviation,
        .count = processes,
    };
}

struct baseline_fitness baseline_assess(const struct series *series, struct rule rule, struct day_noise noise)
{
    int processes = series->log_times.count;

    if (!series_is_good(series))
        return (struct baseline_fitness){series_health(series) == HEALTH_WRONG ? FLAW_WRONG : FLAW_FAILED, 0, NAN};
    if (processes < RULE_LEAST_PROCESSES)
        return (struct baseline_fitness){FLAW_TOO_FEW, 0, NAN};

    double smallest = fmax(rule.threshold, rule_margin(rule, unlucky_twin(series, processes, noise)));
    if (series_disturbance(series))
        return (struct baseline_fitness){FLAW_DISTURBED, 0, smallest};

    int repeats = processes;
    while (repeats && !rule_excludes_slowdown(rule, unlucky_twin(series, repeats, noise)))
        repeats = repeats < MOST_REPEATS ? ROUND_UP(repeats + 1, RULE_LEAST_PROCESSES) : 0;
    return (struct baseline_fitness){repeats == processes ? FLAW_NONE : FLAW_NOISY, repeats, smallest};
}
