/* The CUDA driver API, in the oldest entry points that serve. */
#pragma once

#include "stack/api/api.h"

typedef unsigned long long device_address;

struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphExec_st;
struct CUmod_st;
struct CUstream_st;

struct driver_uuid {
    unsigned char bytes[16];
};

struct driver_launch_attribute {
    unsigned id;
    _Alignas(8) int value[16];
};

struct driver_launch {
    unsigned grid[3];
    unsigned block[3];
    unsigned shared_bytes;
    struct CUstream_st *stream;
    struct driver_launch_attribute *attributes;
    unsigned attribute_count;
};

enum {
    DRIVER_ERROR_OUT_OF_MEMORY = 2,
    DRIVER_ERROR_STUB_LIBRARY = 34,
    DRIVER_ERROR_DEVICE_UNAVAILABLE = 46,
    DRIVER_ERROR_NO_DEVICE = 100,
    DRIVER_ERROR_NO_BINARY_FOR_GPU = 209,
    DRIVER_ERROR_UNSUPPORTED_PTX_VERSION = 222,
    DRIVER_ERROR_LAUNCH_TIMEOUT = 702,
    DRIVER_ERROR_SYSTEM_NOT_READY = 802,
    DRIVER_ERROR_SYSTEM_DRIVER_MISMATCH = 803,
    DRIVER_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE = 804,
    DRIVER_ERROR_UNKNOWN = 999,

    DRIVER_DEVICE_MULTIPROCESSORS = 16,
    DRIVER_DEVICE_COMPUTE_MODE = 20,
    DRIVER_DEVICE_MAJOR = 75,
    DRIVER_DEVICE_MINOR = 76,
    DRIVER_DEVICE_SHARED_BYTES_PER_MULTIPROCESSOR = 81,
    DRIVER_DEVICE_SHARED_BYTES_ON_REQUEST = 97,

    DRIVER_COMPUTE_PROHIBITED = 2,
    DRIVER_COMPUTE_EXCLUSIVE = 3,

    DRIVER_FUNCTION_LOCAL_BYTES = 3,
    DRIVER_FUNCTION_REGISTERS = 4,
    DRIVER_FUNCTION_DYNAMIC_SHARED_BYTES = 8,
    DRIVER_FUNCTION_SHARED_CARVEOUT = 9,

    DRIVER_STREAM_NON_BLOCKING = 1,
    DRIVER_EVENT_DISABLE_TIMING = 2,
    DRIVER_CAPTURE_RELAXED = 2,
    DRIVER_LAUNCH_OVERLAPS_PREVIOUS = 6,
};

/* clang-format off */
#define DRIVER_FUNCTIONS(X) \
    X(REQUIRED, unsigned, cuInit, unsigned) \
    X(REQUIRED, unsigned, cuDriverGetVersion, int *) \
    X(REQUIRED, unsigned, cuGetErrorName, unsigned, const char **) \
    X(REQUIRED, unsigned, cuDeviceGetCount, int *) \
    X(REQUIRED, unsigned, cuDeviceGet, int *, int) \
    X(REQUIRED, unsigned, cuDeviceGetName, char *, int, int) \
    X(REQUIRED, unsigned, cuDeviceGetUuid, struct driver_uuid *, int) \
    X(OPTIONAL, unsigned, cuDeviceGetUuid_v2, struct driver_uuid *, int) \
    X(REQUIRED, unsigned, cuDeviceGetPCIBusId, char *, int, int) \
    X(REQUIRED, unsigned, cuDeviceTotalMem_v2, size_t *, int) \
    X(REQUIRED, unsigned, cuDeviceGetAttribute, int *, unsigned, int) \
    X(REQUIRED, unsigned, cuDevicePrimaryCtxRetain, struct CUctx_st **, int) \
    X(REQUIRED, unsigned, cuCtxSetCurrent, struct CUctx_st *) \
    X(REQUIRED, unsigned, cuMemGetInfo_v2, size_t *, size_t *) \
    X(REQUIRED, unsigned, cuMemAlloc_v2, device_address *, size_t) \
    X(REQUIRED, unsigned, cuMemFree_v2, device_address) \
    X(REQUIRED, unsigned, cuMemAllocHost_v2, void **, size_t) \
    X(REQUIRED, unsigned, cuMemFreeHost, void *) \
    X(REQUIRED, unsigned, cuMemsetD8Async, device_address, unsigned char, size_t, struct CUstream_st *) \
    X(REQUIRED, unsigned, cuMemcpyHtoDAsync_v2, device_address, const void *, size_t, struct CUstream_st *) \
    X(REQUIRED, unsigned, cuMemcpyDtoHAsync_v2, void *, device_address, size_t, struct CUstream_st *) \
    X(REQUIRED, unsigned, cuMemcpyDtoDAsync_v2, device_address, device_address, size_t, struct CUstream_st *) \
    X(REQUIRED, unsigned, cuStreamCreate, struct CUstream_st **, unsigned) \
    X(REQUIRED, unsigned, cuStreamDestroy_v2, struct CUstream_st *) \
    X(REQUIRED, unsigned, cuStreamSynchronize, struct CUstream_st *) \
    X(REQUIRED, unsigned, cuStreamWaitEvent, struct CUstream_st *, struct CUevent_st *, unsigned) \
    X(REQUIRED, unsigned, cuEventCreate, struct CUevent_st **, unsigned) \
    X(REQUIRED, unsigned, cuEventRecord, struct CUevent_st *, struct CUstream_st *) \
    X(REQUIRED, unsigned, cuEventDestroy_v2, struct CUevent_st *) \
    X(REQUIRED, unsigned, cuModuleLoadData, struct CUmod_st **, const void *) \
    X(REQUIRED, unsigned, cuModuleUnload, struct CUmod_st *) \
    X(REQUIRED, unsigned, cuModuleGetFunction, struct CUfunc_st **, struct CUmod_st *, const char *) \
    X(REQUIRED, unsigned, cuFuncGetAttribute, int *, unsigned, struct CUfunc_st *) \
    X(REQUIRED, unsigned, cuFuncSetAttribute, struct CUfunc_st *, unsigned, int) \
    X(REQUIRED, unsigned, cuLaunchKernel, struct CUfunc_st *, unsigned, unsigned, unsigned, unsigned, unsigned, \
      unsigned, unsigned, struct CUstream_st *, void **, void **) \
    X(OPTIONAL, unsigned, cuLaunchKernelEx, const struct driver_launch *, struct CUfunc_st *, void **, void **) \
    DRIVER_GRAPH_FUNCTIONS(X)

#define DRIVER_GRAPH_FUNCTIONS(X) \
    X(OPTIONAL, unsigned, cuStreamBeginCapture_v2, struct CUstream_st *, unsigned) \
    X(OPTIONAL, unsigned, cuStreamEndCapture, struct CUstream_st *, struct CUgraph_st **) \
    X(OPTIONAL, unsigned, cuGraphInstantiateWithFlags, struct CUgraphExec_st **, struct CUgraph_st *, \
      unsigned long long) \
    X(OPTIONAL, unsigned, cuGraphLaunch, struct CUgraphExec_st *, struct CUstream_st *) \
    X(OPTIONAL, unsigned, cuGraphDestroy, struct CUgraph_st *) \
    X(OPTIONAL, unsigned, cuGraphExecDestroy, struct CUgraphExec_st *)
/* clang-format on */

struct driver_api {
    DRIVER_FUNCTIONS(API_POINTER)
    struct api_version ceiling; /* the newest CUDA that the driver was made for */
};

extern struct driver_api driver;

enum status driver_load(void);
bool driver_has_graphs(void);
enum status driver_check(unsigned result, const char *call);

#define DRIVER(call, ...) driver_check(driver.call(__VA_ARGS__), #call)
