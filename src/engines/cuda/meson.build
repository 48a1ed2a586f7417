sources += files(
  'direct.c',
  'engine.c',
  'layout.c',
  'planner.c',
  'source.c',
  'sparse.c',
  'tiling.c',
)

kernel_sources += files(
  'kernels/data_gradient.cuh',
  'kernels/direct_data_gradient.cuh',
  'kernels/direct_forward.cuh',
  'kernels/first_weight_gradient.cuh',
  'kernels/forward.cuh',
  'kernels/gemm.cuh',
  'kernels/head.cuh',
  'kernels/intrinsics.cuh',
  'kernels/pool.cuh',
  'kernels/sparse_weight_gradient.cuh',
  'kernels/stage.cuh',
  'kernels/subkernels.cu',
  'kernels/views.cuh',
  'kernels/weight_gradient.cuh',
)
