/*
 * Compiles only if our declarations, constants and layouts are those of NVIDIA's headers.
 * test_headers.py compiles it once for each header that it finds, with one of the HOLD_ macros defined.
 */
#include "stack/api/attributes.h"
#include "stack/api/cublas_lt.h"
#include "stack/api/cudnn_graph.h"
#include "stack/api/nvml.h"
#include "stack/api/nvrtc.h"

/* An enum without negative values is compatible with `unsigned`. */
#define SAME_FUNCTION(need, result, name, ...) \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), result(__VA_ARGS__)), #name);
#define SAME_VALUE(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours)
#define SAME_SIZE(ours, theirs) \
    _Static_assert(sizeof(ours) == sizeof(theirs) && _Alignof(ours) == _Alignof(theirs), #ours)
#define SAME_FIELD(ours, field, theirs, their_field)                                     \
    _Static_assert(offsetof(ours, field) == offsetof(theirs, their_field) &&             \
                       sizeof(((ours *)0)->field) == sizeof(((theirs *)0)->their_field), \
                   #field)

#ifdef HOLD_DRIVER
#include <cuda.h>

#define SAME_ATTRIBUTE(theirs, number, ours) SAME_VALUE(number, CU_DEVICE_ATTRIBUTE_##theirs);

SAME_VALUE(DRIVER_ERROR_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
SAME_VALUE(DRIVER_ERROR_STUB_LIBRARY, CUDA_ERROR_STUB_LIBRARY);
SAME_VALUE(DRIVER_ERROR_DEVICE_UNAVAILABLE, CUDA_ERROR_DEVICE_UNAVAILABLE);
SAME_VALUE(DRIVER_ERROR_NO_DEVICE, CUDA_ERROR_NO_DEVICE);
SAME_VALUE(DRIVER_ERROR_NO_BINARY_FOR_GPU, CUDA_ERROR_NO_BINARY_FOR_GPU);
SAME_VALUE(DRIVER_ERROR_UNSUPPORTED_PTX_VERSION, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
SAME_VALUE(DRIVER_ERROR_LAUNCH_TIMEOUT, CUDA_ERROR_LAUNCH_TIMEOUT);
SAME_VALUE(DRIVER_ERROR_SYSTEM_NOT_READY, CUDA_ERROR_SYSTEM_NOT_READY);
SAME_VALUE(DRIVER_ERROR_SYSTEM_DRIVER_MISMATCH, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
SAME_VALUE(DRIVER_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE, CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE);
SAME_VALUE(DRIVER_ERROR_UNKNOWN, CUDA_ERROR_UNKNOWN);
SAME_VALUE(DRIVER_DEVICE_MULTIPROCESSORS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME_VALUE(DRIVER_DEVICE_COMPUTE_MODE, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE);
SAME_VALUE(DRIVER_DEVICE_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME_VALUE(DRIVER_DEVICE_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME_VALUE(DRIVER_DEVICE_SHARED_BYTES_PER_MULTIPROCESSOR, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
SAME_VALUE(DRIVER_DEVICE_SHARED_BYTES_ON_REQUEST, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
SAME_VALUE(DRIVER_COMPUTE_PROHIBITED, CU_COMPUTEMODE_PROHIBITED);
SAME_VALUE(DRIVER_COMPUTE_EXCLUSIVE, CU_COMPUTEMODE_EXCLUSIVE_PROCESS);
SAME_VALUE(DRIVER_FUNCTION_LOCAL_BYTES, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
SAME_VALUE(DRIVER_FUNCTION_REGISTERS, CU_FUNC_ATTRIBUTE_NUM_REGS);
SAME_VALUE(DRIVER_FUNCTION_DYNAMIC_SHARED_BYTES, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
SAME_VALUE(DRIVER_FUNCTION_SHARED_CARVEOUT, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
SAME_VALUE(DRIVER_STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING);
SAME_VALUE(DRIVER_EVENT_DISABLE_TIMING, CU_EVENT_DISABLE_TIMING);
SAME_VALUE(DRIVER_CAPTURE_RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME_VALUE(DRIVER_LAUNCH_OVERLAPS_PREVIOUS, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
DEVICE_ATTRIBUTES(SAME_ATTRIBUTE)
DEVICE_FEATURES(SAME_ATTRIBUTE)

SAME_SIZE(struct driver_uuid, CUuuid);
SAME_SIZE(struct driver_launch_attribute, CUlaunchAttribute);
SAME_FIELD(struct driver_launch_attribute, id, CUlaunchAttribute, id);
SAME_FIELD(struct driver_launch_attribute, value, CUlaunchAttribute, value);
SAME_SIZE(struct driver_launch, CUlaunchConfig);
SAME_FIELD(struct driver_launch, grid[0], CUlaunchConfig, gridDimX);
SAME_FIELD(struct driver_launch, block[0], CUlaunchConfig, blockDimX);
SAME_FIELD(struct driver_launch, shared_bytes, CUlaunchConfig, sharedMemBytes);
SAME_FIELD(struct driver_launch, stream, CUlaunchConfig, hStream);
SAME_FIELD(struct driver_launch, attributes, CUlaunchConfig, attrs);
SAME_FIELD(struct driver_launch, attribute_count, CUlaunchConfig, numAttrs);

/* The layouts agree, so from here on NVIDIA's types stand in for ours. */
#define driver_uuid CUuuid_st
#define driver_launch CUlaunchConfig_st
DRIVER_FUNCTIONS(SAME_FUNCTION)
#endif

#ifdef HOLD_NVRTC
#include <nvrtc.h>

NVRTC_FUNCTIONS(SAME_FUNCTION)
#endif

#ifdef HOLD_CUBLAS
#include <cublasLt.h>
#include <cublas_v2.h>

SAME_VALUE(API_MAJOR, MAJOR_VERSION);
SAME_VALUE(API_MINOR, MINOR_VERSION);
SAME_VALUE(API_PATCH, PATCH_LEVEL);
SAME_VALUE(BLAS_PLAIN, CUBLAS_OP_N);
SAME_VALUE(BLAS_TRANSPOSED, CUBLAS_OP_T);
SAME_VALUE(BLAS_MATH_DEFAULT, CUBLAS_DEFAULT_MATH);
SAME_VALUE(BLAS_MATH_TF32, CUBLAS_TF32_TENSOR_OP_MATH);
CUBLAS_FUNCTIONS(SAME_FUNCTION)

SAME_VALUE(LT_FLOAT, CUDA_R_32F);
SAME_VALUE(LT_HALF, CUDA_R_16F);
SAME_VALUE(LT_BFLOAT16, CUDA_R_16BF);
SAME_VALUE(LT_COMPUTE_FLOAT, CUBLAS_COMPUTE_32F);
SAME_VALUE(LT_COMPUTE_TF32, CUBLAS_COMPUTE_32F_FAST_TF32);
SAME_VALUE(LT_LAYOUT_BATCH_COUNT, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT);
SAME_VALUE(LT_LAYOUT_BATCH_STRIDE, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
SAME_VALUE(LT_MATMUL_TRANSPOSE_A, CUBLASLT_MATMUL_DESC_TRANSA);
SAME_VALUE(LT_MATMUL_TRANSPOSE_B, CUBLASLT_MATMUL_DESC_TRANSB);
SAME_VALUE(LT_MATMUL_EPILOGUE, CUBLASLT_MATMUL_DESC_EPILOGUE);
SAME_VALUE(LT_MATMUL_BIAS_POINTER, CUBLASLT_MATMUL_DESC_BIAS_POINTER);
SAME_VALUE(LT_MATMUL_BIAS_TYPE, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE);
SAME_VALUE(LT_PREFERENCE_WORKSPACE_BYTES, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
SAME_VALUE(LT_PREFERENCE_REDUCTIONS, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK);
SAME_VALUE(LT_REDUCTION_IN_COMPUTE_TYPE, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
SAME_VALUE(LT_EPILOGUE_RELU, CUBLASLT_EPILOGUE_RELU);
SAME_VALUE(LT_EPILOGUE_BIAS, CUBLASLT_EPILOGUE_BIAS);
SAME_VALUE(LT_EPILOGUE_GELU, CUBLASLT_EPILOGUE_GELU);
SAME_VALUE(LT_CONFIG_ID, CUBLASLT_ALGO_CONFIG_ID);
SAME_VALUE(LT_CONFIG_TILE, CUBLASLT_ALGO_CONFIG_TILE_ID);
SAME_VALUE(LT_CONFIG_SPLIT_K, CUBLASLT_ALGO_CONFIG_SPLITK_NUM);
SAME_VALUE(LT_CONFIG_CUSTOM, CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION);
SAME_VALUE(LT_CONFIG_STAGES, CUBLASLT_ALGO_CONFIG_STAGES_ID);

SAME_SIZE(lt_algorithm, cublasLtMatmulAlgo_t);
SAME_SIZE(lt_ranked, cublasLtMatmulHeuristicResult_t);
SAME_FIELD(lt_ranked, algorithm, cublasLtMatmulHeuristicResult_t, algo);
SAME_FIELD(lt_ranked, workspace_bytes, cublasLtMatmulHeuristicResult_t, workspaceSize);

#define lt_matmul cublasLtMatmulDesc_t
#define lt_layout cublasLtMatrixLayout_t
#define lt_preference cublasLtMatmulPreference_t
#define lt_algorithm cublasLtMatmulAlgo_t
#define lt_ranked cublasLtMatmulHeuristicResult_t
CUBLAS_LT_FUNCTIONS(SAME_FUNCTION)
#endif

#ifdef HOLD_CUDNN
#include <cudnn.h>

#define SAME_RANKED(theirs)                                          \
    SAME_SIZE(struct dnn_ranked, theirs);                            \
    SAME_FIELD(struct dnn_ranked, algorithm, theirs, algo);          \
    SAME_FIELD(struct dnn_ranked, status, theirs, status);           \
    SAME_FIELD(struct dnn_ranked, time_ms, theirs, time);            \
    SAME_FIELD(struct dnn_ranked, workspace_bytes, theirs, memory);  \
    SAME_FIELD(struct dnn_ranked, determinism, theirs, determinism); \
    SAME_FIELD(struct dnn_ranked, math, theirs, mathType)

SAME_VALUE(DNN_FLOAT, CUDNN_DATA_FLOAT);
SAME_VALUE(DNN_NCHW, CUDNN_TENSOR_NCHW);
SAME_VALUE(DNN_NHWC, CUDNN_TENSOR_NHWC);
SAME_VALUE(DNN_CROSS_CORRELATION, CUDNN_CROSS_CORRELATION);
SAME_VALUE(DNN_MATH_DEFAULT, CUDNN_DEFAULT_MATH);
SAME_VALUE(DNN_MATH_TENSOR_CORES, CUDNN_TENSOR_OP_MATH);
SAME_VALUE(DNN_POOL_MAX, CUDNN_POOLING_MAX);
SAME_VALUE(DNN_POOL_AVERAGE, CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING);
SAME_VALUE(DNN_PROPAGATE_NAN, CUDNN_PROPAGATE_NAN);
#if CUDNN_MAJOR >= 8
SAME_VALUE(DNN_MATH_FMA, CUDNN_FMA_MATH);
#endif

SAME_RANKED(cudnnConvolutionFwdAlgoPerf_t);
SAME_RANKED(cudnnConvolutionBwdDataAlgoPerf_t);
SAME_RANKED(cudnnConvolutionBwdFilterAlgoPerf_t);

#define dnn_ranked_forward cudnnConvolutionFwdAlgoPerf_t
#define dnn_ranked_data cudnnConvolutionBwdDataAlgoPerf_t
#define dnn_ranked_filter cudnnConvolutionBwdFilterAlgoPerf_t
#define SAME_CONSTANT(name, value) SAME_VALUE(value, CUDNN_##name);
#if CUDNN_MAJOR >= 8
CUDNN_GRAPH_CONSTANTS(SAME_CONSTANT)
#else
#undef CUDNN_GRAPH_FUNCTIONS
#define CUDNN_GRAPH_FUNCTIONS(X)
#endif
#if CUDNN_VERSION >= 91100
CUDNN_DEVICE_CONSTANTS(SAME_CONSTANT)
#endif

CUDNN_FUNCTIONS(SAME_FUNCTION)
#if CUDNN_MAJOR == 8
CUDNN_8_FUNCTIONS(SAME_FUNCTION)
#elif CUDNN_MAJOR == 9
CUDNN_9_FUNCTIONS(SAME_FUNCTION)
#endif
#endif

#ifdef HOLD_NVML
#include <nvml.h>

SAME_VALUE(MONITOR_ERROR_DRIVER_NOT_LOADED, NVML_ERROR_DRIVER_NOT_LOADED);
SAME_VALUE(MONITOR_ERROR_VERSION_MISMATCH, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
SAME_VALUE(MONITOR_ERROR_UNKNOWN, NVML_ERROR_UNKNOWN);
SAME_VALUE(MONITOR_CLOCK_SM, NVML_CLOCK_SM);
SAME_VALUE(MONITOR_CLOCK_MEMORY, NVML_CLOCK_MEM);
SAME_VALUE(MONITOR_SENSOR_GPU, NVML_TEMPERATURE_GPU);
SAME_VALUE(MONITOR_THROTTLE_POWER_CAP, nvmlClocksThrottleReasonSwPowerCap);
SAME_VALUE(MONITOR_THROTTLE_HARDWARE, nvmlClocksThrottleReasonHwSlowdown);
SAME_VALUE(MONITOR_THROTTLE_SOFTWARE_THERMAL, nvmlClocksThrottleReasonSwThermalSlowdown);
SAME_VALUE(MONITOR_THROTTLE_HARDWARE_THERMAL, nvmlClocksThrottleReasonHwThermalSlowdown);
SAME_VALUE(MONITOR_THROTTLE_POWER_BRAKE, nvmlClocksThrottleReasonHwPowerBrakeSlowdown);

SAME_SIZE(struct nvml_process, nvmlProcessInfo_t);
SAME_FIELD(struct nvml_process, id, nvmlProcessInfo_t, pid);
SAME_FIELD(struct nvml_process, used_bytes, nvmlProcessInfo_t, usedGpuMemory);

SAME_VALUE(MONITOR_MEMORY_V2, nvmlMemory_v2);
SAME_SIZE(struct nvml_memory, nvmlMemory_t);
SAME_FIELD(struct nvml_memory, used_bytes, nvmlMemory_t, used);
SAME_FIELD(struct nvml_memory_v2, used_bytes, nvmlMemory_v2_t, used);
SAME_SIZE(struct nvml_utilization, nvmlUtilization_t);
SAME_FIELD(struct nvml_utilization, gpu_percent, nvmlUtilization_t, gpu);

#define nvml_process nvmlProcessInfo_v2_st
#define nvml_memory nvmlMemory_st
#define nvml_memory_v2 nvmlMemory_v2_st
#define nvml_utilization nvmlUtilization_st
NVML_FUNCTIONS(SAME_FUNCTION)
#endif
