/* An operation as its kind and keys, which is most of a line of an operations file. docs/operations.md lists them. */
#pragma once

#include "model/op.h"
#include "model/spec_line.h"

/* An operation, and how often a program ran it. */
struct op_entry {
    char name[SPEC_NAME_BYTES];
    struct op op;
    int count;
};

/* What it accepts is within op_check_limits(). */
enum status op_keys_read(struct arena *arena, const struct spec_line *line, struct op_entry *entry);

/* "conv direction=forward ...", without the keys that have their defaults. Equal operations give equal text. */
char *op_keys_write(struct arena *arena, const struct op *op, int count);

/* "conv", "matmul", "batchnorm" or "attention" */
const char *op_kind_name(enum op_kind kind);

/* "backward" for batch norm and attention, and "" for a product. */
const char *op_direction_name(const struct op *op);
