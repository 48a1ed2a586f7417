/* What is recorded of OpenBLAS, and when its kernels get a warning. */
#include <dlfcn.h>

#include "engines/cpu/blas.h"
#include "stack/libraries.h"
#include "support.h"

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
    assert_contains(blas_core_warning(&scratch, "Prescott", "avx2", NULL),
                    "Upgrade it, or set OPENBLAS_CORETYPE=Haswell");
    assert_contains(blas_core_warning(&scratch, "Barcelona", "avx512", NULL), "OPENBLAS_CORETYPE=SkylakeX");

    assert_null(blas_core_warning(&scratch, "Nehalem", "portable", NULL));
    assert_null(blas_core_warning(&scratch, "Zen", "avx2", NULL));
    assert_null(blas_core_warning(&scratch, "Zen", "avx512", NULL));
    assert_null(blas_core_warning(&scratch, "Cooperlake", "avx512", NULL));
}

static void a_setting_that_holds_it_back_is_named(void **state)
{
    (void)state;
    assert_contains(blas_core_warning(&scratch, "Haswell", "avx512", "Haswell"),
                    "Unset it, or set OPENBLAS_CORETYPE=SkylakeX");
    assert_null(blas_core_warning(&scratch, "Haswell", "avx2", "Haswell"));

    assert_contains(blas_core_warning(&scratch, "Haswell", "avx512", "SkylakeX"),
                    "Install a build of OpenBLAS that has the newer ones");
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
