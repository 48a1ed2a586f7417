sources += files(
  'doctor.c',
  'versions.c',
)
