/* Any bytes as a run's files. Timings that are accepted can be used, and stay the same when written and read again. */
#include "fuzz.h"

#include "results/csv/csv.h"

static void check_timings(struct arena *arena, const struct table *table)
{
    struct text written = csv_write(arena, table);
    const struct table *again;

    REQUIRE(table->row_count > 0);
    REQUIRE(csv_parse(arena, "again.csv", written.bytes, written.length, RUN_TIMINGS, &again) == STATUS_OK);
    REQUIRE(again->row_count == table->row_count);

    for (int row = 0; row < table->row_count; row++) {
        const char *status = cell_get(table, row, COL(status));

        REQUIRE(*cell_get(table, row, COL(mode)));
        if (!text_equal(status, "wrong") && !text_equal(status, "failed")) {
            REQUIRE(cell_number(table, row, COL(train_s)) > 0);
            REQUIRE(cell_number(table, row, COL(train_s)) == cell_number(again, row, COL(train_s)));
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct arena arena = {0};
    const struct table *table;

    if (fuzz_accepted(csv_parse(&arena, "fuzz.csv", (const char *)bytes, length, RUN_TIMINGS, &table)))
        check_timings(&arena, table);
    else
        fuzz_accepted(csv_parse(&arena, "fuzz.csv", (const char *)bytes, length, RUN_LOSS, &table));
    arena_free(&arena);
    return 0;
}
