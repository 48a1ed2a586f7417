# It goes into programs that have no sanitizer's runtime.
plain_fake = on_windows ? fake : shared_module(
  'fake', '../stack/fake/answers.c', '../stack/fake/defaults.c',
  c_args: ['-fvisibility=default', '-Wno-missing-prototypes', '-fno-sanitize=all'],
  link_args: '-fno-sanitize=all',
  include_directories: includes,
  dependencies: cc.find_library('dl', required: false),
)
foreach name : ['timing'] + (on_windows ? [] : ['failures', 'stacks']) # signals and LD_AUDIT; windows/ has its own
  test(
    f'command-@name@', python,
    args: files(f'test_@name@.py'),
    env: {'FAKE_LIBRARY': plain_fake.full_path()},
    depends: plain_fake,
  )
endforeach
