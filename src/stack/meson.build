sources += files(
  'api/api.c',
  'diagnosis.c',
  'libraries.c',
  'monitor.c',
  'stack.c',
)
