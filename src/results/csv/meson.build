sources += files(
  'normalise.c',
  'read.c',
  'write.c',
)
