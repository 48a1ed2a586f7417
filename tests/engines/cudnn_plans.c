/* The real cuDNN must offer a plan for each graph of ours. From 9.11 on, a GPU's description will do for that. */
#include <string.h>

#include "absent_gpu.h"
#include "engines/cudnn/graph/blocks.h"
#include "shapes.h"

enum { MULTIPROCESSORS = 132 };

static const struct shape_case LENET5 = {"", "lenet5", 28, 28, 10, .batch = 64};
static const struct shape_case VGG = {"", "vgg", 28, 28, 10, .batch = 64};

static void assert_has_plan(const struct stream *stream, struct op op)
{
    struct call call = {&graph_api, .op = op};
    int first = 0;

    assert_ok(graph_api.describe(&scratch, &call));
    assert_ok(graph_api.list(&scratch, &call, stream));
    while (first < call.candidate_count && graph_api.build(&call, &call.candidates[first], stream) != STATUS_OK)
        first++;
    assert_true(first < call.candidate_count);
    assert_true(call.candidates[first].preference > 0);
    assert_true(text_starts_with(call.candidates[first].name, "eng"));
    graph_api.destroy(&call);
}

static void assert_net_has_plans(const struct shape_case *shape, enum precision precision)
{
    struct stream stream = describe_gpu();
    struct blocks *blocks = ARENA_NEW(&scratch, struct blocks, 1);

    blocks_plan(blocks, shape_case_net(shape), shape->batch, precision, MULTIPROCESSORS);
    FOR_EACH (block, *blocks) {
        if (!block->stage.layer || block->is_dense)
            continue;
        for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
            if (direction != DIRECTION_DATA_GRADIENT || block->input_requires_grad)
                assert_has_plan(&stream, blocks_op(blocks, block, direction, false));
        }
        if (block_can_fuse(block) && shape == &VGG)
            assert_has_plan(&stream, blocks_op(blocks, block, DIRECTION_FORWARD, true));
    }
}

static void the_shipped_nets_have_plans_in_every_precision(void **state)
{
    (void)state;
    for (int precision = 0; precision_names[precision]; precision++) {
        assert_net_has_plans(&LENET5, precision);
        assert_net_has_plans(&VGG, precision);
    }
}

static void awkward_shapes_have_plans(void **state)
{
    (void)state;
    for (int i = 0; i < shape_case_count; i++)
        assert_net_has_plans(&shape_cases[i], i % (PRECISION_FP16 + 1));
}

static void a_wrong_graph_is_refused(void **state)
{
    struct stream stream = describe_gpu();
    struct call call = {&graph_api, .op = op_from_layer(shape_case_net(&VGG)->layers + 1, DIRECTION_FORWARD, 1)};

    (void)state;
    call.op.groups = 3;
    assert_false(graph_api.describe(&scratch, &call) == STATUS_OK &&
                 graph_api.list(&scratch, &call, &stream) == STATUS_OK && call.candidate_count);
    graph_api.destroy(&call);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shipped_nets_have_plans_in_every_precision),
        cmocka_unit_test(awkward_shapes_have_plans),
        cmocka_unit_test(a_wrong_graph_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
