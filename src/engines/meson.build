sources += files(
  'cpu/blas.c',
  'cpu/blas_setup.c',
  'cpu/dense.c',
  'cpu/dense_build.c',
  'cpu/engine.c',
  'cpu/kernels/kernels.c',
  'cpu/kernels/portable.c',
  'cpu/openmp.c',
  'cpu/team.c',
  'cpu/transpose.c',
  'cpu/trunk_backward.c',
  'cpu/trunk_build.c',
  'cpu/trunk_forward.c',
  'cpu/trunk_weight_gradient.c',
  'cpu/trunk_weights.c',
  'cuda/direct.c',
  'cuda/engine.c',
  'cuda/layout.c',
  'cuda/phases.c',
  'cuda/plan.c',
  'cuda/sparse.c',
  'cuda/source.c',
  'cuda/tiling.c',
  'cudnn/algorithms.c',
  'cudnn/calls.c',
  'cudnn/engine.c',
  'cudnn/network.c',
  'cudnn/pins.c',
  'engine.c',
  'gpu/compiler.c',
  'gpu/gpu.c',
  'gpu/graph.c',
  'gpu/trainer.c',
  'reference/engine.c',
  'reference/layers.c',
  'reference/reference.c',
)

# Only these files may use wider instructions. The program picks among them when it runs.
if host_machine.cpu_family() == 'x86_64'
  foreach level, flags : {'avx2': ['-mavx2', '-mfma'], 'avx512': ['-mavx512f', '-mavx512dq', '-mfma']}
    vector_libraries += static_library(level, f'cpu/kernels/@level@.c', c_args: flags, include_directories: includes)
  endforeach
endif

# The GPU's kernels travel as source, and are compiled by whichever CUDA is being measured.
kernel_sources = files(
  'cuda/kernels/data_gradient.cuh',
  'cuda/kernels/direct_data_gradient.cuh',
  'cuda/kernels/direct_forward.cuh',
  'cuda/kernels/first_weight_gradient.cuh',
  'cuda/kernels/forward.cuh',
  'cuda/kernels/head.cuh',
  'cuda/kernels/machine.cuh',
  'cuda/kernels/pool.cuh',
  'cuda/kernels/product.cuh',
  'cuda/kernels/sparse_weight_gradient.cuh',
  'cuda/kernels/stage.cuh',
  'cuda/kernels/tasks.cu',
  'cuda/kernels/views.cuh',
  'cuda/kernels/weight_gradient.cuh',
  'cudnn/glue.cu',
  'gpu/common.cuh',
  'gpu/feed.cu',
)
sources += custom_target(
  input: kernel_sources,
  output: 'embedded_kernels.c',
  command: [embed, '@OUTPUT@', 'embedded_kernels', '@INPUT@'],
)
