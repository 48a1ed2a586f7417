#include "shapes.h"

#include <string.h>

#define CLASSIFIER "out dense units=classes\n"

/* clang-format off */
const struct shape_case shape_cases[] = {
    {"lenet5 with a short last batch", "lenet5", 28, 28, 10, .batch = 16, .images = 37},
    {"lenet5-classic with adam", "lenet5-classic", 28, 28, 10, .batch = 8, .images = 19, .optimizer = OPTIMIZER_ADAM},
    {"mlp with batches of several chunks", "mlp", 28, 28, 10, .batch = 300, .images = 610},
    {"batch 1", "c conv filters=3 size=3\n p maxpool size=2\n" CLASSIFIER, 8, 8, 3, .batch = 1, .images = 3},
    {"many steps", "c conv filters=4 size=3 activation=tanh\n p avgpool size=2\n" CLASSIFIER,
     6, 6, 4, .batch = 2, .images = 151},
    {"odd sizes, strides and remainders",
     "a conv filters=7 size=4 stride=2 pad=3 activation=relu\n p maxpool size=3\n"
     "b conv filters=33 size=2 pad=1 activation=tanh\n q avgpool size=2\n d dense units=37 activation=tanh\n"
     CLASSIFIER, 23, 17, 5, .batch = 7, .images = 17},
    {"convolutions in a row",
     "a conv filters=16 size=3 pad=1 activation=relu\n b conv filters=70 size=3 pad=1 activation=relu\n"
     "p maxpool size=2\n c conv filters=20 size=3 stride=2\n d conv filters=9 size=1 pad=1\n" CLASSIFIER,
     19, 19, 10, .batch = 5, .images = 11},
    {"a padded lenet with remainders",
     "a conv filters=18 size=5 pad=1 activation=relu\n p maxpool size=2\n b conv filters=42 size=5 pad=1\n"
     "q maxpool size=2\n" CLASSIFIER,
     25, 21, 10, .batch = 61, .images = 70, .optimizer = OPTIMIZER_SGD},
    {"a strided pair on an odd image, and many classes",
     "a conv filters=10 size=7 stride=2 pad=3 activation=relu\n p maxpool size=2\n b conv filters=9 size=3 pad=1\n"
     "q maxpool size=2\n d dense units=300 activation=tanh\n" CLASSIFIER,
     25, 21, 47, .batch = 18, .images = 41, .optimizer = OPTIMIZER_ADAM},
    {"a pair that pools only once",
     "a conv filters=6 size=2 activation=relu\n p avgpool size=2\n b conv filters=12 size=4 pad=2 activation=relu\n"
     CLASSIFIER, 12, 14, 4, .batch = 5, .images = 12},
    {"a stride wider than the filter", "a conv filters=5 size=1\n b conv filters=6 size=2 stride=3\n" CLASSIFIER,
     10, 9, 2, .batch = 3, .images = 7, .optimizer = OPTIMIZER_ADAM},
    {"a first filter too wide to unfold", "a conv filters=3 size=6 pad=1\n p maxpool size=2\n" CLASSIFIER,
     9, 11, 3, .batch = 4, .images = 9},
    {"pooling first, twice, and wide",
     "p avgpool size=2\n a conv filters=6 size=3 pad=1 activation=relu\n q maxpool size=5\n r maxpool size=2\n"
     "b conv filters=5 size=1\n s avgpool size=1\n t avgpool size=2\n" CLASSIFIER,
     45, 41, 6, .batch = 4, .images = 9},
    {"no dense layer", "a conv filters=8 size=3 activation=relu\n b conv filters=classes size=3\n p avgpool size=6\n",
     10, 10, 7, .batch = 6, .images = 14},
    {"a convolution last", "p maxpool size=2\n a conv filters=classes size=3 activation=tanh\n",
     7, 7, 3, .batch = 200, .images = 450},
    {"one dense layer on an odd image", CLASSIFIER, 5, 7, 47, .batch = 9, .images = 20},
    {"a wide classifier",
     "a dense units=2 activation=tanh\n b dense units=301\n c dense units=classes activation=relu\n",
     4, 4, 200, .batch = 33, .images = 70, .optimizer = OPTIMIZER_SGD},
    {"ties in fused pooling", "a conv filters=5 size=3\n p maxpool size=2\n" CLASSIFIER,
     10, 10, 4, .batch = 6, .images = 6, .all_ties = true},
    {"ties in wide pooling", "a conv filters=5 size=3\n p maxpool size=6\n" CLASSIFIER,
     15, 15, 4, .batch = 6, .images = 6, .all_ties = true},
};
/* clang-format on */

const int shape_case_count = COUNT_OF(shape_cases);

const struct net *shape_case_net(const struct shape_case *shape)
{
    struct net *net = ARENA_NEW(&scratch, struct net, 1);
    struct shape input = {1, shape->height, shape->width};

    assert_ok(strchr(shape->net, '\n') ? net_parse(shape->net, "case", input, shape->classes, net)
                                       : net_load(shape->net, input, shape->classes, net));
    return net;
}
