/* The threads that train together. Sums are always split the same way, so results are the same bits every time. */
#pragma once

#include "engines/cpu/kernels/kernels.h"
#include "engines/engine.h"

/* Alone in its cache line. */
struct counter {
    _Alignas(CACHE_LINE_BYTES) atomic_int value;
};

struct team {
    const struct net *net;
    const struct layer *first_dense; /* the layers before it are the conv stack */
    const struct kernels *kernels;
    int size;
    int chunk; /* the most images that go through the net at once; a larger batch accumulates gradients */
    int parameter_arrays;
    struct counter *arrivals;   /* at all barriers so far */
    struct counter *tasks_left; /* [size]: each thread's queue */
};

enum { ACTIVITY_UPDATE = DIRECTION_COUNT, ACTIVITY_COUNT };

/* Where one thread's time went. The entry after the last layer's stands for waiting. */
struct stopwatch {
    double last_s;
    double spent_s[NET_MAX_LAYERS + 1][ACTIVITY_COUNT];
};

/* One thread's view of the current chunk. */
struct thread {
    const struct team *team;
    int index;
    unsigned barriers; /* that it has arrived at */
    int images;
    bool first_chunk; /* of its batch */
    bool last_chunk;
    struct update_step step;
    struct stopwatch *stopwatch; /* NULL unless this thread is being profiled */
};

struct range {
    int begin;
    int count;
};

/* One of `pieces` nearly equal pieces of `count` items. */
static inline struct range range_split(int count, int index, int pieces)
{
    int begin = (int)((long long)count * index / pieces);
    return (struct range){begin, (int)((long long)count * (index + 1) / pieces) - begin};
}

/* The same, with cuts only at multiples of `alignment`. */
static inline struct range range_split_aligned(int count, int alignment, int index, int pieces)
{
    struct range units = range_split(CEIL_DIV(count, alignment), index, pieces);
    return (struct range){units.begin * alignment, MIN(units.count * alignment, count - units.begin * alignment)};
}

static inline struct range team_share(const struct team *team, int index, int count)
{
    return range_split(count, index, team->size);
}

static inline struct range thread_share(const struct thread *thread, int count)
{
    return team_share(thread->team, thread->index, count);
}

/* Charges the time since the last call to a layer. */
void thread_record_time(const struct thread *thread, const struct layer *layer, int activity);

/*
 * A split-phase barrier: the wait ends when every thread has arrived. Work that nobody is waiting for goes between
 * the two calls, and takes up the slack between fast threads and slow ones.
 */
void barrier_arrive(struct thread *thread);
void barrier_wait(const struct thread *thread);

static inline void barrier(struct thread *thread)
{
    barrier_arrive(thread);
    barrier_wait(thread);
}

/*
 * Work stealing, since cores that share their hardware can differ in speed by half, and by the millisecond. A thread
 * publishes its work as tasks, which give the same bits whoever runs them. All are complete at the next barrier.
 */
struct task {
    int owner;
    int index; /* counts down, so the owner's last task is 0 */
};

void tasks_publish(const struct thread *thread, int count);

/* Claims one of the thread's own tasks, or else steals from the longest queue. False if all queues are empty. */
bool task_claim(const struct thread *thread, struct task *task);

/* A copy of the parameters between the net's layout and this engine's, in either direction. */
struct parameter_copy {
    const float *load; /* if not NULL: the values to copy in, with the moments zeroed */
    float *values;
    float *moment; /* may be NULL */
};

void team_copy_parameter(const struct team *team, const struct parameter_copy *copy, size_t parameter, float *slot,
                         size_t moment_pitch);

/*
 * With OMP_PROC_BIND or OMP_PLACES set, OpenMP ties the first thread to one core as it loads, and child processes
 * inherit that. This gives it all of OpenMP's places back. A team's other threads are still bound.
 */
void team_release_first_thread(void);

/* Fails unless every parallel region gets so many threads. A team with one missing would wait for ever. */
enum status team_check_threads(int wanted);
