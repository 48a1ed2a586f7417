#include "analysis/statistics.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_STEPS = 100, MOST_TERMS = 2000 };

/* The standard deviation of a normal distribution, in median absolute deviations. */
static const double DEVIATIONS_PER_MEDIAN = 1.4826;

void numbers_add(struct arena *arena, struct numbers *numbers, double value)
{
    LIST_ADD(arena, *numbers) = value;
}

double statistics_mean(struct numbers numbers)
{
    double sum = 0;

    for (int i = 0; i < numbers.count; i++)
        sum += numbers.items[i];
    return numbers.count ? sum / numbers.count : NAN;
}

double statistics_variance(struct numbers numbers)
{
    double mean = statistics_mean(numbers);
    double sum = 0;

    for (int i = 0; i < numbers.count; i++)
        sum += (numbers.items[i] - mean) * (numbers.items[i] - mean);
    return numbers.count > 1 ? sum / (numbers.count - 1) : NAN;
}

static int compare_numbers(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

double statistics_median(struct numbers numbers)
{
    if (!numbers.count)
        return NAN;
    qsort(numbers.items, (size_t)numbers.count, sizeof *numbers.items, compare_numbers);
    return (numbers.items[(numbers.count - 1) / 2] + numbers.items[numbers.count / 2]) / 2;
}

double statistics_robust_spread(struct arena *arena, struct numbers numbers, double centre)
{
    struct numbers distances = {0};

    for (int i = 0; i < numbers.count; i++)
        numbers_add(arena, &distances, fabs(numbers.items[i] - centre));
    return DEVIATIONS_PER_MEDIAN * statistics_median(distances);
}

/* The regularised incomplete beta function, by its hypergeometric series, which has only positive terms. */
static double incomplete_beta(double a, double b, double x)
{
    double term = 1;
    double sum = 1;

    for (int n = 0; n < MOST_TERMS && term > sum * 1e-16; n++) {
        term *= (a + b + n) / (a + 1 + n) * x;
        sum += term;
    }
    return sum / a * exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b));
}

/* A distribution at one point: its density there, and how much of it lies above. */
struct tail {
    double density;
    double mass;
};

static struct tail normal_tail(double z)
{
    return (struct tail){exp(-z * z / 2) / sqrt(2 * M_PI), erfc(z / sqrt(2)) / 2};
}

/* The series converges fast below a half, so each side of that takes the form that suits it. */
static struct tail t_tail(double t, double degrees)
{
    double x = degrees / (degrees + t * t);
    double scale = lgamma((degrees + 1) / 2) - lgamma(degrees / 2) - log(degrees * M_PI) / 2;
    double both_tails = x < 0.5 ? incomplete_beta(degrees / 2, 0.5, x)
                                : 1 - incomplete_beta(0.5, degrees / 2, t * t / (degrees + t * t));

    return (struct tail){exp(scale + (degrees + 1) / 2 * log(x)), both_tails / 2};
}

/* Newton's method. A tail is convex, so from a `start` below the quantile no step overshoots. */
static double climb(double start, double probability, double degrees)
{
    double quantile = start;

    for (int i = 0; i < MOST_STEPS; i++) {
        struct tail tail = isinf(degrees) ? normal_tail(quantile) : t_tail(quantile, degrees);
        double step = (tail.mass - (1 - probability)) / tail.density;

        quantile += step;
        if (!(step > quantile * 1e-7))
            break;
    }
    return quantile;
}

double statistics_normal_quantile(double probability)
{
    return climb(0, probability, INFINITY);
}

double statistics_t_quantile(double probability, double degrees_of_freedom)
{
    return climb(statistics_normal_quantile(probability), probability, degrees_of_freedom);
}

static double log_choose(int all, int some)
{
    return lgamma(all + 1) - lgamma(some + 1) - lgamma(all - some + 1);
}

double statistics_fisher(int hits, int tries, int other_hits, int other_tries)
{
    int all_hits = hits + other_hits;
    double chance = 0;

    for (int k = hits; k <= all_hits && k <= tries; k++)
        chance += exp(log_choose(tries, k) + log_choose(other_tries, all_hits - k) -
                      log_choose(tries + other_tries, all_hits));
    return chance;
}
