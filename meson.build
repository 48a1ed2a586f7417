project(
  'lenet-bench', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>=1.0.1',
  default_options: ['buildtype=release', 'c_std=c11', 'warning_level=2'],
)

cc = meson.get_compiler('c')
on_windows = host_machine.system() == 'windows'

# Fused multiply-adds are spelt out where they are wanted, so that one seed gives the same weights on every machine.
add_project_arguments('-D_GNU_SOURCE', '-ffp-contract=off', language: 'c')
add_project_arguments('-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', language: 'c')
# As on x86. On Arm Linux a plain char would be unsigned.
add_project_arguments('-fsigned-char', language: 'c')
# No name of ours may stand in for one inside a library.
add_project_arguments('-fvisibility=hidden', language: 'c')
if get_option('b_sanitize') != 'none'
  add_project_arguments('-DSANITIZED', '-fno-sanitize-recover=all', language: 'c')
endif

# OpenBLAS is opened at run time, so the build takes only its header and its place.
openblas = dependency('openblas')
openblas_folder = openblas.get_variable(pkgconfig: 'libdir')

# A stack's folders go first on a worker's library path, and could replace any shared library. So the small ones are
# linked statically, where the system has an archive.
libraries = [
  openblas.partial_dependency(compile_args: true),
  dependency('openmp'),
  dependency('threads'),
  dependency('iconv'),
  dependency('zlib', static: true),
  dependency('jansson', version: '>=2.10', static: true),
  dependency('libuv-static', 'libuv', version: '>=1.41', static: true),
  dependency('libutf8proc', static: true),
  dependency('libpcre2-8', version: '>=10.34', static: true),
  dependency('libcrypto'),
  cc.find_library('m'),
  cc.find_library('dl', required: false),
]

embed = find_program('scripts/embed.py')

subdir('nets')
subdir('ops')
subdir('src')

# The program carries its nets, operations and kernels inside, and looks for none of these, so the prefix can be moved.
documents = get_option('datadir') / 'doc/lenet-bench'
install_data('LICENSE', install_dir: documents)
install_subdir('docs', install_dir: documents)
install_subdir('examples', install_dir: documents)
install_subdir('nets', install_dir: get_option('datadir') / 'lenet-bench', exclude_files: 'meson.build')
install_subdir('ops', install_dir: get_option('datadir') / 'lenet-bench', exclude_files: 'meson.build')
foreach script : ['install-stack', 'nightly', 'slurm-job']
  install_data('scripts' / script, rename: 'lenet-bench-' + script, install_dir: get_option('bindir'))
endforeach

if get_option('tests')
  subdir('tests')
endif
