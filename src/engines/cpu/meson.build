sources += files(
  'blas.c',
  'conv_backward.c',
  'conv_forward.c',
  'conv_stack.c',
  'dense.c',
  'engine.c',
  'kernels/kernels.c',
  'kernels/portable.c',
  'team.c',
)

# Only these files may use wider instructions. The program picks among them when it runs.
if host_machine.cpu_family() == 'x86_64'
  foreach level, flags : {'avx2': ['-mavx2', '-mfma'], 'avx512': ['-mavx512f', '-mavx512dq', '-mfma']}
    vector_libraries += static_library(level, f'kernels/@level@.c', c_args: flags, include_directories: includes)
  endforeach
elif host_machine.cpu_family() == 'aarch64'
  # gcc would move all of a tile's loads before its multiply-adds, and then spill the accumulators.
  flags = cc.get_id() == 'gcc' ? ['-fno-schedule-insns'] : []
  vector_libraries += static_library('neon', 'kernels/neon.c', c_args: flags, include_directories: includes)
endif
