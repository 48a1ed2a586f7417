/* Each node of a cluster held against its like: the others with the same hardware, workload and mode. */
#pragma once

#include "render/document.h"
#include "report/pivot.h"

struct standing {
    double ratio; /* of its time to its like's median; NaN if it is not good, or has no like */
    bool is_slower;
    const char *other_stack; /* how its software differs from the most common, or NULL */
    const char *missing;     /* the modes that its host or one of its GPUs lacks, or NULL; on one series of the host */
};

/* In the order of the pivot's series. */
struct standing *nodes_judge(struct arena *arena, const struct pivot *pivot, double threshold_percent);

/* Any of "slower other-stack missing-mode". */
const char *standing_flags(struct arena *arena, const struct standing *standing);

/* How many hosts stand out, and a table of what is amiss with them. */
void nodes_add_findings(struct document *document, const struct pivot *pivot, const struct standing *standings);
