/* Counting, <math.h>, and the small integer arithmetic that every part needs. */
#pragma once

#include <math.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#ifndef MIN /* Some system headers have both. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#define CEIL_DIV(value, step) (((value) + (step)-1) / (step))
#define ROUND_UP(value, step) (CEIL_DIV(value, step) * (step))

/* `item` points at each in turn: of an array, or of a list with the fields `items` and `count`. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): `item` is a declarator */
#define FOR_EACH_OF(item, items, count) for (__typeof__((items)[0]) *item = (items); item - (items) < (count); item++)
#define FOR_EACH(item, list) FOR_EACH_OF (item, (list).items, (list).count)

/* How much of what is left goes into the next piece, if pieces are to be even and at most `most`. */
static inline int even_piece(int left, int most)
{
    return CEIL_DIV(left, CEIL_DIV(left, most));
}
