sources += files(
  'api/api.c',
  'diagnosis.c',
  'last_words.c',
  'libraries.c',
  'loaded.c',
  'monitor.c',
  'places.c',
  'platform.c',
  'sets.c',
  'stack.c',
)
