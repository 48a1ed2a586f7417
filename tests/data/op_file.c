/* Operations files: their defaults, the ways in which people type them, and their mistakes. */
#include "support.h"

#include "base/embedded.h"
#include "model/op_file.h"

static struct op_file file;

static enum status parse(const char *text)
{
    return op_file_parse(&scratch, text, "folder/my.ops", &file);
}

static void assert_written_as(const char *text, const char *wanted)
{
    assert_ok(parse(text));
    assert_string_equal(op_file_line(&scratch, file.entries), wanted);
}

static void the_shipped_files_are_as_capture_writes_them(void **state)
{
    (void)state;
    for (const struct embedded_file *each = embedded_ops; each->name; each++) {
        assert_ok(op_file_load(&scratch, text_split(&scratch, each->name, ".").items[0], &file));
        FOR_EACH_OF (entry, file.entries, file.count)
            assert_contains(each->content, text_format(&scratch, "\n%s\n", op_file_line(&scratch, entry)));
    }
    assert_refused(op_file_load(&scratch, "resnet5", &file), "did you mean resnet50?");
}

static void keys_set_the_operation(void **state)
{
    (void)state;
    assert_ok(parse("a conv direction=weight-gradient type=bf16 layout=nhwc input=2x6x10x20x30 filters=9 size=1x3x5 "
                    "stride=2 pad=0x1x2 dilation=1x1x3 groups=3 count=7"));

    const struct op *op = &file.entries[0].op;
    assert_string_equal(file.name, "my");
    assert_true(op->direction == DIRECTION_WEIGHT_GRADIENT && op->type == PRECISION_BF16 && op->layout == LAYOUT_NHWC);
    assert_true(op->batch == 2 && op->channels == 6 && op->filters == 9 && op->groups == 3 && op->rank == 3);
    assert_memory_equal(&op->axes[2], (&(struct op_axis){30, 5, 2, 2, 3}), sizeof(struct op_axis));
    assert_int_equal(file.entries[0].count, 7);
}

static void defaults_follow_from_the_other_keys(void **state)
{
    (void)state;
    assert_ok(
        parse("m matmul m=3 n=5 k=7 transpose-a=yes batch=2 ldc=4\na attention batch=1 heads=4 queries=9 head-size=8"));
    assert_memory_equal(file.entries[0].op.matmul.ld, ((int[]){7, 7, 4}), sizeof(int[3]));
    assert_memory_equal(file.entries[0].op.matmul.batch_stride, ((int[]){21, 35, 20}), sizeof(int[3]));

    const struct op_attention *attention = &file.entries[1].op.attention;
    assert_true(attention->kv_heads == 4 && attention->keys == 9 && attention->value_size == 8);
}

static void spelling_does_not_change_the_hash_and_a_count_does(void **state)
{
    const char *plain = "a conv direction=forward type=fp32 layout=nchw input=1x2x8x8 filters=4 size=3";

    (void)state;
    assert_written_as(plain, plain);
    struct digest hash = file.hash;
    assert_written_as("# mine\n\n  a\tCONV size = 3x3 Filters=4 input=1X2x8x8 stride=1 count=1 type=FP32 # stem",
                      plain);
    assert_string_equal(file.hash.hex, hash.hex);
    assert_ok(parse(text_format(&scratch, "%s count=2", plain)));
    assert_string_not_equal(file.hash.hex, hash.hex);
}

static void mistakes_are_named_with_their_line(void **state)
{
    static const char *const cases[][2] = {
        {"# nothing", "has no operation"},
        {"\nconv input=1x1x4 filters=1 size=1", "my.ops, line 2: an operation is a name, a kind and keys"},
        {"a matmul m=1 n=1 k=1\na matmul m=1 n=1 k=2", "line 2: there is an operation named a already"},
        {"a cnov", "did you mean conv?"},
        {"a conv input=1x1x4 size=1", "a needs filters="},
        {"a conv input=1x1x4 filters=1 size=1 padding=1", "'padding' is not a key of conv"},
        {"a conv input=1x1 filters=1 size=1", "give batch, channels and one to three sides"},
        {"a conv input=1x1x4x4 filters=1 size=1x1x1", "one for each of the input's 2 sides"},
        {"a conv input=1x1x4 filters=1 size=1 stride=0", "stride=0: give a whole number from 1"},
        {"a conv input=1x1x4 filters=1 size=3 dilation=2", "the filter is larger than the input"},
        {"a conv input=1x4x4 filters=6 size=1 groups=4", "groups must divide"},
        {"a conv input=1x1x4 filters=1 size=1 bias=yes direction=data-gradient", "only for direction=forward"},
        {"a conv input=2x1x32768x32768 filters=1 size=1", "over the limit of 2147483647"},
        {"a matmul m=4 n=4 k=4 lda=3", "lda is less than the rows"},
        {"a matmul m=4 n=4 k=4 batch=2 stride-c=8", "outputs overlap"},
        {"a matmul m=2000000 n=2000000 k=1", "limit of 2^40 values"},
        {"a attention type=fp32 batch=1 heads=1 queries=8 head-size=8", "needs type=bf16 or type=fp16"},
        {"a attention batch=1 heads=3 kv-heads=2 queries=8 head-size=8", "kv-heads must divide heads"},
        {"a attention batch=1 heads=1 queries=8 head-size=8 mask=1x1x4x8", "each size of the mask"},
        {"a attention batch=1 heads=1 queries=8 head-size=8 dropout=1", "from 0 to below 1"},
    };

    (void)state;
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_refused(parse(cases[i][0]), cases[i][1]);
}

static void there_is_a_limit_to_the_operations(void **state)
{
    struct text text = text_new(&scratch);

    (void)state;
    for (int i = 0; i < OP_FILE_MOST_ENTRIES; i++)
        text_add(&text, "m%d matmul m=1 n=1 k=1\n", i);
    assert_ok(parse(text.bytes));
    text_add(&text, "last matmul m=1 n=1 k=1\n");
    assert_refused(parse(text.bytes), "line 4097: there are over 4096 operations");
}

static void a_net_that_asks_for_more_is_pointed_here(void **state)
{
    static const char *const lines[] = {"d dropout rate=0.5", "n BatchNorm", "d dense units=10 dropout=0.5"};
    struct net net;

    (void)state;
    for (int i = 0; i < COUNT_OF(lines); i++)
        assert_refused(net_parse(lines[i], "my.net", (struct shape){1, 28, 28}, 10, &net), "docs/own-programs.md");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shipped_files_are_as_capture_writes_them),
        cmocka_unit_test(keys_set_the_operation),
        cmocka_unit_test(defaults_follow_from_the_other_keys),
        cmocka_unit_test(spelling_does_not_change_the_hash_and_a_count_does),
        cmocka_unit_test(mistakes_are_named_with_their_line),
        cmocka_unit_test(there_is_a_limit_to_the_operations),
        cmocka_unit_test(a_net_that_asks_for_more_is_pointed_here),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
