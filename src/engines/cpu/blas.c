#include "engines/cpu/blas.h"

#include <cblas.h>

#include "base/numbers.h"
#include "base/text.h"
#include "engines/cpu/transpose.h"

/* Sizes of products are in multiplications. The first two limits are OpenBLAS's; being wrong would only cost time. */
enum {
    SMALL_KERNEL_SIZE = 100 * 100 * 100,
    STACK_FLOATS = 472, /* sgemv keeps its buffer on the stack while its two vectors are no longer than this */
    MOST_SMALL_PIECES = 5,
    CROWD_THREADS = 6,
    ROW_BY_ROW_SIZE = 1 << 18,
};

struct blas_plan blas_plan_for(int threads)
{
    static const char *const with_small_kernels[] = {"SkylakeX", "Cooperlake", "SapphireRapids", NULL};

    return (struct blas_plan){
        .has_small_kernels = text_choice(openblas_get_corename(), with_small_kernels) >= 0,
        .is_crowded = threads >= CROWD_THREADS,
    };
}

static const float *element(struct operand matrix, ptrdiff_t row, ptrdiff_t column)
{
    return matrix.values + (matrix.transposed ? column * matrix.pitch + row : row * matrix.pitch + column);
}

static void multiply_whole(const struct product *p)
{
    cblas_sgemm(CblasRowMajor, p->left.transposed ? CblasTrans : CblasNoTrans,
                p->right.transposed ? CblasTrans : CblasNoTrans, p->rows, p->columns, p->depth, 1, p->left.values,
                p->left.pitch, p->right.values, p->right.pitch, p->adds ? 1 : 0, p->out, p->out_pitch);
}

/* How much of a side each of the fewest even pieces takes, if each of its rows or columns is `slice_size` large. */
static int small_piece(int side, int slice_size)
{
    return even_piece(side, MAX(SMALL_KERNEL_SIZE / slice_size, 1));
}

/*
 * The small kernels take every form but the one in which both operands run along the depth, so that one is turned.
 * Their vectors then lie along the rows, and otherwise along the columns. The cuts keep that side whole.
 */
static void multiply_in_small_pieces(struct product p)
{
    bool turned = p.right.transposed;
    int rows = turned ? p.rows : small_piece(p.rows, p.columns * p.depth);
    int columns = turned ? small_piece(p.columns, p.rows * p.depth) : p.columns;

    if (turned) {
        transpose(p.left.values, p.left.pitch, p.scratch, p.rows, p.rows, p.depth);
        p.left = (struct operand){p.scratch, p.rows, true};
    }
    for (int row = 0; row < p.rows; row += rows) {
        for (int column = 0; column < p.columns; column += columns) {
            struct product piece = p;

            piece.left.values = element(p.left, row, 0);
            piece.right.values = element(p.right, 0, column);
            piece.out += (ptrdiff_t)row * p.out_pitch + column;
            piece.rows = MIN(rows, p.rows - row);
            piece.columns = MIN(columns, p.columns - column);
            multiply_whole(&piece);
        }
    }
}

static void multiply_row_by_row(struct product p)
{
    int most_depth = MIN(p.depth, STACK_FLOATS / 2);
    int most_columns = STACK_FLOATS - most_depth;

    for (int k = 0; k < p.depth; k += most_depth) {
        for (int column = 0; column < p.columns; column += most_columns) {
            int depth = MIN(most_depth, p.depth - k);
            int columns = MIN(most_columns, p.columns - column);
            bool turned = p.right.transposed;

            for (ptrdiff_t row = 0; row < p.rows; row++)
                cblas_sgemv(CblasRowMajor, turned ? CblasNoTrans : CblasTrans, turned ? columns : depth,
                            turned ? depth : columns, 1, element(p.right, k, column), p.right.pitch,
                            element(p.left, row, k), p.left.transposed ? p.left.pitch : 1, p.adds || k > 0 ? 1 : 0,
                            p.out + row * p.out_pitch + column, 1);
        }
    }
}

void blas_multiply(struct blas_plan plan, struct product product)
{
    double size = (double)product.rows * product.columns * product.depth;

    if (size == 0)
        return;
    if (plan.has_small_kernels && size <= MOST_SMALL_PIECES * SMALL_KERNEL_SIZE)
        multiply_in_small_pieces(product);
    else if (plan.is_crowded && size <= ROW_BY_ROW_SIZE)
        multiply_row_by_row(product);
    else
        multiply_whole(&product);
}
