/*
 * cuDNN's backend, or graph, API for any graph of operations: descriptors, the heuristic, plans and execution.
 * An API of call.h describes its graph with these functions, and takes the rest of its functions from here.
 */
#pragma once

#include "engines/cudnn/call.h"
#include "stack/api/cudnn_graph.h"

enum { BACKEND_MAX_RANK = 8 };

/* Owns the descriptors that are made through it. */
struct backend {
    struct arena *arena;
    dnn_descriptor *descriptors;
    int descriptor_count;
    dnn_descriptor *operations; /* the graph's nodes */
    int operation_count;
};

/* A list of them ends with one that has no values. */
struct attribute {
    unsigned name;
    unsigned type;
    int64_t count;
    const void *values;
};

/* clang-format off */
#define ATTRIBUTES(...) ((const struct attribute[]){__VA_ARGS__, {0}})
#define INTEGERS(name, values, count) {name, DNN_TYPE_INT64, count, values}
#define INTEGER(name, value) {name, DNN_TYPE_INT64, 1, &(int64_t){value}}
#define REAL(name, value) {name, DNN_TYPE_FLOAT, 1, &(float){value}}
#define BOOLEAN(name, value) {name, DNN_TYPE_BOOLEAN, 1, &(bool){value}}
#define ENUMERATOR(name, type, value) {name, type, 1, &(unsigned){value}}
#define DESCRIPTOR(name, value) {name, DNN_TYPE_BACKEND_DESCRIPTOR, 1, &(dnn_descriptor){value}}
/* clang-format on */

struct backend_tensor {
    int64_t uid;
    unsigned type; /* DNN_DATA_... */
    int rank;
    int64_t dimensions[BACKEND_MAX_RANK];
    int64_t strides[BACKEND_MAX_RANK];
    bool is_virtual; /* it lives only between two nodes */
    bool is_by_value;
};

unsigned backend_data_type(enum precision precision);

/* Becomes the call's `descriptors`. */
struct backend *backend_new(struct arena *arena, struct call *call);

/* These give finalized descriptors. A tensor's memory must be aligned to 16 bytes. */
enum status backend_create(struct backend *backend, unsigned kind, const struct attribute *attributes,
                           dnn_descriptor *descriptor);
enum status backend_create_tensor(struct backend *backend, const struct backend_tensor *tensor,
                                  dnn_descriptor *descriptor);
enum status backend_add_operation(struct backend *backend, unsigned kind, const struct attribute *attributes);

/*
 * Lists engine configurations as PyTorch does: the instant heuristic's and then the fallback list, less those that
 * compute in a lower precision than the operation's type. In fp32 all other engines follow, with no preference.
 * Each is named by its engine and its knobs, as eng5_k2=1.
 */
enum status backend_list(struct arena *arena, struct call *call, const struct stream *stream);
enum status backend_build(struct call *call, struct candidate *candidate, const struct stream *stream);

/* Runs the chosen plan. Every tensor that is not virtual has a uid here, and a pointer. */
enum status backend_execute(const struct call *call, const struct stream *stream, const int64_t *uids,
                            void *const *pointers, int count);
void backend_destroy(struct call *call);
