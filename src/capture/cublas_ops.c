#include "capture/cublas_ops.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/string_set.h"

enum { GROUP_BYTES = 512, WORD_BYTES = 64, MIB = 1 << 20 };

struct group {
    char text[GROUP_BYTES];
};

struct word {
    char text[WORD_BYTES];
};

struct matrix_layout {
    struct word type;
    int rows;
    int columns;
    int ld;
    int batch;
    int batch_stride;
    bool by_rows;
};

/* What is between the brackets after `label`, with a blank in front, as before each further key. */
static struct group find_group(const char *line, const char *label)
{
    const char *start = strstr(line, label);
    struct group group = {""};

    if (start) {
        start += strlen(label);
        snprintf(group.text, sizeof group.text, " %.*s", (int)strcspn(start, "]"), start);
    }
    return group;
}

/* cuBLASLt leaves out what has its default. */
static struct word find_word(const char *text, const char *label, const char *fallback)
{
    const char *start = strstr(text, label) ? strstr(text, label) + strlen(label) : fallback;
    struct word word;

    snprintf(word.text, sizeof word.text, "%.*s", (int)strcspn(start, " "), start);
    return word;
}

static enum status read_layout(const char *line, const char *label, struct matrix_layout *layout)
{
    struct group group = find_group(line, label);
    struct word order = find_word(group.text, " order=", "ORDER_COL");

    *layout = (struct matrix_layout){
        .type = find_word(group.text, " type=", ""),
        .rows = record_number(find_word(group.text, " rows=", "").text),
        .columns = record_number(find_word(group.text, " cols=", "").text),
        .ld = record_number(find_word(group.text, " ld=", "").text),
        .batch = record_number(find_word(group.text, " batchCount=", "1").text),
        .batch_stride = record_number(find_word(group.text, " stridedBatchOffset=", "0").text),
        .by_rows = text_equal(order.text, "ORDER_ROW"),
    };
    if (!layout->by_rows && !text_equal(order.text, "ORDER_COL"))
        return FAIL(STATUS_BAD_INPUT, "matrix product with %s", order.text);
    if (strstr(group.text, "POINTER_ARRAY"))
        return FAIL(STATUS_BAD_INPUT, "matrix products from an array of pointers");
    return STATUS_OK;
}

/* The names are cuBLASLt's. Those of cuBLAS end in them. */
static enum status read_types(const char *a, const char *b, const char *c, const char *compute, struct op *op)
{
    static const char *const names[] = {"R_32F", "R_16BF", "R_16F"};
    static const enum precision types[] = {PRECISION_FP32, PRECISION_BF16, PRECISION_FP16};
    bool is_tf32 = text_ends_with(compute, "COMPUTE_32F_FAST_TF32");
    int choice = 0;

    while (choice < COUNT_OF(names) && !text_ends_with(a, names[choice]))
        choice++;
    if (choice == COUNT_OF(names) || !text_equal(a, b) || (!text_equal(a, c) && !text_ends_with(c, "R_32F")))
        return FAIL(STATUS_BAD_INPUT, "matrix product of %s and %s to %s", a, b, c);
    if (!is_tf32 && !text_ends_with(compute, "COMPUTE_32F") && !text_ends_with(compute, "COMPUTE_32F_PEDANTIC"))
        return FAIL(STATUS_BAD_INPUT, "matrix product with %s", compute);

    op->type = types[choice] == PRECISION_FP32 && is_tf32 ? PRECISION_TF32 : types[choice];
    op->writes_fp32 = !text_equal(a, c);
    return STATUS_OK;
}

static enum status read_epilogue(const char *name, struct op *op)
{
    static const struct {
        const char *name;
        enum epilogue activation;
    } epilogues[] = {
        {"EPILOGUE_DEFAULT", EPILOGUE_NONE},   {"EPILOGUE_BIAS", EPILOGUE_NONE}, {"EPILOGUE_RELU", EPILOGUE_RELU},
        {"EPILOGUE_RELU_BIAS", EPILOGUE_RELU}, {"EPILOGUE_GELU", EPILOGUE_GELU}, {"EPILOGUE_GELU_BIAS", EPILOGUE_GELU},
    };

    for (int i = 0; i < COUNT_OF(epilogues); i++) {
        if (text_equal(name, epilogues[i].name)) {
            op->matmul.activation = epilogues[i].activation;
            op->has_bias = text_ends_with(name, "_BIAS");
            return STATUS_OK;
        }
    }
    return FAIL(STATUS_BAD_INPUT, "matrix product with %s", name);
}

/* A matrix by rows is its transpose by columns. So a result by rows is B' A' by columns. */
static void set_geometry(const struct matrix_layout layouts[MATRIX_COUNT], const bool transposed[MATRIX_C],
                         struct op *op)
{
    const struct matrix_layout *c = &layouts[MATRIX_C];
    struct op_matmul *matmul = &op->matmul;

    op->batch = c->batch;
    matmul->m = c->by_rows ? c->columns : c->rows;
    matmul->n = c->by_rows ? c->rows : c->columns;
    matmul->k = transposed[MATRIX_A] ? layouts[MATRIX_A].rows : layouts[MATRIX_A].columns;

    for (int matrix = MATRIX_A; matrix < MATRIX_COUNT; matrix++) {
        int source = matrix != MATRIX_C && c->by_rows ? MATRIX_B - matrix : matrix;

        matmul->ld[matrix] = layouts[source].ld;
        matmul->batch_stride[matrix] = op->batch > 1 ? layouts[source].batch_stride : 0;
        if (matrix != MATRIX_C)
            matmul->transposed[matrix] = transposed[source] ^ layouts[source].by_rows ^ c->by_rows;
    }
}

/*
 * A caller passes either all the workspace that it allows, as PyTorch does, or just what its algorithm needs, as cuBLAS
 * itself does. Only whole MiB from a direct caller are taken for a limit.
 */
static int read_workspace_mib(const char *line)
{
    int bytes = record_number(find_word(line, " workSpaceSizeInBytes=", "0").text);
    bool is_limit = strstr(line, "[cublasLtMatmul]") && bytes > 0 && bytes % MIB == 0;

    return is_limit ? bytes / MIB : OP_USUAL_WORKSPACE_MIB;
}

enum status cublas_read_trace(const char *line, struct traced_product *product)
{
    static const char *const layout_labels[] = {" Adesc=[", " Bdesc=[", " Ddesc=["};
    static const char *const address_labels[] = {" A=", " B=", " D="};
    struct group compute = find_group(line, " computeDesc=[");
    const bool transposed[] = {!text_equal(find_word(compute.text, " transa=", "OP_N").text, "OP_N"),
                               !text_equal(find_word(compute.text, " transb=", "OP_N").text, "OP_N")};
    struct matrix_layout layouts[MATRIX_COUNT];
    struct op *op = &product->op;

    *op = (struct op){.kind = OP_MATMUL, .has_residual = !text_equal(find_word(line, " beta=", "0").text, "0")};
    product->algorithm = string_hash(find_group(line, " algo=[").text);
    for (int i = 0; i < MATRIX_COUNT; i++) {
        TRY(read_layout(line, layout_labels[i], &layouts[i]));
        product->operands[i] = strtoull(find_word(line, address_labels[i], "0").text, NULL, 16);
    }

    TRY(read_types(layouts[MATRIX_A].type.text, layouts[MATRIX_B].type.text, layouts[MATRIX_C].type.text,
                   find_word(compute.text, " computeType=", "").text, op));
    TRY(read_epilogue(find_word(compute.text, " epilogue=", "EPILOGUE_DEFAULT").text, op));
    set_geometry(layouts, transposed, op);
    op->matmul.workspace_mib = read_workspace_mib(line);
    return STATUS_OK;
}

static enum status read_gemm_types(const struct log_record *record, struct op *op)
{
    const struct log_field *call = record->fields;
    const char *compute = field_child(call, "computeType")->value;

    if (!*compute || text_ends_with(compute, "32F"))
        compute = strstr(record->footer, "CUBLAS_TF32_TENSOR_OP_MATH") ? "COMPUTE_32F_FAST_TF32" : "COMPUTE_32F";
    if (*field_child(call, "Atype")->name)
        return read_types(field_child(call, "Atype")->value, field_child(call, "Btype")->value,
                          field_child(call, "Ctype")->value, compute, op);
    if (text_starts_with(record->function, "cublasSgemm"))
        return read_types("R_32F", "R_32F", "R_32F", compute, op);
    return FAIL(STATUS_BAD_INPUT, "%s", record->function);
}

/* This log has only the address of beta, so no product from it accumulates. */
enum status cublas_read_gemm(const struct log_record *record, struct op *op)
{
    static const char *const lds[] = {"lda", "ldb", "ldc"};
    static const char *const strides[] = {"strideA", "strideB", "strideC"};
    const struct log_field *call = record->fields;
    bool is_batched = *field_child(call, "batchCount")->name;

    if (!strstr(record->function, "emm") || !*field_child(call, "transb")->name ||
        (is_batched && !strstr(record->function, "Strided")))
        return FAIL(STATUS_BAD_INPUT, "%s", record->function);

    *op = (struct op){
        .kind = OP_MATMUL,
        .batch = is_batched ? field_number(call, "batchCount") : 1,
        .matmul = {field_number(call, "m"), field_number(call, "n"), field_number(call, "k"),
                   .transposed = {!field_is(field_child(call, "transa"), "CUBLAS_OP_N"),
                                  !field_is(field_child(call, "transb"), "CUBLAS_OP_N")},
                   .workspace_mib = OP_USUAL_WORKSPACE_MIB},
    };
    for (int i = 0; i < MATRIX_COUNT; i++) {
        op->matmul.ld[i] = field_number(call, lds[i]);
        op->matmul.batch_stride[i] = op->batch > 1 ? field_number(call, strides[i]) : 0;
    }
    return read_gemm_types(record, op);
}
