/*
 * One call in the log of cuDNN or of plain cuBLAS: a heading, a tree of fields by indentation, and the thread.
 *
 *   I! CuDNN (v91900 56) function cudnnConvolutionForward() called:
 *   i!     xDesc: type=cudnnTensorDescriptor_t:
 *   i!         dimA: type=int; val=[8,16,30,30];
 *   i! Process=689; Thread=689; GPU=0; Handle=0xfa7f030; StreamId=(nil) (defaultStream).
 *
 * No lookup gives NULL: a missing field is one with no name, no value and no children.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { RECORD_MOST_FIELDS = 4096, RECORD_TEXT_BYTES = 1 << 18, RECORD_NAME_BYTES = 96 };

struct log_field {
    int depth;
    const char *name;
    const char *type;
    const char *value; /* an enum's name without its number; or an address */
};

struct log_record {
    char function[RECORD_NAME_BYTES];
    const char *footer; /* the last line, once it has been read */
    struct log_field
        fields[RECORD_MOST_FIELDS + 2]; /* the root, the call's fields, and one of depth 0 that ends them */
    int field_count;
    bool too_long;
    char text[RECORD_TEXT_BYTES];
    size_t text_length;
};

/* Starts over, with the function that a heading names. */
void record_begin(struct log_record *record, const char *heading);

/* `line` is without its "i!". */
void record_add_line(struct log_record *record, const char *line);

const struct log_field *field_child(const struct log_field *parent, const char *name);

/* The first with that name at any depth. */
const struct log_field *field_find(const struct log_field *parent, const char *name);

/* Whether `field`, which comes after `parent`, still lies under it. */
static inline bool field_is_under(const struct log_field *field, const struct log_field *parent)
{
    return field->depth > parent->depth;
}

bool field_is(const struct log_field *field, const char *value);

/* -1 unless `text` starts with a number from 0 to INT_MAX. */
int record_number(const char *text);

/* A child's value as such a number. */
int field_number(const struct log_field *parent, const char *name);

/* Reads a child's "[1,2,3]". Returns how many numbers there are, or 0 if that is over `most`. */
int field_list(const struct log_field *parent, const char *name, long long *numbers, int most);
