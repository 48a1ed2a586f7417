/* The cache of kernels and reference results gives back what was put in, or nothing. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "engines/gpu/compiler.h"
#include "os/files.h"
#include "support.h"

static const char VALUE[] = "code\0with a zero";
static const char *folder;

static int empty_cache(void **state)
{
    const char *home = support_folder();

    (void)state;
    folder = path_join(&scratch, home, "lenet-bench/computed");
    return setenv("XDG_CACHE_HOME", home, 1);
}

static const char *only_entry(void)
{
    struct strings names = folder_list(&scratch, folder);

    assert_int_equal(names.count, 1);
    return path_join(&scratch, folder, names.items[0]);
}

static struct text read_entry(void)
{
    struct text entry;

    assert_ok(file_read(&scratch, only_entry(), 1 << 24, &entry));
    return entry;
}

static bool has(const char *key)
{
    struct text value;
    return cache_get(&scratch, key, &value);
}

static void a_value_comes_back_under_its_key_alone(void **state)
{
    struct text value;

    (void)state;
    cache_put("key", VALUE, sizeof VALUE);
    assert_true(cache_get(&scratch, "key", &value));
    assert_int_equal(value.length, sizeof VALUE);
    assert_memory_equal(value.bytes, VALUE, sizeof VALUE);

    const char *other = path_join(&scratch, folder, digest_of("other", strlen("other")).hex);
    assert_ok(file_rename(only_entry(), other));
    assert_false(has("other"));
}

static void a_cut_or_changed_entry_is_missing(void **state)
{
    (void)state;
    cache_put("key", VALUE, sizeof VALUE);
    struct text entry = read_entry();

    for (size_t at = 0; at < entry.length; at += 7) {
        assert_ok(file_write(only_entry(), entry.bytes, at));
        assert_false(has("key"));

        entry.bytes[at] ^= 1;
        assert_ok(file_write(only_entry(), entry.bytes, entry.length));
        assert_false(has("key"));
        entry.bytes[at] ^= 1;
    }
}

static void the_folder_is_private_or_not_used(void **state)
{
    struct stat info;

    (void)state;
    if (ON_WINDOWS)
        skip(); /* its files have no such modes */
    umask(0);
    cache_put("key", VALUE, sizeof VALUE);
    assert_int_equal(stat(folder, &info), 0);
    assert_int_equal(info.st_mode & 0777, 0700);

    assert_int_equal(chmod(folder, 0770), 0);
    assert_false(has("key"));
    cache_put("other", VALUE, sizeof VALUE);
    assert_int_equal(folder_list(&scratch, folder).count, 1);
}

static void what_was_used_longest_ago_makes_room(void **state)
{
    const size_t third = 340 << 10;
    const char *value = ARENA_NEW(&scratch, char, 4 * third);

    (void)state;
    assert_int_equal(setenv("BENCH_CACHE_MIB", "1", 1), 0);
    cache_put("first", value, third);
    cache_put("second", value, third);
    cache_put("third", value, third);
    assert_true(has("first"));
    cache_put("fourth", value, third);
    cache_put("too large", value, 4 * third);

    assert_true(has("first") && has("third") && has("fourth"));
    assert_int_equal(folder_list(&scratch, folder).count, 3);
    assert_int_equal(unsetenv("BENCH_CACHE_MIB"), 0);
}

static void compile(const char *kernel)
{
    const char *source = text_format(&scratch, "extern \"C\" __global__ void %s() {}", kernel);
    struct compiler_target target;
    struct text image;

    if (compiler_choose_target(75, &target) == STATUS_UNAVAILABLE)
        support_skip();
    assert_ok(compiler_compile(&scratch, source, target, &image));
    assert_non_null(memmem(image.bytes, image.length, kernel, strlen(kernel)));
}

static void a_damaged_or_stale_kernel_is_compiled_again(void **state)
{
    (void)state;
    compile("first_kernel");
    struct text entry = read_entry();

    assert_ok(file_write(only_entry(), entry.bytes + 1, entry.length - 1));
    compile("first_kernel");
    assert_int_equal(read_entry().length, entry.length);
    compile("second_kernel");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_value_comes_back_under_its_key_alone, empty_cache),
        cmocka_unit_test_setup(a_cut_or_changed_entry_is_missing, empty_cache),
        cmocka_unit_test_setup(the_folder_is_private_or_not_used, empty_cache),
        cmocka_unit_test_setup(what_was_used_longest_ago_makes_room, empty_cache),
        cmocka_unit_test_setup(a_damaged_or_stale_kernel_is_compiled_again, empty_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
