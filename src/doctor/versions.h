/* The four things that people call "the CUDA version", told apart. */
#pragma once

#include "worker/supervisor.h"

/* Adds a row for each to `versions`: stack, of (driver, nvcc, headers or libraries), cuda_version, path and note. */
void versions_add(struct table *versions, const struct stack *stack, const struct outcome outcomes[CHECK_COUNT]);
