/* The links that make a stack: whether NVRTC, cuBLAS and cuDNN load, what they are, and whether they fit. */
#include "worker/probe.h"

#include "engines/gpu/compiler.h"
#include "stack/api/cublas.h"
#include "stack/api/cudnn.h"
#include "stack/api/nvrtc.h"
#include "stack/diagnosis.h"
#include "worker/channel.h"
#include "worker/measure.h"

/* Sent at once, so that it is known even if the library then ends the process. */
static enum status report_library(struct session *session, const char *prefix, const char *column, const char *version)
{
    struct table *metadata = session->setup.metadata;
    const char *path = library_find_mapped(session->arena, prefix);
    const char *in_name = library_version_in_name(path);

    /* The file's name often has a digit more than the library tells. */
    bool name_is_fuller = text_starts_with(in_name, text_format(session->arena, "%s.", version));
    TABLE_SET(metadata, column, "%s", version);
    TABLE_SET(metadata, "version", "%s", name_is_fuller ? in_name : version);
    TABLE_SET(metadata, "path", "%s", path);
    TABLE_SET(metadata, "detail", "%s, %s", table_get(metadata, 0, "version"), path);
    return channel_send(MESSAGE_METADATA, metadata);
}

/* Past the cache of compiled kernels, which would hide a broken compiler. */
static enum status compile_a_kernel(void)
{
    struct _nvrtcProgram *program;

    TRY(NVRTC(nvrtcCreateProgram, &program, "__global__ void clear(float *x) { *x = 0; }", "probe.cu", 0, NULL, NULL));
    enum status status = NVRTC(nvrtcCompileProgram, program, 0, NULL);
    (void)nvrtc.nvrtcDestroyProgram(&program);

    TRY(diagnosis_check_nvrtc_parts());
    return status;
}

enum status probe_nvrtc(struct session *session)
{
    int capability = session->job->probe.capability;
    struct compiler_target target;

    TRY(nvrtc_load());
    TRY(report_library(session, "libnvrtc.so", "cuda_version",
                       text_format(session->arena, "%d.%d", nvrtc.version.major, nvrtc.version.minor)));
    if (capability) {
        TRY(diagnosis_load_driver());
        TRY(diagnosis_check_driver_age("CUDA", nvrtc.version));
        TRY(compiler_choose_target(capability, &target));
    }
    return compile_a_kernel();
}

static const char *spell(struct arena *arena, struct api_version version)
{
    return text_format(arena, "%d.%d.%d", version.major, version.minor, version.patch);
}

enum status probe_cublas(struct session *session)
{
    TRY(cublas_load());
    TRY(report_library(session, "libcublas.so", "cublas_version", spell(session->arena, cublas.version)));
    return nvrtc_load() == STATUS_OK ? diagnosis_check_cublas() : STATUS_OK;
}

enum status probe_cudnn(struct session *session)
{
    struct table *metadata = session->setup.metadata;
    int capability = session->job->probe.capability;

    TRY(cudnn_load());
    TABLE_SET(metadata, "built_for", "%d.%d", cudnn.built_for.major, cudnn.built_for.minor);
    TRY(report_library(session, "libcudnn.so", "cudnn_version", spell(session->arena, cudnn.version)));
    TABLE_SET(metadata, "detail", "%s, built for CUDA %s", table_get(metadata, 0, "detail"),
              table_get(metadata, 0, "built_for"));
    TRY(diagnosis_check_cudnn_parts());

    /* Their own links tell if these two are missing. */
    if (nvrtc_load() != STATUS_OK || cublas_load() != STATUS_OK)
        return STATUS_OK;
    TABLE_SET(metadata, "can_capture", "%s", diagnosis_libraries_are_modern() ? "yes" : "no");
    if (capability)
        TRY(diagnosis_load_driver());
    return diagnosis_check_libraries(capability);
}
