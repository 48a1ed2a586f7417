/* Reads a file through however many layers of gzip it has, told by its content and not by its name. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/text.h"

struct unpacker {
    struct unpack_layer *top;
    int gzip_layers;
};

/* Call unpack_close() whatever this returns. The file stays the caller's. */
enum status unpack_open(struct arena *arena, FILE *file, struct unpacker *unpacker);

/* The next bytes, which stay unread. Right after opening, there are at least MAGIC_BYTES, or all there is. */
const uint8_t *unpack_peek(const struct unpacker *unpacker, size_t *length);

/* Falls short of `length` only at the end of the content, and by then every checksum has been checked. */
enum status unpack_read(struct unpacker *unpacker, void *bytes, size_t length, size_t *got);

void unpack_close(struct unpacker *unpacker);
