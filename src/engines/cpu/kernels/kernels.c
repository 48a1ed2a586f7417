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
    int count = 0;

    usable[count++] = &kernels_portable;
#ifdef __aarch64__
    usable[count++] = &kernels_neon;
#endif
    return count;
}

const struct kernels *kernels_fitting(const struct kernels *widest, int floats)
{
    (void)floats;
    return widest;
}

/* On a core without SMT the yield hint takes no time. The instruction barrier gives the delay of x86's pause. */
void kernels_relax(void)
{
#ifdef __aarch64__
    __asm__ volatile("yield\n\tisb");
#endif
}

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
    static const char *const names[] = {"portable", "avx2", "avx512", "neon", NULL};
    const struct kernels *usable[COUNT_OF(names)];
    const char *requested = host_variable("BENCH_CPU_KERNELS");
    int count = list_usable(usable);
    int choice;

    *kernels = usable[count - 1];
    if (!requested)
        return STATUS_OK;

    TRY(text_choose("a value for BENCH_CPU_KERNELS", requested, names, &choice));
    for (int i = 0; i < count; i++) {
        *kernels = usable[i];
        if (text_equal(usable[i]->name, names[choice]))
            return STATUS_OK;
    }
    return FAIL(STATUS_UNAVAILABLE, "BENCH_CPU_KERNELS asks for %s, which this CPU does not have", requested);
}
