/* The IDX reader, on bytes in memory. test_folders.py has the files that people mistake for IDX. */
#include <string.h>
#include <zlib.h>

#include "dataset/idx.h"
#include "model/random.h"
#include "support.h"

enum { BYTE = 0x08, INT32 = 0x0c, FLOAT = 0x0d, GZIP_WINDOW = 15 + 16, GZIP_HEADER_BYTES = 10 };

static void add_integer(struct text *file, uint32_t value)
{
    const uint8_t bytes[] = {value >> 24, value >> 16, value >> 8, value};
    text_add_bytes(file, bytes, sizeof bytes);
}

static struct text make_file(int type, const uint32_t *dimensions, int rank, size_t content_bytes)
{
    struct random random = random_new(1, RANDOM_ORDER);
    struct text file = text_new(&scratch);

    add_integer(&file, type << 8 | rank);
    for (int i = 0; i < rank; i++)
        add_integer(&file, dimensions[i]);
    for (size_t i = 0; i < content_bytes; i++)
        text_add_bytes(&file, &(uint8_t){random_below(&random, 256)}, 1);
    return file;
}

#define FILE_OF(type, content_bytes, ...) \
    make_file(type, (uint32_t[]){__VA_ARGS__}, COUNT_OF(((uint32_t[]){__VA_ARGS__})), content_bytes)

static struct text part(struct text file, size_t start, size_t end)
{
    return (struct text){.bytes = file.bytes + start, .length = end - start};
}

static struct text joined(struct text one, struct text other)
{
    struct text both = text_new(&scratch);

    text_add_bytes(&both, one.bytes, one.length);
    text_add_bytes(&both, other.bytes, other.length);
    return both;
}

static struct text packed(struct text file)
{
    z_stream zlib = {.next_in = (Bytef *)file.bytes, .avail_in = (uInt)file.length};

    assert_int_equal(deflateInit2(&zlib, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, 8, Z_DEFAULT_STRATEGY), Z_OK);
    zlib.avail_out = (uInt)deflateBound(&zlib, file.length);
    char *bytes = ARENA_NEW(&scratch, char, zlib.avail_out);
    zlib.next_out = (Bytef *)bytes;
    assert_int_equal(deflate(&zlib, Z_FINISH), Z_STREAM_END);
    deflateEnd(&zlib);
    return (struct text){.bytes = bytes, .length = zlib.total_out};
}

static struct idx idx;

static enum status read_as(enum idx_content content, struct text file)
{
    FILE *stream = fmemopen(file.bytes, file.length, "rb");

    assert_non_null(stream);
    shared_memory_free(&idx.memory);
    enum status status = idx_read_stream(stream, content, &idx);
    fclose(stream);
    return status;
}

/* Larger than the reader's buffers. */
static void packing_changes_neither_pixels_nor_sum(void **state)
{
    const size_t pixels = 1000UL * 20 * 30;
    struct text plain = FILE_OF(BYTE, pixels, 1000, 20, 30);
    struct text padding = {.bytes = (char[8]){0}, .length = 8};
    const struct text forms[] = {
        plain,
        packed(plain),
        packed(packed(plain)),
        joined(packed(part(plain, 0, 3)), packed(part(plain, 3, plain.length))),
        joined(packed(plain), padding),
    };

    (void)state;
    for (int i = 0; i < COUNT_OF(forms); i++) {
        assert_ok(read_as(IDX_IMAGES, forms[i]));
        assert_true(idx.count == 1000 && idx.height == 20 && idx.width == 30);
        assert_memory_equal(idx.memory.bytes, plain.bytes + plain.length - pixels, pixels);
        assert_string_equal(idx.sum.hex, digest_of(plain.bytes, plain.length).hex);
    }
    assert_refused(read_as(IDX_IMAGES, packed(packed(packed(plain)))), "compressed more than 2 times");
}

static void a_cut_anywhere_is_found(void **state)
{
    struct text plain = FILE_OF(BYTE, 18, 2, 3, 3);
    const struct text forms[] = {plain, packed(plain), packed(packed(plain))};

    (void)state;
    for (int i = 0; i < COUNT_OF(forms); i++) {
        for (size_t length = 1; length < forms[i].length; length++)
            assert_refused(read_as(IDX_IMAGES, part(forms[i], 0, length)), length < 4 ? "" : "truncated");
    }
}

static void a_changed_byte_anywhere_in_packed_data_is_found(void **state)
{
    struct text file = packed(FILE_OF(BYTE, 100, 1, 10, 10));

    (void)state;
    for (size_t at = GZIP_HEADER_BYTES; at < file.length; at++) {
        file.bytes[at] ^= 1;
        assert_refused(read_as(IDX_IMAGES, file), "");
        file.bytes[at] ^= 1;
    }
}

static void wide_labels_give_their_first_column(void **state)
{
    struct text file = FILE_OF(INT32, 0, 3, 2);
    const uint32_t rows[] = {7, 1000, 255, 2000, 0, 3000};

    (void)state;
    for (int i = 0; i < COUNT_OF(rows); i++)
        add_integer(&file, rows[i]);
    assert_ok(read_as(IDX_LABELS, file));
    assert_memory_equal(idx.memory.bytes, "\x07\xff\x00", 3);

    file.bytes[file.length - 6] = 1;
    assert_refused(read_as(IDX_LABELS, file), "label 3 is 256");
}

static void a_header_that_does_not_fit_is_explained(void **state)
{
    (void)state;
    assert_ok(read_as(IDX_IMAGES, FILE_OF(BYTE, 40, 2, 4, 5, 1)));
    assert_true(idx.height == 4 && idx.width == 5);
    assert_ok(read_as(IDX_IMAGES, FILE_OF(BYTE, 40, 2, 1, 4, 5)));
    assert_true(idx.height == 4 && idx.width == 5);
    assert_refused(read_as(IDX_IMAGES, FILE_OF(BYTE, 24, 2, 2, 2, 3)), "2 x 2 x 3, in colour");
    assert_refused(read_as(IDX_IMAGES, FILE_OF(BYTE, 75, 1, 3, 5, 5)), "3 x 5 x 5, in colour");
    assert_refused(read_as(IDX_IMAGES, FILE_OF(BYTE, 125, 1, 5, 5, 5)), "no axis of one channel");
    assert_refused(read_as(IDX_IMAGES, FILE_OF(FLOAT, 32, 2, 2, 2)), "pixels are 32-bit floats");
    assert_refused(read_as(IDX_IMAGES, FILE_OF(BYTE, 784, 1, 784)), "flat rows of 784");
    assert_refused(read_as(IDX_IMAGES, FILE_OF(BYTE, 0, 0, 2, 2)), "no images");
    assert_refused(read_as(IDX_IMAGES, FILE_OF(BYTE, 0, 2, 0, 2)), "images of 0 x 2");
    assert_refused(read_as(IDX_IMAGES, FILE_OF(BYTE, 9, 2, 2, 2)), "goes on after the 2 items");
    assert_refused(read_as(IDX_LABELS, FILE_OF(BYTE, 8, 2, 2, 2)), "images in place of labels");
    assert_refused(read_as(IDX_LABELS, FILE_OF(BYTE, 20, 2, 10)), "row 1 is not one-hot");
    assert_null(idx.memory.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packing_changes_neither_pixels_nor_sum),
        cmocka_unit_test(a_cut_anywhere_is_found),
        cmocka_unit_test(a_changed_byte_anywhere_in_packed_data_is_found),
        cmocka_unit_test(wide_labels_give_their_first_column),
        cmocka_unit_test(a_header_that_does_not_fit_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
