saboteur = on_windows ? program : shared_module('saboteur', 'saboteur.c') # the tests that preload it skip there

foreach name : ['workers', 'saving', 'flags', 'limits']
  test(name, python, args: files(f'test_@name@.py'), env: {'SABOTEUR': saboteur.full_path()}, depends: saboteur)
endforeach
test('cache', executable('cache', 'cache.c', dependencies: support))
test('long-runs', executable('long_runs', 'long_runs.c', dependencies: support))
