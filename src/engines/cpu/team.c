#include "engines/cpu/team.h"

#include <threads.h>

#include "os/host.h"

/* Some tens of microseconds. After that the member that is late may be one that needs this very core. */
enum { SPINS = 1000 };

void member_spent(const struct member *member, const struct layer *layer, int activity)
{
    struct stopwatch *stopwatch = member->stopwatch;

    if (stopwatch) {
        double now_s = host_clock_s();

        stopwatch->spent_s[layer - member->team->net->layers][activity] += now_s - stopwatch->last_s;
        stopwatch->last_s = now_s;
    }
}

void member_arrive(struct member *member)
{
    member->meetings++;
    atomic_fetch_add_explicit(&member->team->arrivals->value, 1, memory_order_release);
}

void member_wait(const struct member *member)
{
    const struct team *team = member->team;
    const atomic_int *arrivals = &team->arrivals->value;
    unsigned wanted = member->meetings * team->size;

    /* By the difference, since the count wraps around. */
    for (unsigned turn = 0; (int)(atomic_load_explicit(arrivals, memory_order_acquire) - wanted) < 0; turn++) {
        if (turn < SPINS)
            kernels_relax();
        else
            thrd_yield();
    }
    member_spent(member, team->net->layers + team->net->layer_count, 0);
}

void member_offer(const struct member *member, int count)
{
    atomic_store_explicit(&member->team->chores[member->index].value, count, memory_order_release);
}

/* The search starts at the member's neighbour, so that several helpers spread over equally busy owners. */
static int busiest(const struct member *member)
{
    const struct team *team = member->team;
    int found = -1;
    int most = 0;

    for (int i = 0; i < team->size; i++) {
        int owner = (member->index + i) % team->size;
        int left = atomic_load_explicit(&team->chores[owner].value, memory_order_relaxed);

        if (left > 0 && i == 0)
            return owner;
        if (left > most) {
            most = left;
            found = owner;
        }
    }
    return found;
}

bool member_claim(const struct member *member, struct chore *chore)
{
    while ((chore->owner = busiest(member)) >= 0) {
        chore->left = atomic_fetch_sub_explicit(&member->team->chores[chore->owner].value, 1, memory_order_acquire) - 1;
        if (chore->left >= 0)
            return true;
    }
    return false;
}

void team_exchange(const struct team *team, const struct exchange *exchange, size_t parameter, float *own,
                   size_t moment_pitch)
{
    if (exchange->load) {
        for (int array = 0; array < team->parameter_arrays; array++)
            own[array * moment_pitch] = array ? 0 : exchange->load[parameter];
        return;
    }
    exchange->values[parameter] = *own;
    if (exchange->moment)
        exchange->moment[parameter] = own[moment_pitch];
}
