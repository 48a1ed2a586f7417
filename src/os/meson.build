sources += files(
  'cache.c',
  'files.c',
  'host.c',
  'library.c',
  'process.c',
)

if on_windows
  subdir('windows')
  subdir_done()
endif

sources += files('posix.c')

if host_machine.system() == 'darwin'
  sources += files('macos.c')
  subdir_done()
endif

sources += files('linux.c', 'linux_audit.c', 'linux_cpu_name.c')

# It goes into other people's programs, which have no sanitizer's runtime.
audit_module = shared_module(
  'audit', 'linux_audit_module.c',
  include_directories: includes,
  c_args: '-fno-sanitize=all',
  link_args: ['-fno-sanitize=all', '-s'],
)
sources += custom_target(
  input: audit_module,
  output: 'embedded_audit_module.c',
  command: [embed, '@OUTPUT@', 'embedded_audit_module', '@INPUT@'],
)
