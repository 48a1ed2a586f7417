/* The state of a GPU, from NVML. It is matched by UUID, since NVML and CUDA number GPUs differently. */
#pragma once

#include "results/columns.h"

/* Before this process has a context: adds the memory that others hold to the last row, and remembers it. */
void monitor_begin(const char *gpu_uuid, struct table *table);

/* When this process has left the GPU idle: adds the load that others put on it. It can wait for two seconds. */
void monitor_end(const char *gpu_uuid, struct table *table);

/* Adds clocks, power limit, temperature, throttling and other processes to the last row, as far as NVML tells. */
void monitor_sample(const char *gpu_uuid, struct table *table);

/* "; process 123 (python) holds 7000 MiB", and so on, or "". */
const char *monitor_describe_holders(struct arena *arena, const char *gpu_uuid);

/* The same for another's program, whose processes cannot be told from others', and which has no pauses to ask in. */
struct monitor_watch {
    const char *gpu_uuid;
    struct table *sample; /* one row */
    double polled_s;
    double most_used_mb;
    bool was_busy;
};

/* After monitor_begin(), and before the program starts. */
void monitor_watch_begin(struct arena *arena, const char *gpu_uuid, struct monitor_watch *watch);

/* While it runs. It asks NVML twice a second at most. */
void monitor_watch_poll(struct monitor_watch *watch);

/* When it has ended: adds the last state under load, any slowdown, its peak memory and the other processes. */
void monitor_watch_end(struct monitor_watch *watch, struct table *table);
