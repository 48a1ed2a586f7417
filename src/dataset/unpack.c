#include "dataset/unpack.h"

#include <errno.h>
#include <zlib.h>

#include "base/magic.h"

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

enum status unpack_open(struct arena *arena, FILE *file, struct unpacker *unpacker)
{
    *unpacker = (struct unpacker){.top = ARENA_NEW(arena, struct unpack_layer, 1)};
    unpacker->top->file = file;
    TRY(refill(unpacker->top));

    while (unpacker->top->available >= 2 && memcmp(unpacker->top->next, "\x1f\x8b", 2) == 0) {
        struct unpack_layer *layer = ARENA_NEW(arena, struct unpack_layer, 1);

        if (++unpacker->gzip_layers > MAX_GZIP_LAYERS)
            return FAIL(STATUS_BAD_INPUT, "it is compressed more than %d times; gunzip it", MAX_GZIP_LAYERS);
        if (inflateInit2(&layer->zlib, GZIP_WINDOW) != Z_OK)
            return FAIL(STATUS_FAILED, "zlib cannot start: out of memory");
        layer->below = unpacker->top;
        unpacker->top = layer;
        TRY(refill(layer));
    }
    return STATUS_OK;
}

enum status unpack_read(struct unpacker *unpacker, void *bytes, size_t length, size_t *got)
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

const uint8_t *unpack_peek(const struct unpacker *unpacker, size_t *length)
{
    *length = unpacker->top->available;
    return unpacker->top->next;
}

void unpack_close(struct unpacker *unpacker)
{
    for (struct unpack_layer *layer = unpacker->top; layer->below; layer = layer->below)
        inflateEnd(&layer->zlib);
}
