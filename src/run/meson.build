sources += files(
  'check.c',
  'devices.c',
  'experiment.c',
  'preflight.c',
  'rerun.c',
  'run.c',
  'user_command.c',
  'verification.c',
)
