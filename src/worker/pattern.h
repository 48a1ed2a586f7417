/* Reads times or rates from a program's output, by a regular expression of the user's. */
#pragma once

#include "base/text.h"

enum timing { TIMING_WALL, TIMING_TIME, TIMING_RATE, TIMING_COUNT };

struct timing_info {
    const char *name; /* in the column `timing` */
    const char *flag; /* that gives the pattern, or NULL */
};

extern const struct timing_info known_timings[TIMING_COUNT];

struct pattern {
    struct pcre2_real_code_8 *regex;
    struct pcre2_real_match_data_8 *match;
    enum timing timing;
    bool has_commas;                          /* so a comma beside a number may be a separator */
    struct text line;                         /* that has not ended yet */
    struct readings LIST_OF(double) readings; /* in seconds, or as the rates were printed */
    const char *fault;                        /* the first line that matched and gave no good number, or NULL */
};

/* Close it if this succeeds. */
enum status pattern_open(struct arena *arena, enum timing timing, const char *expression, struct pattern *pattern);
void pattern_close(struct pattern *pattern);

/* Takes the output in pieces of any size. A line gives at most one reading. */
void pattern_feed(struct pattern *pattern, const char *bytes, size_t length);

/* Ends the output, and gives the median of the readings. */
enum status pattern_finish(struct pattern *pattern, double *median);
