sources += files(
  'doctor.c',
  'windows.c',
)
