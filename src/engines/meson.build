sources += files(
  'cudnn/autotune.c',
  'cudnn/backend.c',
  'cudnn/call.c',
  'cudnn/engine.c',
  'cudnn/graph/blocks.c',
  'cudnn/graph/step.c',
  'cudnn/graph_api.c',
  'cudnn/legacy/network.c',
  'cudnn/legacy/pointwise.c',
  'cudnn/legacy/step.c',
  'cudnn/legacy_api.c',
  'cudnn/lt_api.c',
  'cudnn/pins.c',
  'engine.c',
  'gpu/capture.c',
  'gpu/compiler.c',
  'gpu/gpu.c',
  'gpu/trainer.c',
  'reference/engine.c',
  'reference/reference.c',
)

# The GPU's kernels travel as source, and are compiled by whichever CUDA is being measured.
kernel_sources = files(
  'cudnn/cross_entropy.cuh',
  'cudnn/graph/epilogues.cu',
  'cudnn/legacy/pointwise.cu',
  'gpu/common.cuh',
  'gpu/feed.cu',
)

subdir('cpu')
subdir('cuda')
subdir('ops')

sources += custom_target(
  input: kernel_sources,
  output: 'embedded_kernels.c',
  command: [embed, '@OUTPUT@', 'embedded_kernels', '@INPUT@'],
)
