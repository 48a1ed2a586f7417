/* An operation's rows of calls.csv. The worker writes them, but for one that it did not survive. */
#pragma once

#include "model/op_file.h"
#include "results/columns.h"

/* The values of op_status. */
#define OP_OK "ok"
#define OP_WRONG "wrong"
#define OP_FAILED "failed"
#define OP_SKIPPED "skipped"
#define OP_UNTUNED "untuned" /* after the pick's row: another engine crashed, hung or was wrong */

/* `status` is NULL in the rows of engines other than the pick, which follow the pick's. */
static inline void op_row_add(struct table *rows, const struct op_entry *entry, const char *status, const char *reason)
{
    table_add_row(rows);
    cell_set(rows, COL(layer), entry->name);
    cell_set(rows, COL(direction), op_direction_name(&entry->op));
    cell_set(rows, COL(call), entry->op.kind == OP_MATMUL ? "cublas" : "cudnn");
    CELL_SET(rows, op_count, "%d", entry->count);
    if (!status)
        return;
    cell_set(rows, COL(op_status), status);
    cell_set(rows, COL(op_reason), reason);
    cell_set(rows, COL(op_line), op_file_line(rows->arena, entry));
}
