sources += files(
  'check.c',
  'experiment.c',
  'min_accuracy.c',
  'preflight.c',
  'rerun.c',
  'rows.c',
  'run.c',
  'verification.c',
)
