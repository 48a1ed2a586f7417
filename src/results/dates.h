/* Times as we write them, 2026-01-31T23:59:59.999Z, and as spreadsheets rewrite them. */
#pragma once

#include "base/text.h"

/* Bits: how to read 3/4/2026. */
enum date_order { DAY_FIRST = 1, MONTH_FIRST = 2 };

/* Seconds since 1970, or NaN. The order matters only where neither the year leads nor the month has a name. */
double date_read(const char *text, enum date_order order);

/* The same for a cell that has been through the CSV reader. */
double date_seconds(const char *utc);

/* A date that reads the same in either order, or days before `now_s` as in "30d"; else NaN. */
double date_read_since(const char *text, double now_s);

char *date_write(struct arena *arena, double seconds);
