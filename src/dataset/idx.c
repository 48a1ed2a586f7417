#include "dataset/idx.h"

#include <errno.h>

#include "base/magic.h"
#include "dataset/unpack.h"

enum { TYPE_BYTE = 0x08, TYPE_SIGNED_BYTE, TYPE_INT16 = 0x0b, TYPE_INT32, TYPE_FLOAT, TYPE_DOUBLE };
enum { MAX_RANK = 4, MAX_RECORD_COLUMNS = 16, MAX_CLASSES = UINT8_MAX + 1 };

static const struct {
    int bytes; /* 0 for what is no type */
    const char *title;
} TYPES[UINT8_MAX + 1] = {
    [TYPE_BYTE] = {1, "bytes"},
    [TYPE_SIGNED_BYTE] = {1, "signed bytes"},
    [TYPE_INT16] = {2, "16-bit integers"},
    [TYPE_INT32] = {4, "32-bit integers"},
    [TYPE_FLOAT] = {4, "32-bit floats"},
    [TYPE_DOUBLE] = {8, "64-bit floats"},
};

struct header {
    uint8_t bytes[4 + 4 * MAX_RANK];
    size_t length;
    int type;
    int rank;
    uint32_t dimensions[MAX_RANK];
    size_t item_bytes;
};

#define WHAT_IS_NEEDED "get the four IDX files (train-images-idx3-ubyte.gz and so on), or drop --data to download them"

static const char *const EXPLANATIONS[MAGIC_COUNT] = {
    [MAGIC_WEB_PAGE] = "it is a web page, not data, as when a server refuses a download; " WHAT_IS_NEEDED,
    [MAGIC_GIT_LFS] = "it is a Git LFS pointer, not data; run: git lfs pull",
    [MAGIC_XZ] = "it is compressed with xz; unpack it with xz -d",
    [MAGIC_BZIP2] = "it is compressed with bzip2; unpack it with bzip2 -d",
    [MAGIC_ZSTD] = "it is compressed with zstd; unpack it with zstd -d",
    [MAGIC_ZIP] = "it is a zip archive; unpack it with unzip",
    [MAGIC_7Z] = "it is a 7z archive; unpack it with 7z x",
    [MAGIC_TAR] = "it is a tar archive; unpack it with tar -xf",
    [MAGIC_NPZ] = "it is a NumPy .npz archive, as Keras keeps; " WHAT_IS_NEEDED,
    [MAGIC_NPY] = "it is a NumPy array; " WHAT_IS_NEEDED,
    [MAGIC_PICKLE] = "it is a Python pickle; " WHAT_IS_NEEDED,
    [MAGIC_PARQUET] = "it is a Parquet file; " WHAT_IS_NEEDED,
    [MAGIC_HDF5] = "it is an HDF5 file; " WHAT_IS_NEEDED,
    [MAGIC_WIDE_CSV] = "it is CSV; " WHAT_IS_NEEDED,
};

static const char *explain_start(const struct unpacker *unpacker)
{
    size_t length;
    const uint8_t *start = unpack_peek(unpacker, &length);

    if (length >= 4 && start[0] >= 1 && start[0] <= MAX_RANK && TYPES[start[1]].bytes && !start[2] && !start[3])
        return "its IDX header is little-endian; write the header's numbers big-endian";
    return EXPLANATIONS[magic_of(start, length)];
}

static uint64_t big_endian(const uint8_t *bytes, int count)
{
    uint64_t bits = 0;

    for (int i = 0; i < count; i++)
        bits = bits << 8 | bytes[i];
    return bits;
}

static double value_at(const struct header *header, const uint8_t *values, size_t index)
{
    int bytes = TYPES[header->type].bytes;
    union {
        uint64_t bits;
        double real;
    } wide = {big_endian(values + index * bytes, bytes)};
    union {
        uint32_t bits;
        float real;
    } narrow = {(uint32_t)wide.bits};

    if (header->type == TYPE_FLOAT || header->type == TYPE_DOUBLE)
        return header->type == TYPE_FLOAT ? narrow.real : wide.real;

    bool is_negative = header->type != TYPE_BYTE && values[index * bytes] > INT8_MAX;
    return narrow.bits - ldexp(is_negative, 8 * bytes);
}

static enum status read_header(struct unpacker *unpacker, struct header *header)
{
    size_t got;
    const uint8_t *start = unpack_peek(unpacker, &got);

    if (got == 0)
        return FAIL(STATUS_BAD_INPUT, "it is an empty file; fetch it again");
    if (got < 4 || start[0] || start[1] || !TYPES[start[2]].bytes || start[3] < 1 || start[3] > MAX_RANK) {
        const char *explanation = explain_start(unpacker);
        return FAIL(STATUS_BAD_INPUT, "%s", explanation ? explanation : "it is not an IDX file; " WHAT_IS_NEEDED);
    }

    *header = (struct header){.type = start[2], .rank = start[3], .length = 4 + 4 * (size_t)start[3]};
    TRY(unpack_read(unpacker, header->bytes, header->length, &got));
    if (got < header->length)
        return FAIL(STATUS_BAD_INPUT, "it is truncated within its header; fetch it again");
    for (int i = 0; i < MAX_RANK; i++)
        header->dimensions[i] = i < header->rank ? (uint32_t)big_endian(header->bytes + 4 + 4 * (size_t)i, 4) : 1;
    return STATUS_OK;
}

/* The column of the only value in a row that is not zero, or -1. */
static int hot_column(const struct header *header, const uint8_t *row)
{
    int hot = -1;

    for (int column = 0; column < (int)header->dimensions[1]; column++) {
        if (value_at(header, row, column) == 0)
            continue;
        if (hot >= 0)
            return -1;
        hot = column;
    }
    return hot;
}

/* Long rows are either one-hot labels or flat images. */
static enum idx_content content_of(const struct header *header, struct unpacker *unpacker)
{
    uint8_t row[MAX_CLASSES * sizeof(double)] = {0};
    uint32_t columns = header->dimensions[1];
    size_t got;

    if (header->rank > 2 || columns > MAX_CLASSES)
        return IDX_IMAGES;
    if (columns <= MAX_RECORD_COLUMNS)
        return IDX_LABELS;
    (void)unpack_read(unpacker, row, (size_t)columns * TYPES[header->type].bytes, &got);
    return hot_column(header, row) >= 0 ? IDX_LABELS : IDX_IMAGES;
}

struct idx_glance idx_glance(const char *path)
{
    SCOPED_ARENA(arena);
    struct idx_glance glance = {0};
    struct unpacker unpacker;
    struct header header;
    FILE *file = fopen(path, "rb");

    if (!file)
        return glance;
    if (unpack_open(&arena, file, &unpacker) == STATUS_OK) {
        const char *explanation = explain_start(&unpacker);

        if (explanation)
            glance = (struct idx_glance){.wrong_format = explanation,
                                         .is_markup = explanation == EXPLANATIONS[MAGIC_WEB_PAGE]};
        else if (read_header(&unpacker, &header) == STATUS_OK)
            glance = (struct idx_glance){.is_idx = true, .content = content_of(&header, &unpacker)};
    }
    unpack_close(&unpacker);
    fclose(file);
    return glance;
}

/* A channel axis may come last, as in Keras, or first, as in PyTorch. Takes it out of the dimensions. */
static enum status drop_channel_axis(struct header *header)
{
    uint32_t *sides = header->dimensions + 1;
    bool is_colour = sides[0] == 3 || sides[0] == 4 || sides[2] == 3 || sides[2] == 4;

    if (sides[2] == 1)
        return STATUS_OK;
    if (sides[0] != 1)
        return FAIL(STATUS_BAD_INPUT, "its images are %u x %u x %u, %s; only grey images are read, so convert them",
                    sides[0], sides[1], sides[2], is_colour ? "in colour" : "with no axis of one channel");
    sides[0] = sides[1];
    sides[1] = sides[2];
    return STATUS_OK;
}

static enum status check_images(struct header *header)
{
    TRY(drop_channel_axis(header));

    uint32_t height = header->dimensions[1];
    uint32_t width = header->dimensions[2];
    if (header->rank == 2 && height > MAX_RECORD_COLUMNS)
        return FAIL(STATUS_BAD_INPUT, "its images are flat rows of %u pixels; save them with height and width", height);
    if (header->rank < 3)
        return FAIL(STATUS_BAD_INPUT, "it holds labels in place of images; were the files mixed up?");
    if (header->type != TYPE_BYTE)
        return FAIL(STATUS_BAD_INPUT, "its pixels are %s; scale them from 0 to 255, and save a byte per pixel",
                    TYPES[header->type].title);
    if (height < 1 || width < 1 || height > IDX_MAX_SIDE || width > IDX_MAX_SIDE)
        return FAIL(STATUS_BAD_INPUT, "its header claims images of %u x %u; the limits are 1 and %d a side", height,
                    width, IDX_MAX_SIDE);
    header->item_bytes = (size_t)height * width;
    return STATUS_OK;
}

static enum status check_labels(struct header *header)
{
    uint32_t columns = header->dimensions[1];

    if (header->rank > 2)
        return FAIL(STATUS_BAD_INPUT, "it holds images in place of labels; were the files mixed up?");
    if (columns < 1 || columns > MAX_CLASSES)
        return FAIL(STATUS_BAD_INPUT, "its labels are rows of %u values; the limits are 1 and %d", columns,
                    MAX_CLASSES);
    header->item_bytes = (size_t)columns * TYPES[header->type].bytes;
    return STATUS_OK;
}

static enum status check_header(struct header *header, enum idx_content content)
{
    const char *items = content == IDX_IMAGES ? "images" : "labels";
    uint32_t count = header->dimensions[0];

    TRY(content == IDX_IMAGES ? check_images(header) : check_labels(header));
    if (count == 0)
        return FAIL(STATUS_BAD_INPUT, "it holds no %s", items);
    if (count > IDX_MAX_ITEMS || count * header->item_bytes > (size_t)IDX_MAX_GIB << 30)
        return FAIL(STATUS_BAD_INPUT, "its header claims %u %s (%.1f GiB); the limits are %d %s and %d GiB", count,
                    items, (double)count * header->item_bytes / (1 << 30), IDX_MAX_ITEMS, items, IDX_MAX_GIB);
    return STATUS_OK;
}

/* QMNIST has a record of integers for each image, with the class first. Flags, even faulty ones, are no records. */
static bool holds_records(const struct header *header, const struct idx *idx)
{
    const uint8_t *row = idx->memory.bytes;
    bool has_number = false;
    bool has_several = false;

    if (header->type != TYPE_INT32 || header->dimensions[1] > MAX_RECORD_COLUMNS)
        return false;

    double flag = value_at(header, row, MAX(hot_column(header, row), 0));
    for (int i = 0; i < idx->count; i++, row += header->item_bytes) {
        int hot = hot_column(header, row);

        has_several |= hot < 0 || value_at(header, row, hot) != flag;
        for (uint32_t column = 0; column < header->dimensions[1]; column++)
            has_number |= value_at(header, row, column) > 1;
    }
    return has_number && has_several;
}

/* In place, to a byte each. */
static enum status narrow_labels(const struct header *header, struct idx *idx)
{
    bool is_one_hot = header->dimensions[1] > 1 && !holds_records(header, idx);
    uint8_t *bytes = idx->memory.bytes;

    for (int i = 0; i < idx->count; i++) {
        const uint8_t *row = bytes + i * header->item_bytes;
        double label = is_one_hot ? hot_column(header, row) : value_at(header, row, 0);

        if (is_one_hot && label < 0)
            return FAIL(STATUS_BAD_INPUT,
                        "its labels are rows of %u values, and row %d is not one-hot; save one class for each image",
                        header->dimensions[1], i + 1);
        if (label != floor(label) || label < 0 || label > UINT8_MAX)
            return FAIL(STATUS_BAD_INPUT, "label %d is %.10g; labels are whole numbers from 0 to %d", i + 1, label,
                        UINT8_MAX);
        bytes[i] = (uint8_t)label;
    }
    return STATUS_OK;
}

static enum status read_content(struct unpacker *unpacker, enum idx_content content, struct idx *idx)
{
    struct header header;
    size_t got;
    uint8_t surplus;

    TRY(read_header(unpacker, &header));
    TRY(check_header(&header, content));
    idx->count = (int)header.dimensions[0];
    idx->height = (int)header.dimensions[1];
    idx->width = (int)header.dimensions[2];
    idx->gzip_layers = unpacker->gzip_layers;

    size_t length = idx->count * header.item_bytes;
    if (shared_memory_create(&idx->memory, length) != STATUS_OK)
        return FAIL(STATUS_BAD_INPUT, "its header claims %d items, too many for this machine: %s", idx->count,
                    status_message());
    TRY(unpack_read(unpacker, idx->memory.bytes, length, &got));
    if (got < length)
        return FAIL(STATUS_BAD_INPUT, "it is truncated after %zu of %d items; fetch it again", got / header.item_bytes,
                    idx->count);
    TRY(unpack_read(unpacker, &surplus, 1, &got));
    if (got)
        return FAIL(STATUS_BAD_INPUT, "it goes on after the %d items that its header claims; fetch it again",
                    idx->count);

    idx->sum = digest_of_pair(header.bytes, header.length, idx->memory.bytes, length);
    return content == IDX_LABELS ? narrow_labels(&header, idx) : STATUS_OK;
}

enum status idx_read_stream(FILE *file, enum idx_content content, struct idx *idx)
{
    SCOPED_ARENA(arena);
    struct unpacker unpacker;
    enum status status = unpack_open(&arena, file, &unpacker);

    *idx = (struct idx){0};
    if (status == STATUS_OK)
        status = read_content(&unpacker, content, idx);
    if (status != STATUS_OK)
        shared_memory_free(&idx->memory);
    unpack_close(&unpacker);
    return status;
}

enum status idx_read(const char *path, enum idx_content content, struct idx *idx)
{
    FILE *file = fopen(path, "rb");

    *idx = (struct idx){0};
    if (!file)
        return FAIL(STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));

    enum status status = idx_read_stream(file, content, idx);
    fclose(file);
    return status == STATUS_OK ? status : FAIL(status, "%s: %s", path, status_message());
}
