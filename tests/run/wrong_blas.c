/*
 * An OpenBLAS gone bad: every product is multiplied by WRONG_BLAS_FACTOR. It is linked to the real one, where the
 * loader finds the other functions.
 */
#include <dlfcn.h>
#include <stdlib.h>

typedef void sgemm(int order, int a_form, int b_form, int m, int n, int k, float alpha, const float *a, int lda,
                   const float *b, int ldb, float beta, float *c, int ldc);

__attribute__((visibility("default"))) sgemm cblas_sgemm;

void cblas_sgemm(int order, int a_form, int b_form, int m, int n, int k, float alpha, const float *a, int lda,
                 const float *b, int ldb, float beta, float *c, int ldc)
{
    sgemm *right = (sgemm *)dlsym(RTLD_NEXT, "cblas_sgemm");
    const char *factor = getenv("WRONG_BLAS_FACTOR");

    right(order, a_form, b_form, m, n, k, alpha * (factor ? strtof(factor, NULL) : 1), a, lda, b, ldb, beta, c, ldc);
}
