/* The parent's side of --ops: one measurement of a whole file, whatever its operations do to the workers. */
#pragma once

#include "model/op_file.h"
#include "worker/supervisor.h"

/* The caller frees it. */
enum status replay_make_job(const struct op_file *ops, int device, struct shared_memory *memory);

/*
 * As supervisor_run(), with one epoch: the sum of count times time. When an operation crashes or hangs, a new worker
 * goes on from the next.
 */
struct outcome replay_run(struct arena *arena, const struct shared_memory *job, const struct stack *stack,
                          const char *title, double timeout_s, int repeat);
