/* Walks the chain that training hangs on, link by link, and goes on past those that break. */
#pragma once

#include "run/preflight.h"

/* What the probes of one stack have shown. A link that was skipped has no reports. */
struct examination {
    struct stack stack;
    struct outcome outcomes[CHECK_COUNT];
};

struct chain {
    struct table *links; /* stack, link, status (ok, warning, failed or skipped), detail and fix */
    struct examination *examinations;
    int examination_count;
    bool can_train[MODE_COUNT]; /* on every stack */
};

/* Fails only for a bad --stack. */
enum status chain_walk(struct arena *arena, const struct settings *settings, struct chain *chain);
