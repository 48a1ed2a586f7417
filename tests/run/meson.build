wrong_blas = shared_module('wrong_blas', 'wrong_blas.c', dependencies: cc.find_library('dl', required: false))

test('verify', executable('verify', 'verify.c', dependencies: support))
test('min_accuracy', executable('min_accuracy', 'min_accuracy.c', dependencies: support))
test('run', python, args: files('test_run.py'), env: {'WRONG_BLAS': wrong_blas.full_path()}, depends: wrong_blas)
