/* Replaying on a GPU: right operations pass, and one spoilt element or one stray write does not. */
#include "support.h"

#include "cases.h"
#include "engines/ops/replay.h"
#include "model/op_file.h"

static struct replay_device device;

static struct op_file parse(const char *text)
{
    static enum status opened = STATUS_FAILED;
    struct table *metadata = table_new(&scratch, "");
    struct op_file file;

    table_add_row(metadata);
    if (opened != STATUS_OK)
        opened = replay_device_open(&device, 0, true, metadata);
    if (opened == STATUS_UNAVAILABLE)
        support_skip();
    assert_ok(opened);
    assert_ok(op_file_parse(&scratch, text, "cases", &file));
    return file;
}

static void replay_all(const char *text)
{
    struct op_file file = parse(text);
    int failures = 0;

    FOR_EACH_OF (entry, file.entries, file.count) {
        struct replay replay;
        double error = -1;
        enum status status = replay_open(&replay, &device, &entry->op);

        if (status == STATUS_OK)
            status = replay_check(&replay, &error);
        if (status == STATUS_OK)
            status = replay_time(&replay);
        if (status == STATUS_OK)
            status = replay_time_alternatives(&replay, 1);

        /* GPUs before Ampere have no bf16, and no attention. */
        bool is_excused = status == STATUS_UNAVAILABLE && device.gpu.capability < 80;
        print_message("%s: error %.2g %s\n", entry->name, error, status == STATUS_OK ? "" : status_message());
        failures += !is_excused && (status != STATUS_OK || !(replay.call.chosen->time_us > 0));
        if (status == STATUS_OK && entry->op.kind == OP_MATMUL)
            assert_in_range(replay.call.chosen->workspace_bytes, 0, (size_t)entry->op.matmul.workspace_mib << 20);
        replay_close(&replay);
    }
    assert_int_equal(failures, 0);
}

static void right_operations_pass(void **state)
{
    (void)state;
    replay_all(text_format(&scratch, "%s%s%s", OTHER_CASES, CONV_CASES, ATTENTION_CASES));
}

enum { FP16_EIGHT = 0x4800, FP16_NAN = 0x7e00, FP16_ONE = 0x3c00, FP16_SIGN = 0x8000, FP16_QUARTER_BIT = 0x100 };

/* The next element that is at least 1 in size. */
static long long find_sizeable(device_address address, long long element, uint16_t *bits)
{
    for (;; element++) {
        assert_ok(gpu_download(&device.gpu, bits, address + 2 * element, sizeof *bits));
        if ((*bits & ~FP16_SIGN) >= FP16_ONE)
            return element;
    }
}

/* Overwrites one element in fp16. */
static void plant(const char *line, int slot, long long element, uint16_t bits, const char *words)
{
    struct op_file file = parse(line);
    struct replay replay;
    double error;

    assert_ok(replay_open(&replay, &device, &file.entries[0].op));
    assert_ok(replay_check(&replay, &error));
    assert_ok(gpu_upload(&device.gpu, replay.problem.views[slot].address + 2 * element, &bits, sizeof bits));
    assert_fails(replay_check(&replay, &error), STATUS_REGRESSION, words);
    replay_close(&replay);
}

/* Flips one bit of one element, which changes it by an eighth to a quarter. */
static void plant_bit_flip(const char *line, int slot, long long from)
{
    struct op_file file = parse(line);
    struct replay replay;
    uint16_t bits;

    assert_ok(replay_open(&replay, &device, &file.entries[0].op));
    long long element = find_sizeable(replay.problem.views[slot].address, from, &bits);
    replay_close(&replay);
    plant(line, slot, element, bits ^ FP16_QUARTER_BIT, text_format(&scratch, "element %lld of ", element));
}

static void one_wrong_element_is_found(void **state)
{
    const char *conv = "c conv type=fp16 layout=nhwc input=32x64x112x112 filters=64 size=3 pad=1";
    const char *matmul = "m matmul type=fp16 m=4096 n=8192 k=512";

    (void)state;
    plant(conv, CONV_Y, 12345678, FP16_EIGHT, "element 12345678 of y has a relative error");
    plant(conv, CONV_Y, 32 * 64 * 112 * 112 - 1, FP16_NAN, "element 25690111 of y is not a number");
    plant(matmul, MATMUL_C, 33554431, FP16_EIGHT, "element 33554431 of C has a relative error");
    plant_bit_flip(conv, CONV_Y, 20000000);
    plant_bit_flip(matmul, MATMUL_C, 30000000);
    plant("n batchnorm type=fp16 input=8x16x9x9 direction=backward", NORM_DX, 77, FP16_EIGHT, "element 77 of dx");
}

static void one_wrong_element_of_attention_is_found(void **state)
{
    const char *line = "a attention type=fp16 batch=2 heads=2 queries=128 head-size=64 direction=backward";

    (void)state;
    if (parse(line).count && device.gpu.capability < 80)
        skip();
    for (int slot = HEAD_DQ; slot <= HEAD_DV; slot++)
        plant(line, slot, 4321, FP16_EIGHT, "element 4321 of d");
}

static void a_stray_write_is_found(void **state)
{
    (void)state;
    plant("m matmul type=fp16 m=64 n=64 k=64", MATMUL_C, 64 * 64, 0, "it writes past the end of C");
    plant("m matmul type=fp16 m=64 n=64 k=64", MATMUL_B, -1, 0, "it writes before the start of B");
}

static void what_does_not_fit_says_so(void **state)
{
    struct op_file file = parse("m matmul m=1000000 n=1000000 k=8");
    struct replay replay;

    (void)state;
    assert_fails(replay_open(&replay, &device, &file.entries[0].op), STATUS_UNAVAILABLE, "does not fit");
    replay_close(&replay);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_wrong_element_is_found),
        cmocka_unit_test(a_stray_write_is_found),
        cmocka_unit_test(what_does_not_fit_says_so),
        cmocka_unit_test(right_operations_pass),
        cmocka_unit_test(one_wrong_element_of_attention_is_found),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    replay_device_close(&device);
    return failures;
}
