conformance = executable('conformance', 'conformance.c', 'shapes.c', dependencies: support)
foreach level : ['portable', 'avx2', 'avx512']
  test(f'cpu-@level@', conformance, args: 'cpu', env: {'BENCH_CPU_KERNELS': level})
endforeach
foreach mode : ['cuda', 'cudnn']
  test(mode, conformance, args: mode, suite: 'gpu')
  test(f'@mode@-small-card', conformance, args: [mode, 'no-graphs'],
       env: {'BENCH_GPU_LIMITS': '75,6,49152'}, suite: 'gpu')
endforeach

test('targets', executable('targets', 'targets.c', dependencies: support))

kernels_compile = executable('kernels_compile', 'kernels_compile.c', 'shapes.c', dependencies: support)
foreach nets : ['shipped', 'shapes']
  test(f'kernels-compile-@nets@', kernels_compile, args: nets, suite: 'release-only', priority: 1)
endforeach
