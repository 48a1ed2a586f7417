/* Counts a program's calls by operation, less autotuning's trials and the products that cuDNN makes for itself. */
#pragma once

#include "base/string_set.h"
#include "model/op_file.h"

enum {
    TALLY_MOST_REASONS = 100,
    TALLY_MOST_ADDRESSES = 1 << 19,
    TALLY_ANY_ADDRESS = 1, /* every convolution is noted under this one too */
    TALLY_THREADS = 64,    /* that are followed at a time */
    TALLY_MOST_STREAKS = 256,
};

/* Calls in a row of one operation, with one engine. */
struct tally_streak {
    int entry;
    uint32_t engine;
    long long calls;
};

/* Calls in a row of one operation, on one thread. With several engines in it, it is an autotuner at work. */
struct tally_burst {
    uint32_t thread;
    uint32_t shape;
    bool is_paused;
    struct tally_streak streaks[TALLY_MOST_STREAKS];
    int streak_count;
};

struct tally_entry {
    struct op op;
    uint32_t shape; /* a hash, which TF32 does not change */
    long long calls;
    long long trials;
    long long inner; /* made by cuDNN, as a part of a convolution */
};

/* A product that may be cuDNN's own, which is known only when all logs have been read. */
struct tally_suspect {
    int entry;
    uint64_t operands[MATRIX_COUNT];
    long long calls;
};

/* Set `arena`, and zero the rest. Each string set numbers the array that follows it. */
struct tally {
    struct arena *arena;
    struct string_set lines;
    struct tally_entry *entries;
    struct string_set reasons; /* why calls were not understood */
    long long unknown_calls[TALLY_MOST_REASONS + 1];
    struct string_set suspect_keys;
    struct tally_suspect *suspects;
    struct string_set conv_addresses;
    bool out_of_addresses;
    struct tally_burst bursts[TALLY_THREADS];
    int burst_count;
};

struct tally_call {
    struct op op;
    uint32_t thread; /* both are hashes, only ever compared */
    uint32_t engine;
};

/* Gives the operation's entry. Fails, and counts nothing, if an operations file could not hold it. */
enum status tally_add(struct tally *tally, const struct tally_call *call, int *entry);

/* Counts a call that was not understood. */
void tally_add_unknown(struct tally *tally, const char *reason);

/* A thread has set a handle's stream, as frameworks do before each operation. */
void tally_pause(struct tally *tally, uint32_t thread);

/* Where a convolution had a tensor, and where a product had its matrices. */
void tally_add_conv_address(struct tally *tally, int entry, uint64_t address);
void tally_add_suspect(struct tally *tally, int entry, const uint64_t operands[MATRIX_COUNT]);

/* Settles every entry's counts, and whether the program autotuned it. */
void tally_finish(struct tally *tally);
