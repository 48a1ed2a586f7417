/* Weights in and out, and files that do not fit the net. */
#include <math.h>
#include <string.h>

#include "model/net.h"
#include "os/files.h"
#include "support.h"

#define ENTRY(name, type, shape, offsets) \
    "\"" name "\":{\"dtype\":\"" type "\",\"shape\":[" shape "],\"data_offsets\":[" offsets "]}"
#define BIAS ENTRY("d.bias", "F32", "2", "0,8")
#define WEIGHT ENTRY("d.weight", "F32", "2,1", "8,16")

enum { PARAMETERS = 4 };

static const float DATA[] = {1, 2, 3, 4, NAN};
static struct net net;
static float parameters[PARAMETERS];

static int make_net(void **state)
{
    (void)state;
    return net_parse("d dense units=2", "my.net", (struct shape){1, 1, 1}, 2, &net) != STATUS_OK;
}

static enum status parse(const char *entries)
{
    const char *header = text_format(&scratch, "{%s}", entries);
    uint64_t header_bytes = strlen(header);
    struct text file = text_new(&scratch);

    text_add_bytes(&file, &header_bytes, sizeof header_bytes);
    text_add_bytes(&file, header, header_bytes);
    text_add_bytes(&file, DATA, sizeof DATA);
    return safetensors_parse(file.bytes, file.length, &net, parameters);
}

static void tensors_are_found_by_name_and_offset(void **state)
{
    const float wanted[] = {3, 4, 1, 2};

    (void)state;
    assert_ok(parse(BIAS ",\"__metadata__\":{\"a\":\"b\"}," ENTRY("D.weight", "F32", "2,1", "8,16")));
    assert_memory_equal(parameters, wanted, sizeof wanted);
}

static void what_is_written_is_read_back_and_no_part_of_it(void **state)
{
    const float written[] = {-0.0F, 1e-45F, 3e38F, 0.1F};
    const char *path = path_join(&scratch, support_folder(), "weights");
    struct text file;

    (void)state;
    assert_ok(safetensors_write(path, &net, written));
    assert_ok(safetensors_read(path, &net, parameters));
    assert_memory_equal(parameters, written, sizeof written);

    assert_ok(file_read(&scratch, path, 1 << 20, &file));
    for (size_t length = 0; length < file.length; length++)
        assert_refused(safetensors_parse(file.bytes, length, &net, parameters), "");
}

static void a_tensor_that_does_not_fit_is_named(void **state)
{
    static const char *const mistakes[][2] = {
        {ENTRY("fc.weight", "F32", "2,1", "8,16"), "no tensor d.weight, but there are d.bias, fc.weight; give"},
        {WEIGHT "," ENTRY("e.bias", "F32", "2", "0,8"), "no place for the tensor e.bias"},
        {WEIGHT "," WEIGHT, "duplicate"},
        {ENTRY("d.weight", "BF16", "2,1", "8,12"), "d.weight is BF16"},
        {ENTRY("d.weight", "F32", "1,2", "8,16"), "d.weight has the shape"},
        {ENTRY("d.weight", "F32", "2,1", "8,12"), "d.weight"},
        {ENTRY("d.weight", "F32", "2,1", "-8,0"), "d.weight"},
        {ENTRY("d.weight", "F32", "2,1", "9223372036854775799,9223372036854775807"), "d.weight"},
        {ENTRY("d.weight", "F32", "2,1", "12,20"), "d.weight"},
        {"\"d.weight\":7", "the entry for d.weight is damaged"},
    };

    (void)state;
    for (int i = 0; i < COUNT_OF(mistakes); i++)
        assert_refused(parse(text_format(&scratch, BIAS ",%s", mistakes[i][0])), mistakes[i][1]);
}

static void other_files_are_recognised(void **state)
{
    static const char *const wrong_formats[][2] = {
        {"PK\3\4 archive/data.pkl", "weights: this is a zip or pickle file, as torch.save writes"},
        {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
        {"<!DOCTYPE html>", "web page"},
        {"", "not a safetensors file"},
    };

    (void)state;
    for (int i = 0; i < COUNT_OF(wrong_formats); i++) {
        const char *path = support_write(support_folder(), "weights", wrong_formats[i][0]);

        assert_refused(safetensors_read(path, &net, parameters), wrong_formats[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tensors_are_found_by_name_and_offset),
        cmocka_unit_test(what_is_written_is_read_back_and_no_part_of_it),
        cmocka_unit_test(a_tensor_that_does_not_fit_is_named),
        cmocka_unit_test(other_files_are_recognised),
    };
    return cmocka_run_group_tests(tests, make_net, NULL) != 0;
}
