/* The little statistics that verdicts need. */
#pragma once

#include "base/arena.h"

struct numbers LIST_OF(double);

/* Of rows, or of the items of another list. */
struct indices LIST_OF(int);

void numbers_add(struct arena *arena, struct numbers *numbers, double value);

/* These give NaN for too few numbers. The median sorts them. */
double statistics_mean(struct numbers numbers);
double statistics_variance(struct numbers numbers);
double statistics_median(struct numbers numbers);

/* A standard deviation around `centre` that a minority of wild numbers does not move. */
double statistics_robust_spread(struct arena *arena, struct numbers numbers, double centre);

/* The value below which `probability` of the distribution lies, for probabilities from a half up. */
double statistics_normal_quantile(double probability);
double statistics_t_quantile(double probability, double degrees_of_freedom);

/* Fisher's exact test, one-sided: the chance of `hits` or more in `tries`, were the other sample's rate the same. */
double statistics_fisher(int hits, int tries, int other_hits, int other_tries);
