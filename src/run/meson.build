sources += files(
  'check.c',
  'experiment.c',
  'preflight.c',
  'rerun.c',
  'run.c',
  'user_command.c',
  'verification.c',
)
