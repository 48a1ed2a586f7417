sources += files(
  'cache.c',
  'cores.c',
  'files.c',
  'host.c',
  'library.c',
  'process.c',
  'process_own.c',
  'shared_memory.c',
)
