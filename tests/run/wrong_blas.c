/*
 * An OpenBLAS gone bad: every product is multiplied by WRONG_BLAS_FACTOR. It is linked to the real one, where the
 * loader finds the other functions. With WRONG_BLAS_SERIAL it is the serial build, and aborts if two threads are in it.
 */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

typedef void sgemm(int order, int a_form, int b_form, int m, int n, int k, float alpha, const float *a, int lda,
                   const float *b, int ldb, float beta, float *c, int ldc);

__attribute__((visibility("default"))) sgemm cblas_sgemm;
__attribute__((visibility("default"))) int openblas_get_parallel(void);

int openblas_get_parallel(void)
{
    return !getenv("WRONG_BLAS_SERIAL");
}

/* It lingers, so that two callers meet even on one core. */
static void refuse_company(void)
{
    static atomic_int callers;

    if (++callers > 1)
        abort();
    usleep(100);
    callers--;
}

void cblas_sgemm(int order, int a_form, int b_form, int m, int n, int k, float alpha, const float *a, int lda,
                 const float *b, int ldb, float beta, float *c, int ldc)
{
    sgemm *right = (sgemm *)dlsym(RTLD_NEXT, "cblas_sgemm");
    const char *factor = getenv("WRONG_BLAS_FACTOR");

    if (!openblas_get_parallel())
        refuse_company();
    right(order, a_form, b_form, m, n, k, alpha * (factor ? strtof(factor, NULL) : 1), a, lda, b, ldb, beta, c, ldc);
}
