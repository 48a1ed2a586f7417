/* A data set in memory: grey images and their labels, for training and for testing. */
#pragma once

#include <stdint.h>

#include "dataset/idx.h"
#include "model/net.h"

struct split {
    int count;
    const uint8_t *images; /* [count][height][width] */
    const uint8_t *labels; /* [count], each below `classes` */
};

struct dataset {
    char name[64];
    struct digest hash; /* of the unpacked content */
    struct shape shape;
    int classes;
    struct split train;
    struct split test;
    struct shared_memory memory[DATASET_FILES]; /* what the splits point into */
};

struct dataset_request {
    const char *folder; /* NULL: the download folder, else a download, else what the system has */
    const char *name;   /* NULL: the only one in `folder`, or MNIST */
    bool offline;
};

enum status dataset_open(const struct dataset_request *request, struct dataset *dataset);

/* In a child process, given a copy of the parent's struct: maps the same memory. */
enum status dataset_attach(struct dataset *dataset);

void dataset_close(struct dataset *dataset);
