sources += files(
  'direct.c',
  'engine.c',
  'layout.c',
  'phases.c',
  'plan.c',
  'sparse.c',
  'source.c',
  'tiling.c',
)

kernel_sources += files(
  'kernels/data_gradient.cuh',
  'kernels/direct_data_gradient.cuh',
  'kernels/direct_forward.cuh',
  'kernels/first_weight_gradient.cuh',
  'kernels/forward.cuh',
  'kernels/head.cuh',
  'kernels/machine.cuh',
  'kernels/pool.cuh',
  'kernels/product.cuh',
  'kernels/sparse_weight_gradient.cuh',
  'kernels/stage.cuh',
  'kernels/tasks.cu',
  'kernels/views.cuh',
  'kernels/weight_gradient.cuh',
)
