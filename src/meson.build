configure_file(output: 'version.h', configuration: {'BENCH_VERSION': '"@0@"'.format(meson.project_version())})
configure_file(output: 'openblas_folder.h', configuration: {'OPENBLAS_FOLDER': f'"@openblas_folder@"'})

includes = include_directories('.')
sources = [embedded_nets, embedded_ops]
program_resources = []
vector_libraries = []

subdir('base')
subdir('os')
subdir('model')
subdir('dataset')
subdir('stack')
subdir('engines')
subdir('capture')
subdir('worker')
subdir('results')
subdir('run')
subdir('analysis')
subdir('render')
subdir('report')
subdir('doctor')
subdir('cli')

core_library = static_library('core', sources, dependencies: libraries, link_whole: vector_libraries)
core = declare_dependency(
  link_with: core_library,
  include_directories: includes,
  sources: program_resources,
  dependencies: libraries,
)

# conda's compilers set an old-style RPATH, which would go before LD_LIBRARY_PATH, and so before any --stack.
program = executable(
  'lenet-bench', 'cli/main.c',
  dependencies: core,
  link_args: host_machine.system() == 'linux' ? ['-Wl,--enable-new-dtags'] : [],
  install: true,
)

if not on_windows and meson.can_run_host_binaries()
  subdir('cli/manual')
endif
