/* What is recorded of OpenBLAS, and when its kernels get a warning. */
#include <dlfcn.h>
#include <stdlib.h>

#include "engines/cpu/blas.h"
#include "stack/libraries.h"
#include "support.h"

static const char *warning_for(const char *core, const char *cpu_kernels)
{
    struct table *metadata = table_new(&scratch, "openblas_core,kernel_target");

    TABLE_ADD(metadata, core, cpu_kernels);
    return blas_warning(&scratch, metadata);
}

static void *openblas_function(const char *name)
{
    return dlsym(dlopen(libraries_path(&scratch, LIBRARY_OPENBLAS), RTLD_LAZY), name);
}

static void is_left_with_one_thread_and_is_described(void **state)
{
    struct table *metadata = table_new(&scratch, "");

    (void)state;
    table_add_row(metadata);
    assert_ok(blas_prepare(metadata));
    ((void (*)(int))openblas_function("openblas_set_num_threads"))(2);
    assert_ok(blas_prepare(metadata));

    assert_int_equal(((int (*)(void))openblas_function("openblas_get_num_threads"))(), 1);
    assert_string_equal(table_get(metadata, 0, "openblas_core"),
                        ((char *(*)(void))openblas_function("openblas_get_corename"))());
    assert_true(text_starts_with(table_get(metadata, 0, "openblas_version"), "0."));
    assert_true(*table_get(metadata, 0, "openblas_threading"));
}

static void a_fallback_gets_a_warning_with_the_fix(void **state)
{
    (void)state;
    unsetenv("OPENBLAS_CORETYPE");
    assert_contains(warning_for("Prescott", "avx2"), "Upgrade it, or set OPENBLAS_CORETYPE=Haswell");
    assert_contains(warning_for("Barcelona", "avx512"), "OPENBLAS_CORETYPE=SkylakeX");

    assert_null(warning_for("Nehalem", "portable"));
    assert_null(warning_for("Zen", "avx2"));
    assert_null(warning_for("Zen", "avx512"));
    assert_null(warning_for("Cooperlake", "avx512"));
}

static void a_setting_that_holds_it_back_is_named(void **state)
{
    (void)state;
    setenv("OPENBLAS_CORETYPE", "Haswell", 1);
    assert_contains(warning_for("Haswell", "avx512"), "Unset it, or set OPENBLAS_CORETYPE=SkylakeX");
    assert_null(warning_for("Haswell", "avx2"));

    setenv("OPENBLAS_CORETYPE", "SkylakeX", 1);
    assert_contains(warning_for("Haswell", "avx512"), "Install a build of OpenBLAS that has the newer ones");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_left_with_one_thread_and_is_described),
        cmocka_unit_test(a_fallback_gets_a_warning_with_the_fix),
        cmocka_unit_test(a_setting_that_holds_it_back_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
