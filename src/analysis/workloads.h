/* A label may stand for nets, operations and commands at once, but one run can repeat only one of those. */
#pragma once

#include "analysis/selection.h"

/* Leaves out the label's runs of any other workload than those of `wanted`, unless that would leave none. */
void workloads_keep(struct arena *arena, struct selection *label, struct saved_runs wanted);
