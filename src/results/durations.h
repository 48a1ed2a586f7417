/* Lengths of time as people write them: 900 ms, 2.5min, 1m15s, 45 s/epoch, 0:01:15. */
#pragma once

#include "base/text.h"

struct duration_part {
    const char *number; /* as written, since its decimal mark may depend on the rest of its file */
    double unit_s;
};

struct duration LIST_OF(struct duration_part);

/* No parts if it is no such time. A bare number is none, and nor is 1:15, which may be hours or minutes. */
struct duration duration_split(struct arena *arena, const char *text);
