if host_machine.system() != 'windows'
  sources += files('posix.c')
endif

sources += files(
  'cache.c',
  'files.c',
  'host.c',
  'library.c',
  'process.c',
  host_machine.system() + '.c',
)
