/* An operation as a call into cuDNN or cuBLAS, through one of their APIs. Nothing here knows a net. */
#pragma once

#include "engines/gpu/gpu.h"
#include "model/op.h"
#include "stack/api/cublas.h"
#include "stack/api/cudnn.h"

/* Handles have state of their own on the device, so streams share none. */
struct stream {
    struct CUstream_st *handle;
    dnn_handle dnn;
    struct cublasContext *blas;
    device_address workspace;
    size_t workspace_bytes;
    dnn_descriptor absent_device; /* with no handles, this GPU's description is enough to list and build plans */
};

/* One way to run a call. */
struct candidate {
    const char *name;
    unsigned id; /* these two are the API's own */
    void *plan;
    int preference;         /* the heuristic's: the highest is its pick, and 0 is one that it does not offer */
    bool is_coarse;         /* it loses a digit or more of what the operation's type could give */
    bool is_compiled;       /* building it runs NVRTC, which takes tenths of a second */
    size_t workspace_bytes; /* known once it is built */
    double build_s;
    double time_us; /* 0 until it has run */
};

struct call {
    const struct call_api *api;
    struct op op;
    void *descriptors;
    struct candidate *candidates;
    int candidate_count;
    const struct candidate *chosen;
};

struct call_api {
    enum status (*describe)(struct arena *arena, struct call *call);
    enum status (*list)(struct arena *arena, struct call *call, const struct stream *stream);
    enum status (*build)(struct call *call, struct candidate *candidate, const struct stream *stream); /* or NULL */
    enum status (*run)(const struct call *call, const struct stream *stream, struct op_buffers buffers);
    void (*destroy)(struct call *call); /* after describe(), whatever that returned */
};

/* cuDNN's calls since version 7, and cuBLAS's Sgemm. Only its convolutions have candidates. */
extern const struct call_api legacy_api;

/* Marks the candidates of another API's convolution that are the legacy API's coarse algorithms by another name. */
void legacy_mark_coarse(struct arena *arena, struct call *call, const struct stream *stream);

/* Convolutions through cuDNN's graph API, and dense products through cuBLASLt. */
extern const struct call_api graph_api;
extern const struct call_api lt_api;

/* For an API that lists in its heuristic's order: sets the preference, and skips a name that is there already. */
void call_add_candidate(struct arena *arena, struct call *call, struct candidate candidate);

/* Into how many parts to split a product of m x n along k, each a `multiple` long. */
int call_split_k(int m, int n, int k, int multiple, int multiprocessors);

/* For each direction, in the order of cuDNN's enum, NULL-terminated. */
extern const char *const *const legacy_algorithm_names[DIRECTION_COUNT];

/* Gives `stream->handle` its library handles. Close it whatever this returns. */
enum status stream_open_libraries(struct gpu *gpu, struct stream *stream, enum precision precision);
void stream_close_libraries(const struct stream *stream);
enum status stream_resize_workspace(struct gpu *gpu, struct stream *stream, size_t bytes);
