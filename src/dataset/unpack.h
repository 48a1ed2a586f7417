/* Reads a file through however many layers of gzip it has, told by its content and not by its name. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/magic.h"
#include "base/status.h"

struct unpacker {
    struct unpack_layer *top;
    int gzip_layers;
    const uint8_t *start; /* the content's first bytes, until the first read */
    size_t start_bytes;   /* at least MAGIC_BYTES, unless the content is shorter */
};

/* Call unpack_close() whatever this returns. The file stays the caller's. */
enum status unpack_open(struct arena *arena, FILE *file, struct unpacker *unpacker);

/* Falls short of `length` only at the end of the content, and by then every checksum has been checked. */
enum status unpack_read(struct unpacker *unpacker, void *bytes, size_t length, size_t *got);

void unpack_close(struct unpacker *unpacker);
