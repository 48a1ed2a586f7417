/* Where people's libraries are. A new package manager or layout is a row in one of the tables of places.c. */
#pragma once

#include "base/text.h"

/* What may be an install, each as DIR or DIR:DIR. */
struct strings places_usual(struct arena *arena);

/* The folders under `root` that hold its libraries or what those need, links resolved. */
struct strings places_library_folders(struct arena *arena, const char *root);

/* The CUDA version, such as "12.4" or "12", that a framework in this environment was built for; or "". */
const char *places_framework_cuda(struct arena *arena, const char *root);

/* A folder that has the driver's libcuda and that the loader may not search, or NULL. */
const char *places_driver_folder(struct arena *arena);
