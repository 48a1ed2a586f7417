sources += files(
  'check.c',
  'experiment.c',
  'preflight.c',
  'rerun.c',
  'run.c',
  'verification.c',
)
