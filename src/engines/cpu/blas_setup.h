/* What there is to know about the OpenBLAS in this process. */
#pragma once

#include "base/table.h"

/* Makes it single-threaded, since the engine owns the threads, and adds its version and kernels to `metadata`. */
enum status blas_setup_prepare(struct table *metadata);

/* If OpenBLAS has picked kernels far older than the CPU, or is held to older ones: a warning with the fix, or NULL. */
const char *blas_setup_warning(struct arena *arena, const char *core, const char *cpu_kernels);
