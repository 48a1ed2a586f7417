#include "engines/cpu/blas_setup.h"

#include <cblas.h>

#include "os/host.h"

enum status blas_setup_prepare(struct table *metadata)
{
    static const char *const threadings[] = {"none", "pthread", "openmp"};
    struct strings words = text_split(metadata->arena, openblas_get_config(), " ");
    unsigned threading = (unsigned)openblas_get_parallel();

    openblas_set_num_threads(1);
    if (openblas_get_num_threads() != 1)
        return FAIL(STATUS_FAILED, "OpenBLAS keeps %d threads of its own; unset OPENBLAS_NUM_THREADS",
                    openblas_get_num_threads());

    if (words.count > 1 && text_equal(words.items[0], "OpenBLAS"))
        TABLE_SET(metadata, "openblas_version", "%s", words.items[1]);
    TABLE_SET(metadata, "openblas_core", "%s", openblas_get_corename());
    TABLE_SET(metadata, "openblas_threading", "%s", threading <= OPENBLAS_OPENMP ? threadings[threading] : "");
    return STATUS_OK;
}

const char *blas_setup_warning(struct arena *arena, const char *core, const char *cpu_kernels)
{
    static const char *const before_avx2[] = {"Katmai",  "Prescott",  "Core2",       "Penryn",  "Dunnington", "Atom",
                                              "Nehalem", "Barcelona", "Sandybridge", "Opteron", "Unknown",    NULL};
    static const char *const before_avx512[] = {"Haswell", "Zen", NULL};
    bool has_avx512 = text_equal(cpu_kernels, "avx512");
    bool is_far_behind = text_starts_with(cpu_kernels, "avx") && text_choice(core, before_avx2) >= 0;
    bool is_behind = is_far_behind || (has_avx512 && text_choice(core, before_avx512) >= 0);
    const char *fitting = has_avx512 ? "SkylakeX" : "Haswell";

    if (is_behind && host_variable("OPENBLAS_CORETYPE"))
        return text_format(arena,
                           "OPENBLAS_CORETYPE holds OpenBLAS to its %s kernels, which are slow for this CPU and "
                           "flatter the GPU. Unset it, or set OPENBLAS_CORETYPE=%s",
                           core, fitting);
    if (is_far_behind)
        return text_format(arena,
                           "OpenBLAS does not know this CPU, and uses its slow %s kernels, which flatters the GPU. "
                           "Upgrade it, or set OPENBLAS_CORETYPE=%s",
                           core, fitting);
    return NULL;
}
