sources += files(
  'dataset.c',
  'idx.c',
  'known.c',
  'locate.c',
  'unpack.c',
  'unpacked.c',
)
