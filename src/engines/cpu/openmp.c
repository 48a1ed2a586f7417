#include "engines/cpu/openmp.h"

#include <omp.h>

#include "base/arena.h"
#include "os/cores.h"

void openmp_release_first_thread(void)
{
    struct arena arena = {0};
    int count = 0;

    if (omp_get_proc_bind() == omp_proc_bind_false)
        return;
    for (int place = 0; place < omp_get_num_places(); place++)
        count += omp_get_place_num_procs(place);

    int *cores = ARENA_NEW(&arena, int, count);
    for (int place = 0, at = 0; place < omp_get_num_places(); at += omp_get_place_num_procs(place++))
        omp_get_place_proc_ids(place, cores + at);
    cores_set_affinity(cores, count);
    arena_free(&arena);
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
