test('replay', executable('replay', 'replay.c', dependencies: support), suite: 'gpu')
test('replay-graphs', executable('graphs', 'graphs.c', dependencies: support), suite: 'release-only')

helpers = environment({'FAKE_LIBRARY': fake.full_path()})
helpers.prepend('PYTHONPATH', meson.current_source_dir() / '../stack', meson.current_source_dir() / '../analysis')
test('ops', python, args: files('test_ops.py'), env: helpers, depends: fake)
