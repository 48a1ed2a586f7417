# C tests are on cmocka. Those that use the program as a user does are Python scripts, on support/harness.py.
cmocka = dependency('cmocka')
python = find_program('python3')

posix = []
if on_windows
  subdir('windows/posix')
endif

support = declare_dependency(
  link_with: static_library('support', 'support/support.c', dependencies: [core, cmocka, posix]),
  include_directories: 'support',
  dependencies: [core, cmocka, posix],
)

# On Windows it is the program from the zip, which scripts/windows/test unpacks.
tested = on_windows ? meson.project_build_root() / 'zip/解压 here/lenet-bench.exe' : program.full_path()

add_test_setup(
  'default',
  is_default: true,
  timeout_multiplier: 20,
  env: {
    'LENET_BENCH': tested,
    'LENET_BENCH_SANITIZED': (get_option('b_sanitize') != 'none').to_string(),
    'PYTHONPATH': '@0@/support:@0@/stack'.format(meson.current_source_dir()),
    'PYTHONDONTWRITEBYTECODE': '1',
    'WINDOWS_TOOLS': meson.current_build_dir() / 'windows',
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
subdir('stack')
subdir('ops')
subdir('command')
subdir('analysis')
subdir('report')
if on_windows
  subdir('windows')
else
  subdir('fuzz')
  subdir('install')
  subdir('layout')
endif
