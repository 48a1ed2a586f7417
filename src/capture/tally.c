#include "capture/tally.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    REASON_BYTES = 200,
    KEY_BYTES = 80,
    LONGEST_TRIAL = 4, /* in calls of one engine. PyTorch and XLA make two: one to warm up, and one to time. */
};

/* Reading the line back holds a log's operation to the same rules as a user's. */
static enum status find_entry(struct tally *tally, const struct op *op, int *entry)
{
    SCOPED_ARENA(scratch);
    const char *keys = op_keys_write(&scratch, op, 1);
    struct spec_line line;
    struct op_entry read;
    int count = tally->lines.keys.count;

    *entry = string_set_find(&tally->lines, keys);
    if (*entry >= 0)
        return STATUS_OK;
    if (count == OP_FILE_MOST_ENTRIES)
        return FAIL(STATUS_BAD_INPUT, "operations after the first %d distinct ones", OP_FILE_MOST_ENTRIES);

    TRY(spec_line_split(&scratch, text_format(&scratch, "call %s", keys), "a call", "", &line));
    if (op_keys_read(&scratch, &line, &read) != STATUS_OK)
        return FAIL(STATUS_BAD_INPUT, "%s, where %s", line.kind, status_message());

    /* Whether a call was TF32 depends on its engine, and so may its workspace. One search can have several of each. */
    struct op shape = read.op;
    shape.type = shape.type == PRECISION_TF32 ? PRECISION_FP32 : shape.type;
    if (shape.kind == OP_MATMUL)
        shape.matmul.workspace_mib = OP_USUAL_WORKSPACE_MIB;
    *ARENA_PUSH(tally->arena, tally->entries, count) =
        (struct tally_entry){read.op, .shape = string_hash(op_keys_write(&scratch, &shape, 1))};
    *entry = string_set_add(tally->arena, &tally->lines, keys);
    return STATUS_OK;
}

static bool was_tried_before(const struct tally_burst *burst, int streak)
{
    for (int i = 0; i < streak; i++) {
        if (burst->streaks[i].engine == burst->streaks[streak].engine)
            return true;
    }
    return false;
}

/*
 * An autotuner gives each engine the same few calls. Calls beyond those, and those of an engine that has had its turn,
 * are the program's own; but XLA's list may have an engine twice.
 */
static void settle_burst(struct tally *tally, struct tally_burst *burst)
{
    if (!burst->streak_count)
        return;

    /* cuBLAS also changes its algorithm with a matrix's alignment. */
    long long turn = burst->streaks[0].calls;
    bool may_be_alignment = turn == 1 && tally->entries[burst->streaks[0].entry].op.kind == OP_MATMUL;
    bool is_autotuning = turn <= LONGEST_TRIAL && burst->streak_count >= (may_be_alignment ? 3 : 2);

    for (int i = 0; i < burst->streak_count; i++) {
        const struct tally_streak *streak = &burst->streaks[i];
        bool has_turn = !was_tried_before(burst, i) || (streak->calls == turn && turn > 1);
        long long trials = is_autotuning && has_turn ? MIN(streak->calls, turn) : 0;

        tally->entries[streak->entry].trials += trials;
        tally->entries[streak->entry].calls += streak->calls - trials;
    }
    burst->streak_count = 0;
}

static struct tally_burst *find_burst(struct tally *tally, uint32_t thread)
{
    for (int i = 0; i < tally->burst_count; i++) {
        if (tally->bursts[i].thread == thread)
            return &tally->bursts[i];
    }

    struct tally_burst *burst =
        &tally->bursts[tally->burst_count < TALLY_THREADS ? tally->burst_count++ : (int)(thread % TALLY_THREADS)];
    settle_burst(tally, burst);
    burst->thread = thread;
    return burst;
}

/* A pause ends a burst, but for one in the middle of an engine's turn: XLA's threads take a handle from each other. */
static bool continues(const struct tally_burst *burst, uint32_t shape, bool repeats_last)
{
    if (!burst->streak_count || burst->shape != shape || burst->streak_count == TALLY_MOST_STREAKS)
        return false;

    int last = burst->streak_count - 1;
    return !burst->is_paused ||
           (repeats_last &&
            (!last || (burst->streaks[last].calls < burst->streaks[0].calls && !was_tried_before(burst, last))));
}

static void extend_burst(struct tally *tally, const struct tally_call *call, int entry)
{
    struct tally_burst *burst = find_burst(tally, call->thread);
    struct tally_streak *last = &burst->streaks[MAX(burst->streak_count - 1, 0)];
    bool repeats_last = last->entry == entry && last->engine == call->engine;

    if (!continues(burst, tally->entries[entry].shape, repeats_last))
        settle_burst(tally, burst);
    burst->shape = tally->entries[entry].shape;
    burst->is_paused = false;

    if (burst->streak_count && repeats_last)
        last->calls++;
    else
        burst->streaks[burst->streak_count++] = (struct tally_streak){entry, call->engine, .calls = 1};
}

enum status tally_add(struct tally *tally, const struct tally_call *call, int *entry)
{
    TRY(find_entry(tally, &call->op, entry));
    extend_burst(tally, call, *entry);
    return STATUS_OK;
}

void tally_add_unknown(struct tally *tally, const char *reason)
{
    char printable[REASON_BYTES];

    snprintf(printable, sizeof printable, "%s", reason);
    for (char *c = printable; *c; c++)
        *c = isprint((unsigned char)*c) ? *c : '?';

    bool has_room = tally->reasons.keys.count < TALLY_MOST_REASONS || string_set_find(&tally->reasons, printable) >= 0;
    tally->unknown_calls[string_set_add(tally->arena, &tally->reasons, has_room ? printable : "further kinds")]++;
}

void tally_pause(struct tally *tally, uint32_t thread)
{
    find_burst(tally, thread)->is_paused = true;
}

/* Frameworks reuse memory, so an address alone proves nothing. It counts together with the channels and the filters. */
static void write_address_key(char key[KEY_BYTES], uint64_t address, int one, int other)
{
    snprintf(key, KEY_BYTES, "%" PRIx64 " %x %x", address, MIN(one, other), MAX(one, other));
}

void tally_add_conv_address(struct tally *tally, int entry, uint64_t address)
{
    const struct op *op = &tally->entries[entry].op;
    char key[KEY_BYTES];

    write_address_key(key, address, op->channels / op->groups, op->filters / op->groups);
    if (tally->conv_addresses.keys.count < TALLY_MOST_ADDRESSES)
        string_set_add(tally->arena, &tally->conv_addresses, key);
    else
        tally->out_of_addresses = true;
}

void tally_add_suspect(struct tally *tally, int entry, const uint64_t operands[MATRIX_COUNT])
{
    int count = tally->suspect_keys.keys.count;
    char key[KEY_BYTES];

    snprintf(key, sizeof key, "%x %" PRIx64 " %" PRIx64 " %" PRIx64, entry, operands[0], operands[1], operands[2]);
    int number = string_set_find(&tally->suspect_keys, key);
    if (number < 0 && count == TALLY_MOST_ADDRESSES / 2) {
        tally->out_of_addresses = true;
        return;
    }
    if (number < 0) {
        number = string_set_add(tally->arena, &tally->suspect_keys, key);
        *ARENA_PUSH(tally->arena, tally->suspects, count) =
            (struct tally_suspect){entry, {operands[0], operands[1], operands[2]}, 0};
    }
    tally->suspects[number].calls++;
}

static bool conv_had(const struct tally *tally, uint64_t address, int one, int other)
{
    char key[KEY_BYTES];

    write_address_key(key, address, one, other);
    return string_set_find(&tally->conv_addresses, key) >= 0;
}

/*
 * A 1 x 1 convolution multiplies its own tensors. A Winograd one makes a product for each point of its tile, somewhere
 * in its workspace.
 */
static bool is_inner(const struct tally *tally, const struct tally_suspect *suspect)
{
    const struct op *op = &tally->entries[suspect->entry].op;
    const int sizes[] = {op->matmul.m, op->matmul.n, op->matmul.k, op->matmul.m};
    bool is_tile = op->batch == 6 * 6 || op->batch == 13 * 13;

    for (int i = 0; i + 1 < COUNT_OF(sizes); i++) {
        int shared = 0;

        for (int matrix = 0; matrix < MATRIX_COUNT; matrix++)
            shared += conv_had(tally, suspect->operands[matrix], sizes[i], sizes[i + 1]);
        if (shared >= 2 || (is_tile && conv_had(tally, TALLY_ANY_ADDRESS, sizes[i], sizes[i + 1])))
            return true;
    }
    return false;
}

/* The winner's own entry may have no trials, since TF32 and the workspace can differ between engines and calls. */
static void mark_autotuned(struct tally *tally)
{
    int count = tally->lines.keys.count;

    FOR_EACH_OF (tried, tally->entries, count) {
        if (!tried->trials || (tried->op.kind != OP_CONV && tried->op.kind != OP_MATMUL))
            continue;
        FOR_EACH_OF (entry, tally->entries, count)
            entry->op.is_autotuned |= entry->shape == tried->shape;
    }
}

void tally_finish(struct tally *tally)
{
    for (int i = 0; i < tally->burst_count; i++)
        settle_burst(tally, &tally->bursts[i]);

    for (int i = 0; i < tally->suspect_keys.keys.count; i++) {
        const struct tally_suspect *suspect = &tally->suspects[i];
        struct tally_entry *entry = &tally->entries[suspect->entry];
        long long of_calls = MIN(suspect->calls, entry->calls);

        if (!is_inner(tally, suspect))
            continue;
        entry->inner += suspect->calls;
        entry->calls -= of_calls;
        entry->trials -= suspect->calls - of_calls;
    }
    mark_autotuned(tally);
}
