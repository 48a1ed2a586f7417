/* Numbers as a careful writer gives them: three digits and a fitting unit. NaN comes out as "". */
#pragma once

#include "base/text.h"

const char *units_digits(struct arena *arena, double value);      /* 0.0382, 38.2, 1,570,000 */
const char *units_time(struct arena *arena, double seconds);      /* 38.2 ms, 1.93 s, 155 s */
const char *units_factor(struct arena *arena, double ratio);      /* 50.5× */
const char *units_change(struct arena *arena, double ratio);      /* +5.2% */
const char *units_accuracy(struct arena *arena, double fraction); /* 98.12% */
const char *units_spread(struct arena *arena, double fraction);   /* ±0.3% */

/* By a printf format for one double. */
const char *units_format(struct arena *arena, const char *format, double value);

/* For an axis, whose numbers are round already: 0.2, 1,024 and 50 ms. */
const char *units_round_number(struct arena *arena, double value);
const char *units_round_time(struct arena *arena, double seconds);
