/* Tells by a file's first bytes what it really is, so that a reader that cannot use it can say why. */
#pragma once

#include <stddef.h>

enum { MAGIC_BYTES = 512 }; /* that are looked at */

enum magic {
    MAGIC_UNKNOWN,
    MAGIC_WEB_PAGE,
    MAGIC_GIT_LFS,
    MAGIC_XZ,
    MAGIC_BZIP2,
    MAGIC_ZSTD,
    MAGIC_ZIP,
    MAGIC_7Z,
    MAGIC_TAR,
    MAGIC_NPZ,
    MAGIC_NPY,
    MAGIC_PICKLE,
    MAGIC_PARQUET,
    MAGIC_HDF5,
    MAGIC_WIDE_CSV, /* with a column for each pixel */
    MAGIC_COUNT,
};

enum magic magic_of(const void *bytes, size_t length);
