#include "engines/cudnn/call.h"

enum { BLAS_WORKSPACE_BYTES = 32 << 20 };

enum status stream_open_libraries(struct gpu *gpu, struct stream *stream, enum precision precision)
{
    device_address workspace;

    TRY(CUDNN(cudnnCreate, &stream->dnn));
    TRY(CUDNN(cudnnSetStream, stream->dnn, stream->handle));
    TRY(CUBLAS(cublasCreate_v2, &stream->blas));
    TRY(CUBLAS(cublasSetStream_v2, stream->blas, stream->handle));
    TRY(CUBLAS(cublasSetMathMode, stream->blas, precision == PRECISION_TF32 ? BLAS_MATH_TF32 : BLAS_MATH_DEFAULT));

    /* Without a workspace of ours, cuBLAS allocates inside the graph. */
    if (!cublas.cublasSetWorkspace_v2)
        return STATUS_OK;
    TRY(gpu_allocate(gpu, BLAS_WORKSPACE_BYTES, &workspace));
    return CUBLAS(cublasSetWorkspace_v2, stream->blas, gpu_pointer(workspace), BLAS_WORKSPACE_BYTES);
}

void stream_close_libraries(const struct stream *stream)
{
    if (stream->dnn)
        (void)cudnn.cudnnDestroy(stream->dnn);
    if (stream->blas)
        (void)cublas.cublasDestroy_v2(stream->blas);
}

enum status stream_resize_workspace(struct gpu *gpu, struct stream *stream, size_t bytes)
{
    if (stream->workspace)
        TRY(gpu_release(gpu, stream->workspace, stream->workspace_bytes));
    stream->workspace = 0;
    stream->workspace_bytes = bytes;
    return bytes ? gpu_allocate(gpu, bytes, &stream->workspace) : STATUS_OK;
}
