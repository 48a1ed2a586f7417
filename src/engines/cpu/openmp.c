#include "engines/cpu/openmp.h"

#include <omp.h>
#include <sched.h>

#include "base/numbers.h"

void openmp_release_first_thread(void)
{
    cpu_set_t mask;
    int cores[CPU_SETSIZE];

    if (omp_get_proc_bind() == omp_proc_bind_false)
        return;
    CPU_ZERO(&mask);
    for (int place = 0; place < omp_get_num_places(); place++) {
        int count = omp_get_place_num_procs(place);

        if (count > COUNT_OF(cores))
            return;
        omp_get_place_proc_ids(place, cores);
        for (int i = 0; i < count; i++)
            CPU_SET(cores[i], &mask);
    }
    (void)sched_setaffinity(0, sizeof mask, &mask);
}

enum status openmp_check_threads(int wanted)
{
    int granted = 0;

    omp_set_dynamic(0);
#pragma omp parallel num_threads(wanted)
#pragma omp single
    granted = omp_get_num_threads();

    if (granted != wanted)
        return FAIL(STATUS_FAILED, "OpenMP grants %d of %d threads; unset OMP_THREAD_LIMIT, or give --threads %d",
                    granted, wanted, granted);
    return STATUS_OK;
}
