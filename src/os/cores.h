/* How much CPU this process may use, by its affinity mask and its control group. */
#pragma once

#include <math.h>

struct cores {
    int affinity;
    double quota;       /* in cores: the tightest of the group's and its parents'; INFINITY if there is none */
    double throttled_s; /* for which those quotas have stopped their groups so far, summed over the cores */
};

struct cores cores_now(void);

/* Lets this thread, and the threads and processes that it starts, run on these cores only. */
void cores_set_affinity(const int *cores, int count);

/* How many threads can run without a stop. Rounded down: threads that wait for each other stall if one is throttled. */
static inline int cores_usable(struct cores cores)
{
    return (int)fmax(1, fmin(cores.affinity, cores.quota));
}
