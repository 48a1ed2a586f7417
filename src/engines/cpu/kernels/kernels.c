#include "engines/cpu/kernels/kernels.h"

#include "os/host.h"

#ifdef __x86_64__
#include <xmmintrin.h>

enum { FLUSH_TO_ZERO = 0x8000, DENORMALS_ARE_ZERO = 0x0040 };

static int list_usable(const struct kernels *usable[])
{
    int count = 0;

    usable[count++] = &kernels_portable;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        usable[count++] = &kernels_avx2;
    if (count == 2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
        usable[count++] = &kernels_avx512;
    return count;
}

const struct kernels *kernels_fitting(const struct kernels *widest, int floats)
{
    return widest == &kernels_avx512 && floats <= kernels_avx2.lanes ? &kernels_avx2 : widest;
}

void kernels_relax(void)
{
    _mm_pause();
}

unsigned kernels_flush_denormals(void)
{
    unsigned mode = _mm_getcsr();

    _mm_setcsr(mode | FLUSH_TO_ZERO | DENORMALS_ARE_ZERO);
    return mode;
}

void kernels_restore_denormals(unsigned mode)
{
    _mm_setcsr(mode);
}

#else

static int list_usable(const struct kernels *usable[])
{
    usable[0] = &kernels_portable;
    return 1;
}

const struct kernels *kernels_fitting(const struct kernels *widest, int floats)
{
    (void)floats;
    return widest;
}

void kernels_relax(void) {}

/* Arm takes denormals at full speed. */
unsigned kernels_flush_denormals(void)
{
    return 0;
}

void kernels_restore_denormals(unsigned mode)
{
    (void)mode;
}

#endif

enum status kernels_choose(const struct kernels **kernels)
{
    static const char *const levels[] = {"portable", "avx2", "avx512", NULL};
    const struct kernels *usable[3];
    const char *requested = host_variable("BENCH_CPU_KERNELS");
    int count = list_usable(usable);
    int level = count - 1;

    if (requested)
        TRY(text_choose("a value for BENCH_CPU_KERNELS", requested, levels, &level));
    if (level >= count)
        return FAIL(STATUS_UNAVAILABLE, "BENCH_CPU_KERNELS asks for %s, which this CPU does not have", requested);
    *kernels = usable[level];
    return STATUS_OK;
}
