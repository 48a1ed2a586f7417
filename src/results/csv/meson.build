sources += files(
  'normalise.c',
  'numbers.c',
  'read.c',
  'split.c',
  'write.c',
)
