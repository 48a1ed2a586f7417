sources += files(
  'cache.c',
  'files.c',
  'host.c',
  'library.c',
  'process.c',
  host_machine.system() + '.c',
)
