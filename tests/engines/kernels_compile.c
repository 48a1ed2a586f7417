/* Every GPU kernel goes through NVRTC, which needs no GPU: kernels_compile [shipped | shapes | cards]. */
#include <string.h>

#include "engines/cuda/plan.h"
#include "engines/cudnn/graph/blocks.h"
#include "engines/cudnn/legacy/network.h"
#include "engines/gpu/compiler.h"
#include "shapes.h"
#include "stack/api/nvrtc.h"

static const struct gpu_limits LARGE_CARD = {90, 132, 115712};
static const struct gpu_limits SMALL_CARD = {75, 6, 49152};

/* A card of each architecture with tensor cores, but for Hopper, which the other tests have. */
static const struct card {
    const char *name;
    struct gpu_limits limits;
    enum precision precision;
} CARDS[] = {
    {"an RTX 2060 in fp16", {75, 30, 49152}, PRECISION_FP16},
    {"an A100 in fp16", {80, 108, 82944}, PRECISION_FP16},
    {"an RTX 3060 in bf16", {86, 28, 50176}, PRECISION_BF16},
    {"an RTX 4090 in bf16", {89, 128, 50176}, PRECISION_BF16},
    {"a B200 in fp16", {100, 148, 115712}, PRECISION_FP16},
    {"an RTX 5090 in bf16", {120, 170, 50176}, PRECISION_BF16},
    {"an RTX 5090 in fp32", {120, 170, 50176}, PRECISION_FP32},
};

static const struct shape_case SHIPPED[] = {
    {"lenet5", "lenet5", 28, 28, 10, .batch = 64},
    {"lenet5-classic", "lenet5-classic", 28, 28, 10, .batch = 64, .optimizer = OPTIMIZER_ADAM},
    {"mlp", "mlp", 28, 28, 10, .batch = 64},
    {"vgg", "vgg", 28, 28, 10, .batch = 64},
};

/* The code must name the kernel: in a cubin's symbol table, or in the text of PTX. */
static void compile(const char *source, int capability, const char *kernel)
{
    struct compiler_target target;
    struct text image;

    if (compiler_choose_target(capability, &target) == STATUS_UNAVAILABLE)
        support_skip();
    assert_ok(compiler_compile(&scratch, source, target, &image));
    assert_non_null(memmem(image.bytes, image.length, kernel, strlen(kernel)));
}

static struct plan *make_plan(const struct shape_case *shape, struct gpu_limits limits, enum precision precision)
{
    struct plan *plan = ARENA_NEW(&scratch, struct plan, 1);

    plan->net = shape_case_net(shape);
    plan->batch = shape->batch;
    plan->optimizer = shape->optimizer;
    plan->precision = precision;
    plan->limits = limits;
    assert_ok(plan_make(plan));
    return plan;
}

static void compile_plan(const struct shape_case *shape, struct gpu_limits limits, enum precision precision)
{
    const struct plan *plan = make_plan(shape, limits, precision);

    for (int kernel = 0; kernel < plan->kernel_count; kernel++) {
        assert_in_range(plan->kernels[kernel].blocks, 1, INT32_MAX);
        assert_in_range(plan->kernels[kernel].shared_bytes, 0, limits.shared_bytes);
    }
    compile(plan_write_source(&scratch, plan), limits.capability,
            text_format(&scratch, PLAN_KERNEL_NAME, plan->kernel_count - 1));
}

static void for_a_large_card(void **state)
{
    compile_plan(*state, LARGE_CARD, PRECISION_FP32);

    /* The half types need CUDA 11. */
    if (nvrtc.version.major >= 11)
        compile_plan(*state, LARGE_CARD, PRECISION_BF16);
}

static void for_a_large_and_a_small_card(void **state)
{
    for_a_large_card(state);
    compile_plan(*state, SMALL_CARD, PRECISION_FP32);
}

static void lenet5_for_a_card(void **state)
{
    const struct card *card = *state;

    compile_plan(SHIPPED, card->limits, card->precision);
}

static void kernels_of_the_cudnn_mode(void **state)
{
    (void)state;
    compile(network_write_source(&scratch, OPTIMIZER_NESTEROV), LARGE_CARD.capability, "sum_biases");
    compile(network_write_source(&scratch, OPTIMIZER_ADAM), SMALL_CARD.capability, "sum_biases");

    /* The graph path's are generated for each net. It needs CUDA 11. */
    for (int precision = 0; precision_names[precision] && nvrtc.version.major >= 11; precision++) {
        const struct shape_case *shape = &SHIPPED[(precision + 1) % COUNT_OF(SHIPPED)];
        struct blocks *blocks = ARENA_NEW(&scratch, struct blocks, 1);

        blocks_plan(blocks, shape_case_net(shape), shape->batch, precision, LARGE_CARD.multiprocessors);
        compile(blocks_write_source(&scratch, blocks, shape->optimizer),
                (precision == PRECISION_FP16 ? SMALL_CARD : LARGE_CARD).capability, "backward_0");
    }
}

/* Otherwise a change to the cost model could leave a kernel that conformance.c never runs. */
static void the_shapes_reach_every_kernel(void **state)
{
    unsigned kinds = 0;
    bool chained = false;
    bool clustered = false;
    bool padded = false;

    (void)state;
    for (int i = 0; i < 4 * shape_case_count; i++) {
        const struct plan *plan = make_plan(&shape_cases[i / 4], i % 2 ? SMALL_CARD : LARGE_CARD,
                                            i / 2 % 2 ? PRECISION_FP16 : PRECISION_FP32);

        for (const struct subkernel *sub = plan->subkernels; sub < plan->subkernels + plan->subkernel_count; sub++) {
            kinds |= 1U << sub->kind;
            clustered |= sub->shares_first;
            padded |= sub->idle_blocks > 0;
            if (!sub->chained)
                continue;
            assert_ptr_equal(sub - 1, plan_find_producer(plan, sub->stage));
            chained = true;
        }
    }
    assert_int_equal(kinds, (2U << SUBKERNEL_UPDATE) - 1);
    assert_true(chained);
    assert_true(clustered);
    assert_true(padded);
}

static int run_cards(void)
{
    struct CMUnitTest tests[COUNT_OF(CARDS)];

    for (int i = 0; i < COUNT_OF(CARDS); i++)
        tests[i] = (struct CMUnitTest){CARDS[i].name, lenet5_for_a_card, .initial_state = (void *)&CARDS[i]};
    return cmocka_run_group_tests_name("cards", tests, NULL, NULL) != 0;
}

int main(int count, char **words)
{
    if (count > 1 && text_equal(words[1], "cards"))
        return run_cards();

    bool shipped = count < 2 || text_equal(words[1], "shipped");
    const struct shape_case *cases = shipped ? SHIPPED : shape_cases;
    int total = shipped ? COUNT_OF(SHIPPED) : shape_case_count;
    struct CMUnitTest *tests = ARENA_NEW(&scratch, struct CMUnitTest, total + 1);

    for (int i = 0; i < total; i++)
        tests[i] = (struct CMUnitTest){cases[i].name, shipped ? for_a_large_and_a_small_card : for_a_large_card,
                                       .initial_state = (void *)&cases[i]};
    if (shipped)
        tests[total++] = (struct CMUnitTest)cmocka_unit_test(kernels_of_the_cudnn_mode);
    else
        tests[total++] = (struct CMUnitTest)cmocka_unit_test(the_shapes_reach_every_kernel);
    return _cmocka_run_group_tests("kernels", tests, total, NULL, NULL) != 0;
}
