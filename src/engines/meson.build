sources += files(
  'cudnn/autotune.c',
  'cudnn/call.c',
  'cudnn/engine.c',
  'cudnn/legacy_api.c',
  'cudnn/network.c',
  'cudnn/pins.c',
  'cudnn/pointwise.c',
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
  'cudnn/pointwise.cu',
  'gpu/common.cuh',
  'gpu/feed.cu',
)

subdir('cpu')
subdir('cuda')

sources += custom_target(
  input: kernel_sources,
  output: 'embedded_kernels.c',
  command: [embed, '@OUTPUT@', 'embedded_kernels', '@INPUT@'],
)
