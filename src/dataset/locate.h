/* Finds a data set's four files in a folder, under the names and in the layouts that people have. */
#pragma once

#include "dataset/idx.h"

struct location {
    const char *folder;
    const char *prefix;                  /* "emnist-letters" of emnist-letters-train-images-idx3-ubyte, or "" */
    struct strings paths[DATASET_FILES]; /* at least one each; more are supposed to be copies */
    const char *misnamed[DATASET_FILES]; /* a file that has this one's name and other content, or NULL */
    bool names_content;                  /* a name has a word for images or labels */
    bool has_unusual_names;              /* one is not of the form that MNIST's have */
};

/* `name`, unless NULL, chooses among several data sets. */
enum status locate_dataset(struct arena *arena, const char *folder, const char *name, struct location *location);
