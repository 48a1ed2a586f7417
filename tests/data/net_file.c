/* Net files: the shapes that follow from them, the ways in which editors save them, and their mistakes. */
#include <string.h>

#include "base/unicode.h"
#include "os/files.h"
#include "support.h"

static const struct shape MNIST = {1, 28, 28};
static const char PLAIN[] = "c conv filters=4 size=3 activation=relu\nd dense units=classes\n";

static struct net net;

static enum status parse(const char *text)
{
    return net_parse(text, "my.net", MNIST, 10, &net);
}

static enum status load(const void *bytes, size_t length)
{
    const char *path = path_join(&scratch, support_folder(), "my.net");

    assert_ok(file_write(path, bytes, length));
    return net_load(path, MNIST, 10, &net);
}

static void the_shipped_nets_have_their_published_sizes(void **state)
{
    static const struct {
        const char *name;
        size_t parameters;
    } nets[] = {{"lenet5", 431080}, {"lenet5-classic", 61706}, {"mlp", 104938}, {"vgg", 2329546}};

    (void)state;
    for (int i = 0; i < COUNT_OF(nets); i++) {
        assert_ok(net_load(nets[i].name, MNIST, 10, &net));
        assert_string_equal(net.name, nets[i].name);
        assert_int_equal(net.parameter_count, nets[i].parameters);
    }
}

static void shapes_follow_from_the_data(void **state)
{
    const char *text = "c conv filters=3 size=4 stride=2 pad=1\np maxpool size=3\nd dense units=classes";
    const struct shape wanted[] = {{3, 10, 16}, {3, 3, 5}, {27, 1, 1}};

    (void)state;
    assert_ok(net_parse(text, "my.net", (struct shape){1, 21, 32}, 27, &net));
    for (int i = 0; i < COUNT_OF(wanted); i++)
        assert_memory_equal(&net.layers[i].out, &wanted[i], sizeof wanted[i]);
    assert_int_equal(net.parameter_count, 3 * (16 + 1) + 27 * (45 + 1));

    struct digest hash = net.hash;
    assert_ok(net_parse(net_write(&scratch, &net), "again", net.input, 27, &net));
    assert_string_equal(net.hash.hex, hash.hex);
}

static void spelling_does_not_change_the_net(void **state)
{
    static const char *const spellings[] = {
        "\357\273\277c conv filters=4 size=3 activation=relu\r\nd dense units=classes\r\n",
        "c conv filters=4 size=3 activation=relu\rd dense units=classes",
        "\tc\tconv\tfilters=4\tsize=3\tactivation=relu\t\n\n\nd\tdense\tunits=classes",
        "C CONV FILTERS=4 Size=3 ACTIVATION=ReLU\nD Dense UNITS=CLASSES",
        "c conv filters = 4 size= 3 activation =relu\nd\302\240dense units=classes\n\032",
        "# caf\351\nother conv activation=relu pad=0 size=3 stride=1 filters=4# note\nd dense units=10",
    };
    char utf16[2 * sizeof PLAIN] = "\xff\xfe";

    (void)state;
    assert_ok(parse(PLAIN));
    struct digest hash = net.hash;

    for (int i = 0; i < COUNT_OF(spellings); i++) {
        assert_ok(load(spellings[i], strlen(spellings[i])));
        assert_string_equal(net.hash.hex, hash.hex);
    }
    for (size_t i = 0; PLAIN[i]; i++)
        utf16[2 + 2 * i] = PLAIN[i];
    assert_ok(load(utf16, sizeof utf16));
    assert_string_equal(net.hash.hex, hash.hex);

    assert_ok(unicode_set_encoding("UTF-16LE"));
    assert_ok(load(utf16 + 2, sizeof utf16 - 2));
    assert_ok(load(PLAIN, strlen(PLAIN)));
    assert_ok(unicode_set_encoding(NULL));
    assert_refused(load("\x89PNG\0\0", 6), "my.net: this is not a text file");
}

static void each_key_changes_the_hash(void **state)
{
    static const char *const layers[] = {
        "conv filters=1 size=2",
        "conv filters=2 size=2",
        "conv filters=1 size=3",
        "conv filters=1 size=2 stride=2",
        "conv filters=1 size=2 pad=1",
        "conv filters=1 size=2 activation=tanh",
        "maxpool size=2",
        "avgpool size=2",
    };
    struct strings hashes = {0};

    (void)state;
    for (int i = 0; i < COUNT_OF(layers); i++) {
        assert_ok(parse(text_format(&scratch, "a %s\nd dense units=classes", layers[i])));
        assert_false(strings_contain(hashes, net.hash.hex));
        strings_add(&scratch, &hashes, text_copy(&scratch, net.hash.hex));
    }
}

static void a_mistake_gets_its_line_and_its_fix(void **state)
{
    static const char *const mistakes[][2] = {
        {"conv filters=2 size=3", "a layer is a name, a kind and keys"},
        {"b cnov filters=2", "'cnov' is not a kind of layer; did you mean conv?"},
        {"b conv filter=2", "'filter' is not a key of conv; did you mean filters?"},
        {"b maxpool size=2 stride=1", "'stride' is not a key of maxpool; choose from size"},
        {"b conv filters=2", "b needs size=NUMBER"},
        {"b conv filters 2 size 3", "filters has no value; write filters=VALUE"},
        {"b conv size=3 size=3", "size is given twice"},
        {"b conv filters=2 size=5x5", "size=5x5: give a whole number"},
        {"b conv filters=2 size=3 stride=0", "stride=0: give a whole number from 1"},
        {"b dense units=4294967306", "units=4294967306: give a whole number"},
        {"b dense units=10 activation=sigmoid", "'sigmoid' is not an activation; choose from none, relu, tanh"},
        {"b conv filters=2 size=15", "size=15 does not fit b's input of 14 x 14"},
        {"a dense units=10", "two layers are called a; rename one"},
        {"b\"; dense units=10", "'b\";' cannot name a layer"},
        {"b dense units=9\n# the end\n", "the last layer, b, puts out 9 x 1 x 1 values, and the data has 10 classes"},
    };

    (void)state;
    for (int i = 0; i < COUNT_OF(mistakes); i++)
        assert_refused(parse(text_format(&scratch, "# A net\n\na maxpool size=2\n%s", mistakes[i][0])),
                       text_format(&scratch, "my.net, line 4: %s", mistakes[i][1]));
    assert_refused(parse("a dense units=5\nb maxpool size=1"), "line 2: a maxpool layer cannot follow a dense one");
    assert_refused(parse(""), "there is no layer to train");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shipped_nets_have_their_published_sizes),
        cmocka_unit_test(shapes_follow_from_the_data),
        cmocka_unit_test(spelling_does_not_change_the_net),
        cmocka_unit_test(each_key_changes_the_hash),
        cmocka_unit_test(a_mistake_gets_its_line_and_its_fix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
