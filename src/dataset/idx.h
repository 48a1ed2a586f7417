/* IDX, the format of MNIST's files: a type, the dimensions, and the values. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/digest.h"
#include "base/text.h"
#include "os/shared_memory.h"

enum { IDX_MAX_ITEMS = 20000000, IDX_MAX_SIDE = 1024, IDX_MAX_GIB = 4 };

enum dataset_file { TRAIN_IMAGES, TRAIN_LABELS, TEST_IMAGES, TEST_LABELS, DATASET_FILES };
enum idx_content { IDX_IMAGES, IDX_LABELS };

struct idx {
    int count;
    int height; /* of images */
    int width;
    struct shared_memory memory; /* a byte per pixel or per label; the caller's to free, if reading succeeded */
    struct digest sum;           /* of the unpacked file */
    int gzip_layers;
};

/* Messages start with the path. */
enum status idx_read(const char *path, enum idx_content content, struct idx *idx);
enum status idx_read_stream(FILE *file, enum idx_content content, struct idx *idx);

/* What the start of a file tells. */
struct idx_glance {
    bool is_idx;
    enum idx_content content; /* if it is */
    const char *wrong_format; /* for one that people mistake for IDX: what it is, and what to do; or NULL */
    bool is_markup;           /* that format is a web page's */
};

struct idx_glance idx_glance(const char *path);

static inline enum idx_content idx_content_of(enum dataset_file file)
{
    return file == TRAIN_IMAGES || file == TEST_IMAGES ? IDX_IMAGES : IDX_LABELS;
}
