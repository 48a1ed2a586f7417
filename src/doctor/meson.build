sources += files(
  'checks.c',
  'versions.c',
)
