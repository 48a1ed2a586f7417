/* A finding in words: why it has no plain verdict, what to do about that, and what else a reader should know. */
#pragma once

#include "analysis/finding.h"
#include "analysis/selection.h"

/* "batch 64 → 128, threads 2 → 4". */
const char *reasons_differences(struct arena *arena, const struct finding *finding);

/* Whole sentences; "" where the verdict speaks for itself. */
const char *reasons_of_verdict(struct arena *arena, const struct finding *finding);

/* Sentences on what does not bear on the verdict. */
struct strings reasons_notes(struct arena *arena, const struct finding *finding);

/* A noun phrase, for a list of what was left out. */
const char *reasons_of_omission(struct arena *arena, const struct omission *omission);
