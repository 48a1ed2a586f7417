/* How a worker reports: rows for a few tables, sent as NUL-terminated strings. */
#pragma once

#include "base/table.h"

enum message_type {
    MESSAGE_METADATA,  /* about the process; a later row adds to an earlier one */
    MESSAGE_EPOCHS,    /* a row per epoch */
    MESSAGE_LOSSES,    /* a row per step */
    MESSAGE_CALLS,     /* a row per kernel, library call or algorithm */
    MESSAGE_LIBRARIES, /* a row per file that was loaded */
    MESSAGE_TENSORS,   /* a row per comparison with the reference */
    MESSAGE_DEVICES,   /* a row per GPU, from a probe */
    MESSAGE_END,       /* the worker's status, cause and fix */
    MESSAGE_TYPES,
};

enum status channel_send(enum message_type type, const struct table *rows);

/* Adds the rows in `bytes` to their tables. A row that was cut off by the worker's death is dropped. */
void channel_receive(const char *bytes, size_t length, struct table *const tables[MESSAGE_TYPES]);
