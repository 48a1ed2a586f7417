# It takes the real library's file name. Only an old-style RPATH, which goes before the library path, keeps it from
# finding itself under that name. The test that needs it skips on Windows.
wrong_blas = on_windows ? program : shared_module(
  'openblas', 'wrong_blas.c',
  name_suffix: 'so.0',
  link_args: [f'-Wl,--no-as-needed,--disable-new-dtags,-rpath,@openblas_folder@', openblas_folder / 'libopenblas.so.0'],
  dependencies: cc.find_library('dl', required: false),
)

test('verify', executable('verify', 'verify.c', dependencies: support))
test('min_accuracy', executable('min_accuracy', 'min_accuracy.c', dependencies: support))
test('run', python, args: files('test_run.py'), env: {'WRONG_BLAS': wrong_blas.full_path()}, depends: wrong_blas)
