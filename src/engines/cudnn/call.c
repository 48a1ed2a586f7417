#include "engines/cudnn/call.h"

#include <limits.h>

enum {
    BLAS_WORKSPACE_BYTES = 32 << 20,
    SPLIT_LEAST_K = 50,
    SPLIT_TILE_ROWS = 64, /* of the tiles that cuBLAS picks for small products */
    SPLIT_TILE_COLUMNS = 32,
    SPLIT_TILES_PER_MULTIPROCESSOR = 4,
};

/*
 * Split-K. A small GEMM with a long K gives most of the GPU nothing to do. cuBLAS may split it itself, but then spends
 * a kernel on adding up the parts, which the epilogue that follows does in passing.
 */
int call_split_k(int m, int n, int k, int multiple, int multiprocessors)
{
    int tiles = CEIL_DIV(m, SPLIT_TILE_ROWS) * CEIL_DIV(n, SPLIT_TILE_COLUMNS);
    int split_k = MIN(k / SPLIT_LEAST_K, SPLIT_TILES_PER_MULTIPROCESSOR * multiprocessors / tiles);

    while (split_k > 1 && k % (split_k * multiple))
        split_k--;
    return MAX(split_k, 1);
}

void call_add_candidate(struct arena *arena, struct call *call, struct candidate candidate)
{
    for (int i = 0; i < call->candidate_count; i++) {
        if (text_equal(call->candidates[i].name, candidate.name))
            return;
    }
    candidate.preference = INT_MAX - call->candidate_count;
    *ARENA_PUSH(arena, call->candidates, call->candidate_count) = candidate;
}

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
