/* The four things that people call "the CUDA version", told apart. */
#pragma once

#include "doctor/checks.h"

/* Adds a row for each to `versions`: stack, of (driver, nvcc, headers or libraries), cuda_version, path and note. */
void versions_add(struct table *versions, const struct examination *examination);
