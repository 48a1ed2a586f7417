/* From 9.11 on, cuDNN lists and builds plans for a GPU that is only described to it. */
#pragma once

#include "support.h"

#include "engines/cudnn/backend.h"

static const char H100[] =
    "{\"deviceName\": \"NVIDIA H100\", \"deviceVer\": 900, \"driverVer\": 13000, \"multiProcessorCount\": 132,"
    " \"warpSize\": 32, \"maxSharedMemoryPerBlock\": 49152, \"maxSharedMemoryPerBlockOptin\": 232448,"
    " \"reservedSharedMemoryPerBlock\": 1024, \"maxRegistersPerSM\": 65536, \"regsPerBlock\": 65536,"
    " \"maxCtasPerSM\": 32, \"maxThreadsPerBlock\": 1024, \"maxThreadsPerSM\": 2048,"
    " \"maxBlockSize\": [1024, 1024, 64], \"maxGridSize\": [2147483647, 65535, 65535],"
    " \"totalGlobalMem\": 85000000000, \"l2CacheSize\": 52428800, \"smClockRateKHz\": 1980000,"
    " \"memClockRateKHz\": 2619000, \"pciDeviceId\": 0, \"cudaDeviceId\": 0, \"isTccDriver\": 0,"
    " \"supportCoopLaunch\": 1}";

/* Skips the test without such a cuDNN. */
static inline struct stream describe_gpu(void)
{
    static struct backend backend = {.arena = &scratch};
    struct stream stream = {0};

    if (cudnn_load() != STATUS_OK)
        support_skip();
    if (api_is_older(cudnn.version, (struct api_version){9, 11, 0}))
        skip();
    assert_ok(backend_create(&backend, DNN_BACKEND_DEVICEPROP_DESCRIPTOR,
                             ATTRIBUTES({DNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, DNN_TYPE_CHAR, strlen(H100), H100}),
                             &stream.absent_device));
    return stream;
}
