/* Small integer arithmetic that every part needs. */
#pragma once

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#ifndef MIN /* Some system headers have both. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#define CEIL_DIV(value, step) (((value) + (step)-1) / (step))
#define ROUND_UP(value, step) (CEIL_DIV(value, step) * (step))

/* How much of what is left goes into the next piece, if pieces are to be even and at most `most`. */
static inline int even_piece(int left, int most)
{
    return CEIL_DIV(left, CEIL_DIV(left, most));
}
