#include "engines/cpu/blas_setup.h"

#include "base/numbers.h"
#include "base/path.h"
#include "openblas_folder.h"
#include "os/host.h"
#include "os/library.h"
#include "stack/libraries.h"

#define OPENBLAS_SYMBOL(function) \
    {.name = #function, .offset = offsetof(struct openblas_api, function), .required = true},

struct openblas_api openblas;

enum status blas_setup_load(void)
{
    static const struct library_symbol symbols[] = {OPENBLAS_FUNCTIONS(OPENBLAS_SYMBOL)};
    const char *name = libraries_files(LIBRARY_OPENBLAS)->names[0];
    struct arena arena = {0};

    /* After the library path comes the one that we were built with. The system's may be another, as under conda. */
    const char *const names[] = {path_join(&arena, OPENBLAS_FOLDER, name), name, NULL};

    /*
     * As it loads, OpenBLAS starts a thread with 128 MiB of address space for each core. They would compete with the
     * engine's own, and under `ulimit -v` they wait for their memory for ever. Only the environment can stop that.
     */
    host_set_variable("OPENBLAS_NUM_THREADS", "1");

    enum status status = library_load(&(struct library){names, symbols, COUNT_OF(symbols)}, NULL, &openblas);
    arena_free(&arena);
    if (status == STATUS_UNAVAILABLE)
        return status_fix(
            FAIL(status, "OpenBLAS was not found: %s is neither in %s nor on the library path", name, OPENBLAS_FOLDER),
            "install it, on Debian or Ubuntu with: sudo apt-get install libopenblas0-pthread");
    return status;
}

enum status blas_setup_prepare(struct table *metadata)
{
    static const char *const threadings[] = {"none", "pthread", "openmp"};

    TRY(blas_setup_load());
    openblas.openblas_set_num_threads(1);
    if (openblas.openblas_get_num_threads() != 1)
        return FAIL(STATUS_FAILED, "OpenBLAS keeps %d threads of its own, though it was asked for one",
                    openblas.openblas_get_num_threads());

    struct strings words = text_split(metadata->arena, openblas.openblas_get_config(), " ");
    unsigned threading = (unsigned)openblas.openblas_get_parallel();
    if (words.count > 1 && text_equal(words.items[0], "OpenBLAS"))
        TABLE_SET(metadata, "openblas_version", "%s", words.items[1]);
    TABLE_SET(metadata, "openblas_core", "%s", openblas.openblas_get_corename());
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
