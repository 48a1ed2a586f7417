sources += files(
  'check.c',
  'devices.c',
  'experiment.c',
  'preflight.c',
  'replay.c',
  'rerun.c',
  'run.c',
  'user_command.c',
  'verification.c',
)
