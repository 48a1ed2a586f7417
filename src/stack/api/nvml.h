/* NVML, the library behind nvidia-smi. Training works without it, so whatever it cannot tell is simply unknown. */
#pragma once

#include "stack/api/api.h"

struct nvmlDevice_st;

struct nvml_process {
    unsigned id;
    unsigned long long used_bytes;
    unsigned gpu_instance;
    unsigned compute_instance;
};

struct nvml_memory {
    unsigned long long total_bytes;
    unsigned long long free_bytes;
    unsigned long long used_bytes; /* from driver 510 on, with what the driver reserves for itself */
};

struct nvml_memory_v2 {
    unsigned version;
    unsigned long long total_bytes;
    unsigned long long reserved_bytes;
    unsigned long long free_bytes;
    unsigned long long used_bytes;
};

struct nvml_utilization {
    unsigned gpu_percent;
    unsigned memory_percent;
};

enum {
    MONITOR_MEMORY_V2 = sizeof(struct nvml_memory_v2) | 2 << 24,

    MONITOR_ERROR_DRIVER_NOT_LOADED = 9,
    MONITOR_ERROR_VERSION_MISMATCH = 18,
    MONITOR_ERROR_UNKNOWN = 999,

    MONITOR_CLOCK_SM = 1,
    MONITOR_CLOCK_MEMORY = 2,
    MONITOR_SENSOR_GPU = 0,

    MONITOR_MODEL_WDDM = 0,
    MONITOR_MODEL_TCC = 1,
    MONITOR_MODEL_MCDM = 2,

    MONITOR_THROTTLE_POWER_CAP = 0x04,
    MONITOR_THROTTLE_HARDWARE = 0x08,
    MONITOR_THROTTLE_SOFTWARE_THERMAL = 0x20,
    MONITOR_THROTTLE_HARDWARE_THERMAL = 0x40,
    MONITOR_THROTTLE_POWER_BRAKE = 0x80,
};

/* clang-format off */
#define NVML_FUNCTIONS(X) \
    X(REQUIRED, unsigned, nvmlInit_v2, void) \
    X(REQUIRED, const char *, nvmlErrorString, unsigned) \
    X(REQUIRED, unsigned, nvmlSystemGetDriverVersion, char *, unsigned) \
    X(REQUIRED, unsigned, nvmlDeviceGetCount_v2, unsigned *) \
    X(REQUIRED, unsigned, nvmlDeviceGetHandleByUUID, const char *, struct nvmlDevice_st **) \
    X(REQUIRED, unsigned, nvmlDeviceGetClockInfo, struct nvmlDevice_st *, unsigned, unsigned *) \
    X(REQUIRED, unsigned, nvmlDeviceGetEnforcedPowerLimit, struct nvmlDevice_st *, unsigned *) \
    X(REQUIRED, unsigned, nvmlDeviceGetPersistenceMode, struct nvmlDevice_st *, unsigned *) \
    X(OPTIONAL, unsigned, nvmlDeviceGetTemperature, struct nvmlDevice_st *, unsigned, unsigned *) \
    X(OPTIONAL, unsigned, nvmlDeviceGetCurrentClocksThrottleReasons, struct nvmlDevice_st *, unsigned long long *) \
    X(OPTIONAL, unsigned, nvmlDeviceGetDeviceHandleFromMigDeviceHandle, struct nvmlDevice_st *, \
      struct nvmlDevice_st **) \
    X(OPTIONAL, unsigned, nvmlDeviceGetDriverModel, struct nvmlDevice_st *, unsigned *, unsigned *) \
    X(OPTIONAL, unsigned, nvmlDeviceGetMemoryInfo, struct nvmlDevice_st *, struct nvml_memory *) \
    X(OPTIONAL, unsigned, nvmlDeviceGetMemoryInfo_v2, struct nvmlDevice_st *, struct nvml_memory_v2 *) \
    X(OPTIONAL, unsigned, nvmlDeviceGetUtilizationRates, struct nvmlDevice_st *, struct nvml_utilization *) \
    X(OPTIONAL, unsigned, nvmlDeviceGetMPSComputeRunningProcesses_v3, struct nvmlDevice_st *, unsigned *, \
      struct nvml_process *) \
    X(OPTIONAL, unsigned, nvmlDeviceGetComputeRunningProcesses_v3, struct nvmlDevice_st *, unsigned *, \
      struct nvml_process *) \
    X(OPTIONAL, unsigned, nvmlDeviceGetGraphicsRunningProcesses_v3, struct nvmlDevice_st *, unsigned *, \
      struct nvml_process *)
/* clang-format on */

struct nvml_api {
    NVML_FUNCTIONS(API_POINTER)
    unsigned init_result;
};

extern struct nvml_api nvml;

/* Loads and initialises it. */
enum status nvml_load(void);

/* As "580.65.06": from NVML, else from the kernel module, else "". */
const char *nvml_driver_version(struct arena *arena);

/* The version of the loaded kernel module, or "". */
const char *nvml_module_version(struct arena *arena);
