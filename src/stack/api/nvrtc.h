/* NVRTC, the kernel compiler. It needs no GPU. */
#pragma once

#include "stack/api/api.h"

struct _nvrtcProgram; /* NOLINT(bugprone-reserved-identifier): NVIDIA's name for it */

/* clang-format off */
#define NVRTC_FUNCTIONS(X) \
    X(REQUIRED, unsigned, nvrtcVersion, int *, int *) \
    X(REQUIRED, const char *, nvrtcGetErrorString, unsigned) \
    X(REQUIRED, unsigned, nvrtcCreateProgram, struct _nvrtcProgram **, const char *, const char *, int, \
      const char *const *, const char *const *) \
    X(REQUIRED, unsigned, nvrtcDestroyProgram, struct _nvrtcProgram **) \
    X(REQUIRED, unsigned, nvrtcCompileProgram, struct _nvrtcProgram *, int, const char *const *) \
    X(REQUIRED, unsigned, nvrtcGetProgramLogSize, struct _nvrtcProgram *, size_t *) \
    X(REQUIRED, unsigned, nvrtcGetProgramLog, struct _nvrtcProgram *, char *) \
    X(REQUIRED, unsigned, nvrtcGetPTXSize, struct _nvrtcProgram *, size_t *) \
    X(REQUIRED, unsigned, nvrtcGetPTX, struct _nvrtcProgram *, char *) \
    X(OPTIONAL, unsigned, nvrtcGetCUBINSize, struct _nvrtcProgram *, size_t *) \
    X(OPTIONAL, unsigned, nvrtcGetCUBIN, struct _nvrtcProgram *, char *) \
    X(OPTIONAL, unsigned, nvrtcGetNumSupportedArchs, int *) \
    X(OPTIONAL, unsigned, nvrtcGetSupportedArchs, int *)
/* clang-format on */

struct nvrtc_api {
    NVRTC_FUNCTIONS(API_POINTER)
    struct api_version version;
};

extern struct nvrtc_api nvrtc;

enum status nvrtc_load(void);
enum status nvrtc_check(unsigned result, const char *call);

#define NVRTC(call, ...) nvrtc_check(nvrtc.call(__VA_ARGS__), #call)
