/* What a run and a comparison show of --ops: each operation that matters, as its line of the file. */
#pragma once

#include "report/comparison.h"

/* For each series of operations: its time by kind, what autotuning would gain, and the operations that went wrong. */
void operations_add_run(struct document *document, struct series_list list, struct saved_runs runs);

/* The operations that moved, largest share first, and those that went wrong in the new run. */
void operations_add_changes(struct document *document, const struct comparison *comparison, const struct entry *entry);

/* Whether the heuristic or the kernel made an operation's time move, and by what. */
const char *operations_explain(struct arena *arena, const struct call_change *change);
