test('absent-library', executable('absent_library', 'absent_library.c', dependencies: support))

# A DLL cannot export weak symbols, so there the first of two definitions wins.
fake = shared_module(
  'fake', 'fake/answers.c', 'fake/defaults.c',
  c_args: ['-fvisibility=default', '-Wno-missing-prototypes'] + (on_windows ? ['-Dweak='] : []),
  link_args: on_windows ? ['-Wl,--allow-multiple-definition'] : [],
  include_directories: includes,
  dependencies: [cc.find_library('dl', required: false), posix],
)
foreach name : ['devices', 'stacks', 'gpu_memory'] + (on_windows ? [] : ['doctor', 'installs']) # windows/ has its own
  test(name, python, args: files(f'test_@name@.py'), env: {'FAKE_LIBRARY': fake.full_path()}, depends: fake)
endforeach

# The rest is about Linux's own files.
if on_windows
  subdir_done()
endif

test('nvidia-headers', python, args: files('test_headers.py'), suite: 'release-only')
test('install-stack', python, args: files('test_install_stack.py'), suite: 'release-only')

blank_nvml = shared_module(
  'nvidia-ml', 'fake/defaults.c',
  name_suffix: 'so.1',
  c_args: ['-fvisibility=default', '-Wno-missing-prototypes'],
  include_directories: includes,
)
test(
  'monitor', executable('monitor', 'monitor.c', dependencies: support),
  env: {'LD_LIBRARY_PATH': meson.current_build_dir()},
  depends: blank_nvml,
)

test(
  'real-stacks', python,
  args: files('test_real_stacks.py'),
  env: {'KERNELS_COMPILE': kernels_compile.full_path()},
  suite: 'old-stack',
  timeout: 120,
)
test(
  'wheels', python,
  args: files('test_wheels.py'),
  env: {'KERNELS_COMPILE': kernels_compile.full_path()},
  timeout: 120,
)
