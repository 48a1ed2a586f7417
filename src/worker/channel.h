/* How a worker reports: rows for a few tables, sent as NUL-terminated words. */
#pragma once

#include "base/table.h"

enum topic {
    TOPIC_METADATA,  /* about the process; a later row adds to an earlier one */
    TOPIC_EPOCHS,    /* a row per epoch */
    TOPIC_LOSSES,    /* a row per step */
    TOPIC_CALLS,     /* a row per kernel, library call or algorithm */
    TOPIC_LIBRARIES, /* a row per file that was loaded */
    TOPIC_TENSORS,   /* a row per comparison with the reference */
    TOPIC_DEVICES,   /* a row per GPU, from a probe */
    TOPIC_END,       /* the worker's status and message */
    TOPIC_COUNT,
};

enum status channel_send(enum topic topic, const struct table *rows);

/* Adds the rows in `bytes` to their tables. A row that was cut off by the worker's death is dropped. */
void channel_receive(const char *bytes, size_t length, struct table *const tables[TOPIC_COUNT]);
