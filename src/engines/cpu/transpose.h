/* Turns a matrix over, four rows and columns at a time. */
#pragma once

#include <stddef.h>

/* It is fastest if both sides are at least so long. */
enum { TRANSPOSE_SIDE = 4 };

/* `from` is [rows][columns], and `to` the other way round. */
void transpose(const float *from, ptrdiff_t from_pitch, float *to, ptrdiff_t to_pitch, int rows, int columns);
