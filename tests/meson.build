# C tests are on cmocka. Those that use the program as a user does are Python scripts, on support/harness.py.
cmocka = dependency('cmocka')
python = find_program('python3')

support = declare_dependency(
  link_with: static_library('support', 'support/support.c', dependencies: [core, cmocka]),
  include_directories: 'support',
  dependencies: [core, cmocka],
)

add_test_setup(
  'default',
  is_default: true,
  timeout_multiplier: 20,
  env: {
    'LENET_BENCH': program.full_path(),
    'LENET_BENCH_SANITIZED': (get_option('b_sanitize') != 'none').to_string(),
    'PYTHONPATH': meson.current_source_dir() / 'support',
    'PYTHONDONTWRITEBYTECODE': '1',
    'XDG_CACHE_HOME': meson.current_build_dir() / 'cache',
  },
)

subdir('reference')
subdir('engines')
subdir('cpu')
subdir('capture')
subdir('run')
subdir('data')
subdir('faults')
subdir('fuzz')
subdir('stack')
subdir('ops')
subdir('command')
subdir('analysis')
subdir('report')
subdir('install')
subdir('layout')
