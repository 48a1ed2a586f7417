/* Whether a run will do as a baseline. It is said at once, while the old stack is still there to be measured again. */
#pragma once

#include "analysis/comparison.h"
#include "render/document.h"

void baseline_add_advice(struct document *document, const struct comparison_side *run,
                         struct comparison_options options, const char *program);
