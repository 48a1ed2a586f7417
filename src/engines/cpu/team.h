/* The threads that train together. Sums are always split the same way, so results are the same bits every time. */
#pragma once

#include "base/numbers.h"
#include "engines/cpu/kernels/kernels.h"
#include "engines/engine.h"

/* Alone in its cache line. */
struct counter {
    _Alignas(LINE_BYTES) atomic_int value;
};

struct team {
    const struct net *net;
    const struct kernels *kernels;
    int size;
    int chunk; /* the most images that go through the net at once; a larger batch takes several turns */
    int parameter_arrays;
    struct counter *arrivals; /* at all meetings so far */
    struct counter *chores;   /* [size]: how many of each member's are left */
};

enum { ACTIVITY_UPDATE = DIRECTION_COUNT, ACTIVITY_COUNT };

/* Where one thread's time went. The entry after the last layer's stands for waiting. */
struct stopwatch {
    double last_s;
    double spent_s[NET_MAX_LAYERS + 1][ACTIVITY_COUNT];
};

/* One thread's view of the chunk in hand. */
struct member {
    const struct team *team;
    int index;
    unsigned meetings; /* that it has arrived at */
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

/* One of `parts` nearly equal parts of so many things. */
static inline struct range range_part(int count, int index, int parts)
{
    int begin = (int)((long long)count * index / parts);
    return (struct range){begin, (int)((long long)count * (index + 1) / parts) - begin};
}

/* The same, with cuts only at multiples of `piece`. */
static inline struct range range_part_in_pieces(int count, int piece, int index, int parts)
{
    struct range pieces = range_part(CEIL_DIV(count, piece), index, parts);
    return (struct range){pieces.begin * piece, MIN(pieces.count * piece, count - pieces.begin * piece)};
}

static inline struct range team_share(const struct team *team, int index, int count)
{
    return range_part(count, index, team->size);
}

static inline struct range member_share(const struct member *member, int count)
{
    return team_share(member->team, member->index, count);
}

/* Books the time since the last call to a layer. */
void member_spent(const struct member *member, const struct layer *layer, int activity);

/*
 * A barrier in two halves: the wait ends when every member has arrived. Work that nobody is waiting for goes between
 * them, and takes up the slack between fast members and slow ones.
 */
void member_arrive(struct member *member);
void member_wait(const struct member *member);

static inline void member_meet(struct member *member)
{
    member_arrive(member);
    member_wait(member);
}

/*
 * Cores that share their hardware with other work can differ in speed by half, and by the millisecond. So a member
 * offers pieces of its work as chores, which give the same bits whoever does them. The team's next meeting ends them.
 */
struct chore {
    int owner;
    int left; /* counts down to 0, so the owner's last chore has the lowest */
};

void member_offer(const struct member *member, int count);

/* Claims one of the member's own, or else one of whoever has most left. False if none is on offer. */
bool member_claim(const struct member *member, struct chore *chore);

/* Copies between the net's order of parameters and an engine's, in either direction. */
struct exchange {
    const float *load; /* if not NULL: the values to take in, with the moments zeroed */
    float *values;
    float *moment; /* may be NULL */
};

void team_exchange(const struct team *team, const struct exchange *exchange, size_t parameter, float *own,
                   size_t moment_pitch);
