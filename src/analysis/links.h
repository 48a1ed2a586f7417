/*
 * Verdicts across our own engine revisions. Two runs on one stack, of an old revision and of a new one, link the two:
 * whatever differs between them is ours. So a change is the sum of the changes within each revision, from link to link.
 */
#pragma once

#include "analysis/finding.h"

struct links {
    struct arena *arena;
    struct columns setting_columns;
    struct columns stack_columns;
    MAP_OF(struct eras) settings; /* by mode, workload and machine */
};

struct links *links_new(struct arena *arena);

/* Takes series oldest first. They must outlive the links. */
void links_add(struct links *links, struct series_list list);

/* Gives a finding that awaits a link its estimate, or the verdict that it is itself the link, if that can be done. */
void links_apply(struct links *links, struct finding *finding, struct rule rule);
