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
};

/* One way to run a call. */
struct candidate {
    const char *name;
    unsigned id;    /* the API's own */
    int preference; /* the heuristic's: the highest is its pick, and 0 is one that it does not offer */
    bool is_coarse; /* it loses a digit or more of what the operation's type could give */
    size_t workspace_bytes;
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
    enum status (*run)(const struct call *call, const struct stream *stream, struct op_buffers buffers);
    void (*destroy)(struct call *call); /* after describe(), whatever that returned */
};

/* cuDNN's calls since version 7, and cuBLAS's Sgemm. Only its convolutions have candidates. */
extern const struct call_api legacy_api;

/* For each direction, in the order of cuDNN's enum, NULL-terminated. */
extern const char *const *const legacy_algorithm_names[DIRECTION_COUNT];

/* Gives `stream->handle` its library handles. Close it whatever this returns. */
enum status stream_open_libraries(struct gpu *gpu, struct stream *stream, enum precision precision);
void stream_close_libraries(const struct stream *stream);
enum status stream_resize_workspace(struct gpu *gpu, struct stream *stream, size_t bytes);
