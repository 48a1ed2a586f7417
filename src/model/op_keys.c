#include "model/op_keys.h"

#include <limits.h>

#include "model/op_limits.h"

#define AT(field) offsetof(struct op_entry, field)

enum { MOST_KEYS = 24, MOST_NUMBERS = 2 + OP_MAX_RANK };

enum key_type {
    KEY_NUMBER,   /* int */
    KEY_CHOICE,   /* an enum */
    KEY_SWITCH,   /* bool, whose two names are in `choices` */
    KEY_FRACTION, /* double, from 0 to below 1 */
    KEY_INPUT,    /* batch, channels and sides */
    KEY_AXES,     /* a field of each axis; one number stands for all */
    KEY_MASK,     /* ATTENTION_RANK ints */
};

struct key {
    const char *name; /* NULL ends a table */
    enum key_type type;
    size_t offset;        /* in struct op_entry */
    const char *fallback; /* the default, as a user would write it; with neither this nor `derive`, it is required */
    long long (*derive)(const struct op *op, int which); /* a default that follows from the keys above it */
    int which;
    int least;
    const char *const *choices;
    bool always_written;
};

static const char *const TYPES[] = {"fp32", "tf32", "bf16", "fp16", NULL};
static const char *const LAYOUTS[] = {"nchw", "nhwc", NULL};
static const char *const ATTENTION_LAYOUTS[] = {"bhsd", "bshd", "sbhd", NULL};
static const char *const PASSES[] = {"forward", "backward", NULL};
static const char *const CONV_ACTIVATIONS[] = {"none", "relu", NULL};
static const char *const EPILOGUES[] = {"none", "relu", "gelu", NULL};
static const char *const OUTPUTS[] = {"same", "fp32", NULL};
static const char *const NO_YES[] = {"no", "yes", NULL};

static long long packed_ld(const struct op *op, int matrix)
{
    return op_matrix_rows(&op->matmul, matrix);
}

static long long packed_batch_stride(const struct op *op, int matrix)
{
    return op->batch > 1 ? (long long)op->matmul.ld[matrix] * op_matrix_columns(&op->matmul, matrix) : 0;
}

static long long usual_workspace(const struct op *op, int which)
{
    (void)op;
    (void)which;
    return OP_USUAL_WORKSPACE_MIB;
}

static long long same_as(const struct op *op, int offset)
{
    return *(const int *)((const char *)&op->attention + offset);
}

/* clang-format off */
#define CHOICE(name, field, names, first) \
    {name, KEY_CHOICE, AT(op.field), first, .choices = (names), .always_written = true}
#define SWITCH(name, field) {name, KEY_SWITCH, AT(op.field), "no", .choices = NO_YES}
#define SIZE(name, field) {name, KEY_NUMBER, AT(op.field), .least = 1}
#define SIZE_OR(name, field, other) \
    {name, KEY_NUMBER, AT(op.attention.field), NULL, same_as, offsetof(struct op_attention, other), .least = 1}
#define LD(name, matrix) {name, KEY_NUMBER, AT(op.matmul.ld[matrix]), NULL, packed_ld, matrix, .least = 1}
#define STRIDE(name, matrix) \
    {name, KEY_NUMBER, AT(op.matmul.batch_stride[matrix]), NULL, packed_batch_stride, .which = (matrix)}
#define COUNT {"count", KEY_NUMBER, AT(count), "1", .least = 1}

static const struct key CONV_KEYS[] = {
    CHOICE("direction", direction, direction_names, "forward"),
    CHOICE("type", type, TYPES, "fp32"),
    CHOICE("layout", layout, LAYOUTS, "nchw"),
    {"input", KEY_INPUT, .least = 1},
    SIZE("filters", filters),
    {"size", KEY_AXES, AT(op.axes[0].size), .least = 1},
    {"stride", KEY_AXES, AT(op.axes[0].stride), "1", .least = 1},
    {"pad", KEY_AXES, AT(op.axes[0].pad), "0", .least = 0},
    {"dilation", KEY_AXES, AT(op.axes[0].dilation), "1", .least = 1},
    {"groups", KEY_NUMBER, AT(op.groups), "1", .least = 1},
    SWITCH("residual", has_residual),
    SWITCH("bias", has_bias),
    {"activation", KEY_CHOICE, AT(op.activation), "none", .choices = CONV_ACTIVATIONS},
    SWITCH("autotuned", is_autotuned),
    COUNT,
    {0},
};

static const struct key MATMUL_KEYS[] = {
    CHOICE("type", type, TYPES, "fp32"),
    {"output", KEY_SWITCH, AT(op.writes_fp32), "same", .choices = OUTPUTS},
    SIZE("m", matmul.m),
    SIZE("n", matmul.n),
    SIZE("k", matmul.k),
    SWITCH("transpose-a", matmul.transposed[MATRIX_A]),
    SWITCH("transpose-b", matmul.transposed[MATRIX_B]),
    LD("lda", MATRIX_A),
    LD("ldb", MATRIX_B),
    LD("ldc", MATRIX_C),
    {"batch", KEY_NUMBER, AT(op.batch), "1", .least = 1},
    STRIDE("stride-a", MATRIX_A),
    STRIDE("stride-b", MATRIX_B),
    STRIDE("stride-c", MATRIX_C),
    SWITCH("accumulate", has_residual),
    SWITCH("bias", has_bias),
    {"activation", KEY_CHOICE, AT(op.matmul.activation), "none", .choices = EPILOGUES},
    {"workspace-mib", KEY_NUMBER, AT(op.matmul.workspace_mib), NULL, usual_workspace, .least = 0},
    SWITCH("autotuned", is_autotuned),
    COUNT,
    {0},
};

static const struct key BATCHNORM_KEYS[] = {
    CHOICE("direction", direction, PASSES, "forward"),
    CHOICE("type", type, TYPES, "fp32"),
    CHOICE("layout", layout, LAYOUTS, "nchw"),
    {"input", KEY_INPUT, .least = 1},
    SWITCH("persistent", is_persistent),
    SWITCH("inference", is_inference),
    COUNT,
    {0},
};

static const struct key ATTENTION_KEYS[] = {
    CHOICE("direction", direction, PASSES, "forward"),
    CHOICE("type", type, TYPES, "bf16"),
    CHOICE("layout", attention.layout, ATTENTION_LAYOUTS, "bhsd"),
    SIZE("batch", batch),
    SIZE("heads", attention.heads),
    SIZE_OR("kv-heads", kv_heads, heads),
    SIZE("queries", attention.queries),
    SIZE_OR("keys", keys, queries),
    SIZE("head-size", attention.head_size),
    SIZE_OR("value-size", value_size, head_size),
    SWITCH("causal", attention.causal),
    {"mask", KEY_MASK, AT(op.attention.mask), "none", .least = 1},
    {"dropout", KEY_FRACTION, AT(op.attention.dropout), "0", .least = 0},
    SWITCH("inference", is_inference),
    COUNT,
    {0},
};
/* clang-format on */

static const char *const KIND_NAMES[] = {"conv", "matmul", "batchnorm", "attention", NULL};

static const struct {
    enum op_kind kind;
    const struct key *keys;
} KINDS[] = {
    {OP_CONV, CONV_KEYS},
    {OP_MATMUL, MATMUL_KEYS},
    {OP_BATCHNORM, BATCHNORM_KEYS},
    {OP_ATTENTION, ATTENTION_KEYS},
};

static int find_kind(enum op_kind kind)
{
    int index = 0;

    while (index < COUNT_OF(KINDS) - 1 && KINDS[index].kind != kind)
        index++;
    return index;
}

const char *op_kind_name(enum op_kind kind)
{
    return KIND_NAMES[find_kind(kind)];
}

const char *op_direction_name(const struct op *op)
{
    if (op->kind == OP_MATMUL)
        return "";
    return op->kind == OP_CONV ? direction_names[op->direction] : PASSES[op->direction];
}

/* The numbers that a key stands for, in the order in which they are written. Returns how many. */
static int find_numbers(const struct key *key, struct op_entry *entry, int *numbers[MOST_NUMBERS])
{
    struct op *op = &entry->op;
    char *field = (char *)entry + key->offset;
    int count = 0;

    if (key->type == KEY_INPUT) {
        numbers[count++] = &op->batch;
        numbers[count++] = &op->channels;
        field = (char *)&op->axes[0].input;
    }
    for (int i = 0; i < (key->type == KEY_MASK ? ATTENTION_RANK : op->rank); i++)
        numbers[count++] = (int *)(field + i * (key->type == KEY_MASK ? sizeof(int) : sizeof(struct op_axis)));
    return count;
}

static enum status read_numbers(struct arena *arena, const struct key *key, const char *value, struct op_entry *entry)
{
    struct strings words = text_split(arena, text_lower(arena, value), "x");
    int *numbers[MOST_NUMBERS];

    if (key->type == KEY_MASK && text_equal_ignoring_case(value, key->fallback))
        return STATUS_OK;
    if (key->type == KEY_INPUT) {
        if (words.count < 3 || words.count > MOST_NUMBERS)
            return FAIL(STATUS_BAD_INPUT, "input=%s: give batch, channels and one to three sides, as in 64x3x224x224",
                        value);
        entry->op.rank = words.count - 2;
    }

    int count = find_numbers(key, entry, numbers);
    if (key->type == KEY_MASK && words.count != count)
        return FAIL(STATUS_BAD_INPUT, "mask=%s: give batch, heads, queries and keys, as in 8x1x512x512", value);
    if (words.count != count && words.count != 1)
        return FAIL(STATUS_BAD_INPUT, "%s=%s: give one number, or one for each of the input's %d sides", key->name,
                    value, count);

    for (int i = 0; i < count; i++)
        TRY(spec_read_number(key->name, words.items[i % words.count], key->least, INT_MAX, numbers[i]));
    return STATUS_OK;
}

static enum status read_value(struct arena *arena, const struct key *key, const char *value, struct op_entry *entry)
{
    void *field = (char *)entry + key->offset;
    int choice = 0;

    if (key->choices)
        TRY(text_choose(text_format(arena, "a value of %s", key->name), value, key->choices, &choice));

    switch (key->type) {
    case KEY_NUMBER:
        return spec_read_number(key->name, value, key->least, INT_MAX, field);
    case KEY_CHOICE:
        *(int *)field = choice;
        break;
    case KEY_SWITCH:
        *(bool *)field = choice;
        break;
    case KEY_FRACTION:
        if (!text_to_real(value, field) || *(double *)field < 0 || *(double *)field >= 1)
            return FAIL(STATUS_BAD_INPUT, "%s=%s: give a number from 0 to below 1, as in 0.1", key->name, value);
        break;
    case KEY_INPUT:
    case KEY_AXES:
    case KEY_MASK:
        return read_numbers(arena, key, value, entry);
    }
    return STATUS_OK;
}

static char *write_numbers(struct arena *arena, const struct key *key, struct op_entry *entry)
{
    struct text text = text_new(arena);
    int *numbers[MOST_NUMBERS] = {0};
    int count = find_numbers(key, entry, numbers);
    bool all_equal = true;

    for (int i = 0; i < count; i++)
        all_equal &= *numbers[i] == *numbers[0];
    for (int i = 0; i < count && !(i && all_equal && key->type == KEY_AXES); i++)
        text_add_item(&text, "x", "%d", *numbers[i]);
    return text.bytes;
}

static const char *write_value(struct arena *arena, const struct key *key, struct op_entry *entry)
{
    const void *field = (char *)entry + key->offset;

    switch (key->type) {
    case KEY_NUMBER:
        return text_format(arena, "%d", *(const int *)field);
    case KEY_CHOICE:
        return key->choices[*(const int *)field];
    case KEY_SWITCH:
        return key->choices[*(const bool *)field];
    case KEY_FRACTION:
        return text_format(arena, "%.15g", *(const double *)field);
    case KEY_MASK:
        return *(const int *)field ? write_numbers(arena, key, entry) : key->fallback;
    case KEY_INPUT:
    case KEY_AXES:
        break;
    }
    return write_numbers(arena, key, entry);
}

static const char *default_value(struct arena *arena, const struct key *key, const struct op *op)
{
    return key->derive ? text_format(arena, "%lld", key->derive(op, key->which)) : key->fallback;
}

enum status op_keys_read(struct arena *arena, const struct spec_line *line, struct op_entry *entry)
{
    const char *names[MOST_KEYS + 1] = {0};
    const char *values[MOST_KEYS];
    int kind;

    TRY(text_choose("a kind of operation", line->kind, KIND_NAMES, &kind));
    const struct key *keys = KINDS[kind].keys;
    for (int i = 0; keys[i].name; i++)
        names[i] = keys[i].name;
    TRY(spec_line_values(arena, line, names, values));

    *entry = (struct op_entry){.op = {.kind = KINDS[kind].kind, .split_k = 1}};
    memcpy(entry->name, line->name, strlen(line->name));
    for (int i = 0; keys[i].name; i++) {
        const char *value = values[i] ? values[i] : default_value(arena, &keys[i], &entry->op);

        if (!value)
            return FAIL(STATUS_BAD_INPUT, "%s needs %s=VALUE", line->name, keys[i].name);
        TRY(read_value(arena, &keys[i], value, entry));
    }
    return op_check_limits(&entry->op);
}

char *op_keys_write(struct arena *arena, const struct op *op, int count)
{
    struct op_entry entry = {.op = *op, .count = count};
    struct text text = text_new(arena);

    text_add(&text, "%s", op_kind_name(op->kind));
    for (const struct key *key = KINDS[find_kind(op->kind)].keys; key->name; key++) {
        const char *value = write_value(arena, key, &entry);
        const char *usual = default_value(arena, key, op);

        if (key->always_written || !usual || !text_equal(value, usual))
            text_add(&text, " %s=%s", key->name, value);
    }
    return text.bytes;
}
