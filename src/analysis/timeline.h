/* All saved runs in order of time: a page for each workload and machine, with a track for each mode. */
#pragma once

#include "analysis/links.h"

struct point {
    const struct saved_run *run;
    const struct series *series;
    int track;
    int modes;                  /* of its run */
    struct day_noise noise;     /* as it was known by then */
    struct finding to_previous; /* from the track's last good point; `before` is NULL if there is none */
    struct finding to_baseline;
    bool is_baseline;
};

/* The points that may be compared with each other. */
struct track {
    const struct series *first;
    const struct series *newest; /* good one, of all that are in it */
    const char *stack;           /* "" unless its runs had several */
    const struct series *baseline;
    const struct series *latest; /* good one */
    const struct series *latest_undisturbed;
    struct day_noise noise; /* as it is known by now */
    int point_count;
};

struct page {
    const char *machine;
    struct LIST_OF(struct point) points; /* oldest first */
    struct LIST_OF(struct track) tracks;
    MAP_OF(int) track_numbers; /* plus one. Engine revisions that are linked share a track. */
};

struct timeline {
    MAP_OF(struct page) pages;

    bool has_chosen_baseline; /* at least one track has */
};

/* Those in which the points of a track agree. */
struct columns timeline_track_columns(struct arena *arena);

/* Without `baselines`, each track is held against its first run that is good enough. */
struct timeline timeline_make(struct arena *arena, struct saved_runs runs, struct saved_runs baselines,
                              double threshold_percent);

/* Leaves only the later points. Their verdicts still rest on the earlier ones. */
void timeline_drop_before(struct timeline *timeline, double since_s);
