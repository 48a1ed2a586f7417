/* cuDNN, in the calls that are the same in 7, 8 and 9, and the graph API. Its status codes differ: compare them with 0.
 */
#pragma once

#include <stdint.h>

#include "stack/api/driver.h"

struct cudnnActivationStruct;
struct cudnnContext;
struct cudnnConvolutionStruct;
struct cudnnFilterStruct;
struct cudnnPoolingStruct;
struct cudnnTensorStruct;

typedef struct cudnnActivationStruct *dnn_activation;
typedef struct cudnnContext *dnn_handle;
typedef struct cudnnConvolutionStruct *dnn_convolution;
typedef struct cudnnFilterStruct *dnn_filter;
typedef struct cudnnPoolingStruct *dnn_pooling;
typedef struct cudnnTensorStruct *dnn_tensor;
typedef void *dnn_descriptor;

/* One entry of a heuristic's ranking. cuDNN has three types of this layout. */
struct dnn_ranked {
    unsigned algorithm;
    unsigned status;
    float time_ms;
    size_t workspace_bytes;
    unsigned determinism;
    unsigned math;
    int reserved[3];
};
typedef struct dnn_ranked dnn_ranked_forward, dnn_ranked_data, dnn_ranked_filter;

enum {
    DNN_FLOAT = 0,
    DNN_NCHW = 0,
    DNN_NHWC = 1,
    DNN_CROSS_CORRELATION = 1,
    DNN_MATH_DEFAULT = 0,
    DNN_MATH_TENSOR_CORES = 1,
    DNN_MATH_FMA = 3,
    DNN_POOL_MAX = 0,
    DNN_POOL_AVERAGE = 1,
    DNN_PROPAGATE_NAN = 1,
    DNN_BATCHNORM_SPATIAL = 1,
    DNN_BATCHNORM_SPATIAL_PERSISTENT = 2,
    DNN_BATCHNORM_OPS_BN = 0,
};

/* clang-format off */
#define CUDNN_FUNCTIONS(X) \
    X(REQUIRED, unsigned, cudnnGetProperty, unsigned, int *) \
    X(REQUIRED, size_t, cudnnGetCudartVersion, void) \
    X(REQUIRED, const char *, cudnnGetErrorString, unsigned) \
    X(REQUIRED, unsigned, cudnnCreate, dnn_handle *) \
    X(REQUIRED, unsigned, cudnnDestroy, dnn_handle) \
    X(REQUIRED, unsigned, cudnnSetStream, dnn_handle, struct CUstream_st *) \
    CUDNN_GRAPH_FUNCTIONS(X) \
    CUDNN_LEGACY_FUNCTIONS(X) \
    CUDNN_BATCHNORM_FUNCTIONS(X)

/* Since 8. Their constants are in cudnn_graph.h. */
#define CUDNN_GRAPH_FUNCTIONS(X) \
    X(OPTIONAL, unsigned, cudnnBackendCreateDescriptor, unsigned, dnn_descriptor *) \
    X(OPTIONAL, unsigned, cudnnBackendSetAttribute, dnn_descriptor, unsigned, unsigned, int64_t, const void *) \
    X(OPTIONAL, unsigned, cudnnBackendGetAttribute, dnn_descriptor, unsigned, unsigned, int64_t, int64_t *, void *) \
    X(OPTIONAL, unsigned, cudnnBackendFinalize, dnn_descriptor) \
    X(OPTIONAL, unsigned, cudnnBackendExecute, dnn_handle, dnn_descriptor, dnn_descriptor) \
    X(OPTIONAL, unsigned, cudnnBackendDestroyDescriptor, dnn_descriptor)

/* Deprecated since 9. */
#define CUDNN_LEGACY_FUNCTIONS(X) \
    X(OPTIONAL, unsigned, cudnnCreateTensorDescriptor, dnn_tensor *) \
    X(OPTIONAL, unsigned, cudnnSetTensor4dDescriptor, dnn_tensor, unsigned, unsigned, int, int, int, int) \
    X(OPTIONAL, unsigned, cudnnDestroyTensorDescriptor, dnn_tensor) \
    X(OPTIONAL, unsigned, cudnnCreateFilterDescriptor, dnn_filter *) \
    X(OPTIONAL, unsigned, cudnnSetFilter4dDescriptor, dnn_filter, unsigned, unsigned, int, int, int, int) \
    X(OPTIONAL, unsigned, cudnnDestroyFilterDescriptor, dnn_filter) \
    X(OPTIONAL, unsigned, cudnnCreateConvolutionDescriptor, dnn_convolution *) \
    X(OPTIONAL, unsigned, cudnnSetConvolution2dDescriptor, dnn_convolution, int, int, int, int, int, int, unsigned, \
      unsigned) \
    X(OPTIONAL, unsigned, cudnnSetConvolutionMathType, dnn_convolution, unsigned) \
    X(OPTIONAL, unsigned, cudnnDestroyConvolutionDescriptor, dnn_convolution) \
    X(OPTIONAL, unsigned, cudnnCreatePoolingDescriptor, dnn_pooling *) \
    X(OPTIONAL, unsigned, cudnnSetPooling2dDescriptor, dnn_pooling, unsigned, unsigned, int, int, int, int, int, int) \
    X(OPTIONAL, unsigned, cudnnDestroyPoolingDescriptor, dnn_pooling) \
    X(OPTIONAL, unsigned, cudnnPoolingForward, dnn_handle, dnn_pooling, const void *, dnn_tensor, const void *, \
      const void *, dnn_tensor, void *) \
    X(OPTIONAL, unsigned, cudnnPoolingBackward, dnn_handle, dnn_pooling, const void *, dnn_tensor, const void *, \
      dnn_tensor, const void *, dnn_tensor, const void *, const void *, dnn_tensor, void *) \
    X(OPTIONAL, unsigned, cudnnGetConvolutionForwardAlgorithm_v7, dnn_handle, dnn_tensor, dnn_filter, \
      dnn_convolution, dnn_tensor, int, int *, dnn_ranked_forward *) \
    X(OPTIONAL, unsigned, cudnnGetConvolutionForwardWorkspaceSize, dnn_handle, dnn_tensor, dnn_filter, \
      dnn_convolution, dnn_tensor, unsigned, size_t *) \
    X(OPTIONAL, unsigned, cudnnConvolutionForward, dnn_handle, const void *, dnn_tensor, const void *, dnn_filter, \
      const void *, dnn_convolution, unsigned, void *, size_t, const void *, dnn_tensor, void *) \
    X(OPTIONAL, unsigned, cudnnGetConvolutionBackwardDataAlgorithm_v7, dnn_handle, dnn_filter, dnn_tensor, \
      dnn_convolution, dnn_tensor, int, int *, dnn_ranked_data *) \
    X(OPTIONAL, unsigned, cudnnGetConvolutionBackwardDataWorkspaceSize, dnn_handle, dnn_filter, dnn_tensor, \
      dnn_convolution, dnn_tensor, unsigned, size_t *) \
    X(OPTIONAL, unsigned, cudnnConvolutionBackwardData, dnn_handle, const void *, dnn_filter, const void *, \
      dnn_tensor, const void *, dnn_convolution, unsigned, void *, size_t, const void *, dnn_tensor, void *) \
    X(OPTIONAL, unsigned, cudnnGetConvolutionBackwardFilterAlgorithm_v7, dnn_handle, dnn_tensor, dnn_tensor, \
      dnn_convolution, dnn_filter, int, int *, dnn_ranked_filter *) \
    X(OPTIONAL, unsigned, cudnnGetConvolutionBackwardFilterWorkspaceSize, dnn_handle, dnn_tensor, dnn_tensor, \
      dnn_convolution, dnn_filter, unsigned, size_t *) \
    X(OPTIONAL, unsigned, cudnnConvolutionBackwardFilter, dnn_handle, const void *, dnn_tensor, const void *, \
      dnn_tensor, const void *, dnn_convolution, unsigned, void *, size_t, const void *, dnn_filter, void *)

/* Deprecated too. */
#define CUDNN_BATCHNORM_FUNCTIONS(X) \
    X(OPTIONAL, unsigned, cudnnSetTensorNdDescriptor, dnn_tensor, unsigned, int, const int *, const int *) \
    X(OPTIONAL, unsigned, cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize, dnn_handle, unsigned, unsigned, \
      dnn_tensor, dnn_tensor, dnn_tensor, dnn_tensor, dnn_activation, size_t *) \
    X(OPTIONAL, unsigned, cudnnGetBatchNormalizationBackwardExWorkspaceSize, dnn_handle, unsigned, unsigned, \
      dnn_tensor, dnn_tensor, dnn_tensor, dnn_tensor, dnn_tensor, dnn_tensor, dnn_activation, size_t *) \
    X(OPTIONAL, unsigned, cudnnGetBatchNormalizationTrainingExReserveSpaceSize, dnn_handle, unsigned, unsigned, \
      dnn_activation, dnn_tensor, size_t *) \
    X(OPTIONAL, unsigned, cudnnBatchNormalizationForwardInference, dnn_handle, unsigned, const void *, const void *, \
      dnn_tensor, const void *, dnn_tensor, void *, dnn_tensor, const void *, const void *, const void *, \
      const void *, double) \
    X(OPTIONAL, unsigned, cudnnBatchNormalizationForwardTrainingEx, dnn_handle, unsigned, unsigned, const void *, \
      const void *, dnn_tensor, const void *, dnn_tensor, const void *, dnn_tensor, void *, dnn_tensor, const void *, \
      const void *, double, void *, void *, double, void *, void *, dnn_activation, void *, size_t, void *, size_t) \
    X(OPTIONAL, unsigned, cudnnBatchNormalizationBackwardEx, dnn_handle, unsigned, unsigned, const void *, \
      const void *, const void *, const void *, dnn_tensor, const void *, dnn_tensor, const void *, dnn_tensor, \
      const void *, dnn_tensor, void *, dnn_tensor, void *, dnn_tensor, const void *, const void *, void *, void *, \
      double, const void *, const void *, dnn_activation, void *, size_t, void *, size_t)

/* Each loads parts of cuDNN, and has them compare their versions. */
#define CUDNN_8_FUNCTIONS(X) X(OPTIONAL, unsigned, cudnnCnnTrainVersionCheck, void)
#define CUDNN_9_FUNCTIONS(X) X(OPTIONAL, unsigned, cudnnCnnVersionCheck, void)
/* clang-format on */

struct cudnn_api {
    CUDNN_FUNCTIONS(API_POINTER)
    CUDNN_8_FUNCTIONS(API_POINTER)
    CUDNN_9_FUNCTIONS(API_POINTER)
    struct api_version version;
    struct api_version built_for; /* the CUDA that it was compiled with */
};

extern struct cudnn_api cudnn;

enum status cudnn_load(void);
enum status cudnn_require_graph_api(void);
enum status cudnn_require_legacy_api(void);
enum status cudnn_require_batchnorm(void);
enum status cudnn_check(unsigned result, const char *call);

#define CUDNN(call, ...) cudnn_check(cudnn.call(__VA_ARGS__), #call)
