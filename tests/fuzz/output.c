/* Any bytes as a program's output. A reading is a positive number, however the output is cut into pieces. */
#include "fuzz.h"

#include <math.h>

#include "worker/pattern.h"

static const char *const EXPRESSIONS[] = {"([0-9.]+) ms", "(\\S+)$", ".*(\\d)", "a([\\d,]*)|(.?)"};

/* 0 if there is none. */
static double read_in_pieces(uint8_t choice, const char *bytes, size_t length, size_t piece_bytes)
{
    SCOPED_ARENA(arena);
    struct pattern pattern;
    double median;

    REQUIRE(pattern_open(&arena, choice % 2 ? TIMING_TIME : TIMING_RATE,
                         EXPRESSIONS[choice / 2 % COUNT_OF(EXPRESSIONS)], &pattern) == STATUS_OK);
    for (size_t at = 0; at < length; at += piece_bytes)
        pattern_feed(&pattern, bytes + at, MIN(piece_bytes, length - at));

    bool has_reading = pattern_finish(&pattern, &median) == STATUS_OK;
    pattern_close(&pattern);
    REQUIRE(!has_reading || (median > 0 && isfinite(median)));
    return has_reading ? median : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    const char *output = (const char *)bytes + 1;

    if (length)
        REQUIRE(read_in_pieces(*bytes, output, length - 1, length) == read_in_pieces(*bytes, output, length - 1, 3));
    return 0;
}
