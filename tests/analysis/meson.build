foreach name : ['rule', 'advice']
  test(name, executable(name, f'@name@.c', dependencies: support))
endforeach
foreach name : ['compare', 'causes', 'cluster', 'history', 'labels', 'links', 'regressions', 'sign_off', 'training']
  test(name, python, args: files(f'test_@name@.py'), depends: program)
endforeach
test('nightly', python, args: files('test_nightly.py'), depends: program, suite: 'release-only')
test('slurm', python, args: files('test_slurm.py'), depends: program, suite: 'slurm')
test('readers', python, args: files('test_readers.py'), depends: program, suite: 'readers')
