/* Any bytes as a library's log, in two pieces. Whatever is found in it makes a valid operations file. */
#include "fuzz.h"

#include "capture/capture.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    SCOPED_ARENA(arena);
    struct capture capture = capture_new(&arena);
    struct op_file file;

    log_reader_feed(capture.reader, (const char *)bytes, length / 2);
    log_reader_feed(capture.reader, (const char *)bytes + length / 2, length - length / 2);
    log_reader_end(capture.reader);
    capture_finish(&capture);

    FOR_EACH (line, capture.left_out)
        REQUIRE(**line != '-' && !strpbrk(*line, "\r\n"));
    if (capture.file.count) {
        REQUIRE(op_file_parse(&arena, op_file_write(&arena, &capture.file), "captured", &file) == STATUS_OK);
        REQUIRE(file.count == capture.file.count);
    }
    return 0;
}
