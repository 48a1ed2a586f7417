/*
 * Turns the ways in which a GPU stack breaks into a cause and a fix.
 * Whatever is diagnosed here is "unavailable": the mode cannot run on this machine as it stands.
 */
#pragma once

#include "stack/api/api.h"

enum status diagnosis_load_driver(void);
enum status diagnosis_start_driver(void);
enum status diagnosis_start_nvml(void);
enum status diagnosis_check_module(void);

/* Loads and starts the driver, too. */
enum status diagnosis_find_device(int ordinal, int *device);

/* Each passes a result of 0. */
enum status diagnosis_explain_context(unsigned result, const char *gpu_uuid);
enum status diagnosis_explain_module(unsigned result, const char *target);

/* Whether the driver, if it is loaded, is new enough for the loaded NVRTC. */
enum status diagnosis_check_driver_age(void);

/* Whether the loaded NVRTC, cuBLAS and cuDNN fit each other, and a GPU of this compute capability, unless it is 0. */
enum status diagnosis_check_libraries(int capability);

/* Only whether the loaded cuBLAS fits the loaded NVRTC. */
enum status diagnosis_check_cublas(void);

/* Whether the loaded cuDNN and cuBLAS have TF32 and are safe to capture in graphs. Both came with CUDA 11. */
bool diagnosis_libraries_are_modern(void);

/* Whether those of the library's parts that are in this process come from one install. */
enum status diagnosis_check_parts(enum library_id library);
enum status diagnosis_check_cudnn_parts(void);

/* Adds the likely cause to the failure of a cuDNN or cuBLAS handle. */
enum status diagnosis_explain_handle(enum status status, const char *gpu_uuid);

/* Adds the likely cause to the failure of a process that a library has ended, if its last output tells. */
enum status diagnosis_explain_abort(enum status status, const char *output);
