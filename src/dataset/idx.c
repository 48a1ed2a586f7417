#include "dataset/idx.h"

#include <errno.h>
#include <zlib.h>

#include "base/magic.h"

enum { TYPE_BYTE = 0x08, TYPE_INT32 = 0x0c, MAX_RANK = 4, MAX_LABEL_COLUMNS = 16 };
enum {
    BUFFER_BYTES = 1 << 18,
    MAX_GZIP_LAYERS = 2,      /* a server may compress a .gz file once more */
    GZIP_WINDOW = 15 + 16,    /* zlib's way to ask for the gzip wrapper */
    OVERHEAD_BYTES = 1 << 20, /* by which honest packing may be larger than its content */
};

/* The bottom layer buffers the file; each other one buffers what inflates from the one below. */
struct unpack_layer {
    struct unpack_layer *below;
    FILE *file;
    z_stream zlib;
    bool between_members;
    size_t packed_bytes;
    size_t unpacked_bytes;
    uint8_t *next;
    size_t available;
    uint8_t buffer[BUFFER_BYTES];
};

/* Reads a file through however many layers of gzip it has, told by its content and not by its name. */
struct unpacker {
    struct unpack_layer *top; /* once open, it holds at least MAGIC_BYTES, unless the content is shorter */
    int gzip_layers;
};

static enum status refill(struct unpack_layer *layer);

static enum status inflate_some(struct unpack_layer *layer)
{
    struct unpack_layer *below = layer->below;
    z_stream *zlib = &layer->zlib;

    zlib->next_in = below->next;
    zlib->avail_in = (uInt)below->available;
    zlib->next_out = layer->buffer + layer->available;
    zlib->avail_out = (uInt)(BUFFER_BYTES - layer->available);

    int result = inflate(zlib, Z_NO_FLUSH);
    layer->packed_bytes += below->available - zlib->avail_in;
    layer->unpacked_bytes += BUFFER_BYTES - layer->available - zlib->avail_out;
    layer->available = BUFFER_BYTES - zlib->avail_out;
    below->next = zlib->next_in;
    below->available = zlib->avail_in;

    if (result == Z_BUF_ERROR)
        return FAIL(STATUS_BAD_INPUT, "it is truncated, as after a broken download; fetch it again");
    if (result == Z_DATA_ERROR && zlib->msg && strstr(zlib->msg, "data check"))
        return FAIL(STATUS_BAD_INPUT, "its gzip checksum is bad; fetch it again");
    if (result != Z_OK && result != Z_STREAM_END)
        return FAIL(STATUS_BAD_INPUT, "its gzip data is damaged (%s); fetch it again", zlib->msg ? zlib->msg : "?");
    if (layer->packed_bytes > 2 * layer->unpacked_bytes + OVERHEAD_BYTES)
        return FAIL(STATUS_BAD_INPUT, "its gzip data goes on and on and holds nothing; fetch it again");

    layer->between_members = result == Z_STREAM_END;
    if (layer->between_members)
        inflateReset(zlib);
    return STATUS_OK;
}

/* Leaves the buffer empty only at the end of the content. */
static enum status refill(struct unpack_layer *layer)
{
    if (layer->available)
        return STATUS_OK;
    layer->next = layer->buffer;

    if (!layer->below) {
        layer->available = fread(layer->buffer, 1, BUFFER_BYTES, layer->file);
        return ferror(layer->file) ? FAIL(STATUS_BAD_INPUT, "it cannot be read: %s", strerror(errno)) : STATUS_OK;
    }
    while (layer->available < MAGIC_BYTES) {
        TRY(refill(layer->below));

        /* Like gzip itself, take zeros after the last member for padding. */
        if (layer->between_members && (!layer->below->available || layer->below->next[0] == 0))
            break;
        TRY(inflate_some(layer));
    }
    return STATUS_OK;
}

/* Call unpack_close() whatever this returns. The file stays the caller's. */
static enum status unpack_open(struct arena *arena, FILE *file, struct unpacker *unpacker)
{
    *unpacker = (struct unpacker){.top = ARENA_NEW(arena, struct unpack_layer, 1)};
    unpacker->top->file = file;
    TRY(refill(unpacker->top));

    while (unpacker->top->available >= 2 && memcmp(unpacker->top->next, "\x1f\x8b", 2) == 0) {
        struct unpack_layer *layer = ARENA_NEW(arena, struct unpack_layer, 1);

        if (++unpacker->gzip_layers > MAX_GZIP_LAYERS)
            return FAIL(STATUS_BAD_INPUT, "it is packed more than %d times over; gunzip it", MAX_GZIP_LAYERS);
        if (inflateInit2(&layer->zlib, GZIP_WINDOW) != Z_OK)
            return FAIL(STATUS_FAILED, "zlib cannot start: out of memory");
        layer->below = unpacker->top;
        unpacker->top = layer;
        TRY(refill(layer));
    }
    return STATUS_OK;
}

/* Falls short of `length` only at the end of the content, and by then every checksum has been checked. */
static enum status unpack_read(struct unpacker *unpacker, void *bytes, size_t length, size_t *got)
{
    struct unpack_layer *top = unpacker->top;

    for (*got = 0; *got < length;) {
        TRY(refill(top));
        if (!top->available)
            break;

        size_t taken = MIN(top->available, length - *got);
        memcpy((uint8_t *)bytes + *got, top->next, taken);
        top->next += taken;
        top->available -= taken;
        *got += taken;
    }
    return STATUS_OK;
}

static void unpack_close(struct unpacker *unpacker)
{
    for (struct unpack_layer *layer = unpacker->top; layer->below; layer = layer->below)
        inflateEnd(&layer->zlib);
}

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
    [MAGIC_XZ] = "it is packed with xz; unpack it with xz -d",
    [MAGIC_BZIP2] = "it is packed with bzip2; unpack it with bzip2 -d",
    [MAGIC_ZSTD] = "it is packed with zstd; unpack it with zstd -d",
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
    return EXPLANATIONS[magic_of(unpacker->top->next, unpacker->top->available)];
}

const char *idx_explain_wrong_format(const char *path)
{
    SCOPED_ARENA(arena);
    struct unpacker unpacker;
    const char *explanation = NULL;
    FILE *file = fopen(path, "rb");

    if (!file)
        return NULL;
    if (unpack_open(&arena, file, &unpacker) == STATUS_OK)
        explanation = explain_start(&unpacker);
    unpack_close(&unpacker);
    fclose(file);
    return explanation;
}

static uint32_t big_endian(const uint8_t *bytes)
{
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static enum status read_header(struct unpacker *unpacker, struct header *header)
{
    const uint8_t *start = unpacker->top->next;
    size_t got;

    if (unpacker->top->available == 0)
        return FAIL(STATUS_BAD_INPUT, "it is an empty file; fetch it again");
    if (unpacker->top->available < 4 || start[0] || start[1] || start[3] < 1 || start[3] > MAX_RANK) {
        const char *explanation = explain_start(unpacker);
        return FAIL(STATUS_BAD_INPUT, "%s", explanation ? explanation : "it is not an IDX file; " WHAT_IS_NEEDED);
    }

    *header = (struct header){.type = start[2], .rank = start[3], .length = 4 + 4 * (size_t)start[3]};
    TRY(unpack_read(unpacker, header->bytes, header->length, &got));
    if (got < header->length)
        return FAIL(STATUS_BAD_INPUT, "it is truncated within its header; fetch it again");
    for (int i = 0; i < MAX_RANK; i++)
        header->dimensions[i] = i < header->rank ? big_endian(header->bytes + 4 + 4 * (size_t)i) : 1;
    return STATUS_OK;
}

static enum status check_images(struct header *header)
{
    uint32_t height = header->dimensions[1];
    uint32_t width = header->dimensions[2];

    if (header->rank == 2 && height > MAX_LABEL_COLUMNS)
        return FAIL(STATUS_BAD_INPUT, "its images are flat rows of %u pixels; save them with height and width", height);
    if (header->rank < 3)
        return FAIL(STATUS_BAD_INPUT, "it holds labels in place of images; were the files mixed up?");
    if (header->type != TYPE_BYTE || header->dimensions[3] != 1)
        return FAIL(STATUS_BAD_INPUT, "its images are not grey with a byte per pixel, the only kind that is read");
    if (height < 1 || width < 1 || height > IDX_MAX_SIDE || width > IDX_MAX_SIDE)
        return FAIL(STATUS_BAD_INPUT, "its header claims images of %u x %u; the limits are 1 and %d a side", height,
                    width, IDX_MAX_SIDE);
    header->item_bytes = (size_t)height * width;
    return STATUS_OK;
}

/* QMNIST has a row of integers for each image, with the class first. */
static enum status check_labels(struct header *header)
{
    uint32_t columns = header->dimensions[1];

    if (header->rank > 2)
        return FAIL(STATUS_BAD_INPUT, "it holds images in place of labels; were the files mixed up?");
    if (header->type == TYPE_BYTE && columns == 1)
        header->item_bytes = 1;
    else if (header->type == TYPE_INT32 && columns >= 1 && columns <= MAX_LABEL_COLUMNS)
        header->item_bytes = 4 * (size_t)columns;
    else
        return FAIL(STATUS_BAD_INPUT, "its labels are neither single bytes nor short rows of 32-bit integers");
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

static enum status narrow_labels(const struct header *header, struct idx *idx)
{
    uint8_t *bytes = idx->memory.bytes;

    for (int i = 0; i < idx->count; i++) {
        uint32_t label = big_endian(bytes + i * header->item_bytes);

        if (label > UINT8_MAX)
            return FAIL(STATUS_BAD_INPUT, "label %d is %d; labels run from 0 to %d", i + 1, (int)label, UINT8_MAX);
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
    return header.type == TYPE_INT32 ? narrow_labels(&header, idx) : STATUS_OK;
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
