#include "capture/log_reader.h"

#include <stdio.h>
#include <stdlib.h>

#include "capture/cublas_ops.h"
#include "capture/cudnn_ops.h"

enum { PART_BYTES = 96 };

struct log_reader *log_reader_new(struct arena *arena)
{
    struct log_reader *reader = ARENA_NEW(arena, struct log_reader, 1);

    reader->tally.arena = reader->cublas_tally.arena = arena;
    return reader;
}

/* Of the text from `start` up to `end`. */
static uint32_t hash_part(const char *line, const char *start, const char *end)
{
    const char *first = strstr(line, start) ? strstr(line, start) : "";
    const char *last = strstr(first, end) ? strstr(first, end) : first + strlen(first);
    char part[PART_BYTES];

    snprintf(part, sizeof part, "%.*s", (int)(last - first), first);
    return string_hash(part);
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !text_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes;
}

static bool runs_plan(const char *function)
{
    return text_equal(function, "cudnnBackendExecute") || text_equal(function, "cudnnBackendPopulateCudaGraph") ||
           text_equal(function, "cudnnBackendUpdateCudaGraph");
}

/* Whatever is not known to be bookkeeping may be work, and has to be understood or named. */
static bool is_bookkeeping(const char *function)
{
    static const char *const verbs[] = {"Create", "Destroy", "Set",   "Get",     "Init",   "Derive",  "Query", "Find",
                                        "Make",   "Build",   "Graph", "Restore", "Logger", "Backend", NULL};

    if (runs_plan(function) || text_equal(function, "cudnnSetStream"))
        return false;
    if (text_starts_with(function, "cublas"))
        return starts_with_any(function + strlen("cublas"), verbs);
    return !text_starts_with(function, "cudnn") || starts_with_any(function + strlen("cudnn"), verbs) ||
           text_ends_with(function, "VersionCheck") || strstr(function, "GetReserveSpace") ||
           strstr(function, "GetStates");
}

static enum status read_cudnn_op(const struct log_record *record, struct op *op)
{
    static const char *const convs[] = {"cudnnConvolutionForward", "cudnnConvolutionBackwardData",
                                        "cudnnConvolutionBackwardFilter", NULL};
    const struct log_field *call = record->fields;
    const char *function = record->function;

    if (runs_plan(function))
        return cudnn_read_graph(field_child(call, "executionPlan"), op);
    if (text_choice(function, convs) >= 0)
        return cudnn_read_conv(call, text_choice(function, convs), op);
    if (text_equal(function, "cudnnConvolutionBiasActivationForward"))
        return cudnn_read_fused_conv(call, op);
    if (text_starts_with(function, "cudnnBatchNormalization"))
        return cudnn_read_batchnorm(call, strstr(function, "Backward") ? DIRECTION_DATA_GRADIENT : DIRECTION_FORWARD,
                                    op);
    return FAIL(STATUS_BAD_INPUT, "%s", function);
}

static uint32_t hash_engine(const struct log_field *call)
{
    const struct log_field *knobs = field_find(call, "knobDesc");
    uint32_t hash = string_hash(field_find(call, "engine_id")->value) ^ string_hash(field_child(call, "algo")->value) ^
                    string_hash(field_find(call, "mathType")->value);

    for (const struct log_field *knob = knobs + 1; field_is_under(knob, knobs); knob++)
        hash = hash * 31 + string_hash(knob->value);
    return hash;
}

static void add_conv_addresses(struct tally *tally, int entry, const struct log_field *call)
{
    tally_add_conv_address(tally, entry, TALLY_ANY_ADDRESS);
    for (const struct log_field *field = call + 1; field_is_under(field, call); field++) {
        if (text_starts_with(field->value, "0x"))
            tally_add_conv_address(tally, entry, strtoull(field->value, NULL, 16));
    }
}

static enum status count_cudnn_record(struct log_reader *reader)
{
    const struct log_record *record = &reader->record;
    struct tally_call call = {.thread = hash_part(record->footer, "Process=", "; GPU=")};
    int entry;

    /* A second record gives some calls' result. */
    if (*field_child(record->fields, "status")->name)
        return STATUS_OK;
    if (text_equal(record->function, "cudnnSetStream")) {
        tally_pause(&reader->tally, call.thread);
        return STATUS_OK;
    }

    reader->uses_cuda_graphs |= text_ends_with(record->function, "CudaGraph");
    TRY(read_cudnn_op(record, &call.op));
    call.engine = hash_engine(record->fields);
    TRY(tally_add(&reader->tally, &call, &entry));
    if (call.op.kind == OP_CONV)
        add_conv_addresses(&reader->tally, entry, record->fields);
    return STATUS_OK;
}

static void end_record(struct log_reader *reader)
{
    struct log_record *record = &reader->record;
    bool is_product = reader->state == LOG_IN_CUBLAS_RECORD && strstr(record->function, "em"); /* gemm or gemv */
    struct tally *tally = is_product ? &reader->cublas_tally : &reader->tally;
    struct tally_call call = {0};
    enum status status;
    int entry;

    if (record->too_long)
        status = FAIL(STATUS_BAD_INPUT, "%s, in a record that is over the limit", record->function);
    else if (reader->state == LOG_IN_CUDNN_RECORD)
        status = count_cudnn_record(reader);
    else if ((status = cublas_read_gemm(record, &call.op)) == STATUS_OK)
        status = tally_add(tally, &call, &entry);

    if (status != STATUS_OK)
        tally_add_unknown(tally, status_message());
}

static enum status count_trace(struct log_reader *reader, const char *line, const char *function)
{
    struct traced_product product;
    int length = (int)strcspn(function, "]");
    int entry;

    if (!strstr(function, "Matmul] "))
        return FAIL(STATUS_BAD_INPUT, "%.*s", MIN(length, RECORD_NAME_BYTES), function);
    TRY(cublas_read_trace(line, &product));

    struct tally_call call = {product.op, hash_part(line, "[cublasLt]", "[Trace]"), product.algorithm};
    TRY(tally_add(&reader->tally, &call, &entry));

    /* Plain cuBLAS comes in by other names, such as cublasLtTSTMatmul, and cuDNN does not use it. */
    if (text_starts_with(function, "cublasLtMatmul]"))
        tally_add_suspect(&reader->tally, entry, product.operands);
    return STATUS_OK;
}

static void read_lt_line(struct log_reader *reader, const char *line)
{
    const char *trace = strstr(line, "[Trace][");

    reader->progress.records++;
    if (!trace)
        return;
    reader->has_trace = true;
    if (!strstr(trace, " stream="))
        reader->progress.cut_off++;
    else if (count_trace(reader, line, trace + strlen("[Trace][")) != STATUS_OK)
        tally_add_unknown(&reader->tally, status_message());
}

static void read_line(struct log_reader *reader, const char *line)
{
    if (text_starts_with(line, "i!") && reader->state != LOG_BETWEEN_RECORDS) {
        const char *rest = line + strlen("i!");
        bool is_footer = text_starts_with(rest + (*rest == ' '), "Process=");

        reader->record.footer = rest;
        if (reader->state != LOG_SKIPPING && is_footer)
            end_record(reader);
        else if (reader->state != LOG_SKIPPING)
            record_add_line(&reader->record, rest);
        if (is_footer)
            reader->state = LOG_BETWEEN_RECORDS;
    } else if (text_starts_with(line, "I! CuDNN") || text_starts_with(line, "I! cuBLAS")) {
        reader->progress.records++;
        reader->progress.cut_off += reader->state != LOG_BETWEEN_RECORDS;
        record_begin(&reader->record, line);
        if (is_bookkeeping(reader->record.function))
            reader->state = LOG_SKIPPING;
        else
            reader->state = text_starts_with(line, "I! CuDNN") ? LOG_IN_CUDNN_RECORD : LOG_IN_CUBLAS_RECORD;
    } else if (strstr(line, "][cublasLt][")) {
        read_lt_line(reader, line);
    }
}

static void end_line(struct log_reader *reader)
{
    static const char mark[] = "\xef\xbb\xbf";
    size_t length = reader->line_length;

    reader->line[length && reader->line[length - 1] == '\r' ? length - 1 : length] = '\0';
    reader->line_length = 0;
    read_line(reader, reader->line + (text_starts_with(reader->line, mark) ? strlen(mark) : 0));
}

void log_reader_feed(struct log_reader *reader, const char *bytes, size_t length)
{
    const char *end = bytes + length;

    while (bytes < end) {
        const char *line_end = memchr(bytes, '\n', end - bytes);
        size_t kept = MIN((size_t)((line_end ? line_end : end) - bytes), LOG_LINE_BYTES - 1 - reader->line_length);

        memcpy(reader->line + reader->line_length, bytes, kept);
        reader->line_length += kept;
        if (!line_end)
            return;
        end_line(reader);
        bytes = line_end + 1;
    }
}

struct log_progress log_reader_end(struct log_reader *reader)
{
    end_line(reader);

    struct log_progress progress = reader->progress;
    progress.cut_off += reader->state != LOG_BETWEEN_RECORDS;
    reader->state = LOG_BETWEEN_RECORDS;
    reader->progress = (struct log_progress){0};
    return progress;
}
