/* Any bytes as an operations file. What is accepted is the same file when written and read again. */
#include "fuzz.h"

#include "base/unicode.h"
#include "model/op_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    SCOPED_ARENA(arena);
    struct op_file file;
    struct op_file again;
    char *text;

    if (!fuzz_accepted(unicode_decode(&arena, "fuzz.ops", (const char *)bytes, length, UNICODE_AS_STATED, &text)) ||
        !fuzz_accepted(op_file_parse(&arena, text, "fuzz.ops", &file)))
        return 0;

    FOR_EACH_OF (entry, file.entries, file.count) {
        for (int i = 0; entry->op.kind == OP_CONV && i < entry->op.rank; i++)
            REQUIRE(op_axis_output(entry->op.axes[i]) > 0);
    }
    REQUIRE(op_file_parse(&arena, op_file_write(&arena, &file), "again", &again) == STATUS_OK);
    REQUIRE(text_equal(again.hash.hex, file.hash.hex));
    return 0;
}
