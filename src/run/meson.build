sources += files(
  'experiment.c',
  'min_accuracy.c',
  'preflight.c',
  'rows.c',
  'run.c',
  'verification.c',
)
