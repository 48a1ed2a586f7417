#include "engines/cpu/team.h"

#include <omp.h>
#include <sched.h>

#include "os/host.h"

/* Some tens of microseconds. After that, the late thread may be waiting for this very core. */
enum { SPINS_BEFORE_YIELD = 1000 };

void thread_record_time(const struct thread *thread, const struct layer *layer, int activity)
{
    struct stopwatch *stopwatch = thread->stopwatch;

    if (stopwatch) {
        double now_s = host_clock_s();

        stopwatch->spent_s[layer - thread->team->net->layers][activity] += now_s - stopwatch->last_s;
        stopwatch->last_s = now_s;
    }
}

void barrier_arrive(struct thread *thread)
{
    thread->barriers++;
    atomic_fetch_add_explicit(&thread->team->arrivals->value, 1, memory_order_release);
}

void barrier_wait(const struct thread *thread)
{
    const struct team *team = thread->team;
    const atomic_int *arrivals = &team->arrivals->value;
    unsigned wanted = thread->barriers * team->size;

    /* By the difference, since the count wraps around. */
    for (unsigned spins = 0; (int)(atomic_load_explicit(arrivals, memory_order_acquire) - wanted) < 0; spins++) {
        if (spins < SPINS_BEFORE_YIELD)
            kernels_relax();
        else
            sched_yield();
    }
    thread_record_time(thread, team->net->layers + team->net->layer_count, 0);
}

void tasks_publish(const struct thread *thread, int count)
{
    atomic_store_explicit(&thread->team->tasks_left[thread->index].value, count, memory_order_release);
}

/* The search starts at the thread's own queue, so that several thieves spread over equally busy owners. */
static int choose_queue(const struct thread *thread)
{
    const struct team *team = thread->team;
    int found = -1;
    int most = 0;

    for (int i = 0; i < team->size; i++) {
        int owner = (thread->index + i) % team->size;
        int left = atomic_load_explicit(&team->tasks_left[owner].value, memory_order_relaxed);

        if (left > 0 && i == 0)
            return owner;
        if (left > most) {
            most = left;
            found = owner;
        }
    }
    return found;
}

bool task_claim(const struct thread *thread, struct task *task)
{
    while ((task->owner = choose_queue(thread)) >= 0) {
        task->index =
            atomic_fetch_sub_explicit(&thread->team->tasks_left[task->owner].value, 1, memory_order_acquire) - 1;
        if (task->index >= 0)
            return true;
    }
    return false;
}

void team_copy_parameter(const struct team *team, const struct parameter_copy *copy, size_t parameter, float *slot,
                         size_t moment_pitch)
{
    if (copy->load) {
        for (int array = 0; array < team->parameter_arrays; array++)
            slot[array * moment_pitch] = array ? 0 : copy->load[parameter];
        return;
    }
    copy->values[parameter] = *slot;
    if (copy->moment)
        copy->moment[parameter] = slot[moment_pitch];
}

void team_release_first_thread(void)
{
    SCOPED_ARENA(arena);
    int count = 0;

    if (omp_get_proc_bind() == omp_proc_bind_false)
        return;
    for (int place = 0; place < omp_get_num_places(); place++)
        count += omp_get_place_num_procs(place);

    int *cores = ARENA_NEW(&arena, int, count);
    for (int place = 0, at = 0; place < omp_get_num_places(); at += omp_get_place_num_procs(place++))
        omp_get_place_proc_ids(place, cores + at);
    cores_set_affinity(cores, count);
}

enum status team_check_threads(int wanted)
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
