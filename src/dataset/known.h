/* The data sets that can be recognised by their content, and downloaded. */
#pragma once

#include "dataset/idx.h"

struct known_dataset {
    const char *name;
    const char *sums[DATASET_FILES]; /* SHA-256 of the unpacked files, which survives repacking */
    const char *mirrors;             /* base addresses, separated by spaces */
    const char *system_folder;       /* where a distribution's package puts it, or NULL */
};

extern const char *const dataset_file_names[DATASET_FILES];

/* Only content earns a known name. Other data is called after its files' prefix, or else "custom". */
const char *known_name_or_custom(const char *prefix);

/* Both return NULL for an unknown data set. */
const struct known_dataset *known_by_name(const char *name);
const struct known_dataset *known_by_sum(enum dataset_file file, const struct digest *sum);
