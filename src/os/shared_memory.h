/* Memory that child processes can map too, so that a data set is unpacked once however many workers train on it. */
#pragma once

#include <stddef.h>

#include "base/status.h"

struct shared_memory {
    void *bytes; /* NULL when there is none */
    size_t size_bytes;
    int handle; /* children inherit it under the same number */
};

/* Zeroed, and free of cost until it is written. */
enum status shared_memory_create(struct shared_memory *memory, size_t size_bytes);

/* In a child: maps the inherited `handle`. */
enum status shared_memory_attach(struct shared_memory *memory, int handle);

void shared_memory_free(struct shared_memory *memory);
