/*
 * One finding for many machines. Judged one by one, an unchanged cluster would never pass, so here the unit is a
 * machine: its own ratio is one number in a sample. Those that stray from their peers keep a finding of their own,
 * and no gain on one machine makes up for a loss on another.
 */
#pragma once

#include "analysis/finding.h"

void findings_add(struct arena *arena, struct findings *findings, struct finding finding);

/*
 * Replaces each five or more measured findings of one mode, workload, GPU model and upgrade with one, and their
 * outliers. Those have been judged, with the number of all findings in mind; the others have not.
 */
struct findings cluster_pool(struct arena *arena, struct findings findings, double threshold_percent);
