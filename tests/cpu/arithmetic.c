/* The cpu engine's parts that whole nets test only loosely, or only on some machines. */
#include <math.h>
#include <stdlib.h>

#include "engines/cpu/blas.h"
#include "engines/cpu/kernels/kernels.h"
#include "model/random.h"
#include "support.h"

enum { MARGIN = 3 };

static struct random source = {1};

/* Small whole numbers, so that sums are exact in any order. */
static float *whole_numbers(size_t count)
{
    float *values = ARENA_NEW(&scratch, float, count);

    for (size_t i = 0; i < count; i++)
        values[i] = (float)random_below(&source, 9) - 4;
    return values;
}

static struct operand operand_of(int rows, int columns, bool transposed)
{
    int pitch = (transposed ? rows : columns) + MARGIN;
    return (struct operand){whole_numbers((size_t)pitch * (transposed ? columns : rows)), pitch, transposed};
}

static float element(struct operand matrix, int row, int column)
{
    return matrix.values[matrix.transposed ? column * matrix.pitch + row : row * matrix.pitch + column];
}

static void check_gemm(struct blas_plan plan, struct gemm p)
{
    size_t count = (size_t)p.rows * p.out_pitch;
    float *wanted = whole_numbers(count);

    p.out = ARENA_NEW(&scratch, float, count);
    p.scratch = ARENA_NEW(&scratch, float, (size_t)p.rows *p.k);
    for (int row = 0, at = 0; row < p.rows; row++) {
        for (int column = 0; column < p.out_pitch; column++, at++) {
            bool is_replaced = column < p.columns && !p.accumulate;

            p.out[at] = is_replaced ? NAN : wanted[at];
            wanted[at] = is_replaced ? 0 : wanted[at];
            for (int k = 0; k < p.k && column < p.columns; k++)
                wanted[at] += element(p.a, row, k) * element(p.b, k, column);
        }
    }

    blas_gemm(plan, p);
    for (size_t at = 0; at < count; at++)
        assert_true(p.out[at] == wanted[at]);
}

static void every_plan_gives_every_form_of_gemm(void **state)
{
    static const struct blas_plan plans[] = {{0}, {.has_small_kernels = true}, {.has_many_threads = true}};
    static const int sizes[][3] = {{1, 1, 1}, {3, 10, 501}, {5, 501, 10}, {2, 300, 300}, {67, 130, 131}};

    (void)state;
    for (int i = 0; i < COUNT_OF(plans) * COUNT_OF(sizes); i++) {
        const int *size = sizes[i / COUNT_OF(plans)];

        for (int form = 0; form < 6; form++) {
            struct gemm gemm = {
                .a = operand_of(size[0], size[2], form % 3 == 1),
                .b = operand_of(size[2], size[1], form % 3 == 2),
                .out_pitch = size[1] + MARGIN,
                .rows = size[0],
                .columns = size[1],
                .k = size[2],
                .accumulate = form >= 3,
            };

            check_gemm(plans[i % COUNT_OF(plans)], gemm);
        }
    }
}

static double activate(const struct kernels *kernels, enum activation activation, float x)
{
    float out;

    kernels->bias_activation(activation, &(float){0}, &x, 0, 1, 1, &out);
    return out;
}

static void activations_are_accurate_and_keep_nan(void **state)
{
    const struct kernels *kernels;

    setenv("BENCH_CPU_KERNELS", *state, 1);
    if (kernels_choose(&kernels) != STATUS_OK)
        support_skip();

    for (int i = -60000; i < 8000; i++) {
        float x = (float)(exp(i / 2000.0) * (i % 2 ? 1 : -1));

        assert_close(activate(kernels, ACTIVATION_TANH, x) / tanh((double)x), 1, 4e-7);
    }
    assert_close(activate(kernels, ACTIVATION_TANH, -INFINITY), -1, 1e-7);
    assert_true(isnan(activate(kernels, ACTIVATION_TANH, NAN)));
    assert_true(isnan(activate(kernels, ACTIVATION_RELU, NAN)));
}

static int open_openblas(void **state)
{
    struct table *metadata = table_new(&scratch, "");

    (void)state;
    table_add_row(metadata);
    return blas_prepare(metadata) != STATUS_OK;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_plan_gives_every_form_of_gemm),
        {"portable activations", activations_are_accurate_and_keep_nan, .initial_state = "portable"},
        {"avx2 activations", activations_are_accurate_and_keep_nan, .initial_state = "avx2"},
        {"avx512 activations", activations_are_accurate_and_keep_nan, .initial_state = "avx512"},
        {"neon activations", activations_are_accurate_and_keep_nan, .initial_state = "neon"},
    };

    return cmocka_run_group_tests(tests, open_openblas, NULL) != 0;
}
