wrong_blas = shared_module('wrong_blas', 'wrong_blas.c', dependencies: cc.find_library('dl', required: false))

test('check', executable('check_faults', 'check.c', dependencies: support))
test('floors', executable('floors', 'floors.c', dependencies: support))
test('run', python, args: files('test_run.py'), env: {'WRONG_BLAS': wrong_blas.full_path()}, depends: wrong_blas)
