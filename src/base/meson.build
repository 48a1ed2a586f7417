sources += files(
  'arena.c',
  'digest.c',
  'magic.c',
  'status.c',
  'string_set.c',
  'table.c',
  'text.c',
  'unicode.c',
)
