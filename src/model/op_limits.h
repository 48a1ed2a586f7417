/* Whether an operation from a file or a log makes sense, and is small enough for every index into it to fit. */
#pragma once

#include "model/op.h"

/* Each size must be positive already, and each pad and batch stride not negative. */
enum status op_check_limits(const struct op *op);
