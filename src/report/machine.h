/* The machine and each stack's versions, as a list of facts. */
#pragma once

#include "analysis/series.h"
#include "render/document.h"

void machine_add_facts(struct document *document, struct series_list list);
