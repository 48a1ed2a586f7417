/* What the user asked for. cli/options.c fills it in, and holds the defaults. */
#pragma once

#include "analysis/comparison.h"

enum { MOST_BATCH = 1 << 16, ALL_DEVICES = -1 };

struct settings {
    const char *program;      /* as the user calls it, for advice that can be pasted */
    struct strings arguments; /* those that are not flags */
    struct strings command;   /* the user's own program and its arguments, which follow "--" */
    struct strings given;     /* the names of the flags that were typed */

    const char *modes; /* these three are lists, separated by commas */
    const char *batches;
    const char *nets;
    const char *ops; /* a list too; if it is given, it is the workload */
    int epochs;
    int steps; /* 0 for all */
    int optimizer;
    double rate; /* 0 for the optimizer's default */
    int seed;
    bool no_shuffle;
    int precision;
    int api;
    const char *algo;
    int graphs_off;
    int threads; /* 0 for the usable cores */
    int device;  /* ALL_DEVICES only until a command has made settings for each */
    int repeat;
    struct strings stacks;
    double timeout_s;
    const char *time_from; /* these two are patterns, or NULL */
    const char *rate_from;
    int warm_ups;

    const char *data;
    const char *dataset;
    bool offline;
    const char *init;
    const char *save;

    const char *label;
    const char *checked_against; /* no flag: the name of the baseline's run, in a check */
    const char *results;
    const char *encoding; /* NULL if none is stated */
    int format;
    bool force;
    bool same_model;
    double threshold_percent;
    const char *baseline;
    const char *since;
    const char *by;
    const char *out;
    const char *title;

    bool help;
    bool version;
};

static inline struct comparison_options settings_for_comparison(struct arena *arena, const struct settings *settings)
{
    struct store *store = ARENA_NEW(arena, struct store, 1);
    enum gate gate = settings->force ? GATE_OPEN : settings->same_model ? GATE_SAME_MODEL : GATE_STRICT;

    store->folder = settings->results;
    return (struct comparison_options){settings->threshold_percent, gate, store};
}
