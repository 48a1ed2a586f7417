/*
 * Compares one training step, with the very kernels that will be timed, with a float64 reference.
 *
 * After one step the optimizer's first moment is the gradient. That is compared with the reference's, and the
 * weights' change with the optimizer's formula for that gradient. Comparing the change with the reference's directly
 * would give false alarms: Adam's first step is the gradient's sign, and a small rate's change is lost in rounding.
 */
#pragma once

#include "engines/engine.h"

/*
 * Fails as a regression if the numbers are wrong. Adds `check_error` to the metadata, and a row for each comparison to
 * `tensors`. The engine's parameters are overwritten afterwards.
 */
enum status verify_engine(const struct engine *engine, void *state, const struct engine_setup *setup,
                          struct table *tensors);

/* |actual - wanted| / |wanted| in the L2 norm. Infinite, never NaN, for values that are not finite. */
double verify_relative_error(const float *actual, const float *wanted, size_t count);
