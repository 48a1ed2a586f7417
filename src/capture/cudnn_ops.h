/* The operation that a record of cuDNN's log describes. A failure's message names what was not understood. */
#pragma once

#include "base/status.h"
#include "capture/record.h"
#include "model/op.h"

/* Of cudnnConvolutionForward and its like, or a convolution's node in a graph. */
enum status cudnn_read_conv(const struct log_field *call, enum direction direction, struct op *op);

/* Of cudnnConvolutionBiasActivationForward. */
enum status cudnn_read_fused_conv(const struct log_field *call, struct op *op);

enum status cudnn_read_batchnorm(const struct log_field *call, enum direction direction, struct op *op);

/* Of an execution plan. */
enum status cudnn_read_graph(const struct log_field *plan, struct op *op);

/* What cudnn_ops.c lends to cudnn_graphs.c. */

enum { LOGGED_MOST_DIMS = 2 + OP_MAX_RANK };

struct logged_tensor {
    enum precision type;
    int rank;
    int dims[LOGGED_MOST_DIMS];
    long long strides[LOGGED_MOST_DIMS];
    unsigned layouts; /* a bit for each enum layout that it fits; with one channel or one pixel, it fits both */
};

enum status cudnn_read_tensor(const struct log_field *descriptor, const char *user, struct logged_tensor *tensor);
