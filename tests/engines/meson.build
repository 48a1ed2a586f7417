conformance = executable('conformance', 'conformance.c', 'shapes.c', dependencies: support)
foreach level : ['portable'] + {'x86_64': ['avx2', 'avx512'], 'aarch64': ['neon']}.get(host_machine.cpu_family(), [])
  test(f'cpu-@level@', conformance, args: 'cpu', env: {'BENCH_CPU_KERNELS': level})
endforeach
foreach words : [['cuda'], ['cudnn', 'graph'], ['cudnn', 'legacy']]
  test('-'.join(words), conformance, args: words, suite: 'gpu', timeout: 300)
  test('-'.join(words) + '-small-card', conformance, args: [words, 'no-graphs'],
       env: {'BENCH_GPU_LIMITS': '75,6,49152'}, suite: 'gpu', timeout: 300)
endforeach
foreach precision, small_card : {'bf16': '86,28,50176', 'fp16': '75,6,49152'}
  test(f'cuda-@precision@', conformance, args: ['cuda', precision], suite: 'gpu', timeout: 300)
  test(f'cuda-@precision@-small-card', conformance, args: ['cuda', precision, 'no-graphs'],
       env: {'BENCH_GPU_LIMITS': small_card}, suite: 'gpu', timeout: 300)
endforeach
foreach words : [['legacy', 'tf32'], ['graph', 'tf32'], ['graph', 'bf16'], ['graph', 'fp16']]
  test('cudnn-' + '-'.join(words), conformance, args: ['cudnn', words], suite: 'gpu', timeout: 300)
endforeach
test('cudnn-plans', executable('cudnn_plans', 'cudnn_plans.c', 'shapes.c', dependencies: support),
     suite: 'release-only')

test('targets', executable('targets', 'targets.c', dependencies: support))

kernels_compile = executable('kernels_compile', 'kernels_compile.c', 'shapes.c', dependencies: support)
foreach nets : ['shipped', 'shapes', 'cards']
  test(f'kernels-compile-@nets@', kernels_compile, args: nets, suite: 'release-only', priority: 1)
endforeach
