/* How much CPU this process may use, by its affinity mask and its control group. */
#pragma once

struct cores {
    int affinity;
    double quota;       /* in cores: the tightest of the group's and its parents'; INFINITY if there is none */
    double throttled_s; /* for which those quotas have stopped their groups so far, summed over the cores */
};

struct cores cores_now(void);

/* How many threads can run without a stop. */
int cores_usable(struct cores cores);
