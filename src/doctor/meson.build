sources += files(
  'doctor.c',
)
