/* Reads the logs of cuDNN, cuBLASLt and cuBLAS as a stream, in any order and mixed with any other output. */
#pragma once

#include "capture/record.h"
#include "capture/tally.h"

enum { LOG_LINE_BYTES = 1 << 12 }; /* the rest of a line is skipped: only graphs as JSON are longer */

enum log_state { LOG_BETWEEN_RECORDS, LOG_SKIPPING, LOG_IN_CUDNN_RECORD, LOG_IN_CUBLAS_RECORD };

/* Of the log being read. */
struct log_progress {
    long long records; /* of any kind */
    long long cut_off;
};

struct log_reader {
    struct tally tally;
    struct tally cublas_tally; /* plain cuBLAS's products. cuBLASLt's trace has them too, and then they do not count. */
    bool has_trace;
    bool uses_cuda_graphs;
    struct log_progress progress;

    enum log_state state;
    struct log_record record;
    char line[LOG_LINE_BYTES];
    size_t line_length;
};

struct log_reader *log_reader_new(struct arena *arena);
void log_reader_feed(struct log_reader *reader, const char *bytes, size_t length);

/* Ends one log. The next may follow. */
struct log_progress log_reader_end(struct log_reader *reader);
