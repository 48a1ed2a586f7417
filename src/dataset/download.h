/* The download folder: files that are known by their checksums, fetched when missing or damaged. */
#pragma once

#include "dataset/known.h"

/* Unavailable if a file is not there whole and cannot be fetched. The caller frees `files` either way. */
enum status download_read(struct arena *arena, const struct known_dataset *known, bool offline,
                          struct idx files[DATASET_FILES]);
