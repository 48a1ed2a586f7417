/* What replaying can be held to with no GPU: NVRTC compiles the reference, and the real cuDNN takes every graph. */
#include <dlfcn.h>

#include "../engines/absent_gpu.h"
#include "cases.h"
#include "engines/gpu/compiler.h"
#include "engines/ops/replay.h"
#include "model/op_file.h"
#include "os/files.h"

static bool has_libcuda;

static void the_reference_compiles(void **state)
{
    struct compiler_target target;
    struct text image;

    (void)state;
    if (compiler_choose_target(75, &target) == STATUS_UNAVAILABLE)
        support_skip();
    assert_ok(compiler_compile(&scratch, "#include \"reference.cu\"\n", target, &image));
    assert_non_null(memmem(image.bytes, image.length, "batchnorm_backward", strlen("batchnorm_backward")));
}

static void assert_has_engines(const char *cases)
{
    struct replay_device device = {.stream = describe_gpu()};
    struct op_file file;

    assert_ok(op_file_parse(&scratch, cases, "cases", &file));
    FOR_EACH_OF (entry, file.entries, file.count) {
        struct replay replay;

        print_message("%s\n", entry->name);
        assert_ok(replay_describe(&replay, &device, &entry->op));
        assert_true(replay.call.candidate_count > 0);
        replay_close(&replay);
    }
}

static void cudnn_takes_every_convolution(void **state)
{
    (void)state;
    assert_has_engines(CONV_CASES);
}

static void cudnn_takes_every_attention(void **state)
{
    (void)state;
    if (!has_libcuda)
        skip();
    assert_has_engines(ATTENTION_CASES);
}

/* The engines of attention want a libcuda to be there from the start. The toolkit's stub will do. */
static int find_libcuda(void **state)
{
    Dl_info info;

    (void)state;
    has_libcuda = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!has_libcuda && cudnn_load() == STATUS_OK && dladdr(cudnn.cudnnCreate, &info))
        has_libcuda = dlopen(path_join(&scratch, path_folder(&scratch, info.dli_fname), "stubs/libcuda.so"), RTLD_LAZY);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_compiles),
        cmocka_unit_test(cudnn_takes_every_convolution),
        cmocka_unit_test(cudnn_takes_every_attention),
    };
    return cmocka_run_group_tests(tests, find_libcuda, NULL);
}
