/* Finds out what this machine can train with, what is broken, and the fix. It changes nothing. */
#pragma once

#include "run/preflight.h"

struct examination {
    struct table *checks;   /* stack, link (the check's name), status (ok, warning, failed or skipped), detail, fix */
    struct table *versions; /* stack, of (driver, nvcc, headers or libraries), cuda_version, path, note */
    struct table *devices;  /* a row for each GPU */
    int stack_count;
    bool can_train[MODE_COUNT]; /* on every stack */
    bool all_can_train;
};

/* Runs every check, and goes on past those that fail. It fails only for a bad --stack. */
enum status doctor_examine(struct arena *arena, const struct settings *settings, struct examination *examination);

struct inventory {
    struct table *stacks; /* a row for each install, as its libraries describe themselves once they are loaded */
    bool has_gpu;
};

/* The stacks of --stack, and those in the usual places. */
enum status doctor_list_stacks(struct arena *arena, const struct settings *settings, struct inventory *inventory);
