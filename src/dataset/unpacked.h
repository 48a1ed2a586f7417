/* The published data sets, kept unpacked in the cache, since inflating them takes longer than a GPU's whole epoch. */
#pragma once

#include "dataset/idx.h"

/* As idx_read(). A user's own data is never copied into the cache. */
enum status unpacked_read(const char *path, enum dataset_file file, struct idx *idx);
