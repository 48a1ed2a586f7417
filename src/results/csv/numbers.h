/* Numbers as people and spreadsheets write them: 1234.5, 1,234.5, 1.234,5, 1 234,5, 1.2E+03. */
#pragma once

#include "base/text.h"

/* Bits. */
enum decimal_mark { MARK_POINT = 1, MARK_COMMA = 2 };

/* The marks with which `text` reads as a number: both for 1,234 and for 12, and none for what is no number. */
unsigned number_decimal_marks(const char *text);

/* With a decimal point and no grouping. `mark` must be one of its marks. */
const char *number_normalise(struct arena *arena, const char *text, enum decimal_mark mark);
