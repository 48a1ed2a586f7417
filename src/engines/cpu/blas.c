#include "engines/cpu/blas.h"

#include <cblas.h>

#include "openblas_folder.h"
#include "os/host.h"
#include "os/library.h"
#include "os/process.h"
#include "stack/libraries.h"
#include "stack/platform.h"

/* A GEMM's size is its multiplications. The first two limits are OpenBLAS's; being wrong would only cost time. */
enum {
    SMALL_KERNEL_SIZE = 100 * 100 * 100,
    STACK_FLOATS = 472, /* sgemv keeps its buffer on the stack while its two vectors are no longer than this */
    MAX_SMALL_PIECES = 5,
    MANY_THREADS = 6,
    ROW_BY_ROW_SIZE = 1 << 18,
};

#define OPENBLAS_FUNCTIONS(X)   \
    X(cblas_sgemm)              \
    X(cblas_sgemv)              \
    X(openblas_get_config)      \
    X(openblas_get_corename)    \
    X(openblas_get_num_threads) \
    X(openblas_get_parallel)    \
    X(openblas_set_num_threads)

#define OPENBLAS_POINTER(name) __typeof__(name) *(name);
#define OPENBLAS_SYMBOL(function) \
    {.name = #function, .offset = offsetof(struct openblas_api, function), .required = true},

static struct openblas_api {
    OPENBLAS_FUNCTIONS(OPENBLAS_POINTER)
} openblas;

static enum status load(void)
{
    static const struct library_symbol symbols[] = {OPENBLAS_FUNCTIONS(OPENBLAS_SYMBOL)};
    const char *name = libraries_files(LIBRARY_OPENBLAS)->names[0];
    SCOPED_ARENA(arena);
    const char *folder = *OPENBLAS_FOLDER ? OPENBLAS_FOLDER : path_folder(&arena, process_own_program());

    /* After the library path comes the one that we were built with. The system's may be another, as under conda. */
    const char *const names[] = {path_join(&arena, folder, name), name, NULL};

    /*
     * As it loads, OpenBLAS starts a thread with 128 MiB of address space for each core. They would compete with the
     * engine's own, and under `ulimit -v` they wait for their memory for ever. Only the environment can stop that.
     */
    host_set_variable("OPENBLAS_NUM_THREADS", "1");

    enum status status = library_load(&(struct library){names, symbols, COUNT_OF(symbols)}, NULL, &openblas);
    if (status == STATUS_UNAVAILABLE)
        return status_fix(
            FAIL(status, "OpenBLAS was not found: %s is neither in %s nor on the library path", name, folder), "%s",
            platform_system()->get_openblas);
    return status;
}

enum status blas_prepare(struct table *metadata)
{
    static const char *const threadings[] = {"none", "pthread", "openmp"};

    TRY(load());
    openblas.openblas_set_num_threads(1);
    if (openblas.openblas_get_num_threads() != 1)
        return FAIL(STATUS_FAILED, "OpenBLAS keeps %d threads of its own, though it was asked for one",
                    openblas.openblas_get_num_threads());

    struct strings words = text_split(metadata->arena, openblas.openblas_get_config(), " ");
    unsigned threading = (unsigned)openblas.openblas_get_parallel();
    if (words.count > 1 && text_equal(words.items[0], "OpenBLAS"))
        cell_set(metadata, COL(openblas_version), words.items[1]);
    cell_set(metadata, COL(openblas_core), openblas.openblas_get_corename());
    cell_set(metadata, COL(openblas_threading), threading <= OPENBLAS_OPENMP ? threadings[threading] : "");
    return STATUS_OK;
}

const char *blas_core_warning(struct arena *arena, const char *core, const char *cpu_kernels, const char *setting)
{
    static const char *const before_avx2[] = {"Katmai",  "Prescott",  "Core2",       "Penryn",  "Dunnington", "Atom",
                                              "Nehalem", "Barcelona", "Sandybridge", "Opteron", "Unknown",    NULL};
    static const char *const before_avx512[] = {"Haswell", "Zen", NULL};
    bool has_avx512 = text_equal(cpu_kernels, "avx512");
    bool is_far_behind = text_starts_with(cpu_kernels, "avx") && text_choice(core, before_avx2) >= 0;
    bool is_behind = is_far_behind || (has_avx512 && text_choice(core, before_avx512) >= 0);
    const char *fitting = has_avx512 ? "SkylakeX" : "Haswell";

    if (is_behind && setting && text_equal(setting, fitting))
        return text_format(arena,
                           "OpenBLAS uses its %s kernels although OPENBLAS_CORETYPE asks for %s. They are slow for "
                           "this CPU and flatter the GPU. Install a build of OpenBLAS that has the newer ones",
                           core, fitting);
    if (is_behind && setting)
        return text_format(arena,
                           "OPENBLAS_CORETYPE holds OpenBLAS to its %s kernels, which are slow for this CPU and "
                           "flatter the GPU. Unset it, or set OPENBLAS_CORETYPE=%s",
                           core, fitting);
    if (is_far_behind)
        return text_format(arena,
                           "OpenBLAS does not know this CPU, and uses its slow %s kernels, which makes the GPU's "
                           "speed-up look larger. "
                           "Upgrade it, or set OPENBLAS_CORETYPE=%s",
                           core, fitting);
    return NULL;
}

const char *blas_warning(struct arena *arena, const struct table *metadata)
{
    const char *warning =
        blas_core_warning(arena, cell_get(metadata, 0, COL(openblas_core)), cell_get(metadata, 0, COL(kernel_target)),
                          host_variable("OPENBLAS_CORETYPE"));

    if (warning)
        return warning;
    if (text_equal(cell_get(metadata, 0, COL(openblas_threading)), "none") &&
        cell_number(metadata, 0, COL(threads)) > 1)
        return "This is the serial build of OpenBLAS, so the threads must take turns to call it, which flatters the "
               "GPU. Install a threaded one, on Debian or Ubuntu with: sudo apt-get install libopenblas0-pthread";
    return NULL;
}

/* So many rows fill whole cache lines of the result. */
enum { TRANSPOSE_BAND_ROWS = 16 };

typedef float quad __attribute__((vector_size(4 * sizeof(float)), aligned(sizeof(float)), may_alias));

static inline void transpose_square(const float *from, ptrdiff_t from_pitch, float *to, ptrdiff_t to_pitch)
{
    quad rows[4];

    for (int i = 0; i < 4; i++)
        rows[i] = *(const quad *)(from + i * from_pitch);

    /* Interleaving rows two apart, twice over. */
    for (int pass = 0; pass < 2; pass++) {
        quad mixed[4];

        for (int i = 0; i < 4; i += 2) {
            mixed[i] = __builtin_shufflevector(rows[i / 2], rows[i / 2 + 2], 0, 4, 1, 5);
            mixed[i + 1] = __builtin_shufflevector(rows[i / 2], rows[i / 2 + 2], 2, 6, 3, 7);
        }
        memcpy(rows, mixed, sizeof rows);
    }
    for (int i = 0; i < 4; i++)
        *(quad *)(to + i * to_pitch) = rows[i];
}

/* The last square in each direction overlaps the one before it. */
void blas_transpose(const float *from, ptrdiff_t from_pitch, float *to, ptrdiff_t to_pitch, int rows, int columns)
{
    if (rows < 4 || columns < 4) {
        for (int row = 0; row < rows; row++) {
            for (int column = 0; column < columns; column++)
                to[column * to_pitch + row] = from[row * from_pitch + column];
        }
        return;
    }
    for (int band = 0; band < rows; band += TRANSPOSE_BAND_ROWS) {
        for (int next_column = 0; next_column < columns; next_column += 4) {
            for (int next_row = band; next_row < MIN(band + TRANSPOSE_BAND_ROWS, rows); next_row += 4) {
                int row = MIN(next_row, rows - 4);
                int column = MIN(next_column, columns - 4);

                transpose_square(from + row * from_pitch + column, from_pitch, to + column * to_pitch + row, to_pitch);
            }
        }
    }
}

struct blas_plan blas_plan_for(int threads)
{
    static const char *const with_small_kernels[] = {"SkylakeX", "Cooperlake", "SapphireRapids", NULL};

    return (struct blas_plan){
        .has_small_kernels = text_choice(openblas.openblas_get_corename(), with_small_kernels) >= 0,
        .has_many_threads = threads >= MANY_THREADS,
        .needs_lock = openblas.openblas_get_parallel() == OPENBLAS_SEQUENTIAL,
    };
}

static const float *element(struct operand matrix, ptrdiff_t row, ptrdiff_t column)
{
    return matrix.values + (matrix.transposed ? column * matrix.pitch + row : row * matrix.pitch + column);
}

static void sgemm(const struct gemm *gemm)
{
    openblas.cblas_sgemm(CblasRowMajor, gemm->a.transposed ? CblasTrans : CblasNoTrans,
                         gemm->b.transposed ? CblasTrans : CblasNoTrans, gemm->rows, gemm->columns, gemm->k, 1,
                         gemm->a.values, gemm->a.pitch, gemm->b.values, gemm->b.pitch, gemm->accumulate ? 1 : 0,
                         gemm->out, gemm->out_pitch);
}

/* Cuts a side evenly into pieces that fit the small kernels. Each row or column of it costs `slice_size`. */
static int small_piece(int side, int slice_size)
{
    return even_piece(side, MAX(SMALL_KERNEL_SIZE / slice_size, 1));
}

/*
 * The small kernels take every form but A x B^T, so for that A is transposed too. Their vectors then lie along the
 * rows, and otherwise along the columns. The cuts keep that side whole.
 */
static void sgemm_in_small_pieces(struct gemm gemm)
{
    bool transposed = gemm.b.transposed;
    int rows = transposed ? gemm.rows : small_piece(gemm.rows, gemm.columns * gemm.k);
    int columns = transposed ? small_piece(gemm.columns, gemm.rows * gemm.k) : gemm.columns;

    if (transposed) {
        blas_transpose(gemm.a.values, gemm.a.pitch, gemm.scratch, gemm.rows, gemm.rows, gemm.k);
        gemm.a = (struct operand){gemm.scratch, gemm.rows, true};
    }
    for (int row = 0; row < gemm.rows; row += rows) {
        for (int column = 0; column < gemm.columns; column += columns) {
            struct gemm piece = gemm;

            piece.a.values = element(gemm.a, row, 0);
            piece.b.values = element(gemm.b, 0, column);
            piece.out += (ptrdiff_t)row * gemm.out_pitch + column;
            piece.rows = MIN(rows, gemm.rows - row);
            piece.columns = MIN(columns, gemm.columns - column);
            sgemm(&piece);
        }
    }
}

static void sgemv_by_row(struct gemm gemm)
{
    int max_k = MIN(gemm.k, STACK_FLOATS / 2);
    int max_columns = STACK_FLOATS - max_k;

    for (int first = 0; first < gemm.k; first += max_k) {
        for (int column = 0; column < gemm.columns; column += max_columns) {
            int k = MIN(max_k, gemm.k - first);
            int columns = MIN(max_columns, gemm.columns - column);
            bool transposed = gemm.b.transposed;

            for (ptrdiff_t row = 0; row < gemm.rows; row++)
                openblas.cblas_sgemv(CblasRowMajor, transposed ? CblasNoTrans : CblasTrans, transposed ? columns : k,
                                     transposed ? k : columns, 1, element(gemm.b, first, column), gemm.b.pitch,
                                     element(gemm.a, row, first), gemm.a.transposed ? gemm.a.pitch : 1,
                                     gemm.accumulate || first > 0 ? 1 : 0, gemm.out + row * gemm.out_pitch + column, 1);
        }
    }
}

static void dispatch(struct blas_plan plan, struct gemm gemm)
{
    double size = (double)gemm.rows * gemm.columns * gemm.k;

    if (size == 0)
        return;
    if (plan.has_small_kernels && size <= MAX_SMALL_PIECES * SMALL_KERNEL_SIZE)
        sgemm_in_small_pieces(gemm);
    else if (plan.has_many_threads && size <= ROW_BY_ROW_SIZE)
        sgemv_by_row(gemm);
    else
        sgemm(&gemm);
}

void blas_gemm(struct blas_plan plan, struct gemm gemm)
{
    if (plan.needs_lock) {
#pragma omp critical(openblas)
        dispatch(plan, gemm);
    } else {
        dispatch(plan, gemm);
    }
}
