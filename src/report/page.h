/* The view of report: a page of tables and charts from saved runs. */
#pragma once

#include "run/settings.h"

enum status page_print(struct arena *arena, const struct settings *settings, struct saved_runs runs);
