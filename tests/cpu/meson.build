# ThreadSanitizer sees no vector wider than 16 bytes, and clang 14's fails on the random addresses of new kernels.
add_test_setup(
  'threads',
  exe_wrapper: ['setarch', '--addr-no-randomize'],
  timeout_multiplier: 20,
  env: {
    'BENCH_CPU_KERNELS': 'portable',
    'TSAN_OPTIONS': 'ignore_noninstrumented_modules=1 halt_on_error=1',
    'XDG_CACHE_HOME': meson.current_build_dir() / 'cache',
  },
)

test('cpu-arithmetic', executable('cpu_arithmetic', 'arithmetic.c', dependencies: support))
test('cpu-teams', executable('cpu_teams', 'teams.c', dependencies: support))
test('cpu-openblas', executable('cpu_openblas', 'openblas.c', dependencies: support))
test('cpu-machine', python, args: files('test_machine.py'))
