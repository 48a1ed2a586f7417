sources += files(
  'attention.c',
  'batchnorm.c',
  'graph_builder.c',
  'products.c',
  'replay.c',
  'tensors.c',
)

kernel_sources += files(
  'problem.h',
  'reference.cu',
  'reference_attention.cuh',
  'reference_batchnorm.cuh',
)
